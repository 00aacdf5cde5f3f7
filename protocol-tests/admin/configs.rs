use Alter::*;

use super::*;

#[test]
fn a_topic_config_has_its_type_its_source_and_the_settings_behind_it() {
    let broker = Broker::with(CUSTOMISED);
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("max.message.bytes", "2000")]).resource();

    let own = client.config(&topic, "max.message.bytes").unwrap();
    assert_eq!((own.config_source, own.config_type, own.read_only), (TOPIC_SOURCE, 3, false));
    let synonyms = own.synonyms.iter().map(|synonym| (synonym.name.as_str(), synonym.value.as_deref(), synonym.source));
    assert_eq!(
        Vec::from_iter(synonyms),
        [("max.message.bytes", Some("2000"), TOPIC_SOURCE), ("message.max.bytes", Some("1048588"), DEFAULT_SOURCE)]
    );
    assert_eq!(value_and_source(&mut client, &topic, "cleanup.policy"), ("delete".into(), DEFAULT_SOURCE));
    assert_eq!(value_and_source(&mut client, &topic, "retention.ms").0, "86400000");
}

#[test]
fn only_the_keys_asked_for_are_described() {
    let broker = Broker::start();
    let mut client = broker.client();
    let mut request = describe_configs_request(&client.create_topic(1).resource());
    request.resources[0].configuration_keys = Some(vec![text("segment.ms"), text("no.such.key")]);
    let configs = client.call(4, &request).results.remove(0).configs;
    assert_eq!((configs.len(), configs[0].name.as_str(), configs[0].synonyms.len()), (1, "segment.ms", 0));
}

#[test]
fn every_described_topic_config_can_be_given_to_a_new_topic() {
    let broker = Broker::start();
    let mut client = broker.client();
    let request = describe_configs_request(&client.create_topic(1).resource());
    let described = client.call(4, &request).results.remove(0).configs;
    let pairs = described.iter().filter_map(|config| Some((config.name.as_str(), config.value.as_deref()?)));
    let pairs = Vec::from_iter(pairs);
    assert!(pairs.len() > 30);
    client.create_topic_with(1, &pairs);
}

#[test]
fn alter_configs_resets_what_it_does_not_name() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("retention.ms", "5000")]).resource();
    let reply = client.call(2, &replace_configs_request(&topic, &[("segment.ms", "7000")]));
    assert_eq!(status(reply.responses[0].error_code), Ok(()));
    client.settle_config(&topic, "segment.ms", "7000");
    assert_eq!(value_and_source(&mut client, &topic, "retention.ms"), ("604800000".into(), DEFAULT_SOURCE));
}

#[test]
fn a_list_is_edited_starting_from_its_default_and_other_keys_stay() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("retention.ms", "5000")]).resource();
    for (change, expected) in [
        (Append("cleanup.policy", "compact"), "delete,compact"),
        (Append("cleanup.policy", "delete"), "delete,compact"),
        (Subtract("cleanup.policy", "delete"), "compact"),
        (Delete("cleanup.policy"), "delete"),
    ] {
        assert_eq!(client.alter(&topic, &[change]), Ok(()));
        client.settle_config(&topic, "cleanup.policy", expected);
    }
    assert_eq!(value_and_source(&mut client, &topic, "retention.ms"), ("5000".into(), TOPIC_SOURCE));
}

#[test]
fn one_bad_change_refuses_all_changes_to_its_resource() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1).resource();
    for (bad, expected) in [
        (Set("no.such.key", "1"), InvalidConfig),
        (Set("segment.ms", "0"), InvalidConfig),
        (Append("segment.ms", "1"), InvalidConfig),
        (Append("cleanup.policy", ""), InvalidConfig),
        (Delete("retention.ms"), InvalidRequest),
    ] {
        assert_eq!(client.alter(&topic, &[Set("retention.ms", "5000"), bad]), Err(expected), "{bad:?}");
    }
    let validate = incremental_alter_request(&topic, &[Set("retention.ms", "5000")]).with_validate_only(true);
    assert_eq!(status(client.call(1, &validate).responses[0].error_code), Ok(()));

    client.set_config(&topic, "segment.ms", "7000");
    assert_eq!(value_and_source(&mut client, &topic, "retention.ms").1, DEFAULT_SOURCE);
}

#[test]
fn an_unknown_topic_or_node_has_no_configs() {
    let broker = Broker::start();
    let mut client = broker.client();
    for (resource, expected) in [
        (Topic::unknown().resource(), UnknownTopicOrPartition),
        (Resource::broker("99"), InvalidRequest),
        (Resource::broker("one"), InvalidRequest),
    ] {
        assert_eq!(status(client.call(4, &describe_configs_request(&resource)).results[0].error_code), Err(expected));
        assert_eq!(client.alter(&resource, &[Delete("compression.type")]), Err(expected));
    }
}

#[test]
fn a_node_tells_its_start_up_settings_from_defaults_and_keeps_the_fixed_ones() {
    let broker = Broker::with(CUSTOMISED);
    let (mut client, node) = (broker.client(), Resource::broker("1"));
    assert_eq!(value_and_source(&mut client, &node, "group.max.size"), ("2".into(), START_UP_SOURCE));
    assert_eq!(value_and_source(&mut client, &node, "message.max.bytes"), ("1048588".into(), DEFAULT_SOURCE));
    assert!(client.config(&node, "group.max.size").unwrap().read_only);
    assert_eq!(client.alter(&node, &[Set("group.max.size", "3")]), Err(InvalidRequest));
    assert!(client.config(&Resource::broker(""), "group.max.size").is_none());
}

#[test]
fn the_nearest_config_wins_takes_effect_at_once_and_survives_a_kill() {
    let mut broker = Broker::restartable(&[]);
    let mut client = broker.client();
    let (cluster, node, group) = (Resource::broker(""), Resource::broker("1"), Resource::group(&unique("group")));
    let [plain, own, deleted] = [(); 3].map(|()| client.create_topic(1));
    let large = Batch::of([[b'x'; 1_500]]);
    client.set_config(&cluster, "message.max.bytes", "1000");
    wait_until("the limit is in force", || client.produce(&plain, 0, &large) == Err(MessageTooLarge));
    client.set_config(&own.resource(), "max.message.bytes", "2000");
    client.set_config(&cluster, "log.retention.ms", "7000000");
    client.set_config(&node, "log.retention.ms", "8000000");
    client.set_config(&group, "share.auto.offset.reset", "earliest");
    client.grow_topic(&own, 2).unwrap();
    client.delete_topic(&deleted);
    let cluster_id = client.call(2, &DescribeClusterRequest::default()).cluster_id;

    broker.restart();
    let mut client = broker.client();
    client.settle_topic(&own, 2);
    assert_eq!(value_and_source(&mut client, &plain.resource(), "max.message.bytes"), ("1000".into(), CLUSTER_SOURCE));
    assert_eq!(value_and_source(&mut client, &plain.resource(), "retention.ms"), ("8000000".into(), NODE_SOURCE));
    assert_eq!(value_and_source(&mut client, &group, "share.auto.offset.reset"), ("earliest".into(), GROUP_SOURCE));
    assert_eq!(client.produce(&plain, 0, &large), Err(MessageTooLarge));
    assert_eq!(client.produce(&own, 1, &large), Ok(0));
    assert_eq!(client.describe_topic(&own.name).topic_id, own.id);
    assert_eq!(status(client.describe_topic(&deleted.name).error_code), Err(UnknownTopicOrPartition));
    assert_eq!(client.call(2, &DescribeClusterRequest::default()).cluster_id, cluster_id);
}

#[test]
fn a_group_has_settings_before_it_exists_within_the_brokers_bounds() {
    let broker = Broker::start();
    let (mut client, group) = (broker.client(), Resource::group(&unique("group")));
    assert_eq!(value_and_source(&mut client, &group, "consumer.session.timeout.ms"), ("45000".into(), DEFAULT_SOURCE));
    for (key, value) in [
        ("no.such.key", "1"),
        ("consumer.session.timeout.ms", "44999"),
        ("consumer.session.timeout.ms", "60001"),
        ("share.heartbeat.interval.ms", "4999"),
        ("share.record.lock.duration.ms", "14999"),
        ("share.delivery.count.limit", "11"),
        ("share.partition.max.record.locks", "99"),
        ("share.auto.offset.reset", "by_duration:1h"),
        ("share.isolation.level", "serializable"),
        ("streams.num.standby.replicas", "3"),
        ("errors.deadletterqueue.topic.name", "__internal"),
    ] {
        assert_eq!(client.alter(&group, &[Set(key, value)]), Err(InvalidConfig), "{key}={value}");
    }
    assert_eq!(client.alter(&group, &[Append("streams.rack.aware.assignment.tags", "zone")]), Err(InvalidConfig));
    assert_eq!(client.config(&group, "share.isolation.level").unwrap().synonyms[0].source, DEFAULT_SOURCE);
    client.set_config(&group, "consumer.session.timeout.ms", "60000");
    assert_eq!(value_and_source(&mut client, &group, "consumer.session.timeout.ms").1, GROUP_SOURCE);
}

#[test]
fn config_resources_are_listed_by_type() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1).resource();
    for resource in [topic, Resource::broker("1")] {
        let request = ListConfigResourcesRequest::default().with_resource_types(vec![resource.kind]);
        let listed = client.call(1, &request).config_resources;
        assert!(listed.iter().all(|listed| listed.resource_type == resource.kind));
        assert!(listed.iter().any(|listed| listed.resource_name == resource.name));
    }
    let request = ListConfigResourcesRequest::default().with_resource_types(vec![99]);
    assert_eq!(status(client.call(1, &request).error_code), Err(UnsupportedVersion));
}

#[test]
fn a_new_cluster_has_no_defaults_of_its_own() {
    let broker = Broker::start();
    let request = describe_configs_request(&Resource::broker(""));
    let names = Vec::from_iter(
        broker.client().call(4, &request).results.remove(0).configs.into_iter().map(|config| config.name),
    );
    let expected = (!broker.differs(differences::NO_CLUSTER_DEFAULTS)).then(|| text::<StrBytes>("min.insync.replicas"));
    assert_eq!(names, expected.as_slice());
}

#[test]
fn a_bad_broker_value_or_a_nameless_topic_is_an_invalid_request() {
    let broker = Broker::start();
    let mut client = broker.client();
    for change in [Set("log.cleanup.policy", "shred"), Set("log.retention.ms", "0")] {
        assert_eq!(client.alter(&Resource::broker("1"), &[change]), Err(InvalidRequest));
    }
    assert_eq!(client.alter(&Resource::broker("1"), &[Append("log.retention.ms", "1")]), Err(InvalidConfig));
    assert_eq!(client.alter(&Resource { kind: Resource::TOPIC, name: text("") }, &[]), Err(InvalidRequest));

    let mut request = describe_configs_request(&Resource::broker("1"));
    request.resources.push(request.resources[0].clone().with_resource_type(64));
    assert!(client.call(4, &request).results.iter().all(|result| status(result.error_code) == Err(InvalidRequest)));
}

#[test]
fn defaults_that_come_from_a_differently_shaped_broker_setting_are_described_as_kafka_does() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1).resource();
    assert_eq!(["flush.ms", "retention.ms"].map(|key| client.config(&topic, key).unwrap().synonyms), [[], []]);
    assert_eq!(value_and_source(&mut client, &Resource::group(&unique("group")), "streams.assignor.name").0, "sticky");
}

#[test]
fn a_padded_number_in_a_group_config_is_accepted() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (padded, plain) = (unique("group"), unique("group"));
    let key = "streams.num.standby.replicas";
    let reply = client.call(1, &incremental_alter_request(&Resource::group(&padded), &[Alter::Set(key, " 2 ")]));
    assert_eq!(status(reply.responses[0].error_code), Ok(()));

    // Changes are applied in order.
    client.configure_group(&plain, &[(key, "2")]);
    let mut is_listed = |group: &GroupId| {
        let request = ListConfigResourcesRequest::default().with_resource_types(vec![Resource::GROUP]);
        client.call(1, &request).config_resources.iter().any(|listed| listed.resource_name == **group)
    };
    wait_until("the later change is applied", || is_listed(&plain));
    assert_eq!(is_listed(&padded), broker.differs(differences::PADDED_GROUP_CONFIG));
}
