//! What readers see of open, committed and aborted transactions.

use kafka_protocol::messages::fetch_response::PartitionData;

use super::*;

fn aborted(fetched: &PartitionData) -> Vec<(ProducerId, i64)> {
    fetched.aborted_transactions.iter().flatten().map(|entry| (entry.producer_id, entry.first_offset)).collect()
}

#[test]
fn only_committed_transactions_are_delivered_in_every_partition() {
    let broker = Broker::start();
    for dialect in Dialect::BOTH {
        let (mut producer, topic) = producer_and_topic(&broker, dialect);
        for (value, outcome) in [("first", COMMIT), ("second", ABORT), ("third", COMMIT)] {
            producer.write(&topic, 0, value);
            producer.write(&topic, 1, value);
            producer.end(outcome).unwrap();
        }
        for partition in [0, 1] {
            assert_eq!(producer.client.read_committed(&topic, partition), ["first", "third"]);
            assert_eq!(producer.client.read_values(&topic, partition), ["first", "second", "third"]);
        }
    }
}

#[test]
fn the_oldest_open_transaction_holds_back_everything_after_it() {
    let broker = Broker::start();
    let (mut older, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut newer = Transactor::new(&broker, Dialect::V2);
    let mut reader = broker.client();
    reader.produce(&topic, 0, &Batch::of(["plain"])).unwrap();
    older.write(&topic, 0, "older");
    newer.write(&topic, 0, "newer");
    newer.end(COMMIT).unwrap();

    let fetched = reader.fetch_committed(&topic, 0, 0);
    assert_eq!((values(&fetched), fetched.last_stable_offset, fetched.high_watermark), (vec!["plain".into()], 1, 4));
    let beyond = reader.fetch_committed(&topic, 0, 2);
    assert_eq!((status(beyond.error_code), batches(&beyond).len()), (Ok(()), 0));
    let latest = reader.call(7, &list_offsets_request(&topic, 0, LATEST).with_isolation_level(1));
    assert_eq!(latest.topics[0].partitions[0].offset, 1);

    older.end(COMMIT).unwrap();
    assert_eq!(reader.read_committed(&topic, 0), ["plain", "older", "newer"]);
}

#[test]
fn a_commit_wakes_a_waiting_read_committed_fetch() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::V2);
    let mut reader = broker.client();
    reader.send(12, &fetch_request(&topic, &[(0, 0)]).with_isolation_level(1).with_max_wait_ms(FOREVER_MS));
    producer.write(&topic, 0, "a");
    assert!(reader.is_waiting());

    producer.end(COMMIT).unwrap();
    assert_eq!(batches(&reader.receive::<FetchRequest>().responses[0].partitions[0])[0].records[0].text(), "a");
}

#[test]
fn aborted_transactions_are_listed_to_read_committed_alone_from_wherever_they_began() {
    let broker = Broker::start();
    let (mut first, topic) = producer_and_topic(&broker, Dialect::OLD);
    let mut second = Transactor::new(&broker, Dialect::V2);
    first.write(&topic, 0, "a");
    second.write(&topic, 0, "b");
    second.end(ABORT).unwrap();
    first.write(&topic, 0, "c");
    first.end(ABORT).unwrap();

    let mut reader = broker.client();
    let mut both = [(second.producer_id, 1), (first.producer_id, 0)];
    if broker.differs(differences::ABORTED_LIST_IS_SORTED) {
        both.reverse();
    }
    assert_eq!(aborted(&reader.fetch_committed(&topic, 0, 0)), both);
    assert_eq!(aborted(&reader.fetch_committed(&topic, 0, 3)), [(first.producer_id, 0)]);
    assert_eq!(reader.fetch(&topic, 0, 0).aborted_transactions, None);
}

#[test]
fn every_added_partition_gets_a_marker_of_kafkas_exact_form() {
    let broker = Broker::start();
    let (mut producer, topic) = producer_and_topic(&broker, Dialect::OLD);
    for outcome in [ABORT, COMMIT] {
        producer.add(3, &topic, 0).unwrap();
        producer.end(outcome).unwrap();
    }

    let log = producer.client.read_log(&topic, 0);
    assert_eq!(log.len(), 2);
    for (kind, marker) in (0..).zip(log) {
        assert_eq!((marker.base_offset, marker.flags, marker.count), (i64::from(kind), 0x30, 1));
        assert_eq!((marker.producer_id, marker.producer_epoch, marker.base_sequence), (producer.producer_id.0, 0, -1));
        assert_eq!(marker.records[0].key.as_deref(), Some(&[0, 0, 0, kind][..]));
        assert_eq!(marker.records[0].value.as_deref(), Some(&[0; 6][..]));
    }
}

#[test]
fn a_transaction_commits_without_a_topic_that_was_deleted_under_it() {
    let broker = Broker::start();
    let (mut producer, kept) = producer_and_topic(&broker, Dialect::V2);
    let deleted = producer.client.create_topic(1);
    producer.write(&kept, 0, "a");
    producer.write(&deleted, 0, "b");
    producer.client.delete_topic(&deleted);

    producer.end(COMMIT).unwrap();
    assert_eq!(producer.client.read_committed(&kept, 0), ["a"]);
}
