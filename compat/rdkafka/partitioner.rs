//! The broker's own partitioner, beside librdkafka's. No stock client sends partition -1, so these tests do it by hand.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::Bytes;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse, RequestHeader};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};
use rdkafka::Message;

use crate::batch::{Batch, Record};
use crate::cluster::{Cluster, value};
use crate::process::Kind;

fn produce_to_any_partition(address: &str, topic: &'static str, batch: &Batch) {
    const VERSION: i16 = 8;
    let partition = PartitionProduceData::default().with_index(-1).with_records(Some(batch.encode()));
    let topic = TopicProduceData::default().with_name(StrBytes::from(topic).into());
    let request =
        ProduceRequest::default().with_acks(-1).with_topic_data(vec![topic.with_partition_data(vec![partition])]);
    let mut frame = Vec::new();
    RequestHeader::default().with_request_api_version(VERSION).encode(&mut frame, 1).unwrap();
    request.encode(&mut frame, VERSION).unwrap();

    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &frame[..]].concat()).unwrap();
    let mut size = [0; 4];
    stream.read_exact(&mut size).unwrap();
    let mut reply = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut reply).unwrap();
    let reply = ProduceResponse::decode(&mut Bytes::from(reply).slice(4..), VERSION).unwrap();
    assert_eq!(reply.responses[0].partition_responses[0].error_code, 0);
}

#[test]
fn keys_land_where_librdkafka_and_java_put_them() {
    // Where the Java producer puts these keys among four partitions.
    const JAVA: [(&str, i32); 4] = [("a", 0), ("größe", 0), ("customer-42", 1), ("order-1", 2)];
    let cluster = Cluster::start();
    let mut keys = Vec::from_iter((0..500).map(|number| format!("{}{number}", "k".repeat(number % 9))));
    keys.extend(JAVA.map(|(key, _)| key.to_owned()));
    let places = |topic| BTreeMap::from_iter(cluster.read_all(topic, 4).iter().map(|m| (value(m), m.partition())));

    cluster.create_topic("by-client", 4);
    cluster.producer(&[("partitioner", "murmur2_random")]).send_keyed("by-client", &keys);
    let by_client = places("by-client");
    assert_eq!(JAVA.map(|(key, _)| (key, by_client[key])), JAVA);

    if cluster.broker.kind() == Kind::Ottla {
        cluster.create_topic("by-broker", 4);
        let batch = Batch::new(keys.iter().map(|key| Record::new(key).key(key)));
        produce_to_any_partition(cluster.broker.address(), "by-broker", &batch);
        assert_eq!(places("by-broker"), by_client);
    }
}

#[test]
fn keyless_records_from_concurrent_producers_spread_evenly() {
    let cluster = Cluster::start();
    if cluster.broker.kind() == Kind::Kafka {
        return;
    }
    cluster.create_topic("orders", 5);
    let address = cluster.broker.address();
    std::thread::scope(|scope| {
        for count in 1..=4 {
            let batch = Batch::of(vec!["order"; count]);
            scope.spawn(move || (0..20).for_each(|_| produce_to_any_partition(address, "orders", &batch)));
        }
    });

    let mut counts = [0; 5];
    cluster.read_all("orders", 5).iter().for_each(|record| counts[record.partition() as usize] += 1);
    assert_eq!(counts, [40; 5]);
}
