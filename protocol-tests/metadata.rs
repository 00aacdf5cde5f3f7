//! Metadata: finding brokers and topics, creating topics on first use, and topic ids.

use kafka_protocol::messages::metadata_request::MetadataRequestTopic;

use crate::support::*;

#[test]
fn the_broker_is_advertised_where_it_was_reached() {
    let broker = Broker::start();
    let reply = broker.client().call(12, &metadata_request(&[]));
    let [node] = &reply.brokers[..] else { panic!("{:?}", reply.brokers) };
    assert_eq!(format!("{}:{}", node.host, node.port), broker.address());
    assert_eq!((node.node_id.0, reply.controller_id.0, &node.rack), (NODE, NODE, &None));
}

#[test]
fn a_partition_is_led_by_the_only_node_in_epoch_zero() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let partition = client.describe_topic(&topic.name).partitions.remove(0);
    assert_eq!((partition.leader_id.0, partition.leader_epoch), (NODE, 0));
    assert_eq!([partition.replica_nodes, partition.isr_nodes], [[BrokerId(NODE)]; 2]);
}

#[test]
fn asking_for_a_topic_creates_it() {
    let broker = Broker::start();
    let name: StrBytes = unique("automatic");
    let first = broker.client().call(12, &metadata_request(&[&name])).topics.remove(0);
    if broker.differs(differences::READY_WHEN_ANSWERED) {
        assert_eq!((status(first.error_code), first.partitions[0].leader_id.0), (Ok(()), NODE));
    } else {
        assert_eq!(status(first.error_code), Err(UnknownTopicOrPartition));
    }
    broker.client().settle("the topic is listed", |client| client.describe_topic(&name).partitions.len() == 1);
}

#[test]
fn a_request_too_old_to_say_otherwise_creates_the_topic() {
    let broker = Broker::start();
    let (mut client, name) = (broker.client(), unique::<StrBytes>("automatic"));
    client.call(3, &metadata_request(&[&name]));
    client.settle("the topic is listed", |client| client.describe_topic(&name).error_code == 0);
}

#[test]
fn nothing_but_a_metadata_request_that_allows_it_creates_a_topic() {
    let broker = Broker::start();
    let (mut client, topic) = (broker.client(), Topic::unknown());
    assert_eq!(status(client.describe_topic(&topic.name).error_code), Err(UnknownTopicOrPartition));
    assert_eq!(client.produce(&topic, 0, &Batch::of(["a"])), Err(UnknownTopicOrPartition));
    assert_eq!(status(client.fetch(&topic, 0, 0).error_code), Err(UnknownTopicOrPartition));
    assert_eq!(client.list_offset(&topic, 0, LATEST), Err(UnknownTopicOrPartition));
    assert_eq!(status(client.try_create_topic(creatable(&topic.name, 1, &[])).error_code), Ok(()));
}

#[test]
fn the_broker_can_forbid_creation_on_first_use() {
    let broker = Broker::with(CUSTOMISED);
    let (mut client, name) = (broker.client(), unique::<StrBytes>("forbidden"));
    assert_eq!(status(client.call(12, &metadata_request(&[&name])).topics[0].error_code), Err(UnknownTopicOrPartition));
    assert_eq!(status(client.try_create_topic(creatable(&name, 1, &[])).error_code), Ok(()));
}

#[test]
fn an_illegal_name_is_refused_whether_or_not_creation_is_allowed() {
    let broker = Broker::start();
    let mut client = broker.client();
    for name in ["", ".", "..", "a/b", "caf\u{e9}", &"n".repeat(250)] {
        for allowed in [false, true] {
            let reply = client.call(12, &metadata_request(&[name]).with_allow_auto_topic_creation(allowed));
            assert_eq!(status(reply.topics[0].error_code), Err(InvalidTopicException), "{name:?}");
        }
    }
}

#[test]
fn null_means_all_topics_and_so_does_an_empty_list_in_version_zero() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let mut lists_it = |version, topics| {
        let reply = client.call(version, &MetadataRequest::default().with_topics(topics));
        reply.topics.iter().any(|listed| listed.name.as_ref() == Some(&topic.name))
    };
    assert!(lists_it(12, None));
    assert!(lists_it(0, Some(Vec::new())));
    assert!(!lists_it(1, Some(Vec::new())));
}

#[test]
fn a_topic_made_again_is_empty_and_its_old_id_is_unknown() {
    let broker = Broker::start();
    let mut client = broker.client();
    let old = client.create_topic(1);
    client.produce(&old, 0, &Batch::of(["old"])).unwrap();
    client.delete_topic(&old);
    let new = client.create_named_topic(&old.name, 1, &[]);
    assert!(new.id != old.id && !new.id.is_nil());
    assert_eq!(client.list_offset(&new, 0, LATEST), Ok(0));

    let fetched = client.call(13, &fetch_request(&old, &[(0, 0)]));
    assert_eq!(status(fetched.responses[0].partitions[0].error_code), Err(UnknownTopicId));
    let produced = client.call(13, &produce_request(&old, 0, Batch::of(["lost"]).encode()));
    assert_eq!(status(produced.responses[0].partition_responses[0].error_code), Err(UnknownTopicId));
    assert_eq!(status(client.call(6, &delete_by_id_request(old.id)).responses[0].error_code), Err(UnknownTopicId));
    assert_eq!(client.produce(&new, 0, &Batch::of(["new"])), Ok(0));
}

#[test]
fn a_topic_is_found_by_id_and_an_unknown_id_is_echoed_without_a_name() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (known, unknown) = (client.create_topic(1), Uuid::new_v4());
    let mut look_up = |id| {
        let topic = MetadataRequestTopic::default().with_name(None).with_topic_id(id);
        let found = client.call(12, &MetadataRequest::default().with_topics(Some(vec![topic]))).topics.remove(0);
        (status(found.error_code), found.topic_id, found.name)
    };
    assert_eq!(look_up(known.id), (Ok(()), known.id, Some(known.name)));
    assert_eq!(look_up(unknown), (Err(UnknownTopicId), unknown, None));
}

#[test]
fn the_offsets_topic_is_listed_as_internal_and_refuses_writes() {
    let broker = Broker::start();
    let mut client = broker.client();
    client.call(3, &FindCoordinatorRequest::default().with_key(unique("group")));
    let listed = client.describe_topic("__consumer_offsets");
    assert!(listed.is_internal);

    let topic = Topic { name: listed.name.unwrap(), id: listed.topic_id };
    assert_eq!(client.produce(&topic, 0, &Batch::new([Record::new("v").key("k")])), Err(InvalidTopicException));
    assert_eq!(status(client.fetch(&topic, 0, 0).error_code), Ok(()));
}
