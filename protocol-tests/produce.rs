//! Produce: what is stored, and what is refused.

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;

#[test]
fn records_come_back_as_they_were_written_under_every_codec() {
    let broker = Broker::start();
    let mut client = broker.client();
    let headers = vec![("twice".into(), Some("1".into())), ("twice".into(), None), ("".into(), Some("".into()))];
    let records = [
        Record { headers, ..Record::new("value").key("key") },
        Record::new("").key(""),
        Record::tombstone("key"),
        Record::new([0xfe; 100_000]),
        // Further from the first record than 32 bits reach.
        Record::new("ancient").at(1),
    ];
    for codec in Codec::ALL {
        let topic = client.create_topic(1);
        let batch = Batch { leader_epoch: 0, ..Batch::new(records.clone()).compressed(codec) };
        assert_eq!(client.produce(&topic, 0, &batch), Ok(0));
        assert!(client.fetch(&topic, 0, 0).records == Some(batch.encode()), "{codec:?} is kept byte for byte");
    }
}

#[test]
fn the_other_dialects_of_snappy_and_zstd_are_understood() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, batch) = (client.create_topic(1), Batch::of(["a", "b"]));
    let bare_snappy = snap::raw::Encoder::new().compress_vec(&batch.plain_records()).unwrap();
    let sized_zstd = zstd::bulk::compress(&batch.plain_records(), 1).unwrap();
    for (codec, body) in [(Codec::Snappy, bare_snappy), (Codec::Zstd, sized_zstd)] {
        let reply = client.produce_bytes(&topic, 0, batch.clone().compressed(codec).encode_around(&body));
        assert_eq!(status(reply.error_code), Ok(()), "{codec:?}");
    }
    assert_eq!(client.read_values(&topic, 0), ["a", "b", "a", "b"]);
}

#[test]
fn zstd_needs_produce_version_seven() {
    let broker = Broker::start();
    let mut client = broker.client();
    let request = produce_request(&client.create_topic(1), 0, Batch::of(["a"]).compressed(Codec::Zstd).encode());
    for (version, expected) in [(6, Err(UnsupportedCompressionType)), (7, Ok(()))] {
        assert_eq!(status(client.call(version, &request).responses[0].partition_responses[0].error_code), expected);
    }
}

#[test]
fn a_topic_can_impose_its_codec() {
    let broker = Broker::start();
    let mut client = broker.client();
    for (name, imposed) in ["uncompressed", "gzip", "snappy", "lz4", "zstd"].into_iter().zip(Codec::ALL) {
        let topic = client.create_topic_with(1, &[("compression.type", name)]);
        for sent in Codec::ALL {
            client.produce(&topic, 0, &Batch::of(["a", "b"]).compressed(sent)).unwrap();
        }
        assert_eq!(Vec::from_iter(client.read_log(&topic, 0).iter().map(|batch| batch.codec)), [imposed; 5]);
        assert_eq!(client.read_values(&topic, 0), ["a", "b"].repeat(5));
    }
}

#[test]
fn a_wrong_max_timestamp_is_corrected() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, now) = (client.create_topic(1), now_ms());
    for codec in Codec::ALL {
        let batch = Batch::new([now - 5, now, now - 9].map(|timestamp| Record::new("a").at(timestamp)));
        client.produce(&topic, 0, &Batch { max_timestamp: -1, ..batch.compressed(codec) }).unwrap();
    }
    assert_eq!(Vec::from_iter(client.read_log(&topic, 0).iter().map(|batch| batch.max_timestamp)), [now; 5]);
}

#[test]
fn under_log_append_time_the_broker_stamps_each_batch() {
    let broker = Broker::start();
    let mut client = broker.client();
    for codec in [Codec::Uncompressed, Codec::Gzip] {
        let topic = client.create_topic_with(1, &[("message.timestamp.type", "LogAppendTime")]);
        let before = now_ms();
        let batch = Batch::new([Record::new("a").at(before + 9 * HOUR_MS)]).compressed(codec);
        let stamp = client.produce_bytes(&topic, 0, batch.encode()).log_append_time_ms;
        assert!((before..=now_ms()).contains(&stamp));

        let stored = client.read_log(&topic, 0).remove(0);
        assert_eq!((stored.flags, stored.max_timestamp), (Batch::LOG_APPEND_TIME, stamp));
        assert_eq!(client.list_offset(&topic, 0, stamp + 1), Ok(-1));
    }
}

#[test]
fn acks_zero_gets_no_reply_and_a_failure_closes_the_connection() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let frame = client.frame(12, &produce_request(&topic, 0, Batch::of(["quiet"]).encode()).with_acks(0));
    client.send_frame(&frame);
    wait_until("the record is there", || client.read_values(&topic, 0) == ["quiet"]);

    let frame = client.frame(12, &produce_request(&topic, 1, Batch::of(["lost"]).encode()).with_acks(0));
    client.send_frame(&frame);
    client.expect_closed();
}

#[test]
fn acks_must_be_zero_one_or_all() {
    let broker = Broker::start();
    let mut client = broker.client();
    let request = produce_request(&client.create_topic(1), 0, Batch::of(["a"]).encode());
    for (acks, expected) in [(1, Ok(())), (2, Err(InvalidRequiredAcks)), (-2, Err(InvalidRequiredAcks))] {
        let reply = client.call(12, &request.clone().with_acks(acks));
        assert_eq!(status(reply.responses[0].partition_responses[0].error_code), expected);
    }
}

#[test]
fn a_bad_batch_is_refused_and_nothing_of_it_is_stored() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let good = || Batch::of(["a", "b"]);
    let mut flipped = good().encode().to_vec();
    *flipped.last_mut().unwrap() ^= 1;
    let padded = [good().plain_records(), vec![0]].concat();

    let faults = [
        ("a wrong CRC", flipped.into(), CorruptMessage),
        ("no batch", Bytes::new(), InvalidRecord),
        ("two batches", good().encode().repeat(2).into(), InvalidRecord),
        ("a cut batch", good().encode().slice(..70), InvalidRecord),
        ("an old magic", Batch { magic: 1, ..good() }.encode(), InvalidRecord),
        ("a base offset", Batch { base_offset: 1, ..good() }.encode(), InvalidRecord),
        ("no records", Batch::new([]).encode(), InvalidRecord),
        ("a wrong offset range", Batch { last_offset_delta: 2, ..good() }.encode(), InvalidRecord),
        ("too high a count", Batch { count: 3, last_offset_delta: 2, ..good() }.encode(), InvalidRecord),
        ("too low a count", Batch { count: 1, last_offset_delta: 0, ..good() }.encode(), InvalidRecord),
        ("bytes after the last record", good().encode_around(&padded), InvalidRecord),
        ("a marker", good().flagged(Batch::CONTROL).encode(), InvalidRecord),
        ("a producer id without a sequence", good().producer(7, 0, -1).encode(), InvalidRecord),
    ];
    let answers = faults.clone().map(|(fault, bytes, _)| {
        let reply = client.produce_bytes(&topic, 0, bytes);
        assert_eq!((reply.base_offset, reply.log_append_time_ms), (-1, -1), "{fault}");
        (fault, status(reply.error_code))
    });
    assert_eq!(answers, faults.map(|(fault, _, error)| (fault, Err(error))));
    assert_eq!(client.produce(&topic, 0, &good()), Ok(0));
}

#[test]
fn a_compacted_topic_names_the_records_that_lack_a_key() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("cleanup.policy", "compact")]);
    let batch = Batch::new([Record::new("a"), Record::new("b").key("k"), Record::new("c")]);
    let reply = client.produce_bytes(&topic, 0, batch.encode());
    assert_eq!((status(reply.error_code), reply.base_offset, reply.log_start_offset), (Err(InvalidRecord), -1, 0));
    assert_eq!(Vec::from_iter(reply.record_errors.iter().map(|error| error.batch_index)), [0, 2]);
}

#[test]
fn a_timestamp_outside_the_bounds_of_the_topic_is_refused() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("message.timestamp.before.max.ms", &HOUR_MS.to_string())]);
    for skew_ms in [2 * HOUR_MS, -2 * HOUR_MS] {
        let batch = Batch::new([Record::new("timely"), Record::new("skewed").at(now_ms() + skew_ms)]);
        let reply = client.produce_bytes(&topic, 0, batch.encode());
        assert_eq!((status(reply.error_code), reply.record_errors[0].batch_index), (Err(InvalidTimestamp), 1));
    }
    assert_eq!(client.produce(&topic, 0, &Batch::new([Record::new("early").at(now_ms() + HOUR_MS / 2)])), Ok(0));
}

#[test]
fn the_size_limit_counts_the_whole_batch_as_sent() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let of_size = |bytes: usize| Batch::of([vec![0; bytes - 72]]);
    assert_eq!(of_size(1_048_588).encode().len(), 1_048_588);

    assert_eq!(client.produce(&topic, 0, &of_size(1_048_588)), Ok(0));
    let reply = client.produce_bytes(&topic, 0, of_size(1_048_589).encode());
    assert_eq!((status(reply.error_code), reply.base_offset, reply.log_start_offset), (Err(MessageTooLarge), -1, -1));
    assert_eq!(client.produce(&topic, 0, &of_size(2_000_000).compressed(Codec::Lz4)), Ok(1));
}

#[test]
fn one_failed_partition_does_not_fail_the_others() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    let mut request = produce_request(&topic, 9, Batch::of(["lost"]).encode());
    request.topic_data.extend(produce_request(&topic, 0, Batch::of(["kept"]).encode()).topic_data);

    let partitions = client.call(12, &request).responses.into_iter().flat_map(|topic| topic.partition_responses);
    let mut answers =
        Vec::from_iter(partitions.map(|it| (it.index, status(it.error_code), it.base_offset, it.log_start_offset)));
    answers.sort_by_key(|answer| answer.0);
    assert_eq!(answers, [(0, Ok(()), 0, 0), (9, Err(UnknownTopicOrPartition), -1, -1)]);
}

#[test]
fn a_topic_named_twice_in_a_request_is_answered_once() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(2);
    let mut produce = produce_request(&topic, 0, Batch::of(["a", "b"]).encode());
    produce.topic_data.extend(produce_request(&topic, 1, Batch::of(["c"]).encode()).topic_data);
    produce.topic_data.extend(produce_request(&topic, 1, Batch::of(["last"]).encode()).topic_data);
    let topics = client.call(12, &produce).responses;
    assert_eq!((topics.len(), topics[0].partition_responses.len()), (1, 2));
    assert_eq!(client.read_values(&topic, 1), ["last"]);

    let mut delete = delete_records_request(&topic, 0, 2);
    delete.topics.extend(delete_records_request(&topic, 0, 1).topics);
    let topics = client.call(2, &delete).topics;
    assert_eq!((topics.len(), topics[0].partitions.len(), topics[0].partitions[0].low_watermark), (1, 1, 1));
}
