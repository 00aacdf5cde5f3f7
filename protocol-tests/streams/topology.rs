use kafka_protocol::messages::streams_group_heartbeat_request::{CopartitionGroup, KeyValue};

use super::*;

#[test]
fn a_join_needs_a_timeout_empty_task_lists_and_the_groups_topology() {
    let broker = Broker::start();
    let (first, topic) = Streamer::alone(&broker, 1);
    let mut second = first.colleague(&broker);
    let different = Streamer::new(&broker, &first.group(), vec![subtopology("other", &[&topic])]);
    let unfed = subtopology("0", &[&topic]).with_repartition_source_topics(vec![internal_topic("unwritten")]);
    for request in [
        Streamer::new(&broker, &first.group(), vec![unfed]).join,
        second.join.clone().with_rebalance_timeout_ms(-1),
        second.join.clone().with_topology(None),
        second.join.clone().with_active_tasks(None),
        second.join.clone().with_standby_tasks(None),
        second.join.clone().with_member_id(text("")),
        different.join,
    ] {
        assert_eq!(second.send(&request).err(), Some(InvalidRequest), "{request:?}");
    }
}

#[test]
fn a_topology_that_cannot_work_is_refused() {
    let broker = Broker::start();
    let source = subtopology("0", &[&broker.client().create_topic(1)]);
    for (subtopology, expected) in [
        (source.clone().with_source_topic_regex(vec![text("a.*")]), InvalidRequest),
        (
            source.clone().with_state_changelog_topics(vec![internal_topic("sized").with_partitions(1)]),
            StreamsInvalidTopology,
        ),
        (source.clone().with_source_topics(vec![text("__consumer_offsets")]), StreamsInvalidTopology),
        (source.clone().with_source_topics(vec![text("not a name")]), StreamsInvalidTopology),
        (source.clone().with_repartition_source_topics(vec![internal_topic("unwritten")]), StreamsInvalidTopology),
    ] {
        assert_eq!(
            Streamer::new(&broker, &unique("group"), vec![subtopology.clone()]).beat(),
            Err(expected),
            "{subtopology:?}"
        );
    }
}

#[test]
fn internal_topics_are_created_with_their_configs_and_a_partition_for_each_task() {
    let broker = Broker::start();
    let mut client = broker.client();
    let source = client.create_topic(3);
    let compact = KeyValue::default().with_key(text("cleanup.policy")).with_value(text("compact"));
    let changelog = internal_topic("changelog").with_topic_configs(vec![compact]);
    let (derived, sized) = (internal_topic("repartition"), internal_topic("repartition").with_partitions(2));
    let subtopologies = vec![
        subtopology("0", &[&source]).with_repartition_sink_topics(vec![derived.name.clone(), sized.name.clone()]),
        subtopology("1", &[]).with_repartition_source_topics(vec![derived.clone()]),
        subtopology("2", &[])
            .with_repartition_source_topics(vec![sized.clone()])
            .with_state_changelog_topics(vec![changelog.clone()]),
    ];
    let mut member = Streamer::new(&broker, &unique("group"), subtopologies);
    settle([&mut member], 3 + 3 + 2);

    assert_eq!(member.statuses, [0; 0]);
    assert_eq!(
        [&derived, &sized, &changelog].map(|topic| client.describe_topic(&topic.name).partitions.len()),
        [3, 2, 2]
    );
    client.settle_config(&Resource { kind: Resource::TOPIC, name: changelog.name.0 }, "cleanup.policy", "compact");
    let described = member.describe().topology.unwrap().subtopologies.unwrap();
    assert_eq!(described[2].state_changelog_topics[0].partitions, 2);
}

#[test]
fn a_group_is_not_ready_until_its_source_topic_exists_and_follows_its_growth() {
    let broker = Broker::start();
    let (mut client, planned) = (broker.client(), Topic::unknown());
    let mut member = Streamer::new(&broker, &unique("group"), vec![subtopology("0", &[&planned])]);
    member.beat().unwrap();
    assert!(member.statuses.contains(&MISSING_SOURCE_TOPICS) && member.active.is_empty());
    assert_eq!(client.listed_group(&member.group()), ["streams", "NotReady"]);

    let topic = client.create_named_topic(&planned.name, 2, &[]);
    settle([&mut member], 2);
    assert_eq!(member.statuses, [0; 0]);
    client.grow_topic(&topic, 3).unwrap();
    settle([&mut member], 3);
}

#[test]
fn copartitioned_topics_must_be_of_one_size() {
    let broker = Broker::start();
    let mut client = broker.client();
    let [small, large] = [1, 2].map(|partition_count| client.create_topic(partition_count));
    let join = subtopology("0", &[&small, &large])
        .with_copartition_groups(vec![CopartitionGroup::default().with_source_topics(vec![0, 1])]);
    let mut member = Streamer::new(&broker, &unique("group"), vec![join]);
    member.beat().unwrap();
    assert!(member.statuses.contains(&INCORRECTLY_PARTITIONED_TOPICS) && member.active.is_empty());
    client.grow_topic(&small, 2).unwrap();
    settle([&mut member], 2);
}

#[test]
fn a_new_group_says_that_it_waits_for_more_members_unless_the_broker_does_not_wait() {
    for broker in Broker::in_each_mode_with_default_timing() {
        let topic = broker.client().create_topic(1);
        let mut member = Streamer::new(&broker, &unique("group"), vec![subtopology("0", &[&topic])]);
        let joined_ms = now_ms();
        member.beat().unwrap();
        if !broker.differs(differences::FIRST_REBALANCE) {
            assert_eq!((&member.statuses[..], member.active.len()), (&[ASSIGNMENT_DELAYED][..], 0));
        }
        settle([&mut member], 1);
        assert!(broker.differs(differences::FIRST_REBALANCE) || now_ms() - joined_ms >= 2_990);
    }
}
