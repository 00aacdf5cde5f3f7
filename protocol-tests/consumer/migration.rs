use bytes::{Buf, BufMut};
use kafka_protocol::protocol::{Decodable, Encodable};

use super::*;

fn assignment(topic: &Topic, partitions: &[i32]) -> Bytes {
    let owned = consumer_protocol_assignment::TopicPartition::default().with_topic(topic.name.clone());
    let mut bytes = Vec::new();
    bytes.put_i16(0);
    let assignment = ConsumerProtocolAssignment::default();
    assignment
        .with_assigned_partitions(vec![owned.with_partitions(partitions.to_vec())])
        .encode(&mut bytes, 0)
        .unwrap();
    bytes.into()
}

fn partitions_in(mut assignment: Bytes) -> Vec<i32> {
    let version = assignment.get_i16();
    let topics = ConsumerProtocolAssignment::decode(&mut assignment, version).unwrap().assigned_partitions;
    topics.into_iter().flat_map(|topic| topic.partitions).collect()
}

/// What an eager classic consumer does when told of a rebalance: it gives up everything and asks again.
fn rejoin(member: &mut Member) -> Vec<i32> {
    let reply = member.join();
    assert_eq!((reply.leader.as_str(), reply.members.len()), ("", 0), "the broker assigns");
    partitions_in(member.sync(&[]).unwrap())
}

#[test]
fn a_live_classic_group_becomes_a_consumer_group_and_classic_again() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(2));
    let [mut classic] = join_all([Member::new(&broker, &group).subscribed_to(&topic)]);
    classic.sync(&[(classic.id(), assignment(&topic, &[0, 1]))]).unwrap();
    classic.commit(&topic, 0, 5).unwrap();

    let mut modern = Consumer::new(&broker, &group, &[&topic]);
    modern.beat().unwrap();
    assert!(modern.owned.is_empty(), "the classic member still owns everything");
    let mut types = Vec::from_iter(modern.describe().members.iter().map(|member| member.member_type));
    types.sort_unstable();
    assert_eq!((types, client.committed(&group, &topic, 0)), (vec![0, 1], 5));

    wait_until("the classic member must change", || {
        modern.beat().is_ok() && classic.heartbeat() == Err(RebalanceInProgress)
    });
    let kept = rejoin(&mut classic);
    settle([&mut modern], 1);
    assert_eq!(kept, [1 - modern.owned.first().unwrap().1]);
    assert_eq!((classic.heartbeat(), classic.commit(&topic, kept[0], 6)), (Ok(()), Ok(())));
    classic.generation += 1;
    assert_eq!(classic.commit(&topic, kept[0], 6), Err(IllegalGeneration));
    classic.generation -= 1;

    modern.leave(-1).unwrap();
    classic.wait_for_rebalance();
    assert_eq!(classic.join().leader, classic.id());
    assert_eq!(client.listed_group(&group), ["classic", "CompletingRebalance"]);
    assert_eq!(client.committed(&group, &topic, kept[0]), 6);
}

#[test]
fn a_classic_consumer_joins_and_leaves_a_consumer_group() {
    let broker = Broker::start();
    let (mut modern, topic) = Consumer::alone(&broker, 2);
    let mut classic = Member::new(&broker, &modern.group()).subscribed_to(&topic);
    assert!(rejoin(&mut classic).is_empty(), "the other member still owns everything");

    wait_until("the classic member has a partition", || {
        modern.beat().unwrap();
        classic.heartbeat() == Err(RebalanceInProgress) && rejoin(&mut classic).len() == 1
    });
    assert_eq!(classic.leave(), Ok(()));
    settle([&mut modern], 2);
}

#[test]
fn a_group_that_is_not_of_consumers_does_not_migrate() {
    let broker = Broker::start();
    let mut worker = Member::new(&broker, &unique("group"));
    worker.join.protocol_type = text("connect");
    let [mut worker] = stable([worker]);
    assert_eq!(Consumer::new(&broker, &worker.group(), &[]).beat(), Err(GroupIdNotFound));

    worker.join = worker.join.with_group_id(Consumer::alone(&broker, 1).0.group()).with_member_id(text(""));
    assert_eq!(status(worker.client.call(3, &worker.join).error_code), Err(InconsistentGroupProtocol));
}

#[test]
fn an_empty_group_takes_the_type_of_its_next_member_and_keeps_its_offsets() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    client.commit(&commit_request(&group, &topic, 0, 5)).unwrap();
    let mut modern = Consumer::new(&broker, &group, &[&topic]);
    settle([&mut modern], 1);
    assert_eq!(client.listed_group(&group), ["consumer", "Stable"]);
    modern.leave(-1).unwrap();
    let _classic = stable([Member::new(&broker, &group)]);
    assert_eq!(client.listed_group(&group), ["classic", "Stable"]);
    assert_eq!(client.committed(&group, &topic, 0), 5);
}

#[test]
fn a_group_with_members_refuses_those_of_another_type() {
    let broker = Broker::start();
    let (consumer, topic) = Consumer::alone(&broker, 1);
    let (sharer, (streamer, _)) = (Sharer::start(&broker, &[]), Streamer::alone(&broker, 1));
    for group in [&sharer.group, &streamer.group()] {
        assert_eq!(Consumer::new(&broker, group, &[&topic]).beat(), Err(GroupIdNotFound));
        let mut classic = Member::new(&broker, group);
        assert_eq!(status(classic.client.call(3, &classic.join).error_code), Err(InconsistentGroupProtocol));
    }
    for group in [&consumer.group(), &streamer.group()] {
        assert_eq!(Sharer::new(&broker, group, &topic).beat(), Err(GroupIdNotFound));
    }
    for group in [&consumer.group(), &sharer.group] {
        assert_eq!(Streamer::new(&broker, group, vec![subtopology("0", &[&topic])]).beat(), Err(GroupIdNotFound));
    }
    assert_eq!(broker.client().commit(&commit_request(&sharer.group, &topic, 0, 1)), Err(GroupIdNotFound));
}
