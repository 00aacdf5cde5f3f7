//! ListOffsets: finding an offset by time.

use crate::support::*;

const MAX_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;

/// The offset and the timestamp that `target` finds.
fn find(client: &mut Client, topic: &Topic, target: i64) -> (i64, i64) {
    let found = client.call(11, &list_offsets_request(topic, 0, target)).topics.remove(0).partitions.remove(0);
    assert_eq!(status(found.error_code), Ok(()));
    (found.offset, found.timestamp)
}

/// Six records whose timestamps are out of order, within and between batches.
fn shuffled_topic(client: &mut Client, codec: Codec) -> Topic {
    let topic = client.create_topic_with(1, &[("retention.ms", "-1")]);
    for timestamps in [[100, 300, 200], [250, 500, 500]] {
        let batch = Batch::new(timestamps.map(|timestamp| Record::new("record").at(timestamp)));
        client.produce(&topic, 0, &batch.compressed(codec)).unwrap();
    }
    topic
}

#[test]
fn a_time_finds_the_first_record_at_or_after_it_even_in_a_compressed_batch() {
    let broker = Broker::start();
    let mut client = broker.client();
    for codec in Codec::ALL {
        let topic = shuffled_topic(&mut client, codec);
        let found = [0, 100, 101, 250, 301, 501].map(|target| find(&mut client, &topic, target));
        assert_eq!(found, [(0, 100), (0, 100), (1, 300), (1, 300), (4, 500), (-1, -1)], "{codec:?}");
        assert_eq!(find(&mut client, &topic, MAX_TIMESTAMP), (4, 500), "{codec:?}");
    }
}

#[test]
fn deleted_records_are_not_found() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = shuffled_topic(&mut client, Codec::Uncompressed);
    client.delete_records(&topic, 0, 2).unwrap();
    let found = [0, 260, EARLIEST, EARLIEST_LOCAL, LATEST].map(|target| find(&mut client, &topic, target));
    assert_eq!(found, [(2, 200), (4, 500), (2, -1), (2, -1), (6, -1)]);
}

#[test]
fn an_empty_partition_has_a_start_and_an_end_but_no_times() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let found = [EARLIEST, LATEST, 0, MAX_TIMESTAMP].map(|target| find(&mut client, &topic, target));
    assert_eq!(found, [(0, -1), (0, -1), (-1, -1), (-1, -1)]);
}

#[test]
fn a_special_target_needs_the_version_that_brought_it() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for (version, target) in [(6, MAX_TIMESTAMP), (7, EARLIEST_LOCAL), (11, -99)] {
        let reply = client.call(version, &list_offsets_request(&topic, 0, target));
        assert_eq!(status(reply.topics[0].partitions[0].error_code), Err(UnsupportedVersion), "{target}");
    }
}

#[test]
fn a_partition_asked_for_twice_is_refused() {
    let broker = Broker::start();
    let mut client = broker.client();
    let mut request = list_offsets_request(&client.create_topic(1), 0, LATEST);
    request.topics[0].partitions.extend_from_within(..);
    let partitions = client.call(7, &request).topics.remove(0).partitions;
    assert_eq!(Vec::from_iter(partitions.iter().map(|found| status(found.error_code))), [Err(InvalidRequest)]);
}

#[test]
fn the_highest_timestamp_is_looked_for_among_the_records_that_are_left() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for age_ms in [0, 1_000] {
        client.produce(&topic, 0, &Batch::new([Record::new("r").at(now_ms() - age_ms)])).unwrap();
    }
    client.delete_records(&topic, 0, 1).unwrap();
    assert_eq!(client.list_offset(&topic, 0, -3), Ok(broker.differs(differences::DELETED_MAX_TIMESTAMP).into()));
}

#[test]
fn among_records_without_timestamps_the_first_has_the_highest() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch::new([Record::new("a").at(-1), Record::new("b").at(-1)])).unwrap();
    assert_eq!(client.list_offset(&topic, 0, -3), Ok(0));
}
