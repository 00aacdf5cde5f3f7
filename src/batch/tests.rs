use super::*;
use crate::config::{CompressionType, TimestampType, TopicConfig};
use crate::model::{Outcome, Producer};

const NOW_MS: i64 = 1_700_000_000_000;

fn sample(codec: Codec) -> Batch {
    let mut buffer = Vec::new();
    let headers = RecordHeaders::new(&mut buffer, [("trace", Some(&b"1"[..])), ("trace", None)]);
    let mut builder = Builder::default();
    builder.append(Record { timestamp: NOW_MS, key: Some(b"a"), value: Some(&[7; 300]), headers, offset: 0 });
    builder.append(Record { timestamp: 5, key: Some(b""), value: None, ..Record::default() });
    builder.finish(codec)
}

fn assert_same_records(left: &Batch, right: &Batch) {
    let (left, right) = (left.contents().unwrap(), right.contents().unwrap());
    assert_eq!(left.records().collect::<Vec<_>>(), right.records().collect::<Vec<_>>());
}

#[test]
fn a_valid_batch_is_stored_as_it_was_sent_under_every_codec() {
    for codec in Codec::ALL {
        let sent = Bytes::from(sample(codec).to_vec());
        let stored = Batch::produced(sent.clone())
            .unwrap()
            .validate(&TopicConfig::default(), NOW_MS, MAX_DECOMPRESSED_BYTES)
            .unwrap();

        assert_eq!(stored.to_vec(), sent);
        assert_eq!(Batch::take(&mut sent.clone()).as_ref(), Ok(&stored));
        assert_same_records(&stored, &sample(Codec::None));
    }
}

#[test]
fn a_topic_with_its_own_codec_gets_the_same_records_recompressed() {
    let config = TopicConfig { compression_type: CompressionType::Zstd, ..TopicConfig::default() };
    let stored = sample(Codec::Gzip).validate(&config, NOW_MS, MAX_DECOMPRESSED_BYTES).unwrap();

    assert_eq!(stored.header.attributes.codec(), Ok(Codec::Zstd));
    assert_same_records(&stored, &sample(Codec::None));
}

#[test]
fn log_append_time_replaces_every_timestamp() {
    let config = TopicConfig { message_timestamp_type: TimestampType::LogAppendTime, ..TopicConfig::default() };
    let stored = sample(Codec::Lz4).validate(&config, NOW_MS + 9, MAX_DECOMPRESSED_BYTES).unwrap();

    let read = Batch::take(&mut stored.to_vec().into()).unwrap();
    let timestamps: Vec<_> = read.contents().unwrap().records().map(|record| record.unwrap().timestamp).collect();
    assert_eq!(timestamps, [NOW_MS + 9; 2]);
}

#[test]
fn keeping_some_records_keeps_their_offsets_and_the_batch_range() {
    let mut whole = sample(Codec::None);
    whole.header.base_offset = 40;
    let contents = whole.contents().unwrap();
    let first = contents.records().next().unwrap().unwrap();

    let mut builder = Builder::like(whole.header);
    builder.keep(first);
    let thinned = builder.finish(Codec::Snappy);

    assert_eq!((thinned.header.base_offset, thinned.header.next_offset()), (40, 42));
    assert_eq!(thinned.contents().unwrap().records().collect::<Vec<_>>(), [Ok(first)]);
}

#[test]
fn a_marker_has_the_bytes_that_clients_decode() {
    let marker = Batch::marker(Producer { id: 3, epoch: 1 }, Outcome::Commit, 7, NOW_MS);

    assert_eq!((marker.header.attributes, marker.header.base_sequence), (Attributes(0x30), -1));
    assert_eq!(marker.body[..], [32, 0, 0, 0, 8, 0, 0, 0, 1, 12, 0, 0, 0, 0, 0, 7, 0]);
    assert_eq!(marker.read_marker(), Ok((Outcome::Commit, 7)));
}

#[test]
fn snappy_that_claims_a_huge_size_is_refused_before_any_memory_is_taken() {
    let four_gibibytes = [0xff, 0xff, 0xff, 0xff, 0x0f, 0];
    assert_eq!(
        Codec::Snappy.decompress(&four_gibibytes, MAX_DECOMPRESSED_BYTES),
        Err(BatchError::DecompressesTooLarge)
    );
}

#[test]
fn a_damaged_batch_with_a_right_crc_is_refused_or_stored_readable() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..3_000 {
        let mut bytes = sample(Codec::ALL[round % Codec::ALL.len()]).to_vec();
        let position = random.usize(..bytes.len());
        bytes[position] = random.u8(..);
        let stored = Batch::produced(bytes.into()).and_then(|batch| {
            Batch::seal(batch.header, batch.body).validate(&TopicConfig::default(), NOW_MS, MAX_DECOMPRESSED_BYTES)
        });

        if let Ok(stored) = stored {
            let read = Batch::take(&mut stored.to_vec().into()).unwrap();
            let offsets: Vec<_> = read.contents().unwrap().records().map(|record| record.unwrap().offset).collect();
            assert_eq!(offsets, [0, 1], "round {round}");
        }
    }
}

#[test]
fn every_codec_stops_at_its_limit_and_survives_any_framing() {
    let (mut random, plain) = (fastrand::Rng::with_seed(2), b"some text, ".repeat(300));
    for codec in &Codec::ALL[1..] {
        let packed = codec.compress(plain.clone());
        assert_eq!(codec.decompress(&packed, plain.len()).as_deref(), Ok(&plain[..]));
        assert_eq!(codec.decompress(&packed, plain.len() - 1), Err(BatchError::DecompressesTooLarge), "{codec}");
        for _ in 0..300 {
            let mut damaged =
                [&packed[..random.usize(1..=packed.len())], &packed[random.usize(..packed.len())..]].concat();
            let position = random.usize(..damaged.len());
            damaged[position] = random.choice([0, 1, 0x7f, 0x80, 0xff]).unwrap();
            assert!(codec.decompress(&damaged, 5_000).map_or(0, |output| output.len()) <= 5_000, "{codec}");
        }
    }
}
