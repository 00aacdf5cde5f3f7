use super::*;

#[test]
fn an_offset_comes_back_as_committed_and_a_missing_one_is_no_error() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(3));
    for (partition, metadata) in [(0, Some(text("note"))), (1, None)] {
        let mut request = commit_request(&group, &topic, partition, 7);
        request.topics[0].partitions[0].committed_leader_epoch = 4;
        request.topics[0].partitions[0].committed_metadata = metadata;
        client.commit(&request).unwrap();
    }
    let (unknown_group, unknown_topic) = (unique("group"), Topic::unknown());
    for (group, topic, partition, (offset, epoch, metadata)) in [
        (&group, &topic, 0, (7, 4, "note")),
        (&group, &topic, 1, (7, 4, "")),
        (&group, &topic, 2, (-1, -1, "")),
        (&group, &unknown_topic, 0, (-1, -1, "")),
        (&unknown_group, &topic, 0, (-1, -1, "")),
    ] {
        let found =
            client.call(7, &offset_fetch_request(group, topic, partition)).topics.remove(0).partitions.remove(0);
        assert_eq!((found.error_code, found.committed_offset, found.committed_leader_epoch), (0, offset, epoch));
        assert_eq!(found.metadata.as_deref(), Some(metadata));
    }
    let all = client.call(7, &offset_fetch_request(&group, &topic, 0).with_topics(None)).topics;
    assert_eq!((all.len(), &all[0].name, all[0].partitions.len()), (1, &topic.name, 2));
}

#[test]
fn a_commit_needs_a_partition_that_exists_and_metadata_within_the_limit() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    for (length, expected) in [(4_096, Ok(())), (4_097, Err(OffsetMetadataTooLarge))] {
        let mut request = commit_request(&group, &topic, 0, length as i64);
        request.topics[0].partitions[0].committed_metadata = Some(text(&"m".repeat(length)));
        assert_eq!(client.commit(&request), expected);
    }
    assert_eq!(client.committed(&group, &topic, 0), 4_096);
    assert_eq!(client.commit(&commit_request(&group, &topic, 1, 1)), Err(UnknownTopicOrPartition));
    let unknown = commit_request(&group, &Topic::unknown(), 0, 1);
    assert_eq!(client.commit(&unknown), Err(UnknownTopicOrPartition));
    assert_eq!(status(client.call(10, &unknown).topics[0].partitions[0].error_code), Err(UnknownTopicId));
}

#[test]
fn an_outsider_commits_only_while_the_group_has_no_members() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let [mut member] = stable_group(&broker);
    let reset = commit_request(&member.group(), &topic, 0, 3);
    assert_eq!(client.commit(&reset), Err(UnknownMemberId));
    member.leave().unwrap();
    assert_eq!(client.commit(&reset), Ok(()));

    let absent = reset.with_group_id(unique("group")).with_generation_id_or_member_epoch(1);
    for (version, expected) in [(8, IllegalGeneration), (9, GroupIdNotFound)] {
        assert_eq!(status(client.call(version, &absent).topics[0].partitions[0].error_code), Err(expected));
    }
}

#[test]
fn a_member_commits_while_a_rebalance_is_prepared_but_not_while_it_completes() {
    let broker = Broker::start();
    let topic = broker.client().create_topic(1);
    let [mut member] = stable_group(&broker);
    let _newcomer = newcomer(&broker, &mut member);
    assert_eq!(member.commit(&topic, 0, 1), Ok(()));

    member.join();
    assert_eq!(member.commit(&topic, 0, 2), Err(RebalanceInProgress));
    member.generation -= 1;
    assert_eq!(member.commit(&topic, 0, 3), Err(IllegalGeneration));
    member.join.member_id = text("stranger");
    assert_eq!(member.commit(&topic, 0, 4), Err(UnknownMemberId));
    assert_eq!(member.client.committed(&member.group(), &topic, 0), 1);
}

#[test]
fn offsets_go_with_their_topic() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (group, topic) = (unique("group"), client.create_topic(1));
    client.commit(&commit_request(&group, &topic, 0, 7)).unwrap();
    client.delete_topic(&topic);
    let again = client.create_named_topic(&topic.name, 1, &[]);
    client.settle("the offset is gone", |client| client.committed(&group, &again, 0) == -1);
}

#[test]
fn an_offset_expires_after_its_retention_unless_its_topic_is_being_read() {
    // Not among the hasty timers: each check on Kafka also deletes a new group whose first member is only half in.
    let broker = Broker::with(&[("offsets.retention.check.interval.ms", "500")]);
    let mut client = broker.client();
    let [read, unread, kept] = [(); 3].map(|()| client.create_topic(1));
    let [member] = stable([Member::new(&broker, &unique("group")).subscribed_to(&read).instance("one")]);
    let (live, manual) = (member.group(), unique("group"));
    for (topic, retention_ms) in [(&read, 1), (&kept, -1), (&unread, 1)] {
        let request = commit_request(&live, topic, 0, 7).with_retention_time_ms(retention_ms);
        client.call(4, &request.with_member_id(member.id()).with_generation_id_or_member_epoch(member.generation));
    }
    client.call(4, &commit_request(&manual, &read, 0, 7).with_retention_time_ms(1));

    wait_until("the unread topic's offset expires", || client.committed(&live, &unread, 0) == -1);
    assert_eq!([&read, &kept].map(|topic| client.committed(&live, topic, 0)), [7, 7]);
    client.wait_for_group(&manual, "Dead", 0);
}
