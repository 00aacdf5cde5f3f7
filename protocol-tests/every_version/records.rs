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
