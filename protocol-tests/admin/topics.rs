use kafka_protocol::messages::create_topics_request::{CreatableReplicaAssignment, CreatableTopic};

use super::*;

fn new_topic(partition_count: i32, configs: &[(&str, &str)]) -> CreatableTopic {
    creatable(&unique::<StrBytes>("topic"), partition_count, configs)
}

fn assigned(replicas: &[(i32, &[i32])]) -> CreatableTopic {
    let assignments = replicas.iter().map(|&(partition, nodes)| {
        let nodes = nodes.iter().copied().map(BrokerId).collect();
        CreatableReplicaAssignment::default().with_partition_index(partition).with_broker_ids(nodes)
    });
    new_topic(-1, &[]).with_replication_factor(-1).with_assignments(assignments.collect())
}

#[test]
fn a_new_topic_takes_the_brokers_defaults_and_is_answered_with_its_configs() {
    let broker = Broker::with(CUSTOMISED);
    let created =
        broker.client().try_create_topic(new_topic(-1, &[("segment.ms", "5000")]).with_replication_factor(-1));

    assert_eq!((status(created.error_code), created.num_partitions, created.replication_factor), (Ok(()), 3, 1));
    let configs = created.configs.unwrap();
    let find = |key: &str| configs.iter().find(|config| config.name == *key).unwrap();
    assert_eq!((find("segment.ms").value.as_deref(), find("segment.ms").config_source), (Some("5000"), TOPIC_SOURCE));
    assert_eq!(find("retention.ms").value.as_deref(), Some("86400000"));
    assert!(configs.iter().all(|config| config.config_source > 0));
}

#[test]
fn each_fault_of_a_new_topic_has_its_own_code_and_a_message() {
    let broker = Broker::start();
    let mut client = broker.client();
    let dotted = client.create_named_topic(&unique::<StrBytes>("a.b"), 1, &[]);
    for (topic, expected) in [
        (creatable(&dotted.name, 1, &[]), TopicAlreadyExists),
        (creatable(&dotted.name.replace('.', "_"), 1, &[]), InvalidTopicException),
        (creatable("", 1, &[]), InvalidTopicException),
        (creatable("..", 1, &[]), InvalidTopicException),
        (creatable("a/b", 1, &[]), InvalidTopicException),
        (creatable(&"n".repeat(250), 1, &[]), InvalidTopicException),
        (new_topic(0, &[]), InvalidPartitions),
        (new_topic(-2, &[]), InvalidPartitions),
        (new_topic(1, &[]).with_replication_factor(0), InvalidReplicationFactor),
        (new_topic(1, &[("retention.mss", "1")]), InvalidConfig),
        (new_topic(1, &[("retention.ms", "soon")]), InvalidConfig),
        (new_topic(1, &[("cleanup.policy", "shred")]), InvalidConfig),
        (assigned(&[(1, &[NODE])]), InvalidReplicaAssignment),
        (assigned(&[(0, &[NODE, NODE])]), InvalidReplicaAssignment),
        (assigned(&[(0, &[99])]), InvalidReplicaAssignment),
        (assigned(&[(0, &[NODE])]).with_num_partitions(1), InvalidRequest),
    ] {
        let refused = client.try_create_topic(topic.clone());
        assert_eq!(status(refused.error_code), Err(expected), "{topic:?}");
        assert!(refused.error_message.is_some_and(|message| !message.is_empty()), "{topic:?}");
    }
    assert_eq!(client.try_create_topic(assigned(&[(1, &[NODE]), (0, &[NODE])])).num_partitions, 2);
    client.create_named_topic(&format!("{:n<249}", unique::<StrBytes>("long").as_str()), 1, &[]);
}

#[test]
fn a_replication_factor_above_the_number_of_brokers_is_refused_only_by_a_strict_broker() {
    for broker in Broker::in_each_mode() {
        let created = broker.client().try_create_topic(new_topic(1, &[]).with_replication_factor(3));
        let expected =
            if broker.differs(differences::REPLICATION_FACTOR) { Ok(()) } else { Err(InvalidReplicationFactor) };
        assert_eq!(status(created.error_code), expected);
    }
}

#[test]
fn validating_changes_nothing() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (existing, planned) = (client.create_topic(1), new_topic(1, &[]));
    let create = CreateTopicsRequest::default().with_topics(vec![planned.clone()]).with_validate_only(true);
    assert_eq!(status(client.call(7, &create).topics[0].error_code), Ok(()));
    assert_eq!(
        status(client.call(3, &grow_request(&existing, 5).with_validate_only(true)).results[0].error_code),
        Ok(())
    );

    assert_eq!(status(client.try_create_topic(planned).error_code), Ok(()));
    assert_eq!(client.grow_topic(&existing, 2), Ok(()));
}

#[test]
fn a_topic_named_twice_in_one_request_is_refused_and_its_neighbour_is_not() {
    let broker = Broker::start();
    let (twice, once) = (new_topic(1, &[]), new_topic(1, &[]));
    let request = CreateTopicsRequest::default().with_topics(vec![twice.clone(), once.clone(), twice.clone()]);
    for result in broker.client().call(7, &request).topics {
        assert_eq!(status(result.error_code), if result.name == once.name { Ok(()) } else { Err(InvalidRequest) });
    }
    assert_eq!(status(broker.client().try_create_topic(twice).error_code), Ok(()));
}

#[test]
fn partitions_can_only_be_added_and_the_old_ones_keep_their_records() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(2);
    client.produce(&topic, 1, &Batch::of(["kept"])).unwrap();

    assert_eq!([1, 2].map(|count| client.grow_topic(&topic, count)), [Err(InvalidPartitions); 2]);
    assert_eq!(client.grow_topic(&Topic::unknown(), 3), Err(UnknownTopicOrPartition));
    assert_eq!(client.grow_topic(&topic, 3), Ok(()));
    assert_eq!(client.produce(&topic, 2, &Batch::of(["new"])), Ok(0));
    assert_eq!(client.read_values(&topic, 1), ["kept"]);
}

#[test]
fn deleting_an_unknown_topic_is_refused_in_the_terms_it_was_named_in() {
    let broker = Broker::start();
    let (mut client, unknown) = (broker.client(), Topic::unknown());
    let by_name = DeleteTopicsRequest::default().with_topic_names(vec![unknown.name]).with_timeout_ms(60_000);
    assert_eq!(status(client.call(5, &by_name).responses[0].error_code), Err(UnknownTopicOrPartition));
    let by_id = client.call(6, &delete_by_id_request(unknown.id)).responses.remove(0);
    assert_eq!((status(by_id.error_code), by_id.topic_id, by_id.name), (Err(UnknownTopicId), unknown.id, None));
}

#[test]
fn partitions_are_described_a_page_at_a_time_in_the_order_of_their_topics_names() {
    let broker = Broker::start();
    let mut client = broker.client();
    let [first, second] = ["a", "b"].map(|prefix| client.create_named_topic(&unique::<StrBytes>(prefix), 3, &[]));
    let mut request = describe_partitions_request(&[&second, &first]).with_response_partition_limit(2);
    let mut pages = Vec::new();
    loop {
        let reply = client.call(0, &request);
        let mut page = Vec::new();
        for topic in &reply.topics {
            for partition in &topic.partitions {
                assert!(partition.eligible_leader_replicas.is_some() && partition.last_known_elr.is_some());
                page.push((topic.topic_id, partition.partition_index));
            }
        }
        pages.push(page);
        let Some(next) = reply.next_cursor else { break };
        let cursor = describe_topic_partitions_request::Cursor::default().with_topic_name(next.topic_name);
        request.cursor = Some(cursor.with_partition_index(next.partition_index));
    }
    let (first, second) = (first.id, second.id);
    assert_eq!(pages, [[(first, 0), (first, 1)], [(first, 2), (second, 0)], [(second, 1), (second, 2)]]);
}

#[test]
fn a_request_for_more_than_ten_thousand_partitions_creates_nothing() {
    let broker = Broker::start();
    let request = CreateTopicsRequest::default().with_topics(vec![new_topic(10_000, &[]), new_topic(1, &[])]);
    let results = broker.client().call(7, &request).topics;
    assert_eq!(Vec::from_iter(results.iter().map(|result| status(result.error_code))), [Err(PolicyViolation); 2]);
}

#[test]
fn an_unknown_topic_comes_with_what_the_client_could_do_to_it() {
    let broker = Broker::start();
    let (mut client, unknown) = (broker.client(), Topic::unknown());
    let request = metadata_request(&[&unknown.name]).with_allow_auto_topic_creation(false);
    let listed = client.call(12, &request.with_include_topic_authorized_operations(true)).topics.remove(0);
    let described = client.call(0, &describe_partitions_request(&[&unknown])).topics.remove(0);
    assert_eq!([listed.topic_authorized_operations, described.topic_authorized_operations], [3_576; 2]);
}

#[test]
fn a_nameless_topic_cannot_be_described() {
    let broker = Broker::start();
    let reply = broker.client().call(0, &describe_partitions_request(&[&Topic { name: text(""), id: Uuid::nil() }]));
    let expected = if broker.differs(differences::KAFKA_FAILS) { InvalidTopicException } else { UnknownServerError };
    assert_eq!(status(reply.topics[0].error_code), Err(expected));
}

#[test]
fn a_topic_named_both_by_name_and_by_id_is_not_deleted() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let mut request = delete_by_id_request(topic.id);
    request.topics.push(delete_topics_request::DeleteTopicState::default().with_name(Some(topic.name.clone())));
    let results = client.call(6, &request).responses;
    assert_eq!(Vec::from_iter(results.iter().map(|result| status(result.error_code))), [Err(InvalidRequest)]);

    request.topics.push(request.topics[0].clone());
    let results = client.call(6, &request).responses;
    assert_eq!(Vec::from_iter(results.iter().map(|result| status(result.error_code))), [Err(InvalidRequest); 2]);
    client.delete_topic(&topic);
}
