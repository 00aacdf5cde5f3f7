use bytes::Buf;

use crate::support::*;

pub fn api_versions(broker: &Broker, version: i16) {
    let reply = broker.client().call(version, &api_versions_request("samples"));
    assert_eq!(status(reply.error_code), Ok(()));
    assert!(reply.api_keys.iter().any(|api| api.api_key == ApiKey::ApiVersions as i16 && api.max_version >= version));
    assert_eq!(reply.finalized_features.is_empty(), version < 3);
}

pub fn metadata(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(2);
    let request = metadata_request(&[&topic.name, "not a name"])
        .with_include_topic_authorized_operations(version >= 8)
        .with_include_cluster_authorized_operations((8..=10).contains(&version));
    let mut reply = client.call(version, &request);
    reply.topics.sort_by_key(|topic| topic.error_code);
    assert_eq!(reply.brokers[0].node_id.0, NODE);
    assert_eq!(reply.topics[0].partitions.len(), 2);
    assert_eq!(reply.topics[0].topic_id, if version >= 10 { topic.id } else { Uuid::nil() });
    assert_eq!(status(reply.topics[1].error_code), Err(InvalidTopicException));
}

pub fn create_topics(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let name: StrBytes = unique("topic");
    let request = CreateTopicsRequest::default().with_topics(vec![creatable(&name, 2, &[("retention.ms", "1000")])]);
    for expected in [Ok(()), Err(TopicAlreadyExists)] {
        let error_code = if version < 2 {
            let mut frame = client.frame_labelled(version, 2, &request);
            // Version 0 lacks the last field, which asks only to validate.
            frame.truncate(frame.len() - usize::from(version == 0));
            old_error_code(&mut client, &frame, &name)
        } else {
            client.call(version, &request).topics[0].error_code
        };
        assert_eq!(status(error_code), expected);
    }
    client.settle("the topic is listed", |client| client.describe_topic(&name).partitions.len() == 2);
}

pub fn delete_topics(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let by_name = DeleteTopicsRequest::default().with_topic_names(vec![topic.name.clone()]).with_timeout_ms(60_000);
    let error_code = match version {
        0 => {
            let frame = client.frame_labelled(0, 1, &by_name);
            old_error_code(&mut client, &frame, &topic.name)
        }
        1..=5 => client.call(version, &by_name).responses[0].error_code,
        _ => client.call(version, &delete_by_id_request(topic.id)).responses[0].error_code,
    };
    assert_eq!(status(error_code), Ok(()));
    client.settle("the topic is gone", |client| client.describe_topic(&topic.name).error_code != 0);
}

/// The versions that the codec lacks all answer with a list of names and error codes.
fn old_error_code(client: &mut Client, frame: &[u8], name: &str) -> i16 {
    client.send_frame(frame);
    let mut reply = client.receive_frame().unwrap();
    let (_correlation_id, count, name_length) = (reply.get_i32(), reply.get_i32(), reply.get_i16());
    assert_eq!((count, &reply.split_to(name_length as usize)[..]), (1, name.as_bytes()));
    reply.get_i16()
}

pub fn create_partitions(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    assert_eq!(status(client.call(version, &grow_request(&topic, 3)).results[0].error_code), Ok(()));
    client.settle_topic(&topic, 3);
}

pub fn describe_topic_partitions(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(2);
    let reply = client.call(version, &describe_partitions_request(&[&topic]));
    assert_eq!((reply.topics[0].topic_id, reply.topics[0].partitions.len()), (topic.id, 2));
}

pub fn describe_configs(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("retention.ms", "1000")]);
    let request = describe_configs_request(&topic.resource()).with_include_synonyms(true);
    let configs = client.call(version, &request.with_include_documentation(version >= 3)).results.remove(0).configs;
    let retention = configs.iter().find(|config| config.name == *"retention.ms").unwrap();
    assert_eq!((retention.value.as_deref(), retention.config_source), (Some("1000"), 1));
}

pub fn alter_configs(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1).resource();
    let reply = client.call(version, &replace_configs_request(&topic, &[("retention.ms", "1000")]));
    assert_eq!(status(reply.responses[0].error_code), Ok(()));
    client.settle_config(&topic, "retention.ms", "1000");
}

pub fn incremental_alter_configs(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1).resource();
    let reply = client.call(version, &incremental_alter_request(&topic, &[Alter::Set("retention.ms", "1000")]));
    assert_eq!(status(reply.responses[0].error_code), Ok(()));
    client.settle_config(&topic, "retention.ms", "1000");
}

pub fn list_config_resources(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let reply = client.call(version, &ListConfigResourcesRequest::default());
    assert_eq!(status(reply.error_code), Ok(()));
    // Version 0 lists only subscriptions to client metrics.
    assert_eq!(reply.config_resources.iter().any(|resource| resource.resource_name == topic.name.0), version > 0);
}

pub fn describe_cluster(broker: &Broker, version: i16) {
    let request = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
    let reply = broker.client().call(version, &request);
    assert_eq!((status(reply.error_code), reply.brokers[0].broker_id.0), (Ok(()), NODE));
}

pub fn describe_log_dirs(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let folder = client.call(version, &log_dirs_request(&topic, &[0])).results.remove(0);
    assert_eq!(folder.topics[0].name, topic.name);
    assert_eq!(folder.total_bytes > 0, version >= 4);
}

pub fn alter_replica_log_dirs(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let path = client.call(1, &log_dirs_request(&topic, &[0])).results.remove(0).log_dir;
    let reply = client.call(version, &move_replica_request(&topic, 0, &path));
    assert_eq!(status(reply.results[0].partitions[0].error_code), Ok(()));
}

pub fn describe_acls(broker: &Broker, version: i16) {
    const ANY: i8 = 1;
    let request = DescribeAclsRequest::default().with_resource_type_filter(ANY).with_pattern_type_filter(ANY);
    let reply = broker.client().call(version, &request.with_operation(ANY).with_permission_type(ANY));
    assert_eq!(status(reply.error_code), Err(SecurityDisabled));
}

pub fn elect_leaders(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let request = elect_request(&client.create_topic(1), 0);
    let result = client.call(version, &request).replica_election_results.remove(0).partition_result.remove(0);
    assert_eq!(status(result.error_code), Err(ElectionNotNeeded));
}

pub fn alter_partition_reassignments(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let request = reassign_request(&client.create_topic(1), 0, Some(&[NODE]));
    assert_eq!(status(client.call(version, &request).responses[0].partitions[0].error_code), Ok(()));
}

pub fn list_partition_reassignments(broker: &Broker, version: i16) {
    let reply = broker.client().call(version, &ListPartitionReassignmentsRequest::default());
    assert_eq!((status(reply.error_code), reply.topics.len()), (Ok(()), 0));
}
