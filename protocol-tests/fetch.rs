//! Fetch: offsets, size limits, long polling and leader epochs.

use std::time::{Duration, Instant};

use kafka_protocol::messages::fetch_response::PartitionData;

use crate::support::*;

fn marks(fetched: &PartitionData) -> [i64; 3] {
    [fetched.log_start_offset, fetched.last_stable_offset, fetched.high_watermark]
}

#[test]
fn a_fetch_at_the_end_is_empty_and_carries_the_real_offsets() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(2);
    client.produce(&topic, 0, &Batch::of(["a", "b", "c"])).unwrap();
    client.delete_records(&topic, 0, 1).unwrap();

    let fetched = client.fetch(&topic, 0, 3);
    assert_eq!((status(fetched.error_code), marks(&fetched)), (Ok(()), [1, 3, 3]));
    assert_eq!((fetched.records, fetched.preferred_read_replica.0), (Some(Bytes::new()), -1));
    assert_eq!(marks(&client.fetch(&topic, 1, 0)), [0, 0, 0]);
}

#[test]
fn a_failed_partition_has_empty_records_and_no_offsets() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch::of(["a", "b"])).unwrap();
    client.delete_records(&topic, 0, 1).unwrap();

    let faults = [(0, 0, OffsetOutOfRange), (0, 3, OffsetOutOfRange), (1, 0, UnknownTopicOrPartition)];
    for (partition, offset, error) in faults {
        let fetched = client.fetch(&topic, partition, offset);
        assert_eq!((status(fetched.error_code), marks(&fetched)), (Err(error), [-1; 3]));
        assert_eq!((fetched.records, fetched.preferred_read_replica.0), (Some(Bytes::new()), -1));
    }
}

#[test]
fn an_offset_inside_a_batch_gets_the_whole_batch() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for batch in [["a", "b"], ["c", "d"], ["e", "f"]] {
        client.produce(&topic, 0, &Batch::of(batch)).unwrap();
    }
    assert_eq!(values(&client.fetch(&topic, 0, 3)), ["c", "d", "e", "f"]);
}

#[test]
fn only_the_first_batch_of_a_response_may_exceed_the_limits() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(3);
    for (partition, value) in [(1, "first"), (1, "second"), (2, "other")] {
        client.produce(&topic, partition, &Batch::of([value])).unwrap();
    }
    for (max_bytes, partition_max_bytes) in [(0, 1 << 20), (1, 1 << 20), (1 << 20, 0), (1 << 20, 70)] {
        let mut request = fetch_request(&topic, &[(0, 0), (1, 0), (2, 0)]).with_max_bytes(max_bytes);
        request.topics[0].partitions.iter_mut().for_each(|asked| asked.partition_max_bytes = partition_max_bytes);
        let partitions = client.call(12, &request).responses.remove(0).partitions;
        assert_eq!(values(&partitions[1]), ["first"]);
        assert_eq!(partitions[2].records, Some(Bytes::new()), "never a fragment");
    }
}

#[test]
fn every_whole_batch_that_fits_is_returned() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for value in ["a", "b", "c", "d"] {
        client.produce(&topic, 0, &Batch::of([value])).unwrap();
    }
    let size = Batch::of(["a"]).encode().len() as i32;
    for (limit, expected) in [(3 * size - 1, &["a", "b"][..]), (3 * size, &["a", "b", "c"])] {
        let reply = client.call(12, &fetch_request(&topic, &[(0, 0)]).with_max_bytes(limit));
        assert_eq!(values(&reply.responses[0].partitions[0]), expected);
    }
}

#[test]
fn a_waiting_fetch_is_answered_once_enough_bytes_have_arrived() {
    let broker = Broker::start();
    let (mut producer, mut consumer) = (broker.client(), broker.client());
    let topic = producer.create_topic(2);
    let request = fetch_request(&topic, &[(0, 0), (1, 0)]).with_max_wait_ms(FOREVER_MS);
    consumer.send(12, &request.with_min_bytes(2 * Batch::of(["a"]).encode().len() as i32));

    producer.produce(&topic, 0, &Batch::of(["a"])).unwrap();
    assert!(consumer.is_waiting());
    producer.produce(&topic, 1, &Batch::of(["b"])).unwrap();
    let partitions = consumer.receive::<FetchRequest>().responses.remove(0).partitions;
    assert_eq!([values(&partitions[0]), values(&partitions[1])], [["a"], ["b"]]);
}

#[test]
fn a_fetch_that_gets_too_little_waits_its_time_and_returns_what_there_is() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch::of(["a"])).unwrap();

    let sent = Instant::now();
    let reply = client.call(12, &fetch_request(&topic, &[(0, 0)]).with_min_bytes(10_000).with_max_wait_ms(300));
    assert!(sent.elapsed() >= Duration::from_millis(250), "an early answer makes clients spin");
    assert_eq!(values(&reply.responses[0].partitions[0]), ["a"]);
}

#[test]
fn a_fetch_with_no_reason_to_wait_is_answered_at_once() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(2);
    let patient = |positions| fetch_request(&topic, positions).with_max_wait_ms(FOREVER_MS);
    let mut requests = vec![
        patient(&[(0, 0)]).with_min_bytes(0),
        patient(&[(0, 0)]).with_min_bytes(-1),
        patient(&[(0, 0)]).with_max_wait_ms(-1),
        patient(&[(0, 0), (1, 5)]),
        patient(&[(2, 0)]),
        patient(&[]),
    ];
    if broker.differs(differences::FETCH_OF_UNKNOWN_PARTITION) {
        requests.push(patient(&[(0, 0), (2, 0)]));
    }
    for request in requests {
        let answered: usize = client.call(12, &request).responses.iter().map(|topic| topic.partitions.len()).sum();
        assert_eq!(answered, request.topics[0].partitions.len());
    }
}

#[test]
fn deleting_a_topic_ends_the_fetches_that_wait_on_it() {
    let broker = Broker::start();
    let (mut admin, mut consumer) = (broker.client(), broker.client());
    let topic = admin.create_topic(1);
    consumer.send(12, &fetch_request(&topic, &[(0, 0)]).with_max_wait_ms(FOREVER_MS));
    admin.delete_topic(&topic);
    assert_ne!(consumer.receive::<FetchRequest>().responses[0].partitions[0].error_code, 0);
}

#[test]
fn every_api_reports_the_same_leader_epoch() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch { leader_epoch: 42, ..Batch::of(["a", "b"]) }).unwrap();

    assert_eq!(client.read_log(&topic, 0)[0].leader_epoch, 0);
    assert_eq!(client.call(7, &list_offsets_request(&topic, 0, EARLIEST)).topics[0].partitions[0].leader_epoch, 0);
    let mut end_of = |epoch| {
        let end = client.call(4, &epoch_end_request(&topic, 0, 0, epoch)).topics.remove(0).partitions.remove(0);
        (status(end.error_code), end.leader_epoch, end.end_offset)
    };
    assert_eq!(end_of(0), (Ok(()), 0, 2));
    assert_eq!(end_of(1), (Ok(()), -1, -1));
}

#[test]
fn a_client_that_has_seen_a_later_leader_epoch_is_refused() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for (epoch, expected) in [(-1, Ok(())), (0, Ok(())), (1, Err(UnknownLeaderEpoch))] {
        let mut fetch = fetch_request(&topic, &[(0, 0)]);
        fetch.topics[0].partitions[0].current_leader_epoch = epoch;
        assert_eq!(status(client.call(12, &fetch).responses[0].partitions[0].error_code), expected);

        let mut list = list_offsets_request(&topic, 0, LATEST);
        list.topics[0].partitions[0].current_leader_epoch = epoch;
        assert_eq!(status(client.call(7, &list).topics[0].partitions[0].error_code), expected);

        let end = client.call(4, &epoch_end_request(&topic, 0, epoch, 0));
        assert_eq!(status(end.topics[0].partitions[0].error_code), expected);
    }
}
