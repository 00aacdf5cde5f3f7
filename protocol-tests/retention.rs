//! Retention by time and size, rolling, and the expiry of idle producers.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;

fn aged(value: &str, hours: i64) -> Batch {
    Batch::new([Record::new(value).key(value).at(now_ms() - hours * HOUR_MS)])
}

#[track_caller]
fn wait_for_log_start(client: &mut Client, topic: &Topic, offset: i64) {
    wait_until("the log start moves", || client.list_offset(topic, 0, EARLIEST).unwrap() >= offset);
    assert_eq!(client.list_offset(topic, 0, EARLIEST), Ok(offset));
}

fn stored_bytes(client: &mut Client, topic: &Topic) -> i64 {
    let folder = client.call(4, &log_dirs_request(topic, &[0])).results.remove(0);
    folder.topics.iter().find(|listed| listed.name == topic.name).unwrap().partitions[0].partition_size
}

#[test]
fn a_segment_goes_once_its_newest_record_has_expired() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("segment.ms", "9000000"), ("retention.ms", "-1")]);
    for (value, hours) in [("a", 9), ("b", 8), ("c", 6), ("d", 4), ("e", 0)] {
        client.produce(&topic, 0, &aged(value, hours)).unwrap();
    }
    client.set_config(&topic.resource(), "retention.ms", &(5 * HOUR_MS).to_string());
    wait_for_log_start(&mut client, &topic, 2);
    assert_eq!(client.read_values(&topic, 0), ["c", "d", "e"], "c shares a segment with d");
    assert_eq!(status(client.fetch(&topic, 0, 1).error_code), Err(OffsetOutOfRange));
}

#[test]
fn the_active_segment_expires_too_and_offsets_go_on() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    for policy in ["delete", "compact,delete"] {
        let topic = client.create_topic_with(1, &[("retention.ms", "300"), ("cleanup.policy", policy)]);
        for offset in 0..2 {
            assert_eq!(client.produce(&topic, 0, &aged("a", 0)), Ok(offset));
            wait_for_log_start(&mut client, &topic, offset + 1);
        }
        wait_until("the files are gone", || stored_bytes(&mut client, &topic) == 0);
    }
}

#[test]
fn retention_by_size_removes_whole_segments_and_keeps_at_least_that_much() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("segment.bytes", "1048576"), ("retention.bytes", "1500000")]);
    for _ in 0..7 {
        client.produce(&topic, 0, &Batch::of([vec![0; 400_000]])).unwrap();
    }
    wait_for_log_start(&mut client, &topic, 2);
    assert_eq!(client.read_log(&topic, 0).len(), 5);
}

#[test]
fn a_topic_that_only_compacts_keeps_old_records() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let compacted = client.create_topic_with(1, &[("cleanup.policy", "compact")]);
    let witness = client.create_topic(1);
    client.produce(&compacted, 0, &aged("a", 1000)).unwrap();
    for offset in 1..=2 {
        client.produce(&witness, 0, &aged("a", 1000)).unwrap();
        wait_for_log_start(&mut client, &witness, offset);
    }
    assert_eq!(client.read_values(&compacted, 0), ["a"]);
}

#[test]
fn deleted_records_give_their_space_back() {
    let broker = Broker::hasty();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("segment.ms", "1")]);
    client.produce(&topic, 0, &aged("a", 1)).unwrap();
    let batch_bytes = stored_bytes(&mut client, &topic);
    client.produce(&topic, 0, &aged("b", 0)).unwrap();
    assert_eq!(client.delete_records(&topic, 0, 1), Ok(1));
    wait_until("the first segment is gone", || stored_bytes(&mut client, &topic) == batch_bytes);
}

#[test]
fn records_expire_after_a_restart_though_nobody_writes_to_their_topic() {
    let mut broker = Broker::restartable(&[("log.retention.check.interval.ms", "100")]);
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("retention.ms", "1500")]);
    client.produce(&topic, 0, &aged("a", 0)).unwrap();
    broker.restart();
    let mut client = broker.client();
    client.settle_topic(&topic, 1);
    wait_for_log_start(&mut client, &topic, 1);
}

#[test]
fn an_idle_producer_is_forgotten_and_may_then_send_any_sequence() {
    let broker = Broker::with(CUSTOMISED);
    let mut client = broker.client();
    let (topic, producer_id) = (client.create_topic(1), client.new_producer_id());
    client.produce(&topic, 0, &Batch::of(["a"]).producer(producer_id, 0, 0)).unwrap();
    wait_until("the producer has expired", || {
        client.call(0, &describe_producers_request(&topic, 0)).topics[0].partitions[0].active_producers.is_empty()
    });
    assert_eq!(client.produce(&topic, 0, &Batch::of(["b"]).producer(producer_id, 0, 5)), Ok(1));
}
