use super::*;

#[test]
fn a_group_is_described_through_its_life_and_shows_its_metadata_only_while_stable() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic): (GroupId, _) = (unique("group"), client.create_topic(1));
    for (version, expected) in [(5, Ok(())), (6, Err(GroupIdNotFound))] {
        let dead =
            client.call(version, &DescribeGroupsRequest::default().with_groups(vec![group.clone()])).groups.remove(0);
        assert_eq!((status(dead.error_code), dead.group_state.as_str()), (expected, "Dead"));
    }

    let [mut member] = join_all([Member::new(&broker, &group).subscribed_to(&topic)]);
    let completing = client.describe_group(&group);
    assert_eq!((completing.group_state.as_str(), completing.protocol_data.as_str()), ("CompletingRebalance", ""));
    assert!(completing.members[0].member_metadata.is_empty());

    member.sync(&[(member.id(), "share".into())]).unwrap();
    let stable = client.describe_group(&group);
    assert_eq!(
        [stable.group_state, stable.protocol_type, stable.protocol_data],
        ["Stable", "consumer", "range"].map(text::<StrBytes>)
    );
    let described = &stable.members[0];
    assert_eq!(
        (&described.member_metadata, &described.member_assignment[..]),
        (&subscription(&[&topic]), &b"share"[..])
    );
    assert_eq!(described.client_id.as_str(), "protocol-tests");
    assert!(["/127.0.0.1", "/0:0:0:0:0:0:0:1"].contains(&described.client_host.as_str()), "{described:?}");

    member.commit(&topic, 0, 1).unwrap();
    member.leave().unwrap();
    let empty = client.describe_group(&group);
    assert_eq!(
        (empty.group_state.as_str(), empty.protocol_type.as_str(), empty.members.len()),
        ("Empty", "consumer", 0)
    );
}

#[test]
fn a_member_is_described_with_its_old_assignment_during_a_rebalance() {
    let broker = Broker::start();
    let [mut member] = join_all([Member::new(&broker, &unique("group"))]);
    member.sync(&[(member.id(), "share".into())]).unwrap();
    let _waiting = newcomer(&broker, &mut member);

    let described = broker.client().describe_group(&member.group());
    let old = described.members.iter().find(|other| other.member_id == member.id()).unwrap();
    assert_eq!((described.group_state.as_str(), &old.member_assignment[..]), ("PreparingRebalance", &b"share"[..]));
}

#[test]
fn groups_are_listed_by_state_and_type_in_any_letter_case() {
    let broker = Broker::start();
    let [member] = stable_group(&broker);
    for (states, types, is_listed) in [
        (&["sTABLE", "Empty"][..], &["Classic"][..], true),
        (&["Empty"], &[], false),
        (&["nonsense"], &[], false),
        (&[], &["consumer"], false),
    ] {
        let [states, types] = [states, types].map(|names| names.iter().map(|name| text(name)).collect());
        let request = ListGroupsRequest::default().with_states_filter(states).with_types_filter(types);
        let groups = broker.client().call(5, &request).groups;
        assert_eq!(groups.iter().any(|listed| listed.group_id == member.group()), is_listed, "{request:?}");
    }
}

#[test]
fn a_group_is_deleted_with_its_offsets_once_it_is_empty() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let [mut member] = stable_group(&broker);
    member.commit(&topic, 0, 7).unwrap();
    assert_eq!(client.delete_group(&member.group()), Err(NonEmptyGroup));
    member.leave().unwrap();
    assert_eq!(client.delete_group(&member.group()), Ok(()));
    assert_eq!(client.committed(&member.group(), &topic, 0), -1);
}

#[test]
fn an_offset_is_deleted_unless_a_member_may_be_reading_its_topic() {
    let broker = Broker::start();
    let mut client = broker.client();
    let [read, unread] = [(); 2].map(|()| client.create_topic(1));
    let mut worker = Member::new(&broker, &unique("group"));
    worker.join.protocol_type = text("connect");
    let [worker] = stable([worker]);
    let [mut consumer] = stable([Member::new(&broker, &unique("group")).subscribed_to(&read)]);
    consumer.commit(&unread, 0, 7).unwrap();

    assert_eq!(client.delete_offset(&unique("group"), &read), Err(GroupIdNotFound));
    assert_eq!(client.delete_offset(&worker.group(), &read), Err(NonEmptyGroup));
    assert_eq!(client.delete_offset(&consumer.group(), &read), Err(GroupSubscribedToTopic));
    assert_eq!(client.delete_offset(&consumer.group(), &Topic::unknown()), Err(UnknownTopicOrPartition));
    assert_eq!(client.delete_offset(&consumer.group(), &unread), Ok(()));
    assert_eq!(client.committed(&consumer.group(), &unread, 0), -1);
}

#[test]
fn a_refused_join_or_commit_leaves_no_group() {
    let broker = Broker::start();
    let mut member = Member::new(&broker, &unique("group"));
    let mut oversized = commit_request(&member.group(), &member.client.create_topic(1), 0, 1);
    oversized.topics[0].partitions[0].committed_metadata = Some(text(&"m".repeat(5_000)));
    assert_eq!(member.client.commit(&oversized), Err(OffsetMetadataTooLarge));
    if broker.differs(differences::REFUSAL_CREATES_NO_GROUP) {
        assert_eq!(broker.client().describe_group(&member.group()).group_state.as_str(), "Dead");
    }

    member.join = member.join.with_group_id(unique("group")).with_protocols(Vec::new());
    assert_eq!(try_join(&mut member), Err(InconsistentGroupProtocol));
    let state = if broker.differs(differences::REFUSAL_CREATES_NO_GROUP) { "Dead" } else { "Empty" };
    assert_eq!(broker.client().describe_group(&member.group()).group_state.as_str(), state);
}

#[test]
fn a_newcomers_topic_is_protected_from_its_join_or_from_the_next_generation() {
    let broker = Broker::start();
    let topic = broker.client().create_topic(1);
    let [mut member] = stable_group(&broker);
    let mut newcomer = Member::new(&broker, &member.group()).subscribed_to(&topic);
    newcomer.send_join();
    member.wait_for_rebalance();
    let expected =
        if broker.differs(differences::CURRENT_SUBSCRIPTIONS) { Err(GroupSubscribedToTopic) } else { Ok(()) };
    assert_eq!(broker.client().delete_offset(&member.group(), &topic), expected);
}

#[test]
fn a_generation_that_was_never_assigned_leaves_its_members_no_assignments() {
    let broker = Broker::start();
    let [mut member] = join_all([Member::new(&broker, &unique("group"))]);
    member.sync(&[(member.id(), "share".into())]).unwrap();
    let assignments = ["first", "second"].map(|metadata| {
        member.join.protocols = vec![protocol("range", metadata.into())];
        member.join();
        member.client.describe_group(&member.group()).members.remove(0).member_assignment
    });
    assert_eq!(assignments, ["share", ""]);
}
