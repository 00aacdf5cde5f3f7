use bytes::BufMut;

use crate::support::*;

fn topic_with_two_records(broker: &Broker) -> (Client, Topic) {
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch::of(["a", "b"])).unwrap();
    (client, topic)
}

pub fn produce(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let request = produce_request(&topic, 0, Batch::of(["c"]).encode());
    if version < 3 {
        // These are advertised only because older librdkafka does not compress otherwise.
        let mut frame = client.header(ApiKey::Produce as i16, version, 1);
        // Version 3 is the same but for a transactional id, here a null of two bytes, in front of the body.
        frame.put_slice(&client.frame(3, &request)[frame.len() + 2..]);
        client.send_frame(&frame);
        client.expect_closed();
        assert_eq!(broker.client().read_values(&topic, 0), ["a", "b"]);
        return;
    }
    let written = client.call(version, &request).responses.remove(0).partition_responses.remove(0);
    assert_eq!((status(written.error_code), written.base_offset), (Ok(()), 2));
    assert_eq!(written.log_start_offset, if version >= 5 { 0 } else { -1 });
}

pub fn fetch(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let reply = client.call(version, &fetch_request(&topic, &[(0, 0), (1, 0)]));
    let partitions: Vec<_> = reply.responses.iter().flat_map(|topic| &topic.partitions).collect();
    assert_eq!(values(partitions[0]), ["a", "b"]);
    assert_eq!((partitions[0].high_watermark, partitions[0].last_stable_offset), (2, 2));
    assert_eq!(status(partitions[1].error_code), Err(UnknownTopicOrPartition));
}

pub fn list_offsets(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let found = client.call(version, &list_offsets_request(&topic, 0, LATEST)).topics.remove(0).partitions.remove(0);
    assert_eq!((status(found.error_code), found.offset), (Ok(()), 2));
    assert_eq!(found.leader_epoch, if version >= 4 { 0 } else { -1 });
}

pub fn offset_for_leader_epoch(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let end = client.call(version, &epoch_end_request(&topic, 0, -1, 0)).topics.remove(0).partitions.remove(0);
    assert_eq!((status(end.error_code), end.leader_epoch, end.end_offset), (Ok(()), 0, 2));
}

pub fn init_producer_id(broker: &Broker, version: i16) {
    let mut client = broker.client();
    let earlier = client.new_producer_id();
    let reply = client.call(version, &InitProducerIdRequest::default().with_transactional_id(None));
    assert_eq!((status(reply.error_code), reply.producer_epoch), (Ok(()), 0));
    assert_ne!(reply.producer_id.0, earlier);
}

pub fn delete_records(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let result = client.call(version, &delete_records_request(&topic, 0, 1)).topics.remove(0).partitions.remove(0);
    assert_eq!((status(result.error_code), result.low_watermark), (Ok(()), 1));
}

pub fn describe_producers(broker: &Broker, version: i16) {
    let (mut client, topic) = topic_with_two_records(broker);
    let producer_id = client.new_producer_id();
    client.produce(&topic, 0, &Batch::of(["c"]).producer(producer_id, 0, 0)).unwrap();
    let reply = client.call(version, &describe_producers_request(&topic, 0));
    assert_eq!(reply.topics[0].partitions[0].active_producers[0].producer_id.0, producer_id);
}
