//! Compares all that a sound broker serves with the model, when no request is in doubt.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;

use super::*;
use crate::partition::AbortedTransaction;
use crate::partition::tests::deliver;

pub fn audit(node: &Node, model: &mut Model) {
    let topics = node.call(12, &MetadataRequest::default().with_topics(None)).unwrap().topics;
    let topics = topics.iter().filter(|topic| !topic.is_internal);
    let served: BTreeSet<_> = topics.flat_map(|it| (0..it.partitions.len() as i32).map(|n| (it.topic_id, n))).collect();
    assert_eq!(served, model.logs.keys().map(|place| (place.id, place.partition)).collect(), "the topics differ");

    for (place, log) in &mut model.logs {
        audit_log(node, *place, log, model.era);
    }
    for group in [admin::GROUP].into_iter().chain(TRANSACTIONAL_IDS) {
        assert_eq!(committed_offset(node, group), model.committed.get(group).copied(), "the offset of {group} differs");
    }
}

pub fn committed_offset(node: &Node, group: &str) -> Option<i64> {
    let topic = OffsetFetchRequestTopic::default().with_name(text(STREAM)).with_partition_indexes(vec![0]);
    let reply = node.call(7, &OffsetFetchRequest::default().with_group_id(text(group)).with_topics(Some(vec![topic])));
    Some(reply.unwrap().topics[0].partitions[0].committed_offset).filter(|offset| *offset >= 0)
}

pub struct Served {
    pub log_start: i64,
    pub last_stable: i64,
    pub high_watermark: i64,
    pub committed: BTreeMap<i64, String>,
}

/// Reads a partition as a read_committed consumer does.
pub fn consume(node: &Node, place: Place) -> Served {
    let log_start = log_start(node, place).unwrap();
    let (mut position, mut delivered) = (log_start, Vec::new());
    loop {
        let partition = FetchPartition::default().with_partition(place.partition).with_partition_max_bytes(1 << 20);
        let topic = FetchTopic::default().with_topic(text(place.name));
        let topic = topic.with_partitions(vec![partition.with_fetch_offset(position)]);
        let request = FetchRequest::default().with_isolation_level(1).with_topics(vec![topic]);
        let fetched = node.call(12, &request).unwrap().responses.remove(0).partitions.remove(0);
        assert_eq!(ResponseError::try_from_code(fetched.error_code), None, "{place:?} at {position}");

        let records = fetched.records.unwrap_or_default();
        if records.is_empty() {
            let (last_stable, high_watermark) = (fetched.last_stable_offset, fetched.high_watermark);
            return Served { log_start, last_stable, high_watermark, committed: delivered.into_iter().collect() };
        }
        let aborted = fetched.aborted_transactions.into_iter().flatten();
        let aborted =
            aborted.map(|it| AbortedTransaction { producer_id: it.producer_id.0, first_offset: it.first_offset });
        deliver(records, aborted.collect(), &mut position, &mut delivered);
    }
}

pub fn log_start(node: &Node, place: Place) -> Option<i64> {
    const EARLIEST: i64 = -2;
    let partition = ListOffsetsPartition::default().with_partition_index(place.partition).with_timestamp(EARLIEST);
    let topic = ListOffsetsTopic::default().with_name(text(place.name)).with_partitions(vec![partition]);
    let reply = node.call(7, &ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(vec![topic]));
    let found = &reply?.topics[0].partitions[0];
    succeeded(node, Some(found.error_code), place).then_some(found.offset)
}

fn audit_log(node: &Node, place: Place, log: &mut LogModel, era: u32) {
    let Served { log_start, last_stable, high_watermark, committed } = consume(node, place);
    assert!(log_start >= log.log_start && high_watermark >= log.high_watermark, "the offsets of {place:?} went back");
    (log.log_start, log.high_watermark) = (log_start, high_watermark);

    let first_open = log.records.iter().find(|(_, record)| matches!(record.fate, Fate::Open(_)));
    assert_eq!(last_stable, first_open.map_or(high_watermark, |(offset, _)| log_start.max(*offset)), "{place:?}");

    for (offset, record) in log.records.range(log.deletable_offset.min(log_start)..log_start) {
        assert!(place.name != TABLE && era >= record.era + 2, "{record:?} at {offset} of {place:?} was deleted early");
    }
    let stable = log.records.range(log_start..last_stable).filter(|(_, record)| record.fate == Fate::Committed);
    let expected: BTreeMap<i64, String> = stable.map(|(offset, record)| (*offset, record.text.clone())).collect();
    if place.name == TABLE {
        assert!(
            committed.iter().all(|(at, text)| expected.get(at) == Some(text)),
            "{committed:?} is not in {expected:?}"
        );
        assert_eq!(values_by_key(&committed), values_by_key(&expected), "{place:?}");
    } else {
        assert_eq!(committed, expected, "{place:?}");
    }
}

fn values_by_key(records: &BTreeMap<i64, String>) -> BTreeMap<&str, &String> {
    let mut latest: BTreeMap<_, _> = records.values().map(|text| (key_of(text), text)).collect();
    latest.retain(|key, text| key != text);
    latest
}
