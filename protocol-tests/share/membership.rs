use super::*;

#[test]
fn members_share_one_partition_and_the_group_is_always_stable() {
    let broker = Broker::start();
    let first = Sharer::start(&broker, &[]);
    let second = first.colleague(&broker);
    assert_eq!(first.assigned, second.assigned);

    let (mut client, group) = (broker.client(), first.group.clone());
    let described = client.describe_share_group(&group);
    assert_eq!((described.assignor_name.as_str(), described.members.len()), ("simple", 2));
    assert_eq!(described.members[0].assignment.topic_partitions[0].topic_name, first.topic.name);
    assert_eq!(client.listed_group(&group), ["share", "Stable"]);
    first.leave();
    second.leave();
    let described = client.describe_share_group(&group);
    assert_eq!((described.group_state.as_str(), described.assignment_epoch), ("Empty", described.group_epoch));
}

#[test]
fn a_join_without_topics_a_wrong_epoch_and_a_stranger_are_refused() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    for (request, expected) in [
        (member.heartbeat_request(0).with_subscribed_topic_names(None), InvalidRequest),
        (member.heartbeat_request(0).with_subscribed_topic_names(Some(vec![])), InvalidRequest),
        (member.heartbeat_request(member.epoch + 1), FencedMemberEpoch),
        (member.heartbeat_request(member.epoch).with_member_id(text("stranger")), UnknownMemberId),
    ] {
        assert_eq!(status(member.client.call(1, &request).error_code), Err(expected), "{request:?}");
    }
}

#[test]
fn added_partitions_are_assigned() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    member.client.grow_topic(&member.topic, 3).unwrap();
    wait_until("the member has them all", || member.beat().is_ok() && member.assigned.len() == 3);
}

#[test]
fn a_silent_member_is_dropped() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    client.configure_group(&group, &[("share.heartbeat.interval.ms", "50"), ("share.session.timeout.ms", "300")]);
    let mut member = Sharer::new(&broker, &group, &topic);
    member.beat().unwrap();
    wait_until("the member is dropped", || client.describe_share_group(&group).members.is_empty());
    assert_eq!(member.beat(), Err(UnknownMemberId));
}
