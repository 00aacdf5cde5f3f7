//! Produce to partition -1, which leaves the choice to the broker.

use crate::support::*;

const KEYS: [&str; 4] = ["order-1", "a", "customer-42", "größe"];
/// Where Java's producer sends those keys among four partitions, and which of these has the first key.
const PLACES: [&str; 4] = ["a größe", "customer-42", "order-1", ""];
const FIRST: i32 = 2;

/// Runs `story` where the broker chooses partitions, and elsewhere expects Kafka's refusal.
fn where_the_broker_chooses(story: impl Fn(&mut Client, &Topic)) {
    for broker in Broker::in_each_mode() {
        let mut client = broker.client();
        let topic = client.create_topic(4);
        if broker.differs(differences::BROKER_CHOOSES_PARTITION) {
            story(&mut client, &topic);
        } else {
            assert_eq!(client.produce(&topic, -1, &Batch::of(["a"])), Err(UnknownTopicOrPartition));
        }
    }
}

#[test]
fn each_keyed_record_goes_where_the_java_producer_would_send_it() {
    where_the_broker_chooses(|client, topic| {
        let batch = Batch::new(KEYS.map(|key| Record::new(key).key(key))).compressed(Codec::Gzip);
        let reply = client.produce_bytes(topic, -1, batch.encode());
        assert_eq!((status(reply.error_code), reply.index, reply.base_offset), (Ok(()), FIRST, 0));
        assert_eq!([0, 1, 2, 3].map(|partition| client.read_values(topic, partition).join(" ")), PLACES);
    });
}

#[test]
fn keyless_records_are_dealt_out_evenly() {
    where_the_broker_chooses(|client, topic| {
        for count in [1, 6, 5] {
            client.produce(topic, -1, &Batch::of(vec!["record"; count])).unwrap();
        }
        assert_eq!([0, 1, 2, 3].map(|partition| client.list_offset(topic, partition, LATEST)), [Ok(3); 4]);
    });
}

#[test]
fn an_idempotent_producer_is_told_to_choose_for_itself() {
    where_the_broker_chooses(|client, topic| {
        let batch = Batch::of(["a"]).producer(client.new_producer_id(), 0, 0);
        let reply = client.produce_bytes(topic, -1, batch.encode());
        assert_eq!(status(reply.error_code), Err(InvalidRecord));
        assert!(reply.error_message.unwrap().contains("partition"));
    });
}
