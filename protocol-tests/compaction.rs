//! Compaction as consumers see it. Kafka also leaves empty batches, so these tests look at records.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;

/// A topic whose segments roll at every later timestamp, and are compacted as soon as they have.
fn compacted_topic(client: &mut Client, configs: &[(&str, &str)]) -> Topic {
    let eager = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    let kept = eager.into_iter().filter(|(name, _)| configs.iter().all(|(other, _)| other != name));
    client.create_topic_with(1, &kept.chain(configs.iter().copied()).collect::<Vec<_>>())
}

/// Records such as `a=1 b=2 c`, where `c` is a tombstone.
fn keyed(text: &str, timestamp: i64) -> Batch {
    let record =
        |word: &str| word.split_once('=').map_or_else(|| Record::tombstone(word), |(k, v)| Record::new(v).key(k));
    Batch::new(text.split(' ').map(|word| record(word).at(timestamp)))
}

/// Writes each batch with a later timestamp than the one before, and so to a segment of its own.
fn write_segments(client: &mut Client, topic: &Topic, first_timestamp: i64, texts: &[&str]) {
    for (step, text) in (0..).zip(texts) {
        client.produce(topic, 0, &keyed(text, first_timestamp + 10 * step)).unwrap();
    }
}

/// The offsets of the records, markers included.
fn offsets(client: &mut Client, topic: &Topic) -> Vec<i64> {
    client.read_log(topic, 0).iter().flat_map(|batch| &batch.records).map(|record| record.offset).collect()
}

#[track_caller]
fn wait_for_offsets(client: &mut Client, topic: &Topic, expected: &[i64]) {
    wait_until("compaction is done", || offsets(client, topic).len() <= expected.len());
    assert_eq!(offsets(client, topic), expected);
}

#[test]
fn records_keep_their_offsets_and_batches_their_bounds() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    for codec in Codec::ALL {
        let topic = compacted_topic(&mut client, &[]);
        let start = now_ms();
        client.produce(&topic, 0, &keyed("a=1", start)).unwrap();
        client.produce(&topic, 0, &keyed("a=2 b=1 c=1", start).compressed(codec)).unwrap();
        write_segments(&mut client, &topic, start + 10, &["a=3 c=2", "a=4"]);
        wait_for_offsets(&mut client, &topic, &[2, 4, 5, 6]);

        let fetched = batches(&client.fetch(&topic, 0, 0));
        let first = fetched.iter().find(|batch| batch.count > 0).expect("a fetch in a hole gets the next records");
        assert_eq!((first.base_offset, first.last_offset_delta, first.codec), (1, 2, codec));
        assert_eq!((first.records[0].text(), first.records[0].timestamp), ("1".into(), start));
        assert_eq!(client.list_offset(&topic, 0, EARLIEST), Ok(0));
    }
}

#[test]
fn a_tombstone_stays_for_delete_retention_and_then_goes() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let (lasting, brief) =
        (compacted_topic(&mut client, &[]), compacted_topic(&mut client, &[("delete.retention.ms", "0")]));
    let start = now_ms();
    for topic in [&lasting, &brief] {
        write_segments(&mut client, topic, start, &["a=1 b=1", "a", "c=1"]);
        wait_until("the value is gone", || offsets(&mut client, topic)[0] == 1);
        write_segments(&mut client, topic, start + 100, &["c=2", "d=1"]);
    }
    wait_for_offsets(&mut client, &brief, &[1, 4, 5]);
    wait_for_offsets(&mut client, &lasting, &[1, 2, 4, 5]);
    let log = client.read_log(&lasting, 0);
    let tombstone = log.iter().flat_map(|batch| &batch.records).nth(1).unwrap();
    assert_eq!((&tombstone.value, tombstone.timestamp), (&None, start + 10));
}

#[test]
fn records_younger_than_the_least_lag_are_left_alone() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let topic = compacted_topic(&mut client, &[("min.compaction.lag.ms", "3600000")]);
    write_segments(&mut client, &topic, now_ms() - 2 * HOUR_MS, &["a=1", "a=2"]);
    write_segments(&mut client, &topic, now_ms(), &["a=3", "a=4", "b=1"]);
    wait_for_offsets(&mut client, &topic, &[1, 2, 3, 4]);
}

#[test]
fn the_greatest_lag_rolls_and_compacts_whatever_the_dirty_ratio() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let configs = [("min.cleanable.dirty.ratio", "1"), ("segment.ms", "604800000"), ("max.compaction.lag.ms", "60000")];
    let topic = compacted_topic(&mut client, &configs);
    client.produce(&topic, 0, &keyed("a=1 a=2", now_ms() - HOUR_MS)).unwrap();
    client.produce(&topic, 0, &keyed("b=1", now_ms())).unwrap();
    wait_for_offsets(&mut client, &topic, &[1, 2]);
}

#[test]
fn a_topic_is_compacted_once_its_policy_says_so_and_loses_its_keyless_records() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let topic = compacted_topic(&mut client, &[("cleanup.policy", "delete")]);
    client.produce(&topic, 0, &Batch::of(["keyless"])).unwrap();
    write_segments(&mut client, &topic, now_ms() + 10, &["a=1", "a=2", "b=1"]);
    client.set_config(&topic.resource(), "cleanup.policy", "compact");
    wait_for_offsets(&mut client, &topic, &[2, 3]);
}

#[test]
fn a_producer_keeps_its_sequence_when_all_its_records_are_gone() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let (topic, producer_id) = (compacted_topic(&mut client, &[]), client.new_producer_id());
    client.produce(&topic, 0, &keyed("a=1", now_ms()).producer(producer_id, 0, 0)).unwrap();
    write_segments(&mut client, &topic, now_ms() + 10, &["a=2", "b=1"]);
    wait_for_offsets(&mut client, &topic, &[1, 2]);

    let mut send = |sequence| client.produce(&topic, 0, &keyed("c=1", now_ms()).producer(producer_id, 0, sequence));
    assert_eq!((send(2), send(1)), (Err(OutOfOrderSequenceNumber), Ok(3)));
}

#[test]
fn aborted_records_go_without_displacing_any_and_then_their_marker_does() {
    let broker = Broker::hasty();
    let mut producer = Transactor::new(&broker, Dialect::OLD);
    let mut client = broker.client();
    let topic = compacted_topic(&mut client, &[("delete.retention.ms", "0")]);
    for (text, outcome) in [("a=kept", COMMIT), ("a=aborted", ABORT), ("b=later", COMMIT)] {
        producer.write_batch(&topic, 0, keyed(text, now_ms()));
        producer.end(outcome).unwrap();
    }
    // Kafka cleans only a dirty log, and needs three passes for a marker.
    let mut timestamp = now_ms();
    wait_until("the abort marker is gone", || {
        timestamp += 10;
        client.produce(&topic, 0, &keyed("filler=", timestamp)).unwrap();
        !offsets(&mut client, &topic).contains(&3)
    });
    assert_eq!(offsets(&mut client, &topic)[..4], [0, 1, 4, 5]);
    assert_eq!(client.read_committed(&topic, 0)[0], "kept");
    let fetched = client.fetch_committed(&topic, 0, 2);
    assert_eq!(fetched.aborted_transactions, Some(Vec::new()));
}
