//! Offsets committed inside a transaction.

use super::*;

#[test]
fn an_offset_is_unstable_until_its_transaction_ends_and_counts_only_if_that_commits() {
    let broker = Broker::start();
    for dialect in Dialect::BOTH {
        let (mut producer, topic) = producer_and_topic(&broker, dialect);
        let (mut reader, group) = (broker.client(), unique("group"));
        reader.commit(&commit_request(&group, &topic, 0, 1)).unwrap();

        for (offset, outcome, afterwards) in [(2, ABORT, 1), (3, COMMIT, 3)] {
            producer.write_offset(&group, &topic, offset);
            assert_eq!(reader.stable_offset(&group, &topic), Err(UnstableOffsetCommit));
            assert_eq!(reader.committed(&group, &topic, 0), 1);
            producer.end(outcome).unwrap();
            assert_eq!(reader.stable_offset(&group, &topic), Ok(afterwards));
        }
    }
}

#[test]
fn a_takeover_drops_the_pending_offsets_of_every_group() {
    let broker = Broker::start();
    let (mut old, topic) = producer_and_topic(&broker, Dialect::V2);
    let groups = [unique("group"), unique("group")];
    groups.iter().for_each(|group| old.write_offset(group, &topic, 5));

    let mut new = old.successor(&broker);
    assert_eq!(groups.map(|group| new.client.stable_offset(&group, &topic)), [Ok(-1), Ok(-1)]);
}

#[test]
fn a_plain_commit_made_after_a_pending_one_wins() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let group = unique("group");
    producer.write_offset(&group, &topic, 5);
    producer.client.commit(&commit_request(&group, &topic, 0, 2)).unwrap();

    producer.end(COMMIT).unwrap();
    assert_eq!(producer.client.stable_offset(&group, &topic), Ok(2));
}

#[test]
fn the_old_protocol_commits_only_to_a_group_that_it_has_added() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    let group = unique("group");
    let request = producer.offset_request(&group, &topic, 1);

    assert_eq!(producer.send_offset(3, &request), Err(InvalidTxnState));
    assert_eq!(producer.send_offset(4, &request), Err(TransactionAbortable));
    assert_eq!(producer.client.stable_offset(&group, &topic), Ok(-1));
}

#[test]
fn a_commit_that_names_a_member_needs_its_generation_and_one_that_names_none_is_accepted() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let [member] = stable_group(&broker);
    let anonymous = producer.offset_request(&member.group(), &topic, 1);
    let from = |id, generation| anonymous.clone().with_member_id(id).with_generation_id_or_member_epoch(generation);

    assert_eq!(producer.send_offset(5, &from(text("stranger"), member.generation)), Err(UnknownMemberId));
    assert_eq!(producer.send_offset(5, &from(member.id(), member.generation + 1)), Err(IllegalGeneration));
    assert_eq!(producer.send_offset(5, &from(member.id(), member.generation)), Ok(()));
    assert_eq!(producer.send_offset(5, &anonymous), Ok(()));
}

#[test]
fn unknown_topics_and_groups_are_refused_in_the_terms_of_each_version() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let group = unique("group");

    let no_topic = producer.offset_request(&group, &Topic::unknown(), 1);
    assert_eq!(producer.send_offset(5, &no_topic), Err(UnknownTopicOrPartition));
    assert_eq!(producer.send_offset(6, &no_topic), Err(UnknownTopicId));
    assert_eq!(producer.describe().transaction_state.as_str(), "Empty");

    let no_group = producer.offset_request(&group, &topic, 1).with_generation_id_or_member_epoch(3);
    assert_eq!(producer.send_offset(5, &no_group), Err(IllegalGeneration));
    assert_eq!(producer.send_offset(6, &no_group), Err(GroupIdNotFound));
    assert_eq!(producer.describe().transaction_state.as_str(), "Ongoing");
}
