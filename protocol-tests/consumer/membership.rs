use super::*;

#[test]
fn a_join_that_lacks_a_part_or_names_what_does_not_exist_is_refused() {
    let broker = Broker::start();
    let mut member = Consumer::new(&broker, &unique("group"), &[&Topic::unknown()]);
    let join = member.join.clone();
    let owned = Some(vec![consumer_group_heartbeat_request::TopicPartitions::default()]);
    for (request, expected) in [
        (join.clone().with_group_id(text("")), InvalidRequest),
        (join.clone().with_member_id(text("")), InvalidRequest),
        (join.clone().with_instance_id(Some(text(""))), InvalidRequest),
        (join.clone().with_rebalance_timeout_ms(-1), InvalidRequest),
        (join.clone().with_subscribed_topic_names(None), InvalidRequest),
        (join.clone().with_topic_partitions(None), InvalidRequest),
        (join.clone().with_topic_partitions(owned), InvalidRequest),
        (join.clone().with_member_epoch(-2), InvalidRequest),
        (join.clone().with_member_epoch(-3), InvalidRequest),
        (join.clone().with_server_assignor(Some(text("sticky"))), UnsupportedAssignor),
        (join.clone().with_subscribed_topic_regex(Some(text("("))), InvalidRegularExpression),
    ] {
        assert_eq!(member.send(&request).err(), Some(expected), "{request:?}");
    }
}

#[test]
fn a_heartbeat_for_an_unknown_group_is_refused() {
    let broker = Broker::start();
    let mut member = Consumer::new(&broker, &unique("group"), &[]);
    let expected = if broker.differs(differences::UNKNOWN_GROUP_HEARTBEAT) { UnknownMemberId } else { GroupIdNotFound };
    assert_eq!(member.send(&member.bare_request(5)).err(), Some(expected));
}

#[test]
fn the_previous_epoch_passes_only_with_an_owned_list_within_the_assignment() {
    let broker = Broker::start();
    let (mut first, topic) = Consumer::alone(&broker, 2);
    let (previous, everything) = (first.epoch, first.owned_list());
    let mut second = Consumer::new(&broker, &first.group(), &[&topic]);
    settle([&mut first, &mut second], 2);

    let (current, stale) = (first.epoch, first.bare_request(previous));
    for request in [first.bare_request(current + 1), stale.clone(), stale.clone().with_topic_partitions(everything)] {
        assert_eq!(first.send(&request).err(), Some(FencedMemberEpoch));
    }
    assert_eq!(first.send(&stale.clone().with_member_id(text("stranger"))).err(), Some(UnknownMemberId));
    assert_eq!(first.send(&stale.with_topic_partitions(first.owned_list())).unwrap().member_epoch, current);
}

#[test]
fn a_member_that_leaves_hands_its_partitions_on_and_the_last_frees_the_group() {
    let broker = Broker::start();
    let (mut first, mut second, _) = pair(&broker);
    first.leave(-1).unwrap();
    settle([&mut second], 4);
    assert_eq!(first.leave(-1), Err(UnknownMemberId));
    assert_eq!(first.client.delete_group(&second.group()), Err(NonEmptyGroup));

    second.leave(-1).unwrap();
    assert_eq!(first.client.listed_group(&second.group()), ["consumer", "Empty"]);
    assert_eq!(first.client.delete_group(&second.group()), Ok(()));
}

#[test]
fn a_static_member_that_steps_out_gets_its_partitions_and_epoch_back() {
    let broker = Broker::start();
    let (mut other, topic) = Consumer::alone(&broker, 4);
    let [mut old, mut new] = [(); 2].map(|()| Consumer::new(&broker, &other.group(), &[&topic]).instance("fixed"));
    settle([&mut other, &mut old], 4);
    let (epoch, owned) = (old.epoch, old.owned.clone());
    assert_eq!([new.beat(), old.send(&old.join.clone()).map(drop)], [Err(UnreleasedInstanceId); 2]);

    old.leave(-2).unwrap();
    other.beat().unwrap();
    new.beat().unwrap();
    assert_eq!((new.epoch, &new.owned, other.epoch), (epoch, &owned, epoch));
    assert_eq!(old.send(&old.bare_request(epoch)).err(), Some(FencedInstanceId));
}

#[test]
fn a_silent_member_is_dropped_after_its_groups_own_session_timeout() {
    let broker = Broker::hasty();
    let (mut client, group) = (broker.client(), unique("group"));
    client.configure_group(&group, &[("consumer.heartbeat.interval.ms", "50"), ("consumer.session.timeout.ms", "300")]);
    let mut member = Consumer::new(&broker, &group, &[]);
    assert_eq!(member.send(&member.join.clone()).unwrap().heartbeat_interval_ms, 50);
    let started_ms = now_ms();
    wait_until("the member is dropped", || member.describe().members.is_empty());
    assert!(now_ms() - started_ms < 40_000, "the default session was in force");
}

#[test]
fn a_member_that_does_not_let_go_within_its_rebalance_timeout_is_dropped() {
    let broker = Broker::start();
    let (mut stubborn, topic) = Consumer::alone(&broker, 2);
    let mut second = Consumer::new(&broker, &stubborn.group(), &[&topic]);
    let clinging = stubborn.bare_request(stubborn.epoch).with_topic_partitions(stubborn.owned_list());
    let clinging = clinging.with_rebalance_timeout_ms(300);
    wait_until("the member is dropped", || {
        second.beat().unwrap();
        stubborn.send(&clinging).err() == Some(UnknownMemberId)
    });
    settle([&mut second], 2);
}

#[test]
fn heartbeats_are_asked_for_sooner_than_every_five_seconds_unless_the_broker_is_strict() {
    for broker in Broker::in_each_mode() {
        let (mut member, _) = Consumer::alone(&broker, 1);
        let interval_ms = member.send(&member.bare_request(member.epoch)).unwrap().heartbeat_interval_ms;
        assert_eq!(interval_ms, if broker.differs(differences::QUICK_HEARTBEATS) { 100 } else { 5_000 });
    }
}

#[test]
fn a_restarted_application_takes_over_from_its_dead_predecessor() {
    for broker in Broker::in_each_mode() {
        let (dead, topic) = Consumer::alone(&broker, 2);
        let mut restarted = Consumer::new(&broker, &dead.group(), &[&topic]);
        drop(dead);
        restarted.client.idle(500);
        restarted.beat().unwrap();
        let member_count = if broker.differs(differences::GONE_MEMBERS) { 1 } else { 2 };
        assert_eq!(restarted.describe().members.len(), member_count);
    }
}

#[test]
fn a_group_is_described_with_its_members_and_only_as_what_it_is() {
    let broker = Broker::start();
    let (mut member, topic) = Consumer::alone(&broker, 2);
    let group = member.describe();
    assert_eq!(
        (group.assignor_name.as_str(), group.group_epoch, group.assignment_epoch),
        ("uniform", member.epoch, member.epoch)
    );
    let described = &group.members[0];
    assert_eq!(
        (&described.member_id, described.member_type, described.member_epoch),
        (&member.join.member_id, 1, member.epoch)
    );
    assert_eq!(described.assignment.topic_partitions[0].topic_name, topic.name);
    assert_eq!(described.target_assignment.topic_partitions[0].partitions.len(), 2);

    let [classic] = stable_group(&broker);
    let client = &mut member.client;
    assert_eq!(status(client.describe_consumer_group(&classic.group()).error_code), Err(GroupIdNotFound));
    assert_eq!(status(client.describe_share_group(&group.group_id).error_code), Err(GroupIdNotFound));
    assert_eq!(client.describe_group(&group.group_id).group_state.as_str(), "Dead");
}

#[test]
fn after_a_kill_members_carry_on_in_the_middle_of_a_handover() {
    let mut broker = Broker::restartable(&[]);
    let (mut first, topic) = Consumer::alone(&broker, 4);
    let mut second = Consumer::new(&broker, &first.group(), &[&topic]);
    first.commit(&topic, 0, first.epoch).unwrap();
    wait_until("the first is told to let go", || second.beat().and(first.beat()).is_ok() && first.owned.len() == 2);
    let (kept, epoch) = (first.owned.clone(), second.epoch);

    broker.restart();
    (first.client, second.client) = (broker.client(), broker.client());
    second.beat().unwrap();
    assert!(second.owned.is_empty(), "the first has not confirmed yet");
    settle([&mut first, &mut second], 4);
    assert_eq!((first.epoch, &first.owned), (epoch, &kept));
    assert_eq!(first.client.committed(&second.group(), &topic, 0), 7);
}

#[test]
fn starting_over_or_naming_the_assignor_in_use_changes_nothing() {
    let broker = Broker::start();
    let (mut member, _) = Consumer::alone(&broker, 1);
    let epoch = member.epoch;
    member.send(&member.bare_request(epoch).with_server_assignor(Some(text("uniform")))).unwrap();
    member.send(&member.join.clone()).unwrap();
    assert_eq!((member.epoch, member.owned.len()), (epoch, 1));
}
