//! One transactional producer, which keeps to the versions of one protocol.

use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};

use super::Step::*;
use super::*;

pub const STEPS: &[Step] = &[
    Write(init),
    Write(add_partitions),
    Write(add_partitions),
    Write(add_offsets),
    Write(produce),
    Write(produce),
    Write(commit_offset),
    Write(end),
    Write(end),
    Read(describe),
    Read(list),
    Read(stable_offsets),
];

/// The transactional id, producer id and epoch, or something close to them.
fn identity(side: &mut Side) -> (TransactionalId, ProducerId, i16) {
    if side.producer.is_none() {
        start(side, &init_request(&side.own("t"), FOREVER_MS));
    }
    let (producer_id, epoch) = side.producer.unwrap();
    let name = if side.one_in(25) { "other" } else { "t" };
    let producer_id = if side.one_in(25) { ProducerId(1 << 40) } else { producer_id };
    (side.own(name), producer_id, side.mostly(epoch, &[(epoch - 1).max(0), epoch + 1]))
}

fn versions(side: &Side, first_of_v2: i16) -> Range<i16> {
    if side.uses_newer_way { first_of_v2..i16::MAX } else { 0..first_of_v2 }
}

fn start(side: &mut Side, request: &InitProducerIdRequest) {
    let version = side.pick(&[3, 4, 5]);
    let outcome = side.client.init(version, request);
    if let Ok(producer) = outcome {
        side.learn(&format!("producer_id: {},", producer.0.0));
        side.producer = Some(producer);
    }
    side.note(&format!("InitProducerId v{version}"), request, &outcome.map(|(_, epoch)| epoch));
}

fn state(side: &mut Side) -> StrBytes {
    let id = side.own("t");
    side.client.describe_transaction(&id).transaction_state
}

fn init(side: &mut Side) {
    let (_, producer_id, epoch) = identity(side);
    let request = init_request(&side.own("t"), side.mostly(FOREVER_MS, &[0, 900_001]));
    // See `differences::FENCED_PRODUCER_ABORTS_NOTHING`.
    let may_renew = Some((producer_id, epoch)) == side.producer || state(side) != *"Ongoing";
    match side.random.bool() && may_renew {
        true => start(side, &request.with_producer_id(producer_id).with_producer_epoch(epoch)),
        false => start(side, &request),
    }
}

fn add_partitions(side: &mut Side) {
    let (id, producer_id, epoch) = identity(side);
    let request = AddPartitionsToTxnRequest::default()
        .with_v3_and_below_transactional_id(id)
        .with_v3_and_below_producer_id(producer_id)
        .with_v3_and_below_producer_epoch(epoch)
        .with_v3_and_below_topics(vec![transaction_topic(
            &side.known_topic("a"),
            &Vec::from_iter(BTreeSet::from_iter(side.some(Side::partition))),
        )]);
    side.ask(&request);
}

fn add_offsets(side: &mut Side) {
    let (id, producer_id, epoch) = identity(side);
    let request = AddOffsetsToTxnRequest::default().with_transactional_id(id).with_group_id(side.own("g"));
    side.ask(&request.with_producer_id(producer_id).with_producer_epoch(epoch));
}

fn produce(side: &mut Side) {
    let (id, producer_id, epoch) = identity(side);
    let batch =
        Batch::new([Record::new("v").at(side.started_ms)]).producer(producer_id.0, epoch, side.pick(&[0, 0, 1, 2]));
    let batch = batch.flagged(Batch::TRANSACTIONAL);
    let request = produce_request(&side.known_topic("a"), side.partition(), batch.encode());
    side.ask_and(versions(side, 12), &request.with_transactional_id(Some(id)), |_, reply| {
        in_old_terms(&mut reply.responses[0].partition_responses[0].error_code);
    });
}

/// Kafka verifies the writes of several producers together, and answers all in the terms of the first.
fn in_old_terms(error_code: &mut i16) {
    if status(*error_code) == Err(TransactionAbortable) {
        *error_code = InvalidTxnState.code();
    }
}

fn commit_offset(side: &mut Side) {
    let ((_, producer_id, epoch), topic) = (identity(side), side.known_topic("a"));
    let partition = TxnOffsetCommitRequestPartition::default().with_partition_index(side.partition());
    let partitions = vec![partition.with_committed_offset(side.random.i64(0..100))];
    let topic = TxnOffsetCommitRequestTopic::default().with_name(topic.name).with_topic_id(topic.id);
    let request = TxnOffsetCommitRequest::default()
        .with_transactional_id(side.own("t"))
        .with_producer_id(producer_id)
        .with_producer_epoch(epoch)
        .with_group_id(side.own("g"))
        .with_generation_id_or_member_epoch(side.mostly(-1, &[0, 1]))
        .with_member_id(text(side.mostly("", &["stranger"])))
        .with_topics(vec![topic.with_partitions(partitions)]);
    side.ask_and(versions(side, 5), &request, |_, reply| in_old_terms(&mut reply.topics[0].partitions[0].error_code));
}

fn end(side: &mut Side) {
    let (id, producer_id, epoch) = identity(side);
    let request = EndTxnRequest::default().with_transactional_id(id).with_committed(side.random.bool());
    side.ask_and(
        versions(side, 5),
        &request.with_producer_id(producer_id).with_producer_epoch(epoch),
        |side, reply| {
            if reply.error_code == 0 && reply.producer_epoch >= 0 {
                side.producer = Some((reply.producer_id, reply.producer_epoch));
            }
            // See `differences::TRANSACTION_COMPLETE_WHEN_ANSWERED`.
            wait_until("the markers are written", || !state(side).starts_with("Prepare"));
        },
    );
}

fn describe(side: &mut Side) {
    let request = DescribeTransactionsRequest::default().with_transactional_ids(vec![identity(side).0]);
    side.ask_and(.., &request, |_, reply| {
        for state in &mut reply.transaction_states {
            state.transaction_start_time_ms = state.transaction_start_time_ms.signum();
            // See `differences::INTERNAL_TOPICS`.
            state.topics.retain(|topic| !topic.topic.starts_with("__"));
        }
    });
}

fn list(side: &mut Side) {
    let states =
        side.some(|side| text(side.pick(&["Ongoing", "Empty", "CompleteCommit", "CompleteAbort", "ongoing", "Dead"])));
    let request =
        ListTransactionsRequest::default().with_state_filters(BTreeSet::from_iter(states).into_iter().collect());
    side.ask_and(.., &request, |side, reply| {
        reply.transaction_states.retain(|state| side.is_own(&state.transactional_id))
    });
}

fn stable_offsets(side: &mut Side) {
    let topic = side.known_topic("a");
    side.ask_and(2.., &list_offsets_request(&topic, 0, LATEST).with_isolation_level(1), |_, _| {});
    let request = offset_fetch_request(&side.own("g"), &topic, 0).with_require_stable(true);
    side.ask_and(7.., &request, |_, _| {});
}
