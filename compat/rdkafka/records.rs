//! Where records land, and what is left of them after a deletion or a crash.

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::cluster::{Cluster, value};
use crate::process::PATIENCE;

fn texts(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{number}-{}", "x".repeat(number % 9))).collect()
}

#[test]
fn every_codec_carries_keys_headers_and_tombstones() {
    let cluster = Cluster::start();
    cluster.create_topic("orders", 1);
    let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
    let compressible = "order ".repeat(1000);
    for codec in codecs {
        let headers = OwnedHeaders::new().insert(Header { key: "codec", value: Some(codec) });
        let record = BaseRecord::to("orders").key(codec).payload(compressible.as_str()).headers(headers);
        cluster.producer(&[("compression.type", codec)]).send([record, BaseRecord::to("orders").key(codec)]);
    }

    let records = cluster.read_all("orders", 1);
    assert_eq!(records.len(), 2 * codecs.len());
    for (pair, codec) in records.chunks(2).zip(codecs.map(str::as_bytes)) {
        assert_eq!((pair[0].key(), value(&pair[0])), (Some(codec), compressible.clone()));
        assert_eq!(pair[0].headers().unwrap().get(0), Header { key: "codec", value: Some(codec) });
        assert_eq!((pair[1].key(), pair[1].payload()), (Some(codec), None));
    }
}

#[test]
fn a_topic_that_is_deleted_and_made_again_is_empty() {
    let cluster = Cluster::start();
    cluster.create_topic("orders", 2);
    cluster.producer(&[]).send_keyed("orders", &texts(20));

    cluster.delete_topic("orders");
    cluster.create_topic("orders", 2);

    assert_eq!(cluster.read_all("orders", 2).len(), 0);
    assert_eq!(cluster.producer(&[]).send([BaseRecord::to("orders").partition(1)]), [(1, 0)]);
}

#[test]
fn records_and_offsets_survive_a_kill() {
    let mut cluster = Cluster::start();
    cluster.create_topic("orders", 1);
    cluster.producer(&[]).send_keyed("orders", &texts(100));
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset("orders", 0, Offset::Offset(60)).unwrap();
    cluster.config(&[]).create::<BaseConsumer>().unwrap().commit(&offsets, CommitMode::Sync).unwrap();

    cluster.broker.restart();

    assert_eq!(Vec::from_iter(cluster.read_all("orders", 1).iter().map(value)), texts(100));
    let consumer: BaseConsumer = cluster.config(&[]).create().unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    // A poll that handles the assignment gives nothing.
    let first = (0..2).find_map(|_| consumer.poll(PATIENCE));
    assert_eq!(first.unwrap().unwrap().offset(), 60);
}
