//! DeleteRecords: moving the log start.

use crate::support::*;

#[test]
fn the_log_start_moves_only_forward_and_leaves_the_end_alone() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for value in ["a", "b", "c"] {
        client.produce(&topic, 0, &Batch::of([value])).unwrap();
    }
    assert_eq!(client.delete_records(&topic, 0, 2), Ok(2));
    assert_eq!(client.delete_records(&topic, 0, 1), Ok(2));
    assert_eq!(client.read_values(&topic, 0), ["c"]);

    assert_eq!(client.delete_records(&topic, 0, -1), Ok(3), "-1 is the high watermark");
    let reply = client.produce_bytes(&topic, 0, Batch::of(["d"]).encode());
    assert_eq!((reply.base_offset, reply.log_start_offset), (3, 3));
}

#[test]
fn a_refusal_has_no_low_watermark() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (plain, compacted) = (client.create_topic(1), client.create_topic_with(1, &[("cleanup.policy", "compact")]));
    client.produce(&plain, 0, &Batch::of(["a"])).unwrap();
    let faults = [
        (&plain, 0, 2, OffsetOutOfRange),
        (&plain, 0, -2, OffsetOutOfRange),
        (&plain, 1, 0, UnknownTopicOrPartition),
        (&compacted, 0, 0, PolicyViolation),
    ];
    for (topic, partition, offset, error) in faults {
        let reply = client.call(2, &delete_records_request(topic, partition, offset));
        let result = &reply.topics[0].partitions[0];
        assert_eq!((status(result.error_code), result.low_watermark), (Err(error), -1));
    }
}

#[test]
fn a_topic_that_both_compacts_and_deletes_allows_it() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("cleanup.policy", "compact,delete")]);
    client.produce(&topic, 0, &Batch::new([Record::new("a").key("k")])).unwrap();
    assert_eq!(client.delete_records(&topic, 0, 1), Ok(1));
}
