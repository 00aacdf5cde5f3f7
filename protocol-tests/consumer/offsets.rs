use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;

use super::*;

#[test]
fn an_older_epoch_commits_only_the_partitions_held_since_then() {
    let broker = Broker::start();
    let (mut first, mut second, topic) = pair(&broker);
    let (old_epoch, kept, gained) = (first.epoch, first.owned.first().unwrap().1, second.owned.first().unwrap().1);
    second.leave(-1).unwrap();
    settle([&mut first], 4);

    assert_eq!(first.commit(&topic, kept, old_epoch), Ok(()));
    assert_eq!(first.commit(&topic, gained, old_epoch), Err(StaleMemberEpoch));
    assert_eq!(first.commit(&topic, gained, first.epoch + 1), Err(StaleMemberEpoch));
    assert_eq!(first.commit(&topic, gained, first.epoch), Ok(()));
    assert_eq!(second.commit(&topic, gained, old_epoch), Err(UnknownMemberId));
}

#[test]
fn a_commit_needs_version_nine_and_an_outsiders_needs_an_empty_group() {
    let broker = Broker::start();
    let (mut member, topic) = Consumer::alone(&broker, 1);
    let reply = member.client.call(8, &member.commit_request(&topic, 0, member.epoch));
    assert_eq!(status(reply.topics[0].partitions[0].error_code), Err(UnsupportedVersion));

    let reset = commit_request(&member.group(), &topic, 0, 3);
    assert_eq!(member.client.commit(&reset), Err(UnknownMemberId));
    assert_eq!(member.client.delete_offset(&member.group(), &topic), Err(GroupSubscribedToTopic));
    member.leave(-1).unwrap();
    assert_eq!(member.client.commit(&reset), Ok(()));
}

#[test]
fn a_fetch_of_offsets_that_names_a_member_needs_its_exact_epoch() {
    let broker = Broker::start();
    let (mut member, _second, _) = pair(&broker);
    let id = Some(member.join.member_id.clone());
    for (member_id, epoch, expected) in [
        (None, -1, Ok(())),
        (id.clone(), member.epoch, Ok(())),
        (id, member.epoch - 1, Err(StaleMemberEpoch)),
        (Some(text("")), -1, Err(UnknownMemberId)),
        (Some(text("stranger")), member.epoch, Err(UnknownMemberId)),
    ] {
        let group = OffsetFetchRequestGroup::default().with_group_id(member.group()).with_member_id(member_id);
        let reply =
            member.client.call(9, &OffsetFetchRequest::default().with_groups(vec![group.with_member_epoch(epoch)]));
        assert_eq!(status(reply.groups[0].error_code), expected);
    }
}

#[test]
fn a_transactional_commit_with_a_wrong_epoch_is_refused_in_the_terms_of_its_version() {
    let broker = Broker::start();
    let (member, topic) = Consumer::alone(&broker, 1);
    let mut producer = Transactor::new(&broker, Dialect::V2);
    let request = producer.offset_request(&member.group(), &topic, 1).with_member_id(member.join.member_id.clone());
    for (version, epoch, expected) in [
        (5, member.epoch + 1, Err(IllegalGeneration)),
        (6, member.epoch + 1, Err(StaleMemberEpoch)),
        (6, member.epoch, Ok(())),
    ] {
        assert_eq!(producer.send_offset(version, &request.clone().with_generation_id_or_member_epoch(epoch)), expected);
    }
}
