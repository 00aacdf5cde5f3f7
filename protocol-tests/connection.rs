//! Headers, version negotiation and the order of replies.

use std::collections::BTreeMap;

use bytes::BufMut;
use kafka_protocol::protocol::{Decodable, Encodable};

use crate::support::*;

fn advertised(broker: &Broker) -> BTreeMap<i16, (i16, i16)> {
    let apis = broker.client().call(0, &ApiVersionsRequest::default()).api_keys;
    apis.iter().map(|api| (api.api_key, (api.min_version, api.max_version))).collect()
}

#[test]
fn api_versions_from_the_future_is_told_our_range_and_may_retry() {
    let broker = Broker::start();
    let mut client = broker.client();
    let mut frame = client.header(ApiKey::ApiVersions as i16, 99, 2);
    frame.put_slice(b"a body that nobody can read yet");
    client.send_frame(&frame);

    let reply = ApiVersionsResponse::decode(&mut client.receive_frame().unwrap().slice(4..), 0).unwrap();
    assert_eq!(status(reply.error_code), Err(UnsupportedVersion));
    let range = reply.api_keys.iter().find(|api| api.api_key == ApiKey::ApiVersions as i16).unwrap();
    assert_eq!((range.min_version, range.max_version), (0, 5));
    assert_eq!(status(client.call(range.max_version, &api_versions_request("retry")).error_code), Ok(()));
}

#[test]
fn api_versions_refuses_an_illegal_software_name() {
    let broker = Broker::start();
    for name in ["", "two words", "-dash"] {
        assert_eq!(status(broker.client().call(3, &api_versions_request(name)).error_code), Err(InvalidRequest));
    }
}

#[test]
fn a_null_client_id_and_unknown_tags_are_accepted() {
    let broker = Broker::start();
    let mut client = broker.client();
    let header = RequestHeader::default().with_request_api_key(ApiKey::Metadata as i16).with_request_api_version(12);
    let mut frame = Vec::new();
    header.with_client_id(None).with_unknown_tagged_field(70, "new".into()).encode(&mut frame, 2).unwrap();
    metadata_request(&[]).with_unknown_tagged_field(300, "newer".into()).encode(&mut frame, 12).unwrap();
    client.send_frame(&frame);

    let reply = MetadataResponse::decode(&mut client.receive_frame().unwrap().slice(5..), 12).unwrap();
    assert_eq!(reply.brokers.len(), 1);
}

#[test]
fn the_versions_by_which_old_clients_decide_to_compress_are_advertised() {
    let apis = advertised(&Broker::start());
    assert_eq!(apis[&(ApiKey::Produce as i16)], (0, 13));
    assert_eq!(apis[&(ApiKey::Fetch as i16)], (4, 18));
    assert_eq!(apis[&(ApiKey::FindCoordinator as i16)], (0, 6));
}

#[test]
fn the_newest_versions_are_those_of_one_kafka_release() {
    let apis = advertised(&Broker::start());
    let newest = [
        (ApiKey::Metadata, 13),
        (ApiKey::ListOffsets, 11),
        (ApiKey::OffsetCommit, 10),
        (ApiKey::OffsetFetch, 10),
        (ApiKey::JoinGroup, 9),
        (ApiKey::DescribeGroups, 6),
        (ApiKey::InitProducerId, 5),
        (ApiKey::DescribeLogDirs, 5),
    ];
    for (key, version) in newest {
        assert_eq!(apis[&(key as i16)].1, version, "{key:?}");
    }
}

#[test]
fn the_oldest_versions_of_topic_administration_are_served() {
    let broker = Broker::start();
    let apis = advertised(&broker);
    let oldest = [ApiKey::CreateTopics, ApiKey::DeleteTopics].map(|key| apis[&(key as i16)].0);
    assert_eq!(oldest, if broker.differs(differences::OLD_ADMIN_VERSIONS) { [0, 0] } else { [2, 1] });
}

#[test]
fn features_name_the_release_and_hide_level_zero_from_old_clients() {
    let broker = Broker::start();
    let reply = broker.client().call(3, &api_versions_request("old"));
    assert!(reply.supported_features.iter().all(|feature| feature.min_version > 0));
    let release = reply.finalized_features.iter().find(|feature| feature.name == *"metadata.version").unwrap();
    assert_eq!(release.max_version_level, 33);
    assert!(reply.finalized_features_epoch >= 0);
}

#[test]
fn an_unknown_api_or_version_closes_the_connection() {
    let broker = Broker::start();
    let mut client = broker.client();
    let frame = client.header(9_999, 0, 1);
    client.send_frame(&frame);
    client.expect_closed();

    let mut client = broker.client();
    client.client_id = Some(text("time-traveller"));
    let frame = client.frame_labelled(99, 12, &metadata_request(&[]));
    client.send_frame(&frame);
    client.expect_closed();
    broker.expect_log(&["Metadata", "99", "time-traveller"]);
}

#[test]
fn a_request_may_arrive_a_byte_at_a_time() {
    let broker = Broker::start();
    let mut client = broker.client();
    let frame = client.frame(1, &metadata_request(&[]));
    for byte in (frame.len() as i32).to_be_bytes().into_iter().chain(frame) {
        client.send_bytes(&[byte]);
    }
    let reply = MetadataResponse::decode(&mut client.receive_frame().unwrap().slice(4..), 1).unwrap();
    assert_eq!(reply.brokers.len(), 1);
}

#[test]
fn pipelined_requests_take_effect_and_are_answered_in_order() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, group) = (client.create_topic(1), unique("group"));
    for round in 0..50 {
        client.send(12, &produce_request(&topic, 0, Batch::of(["a"]).encode()));
        client.send(9, &commit_request(&group, &topic, 0, round));
        client.send(12, &produce_request(&topic, 0, Batch::of(["b"]).encode()));
        client.send(7, &list_offsets_request(&topic, 0, LATEST));
        client.send(7, &offset_fetch_request(&group, &topic, 0));
    }
    for round in 0..50 {
        assert_eq!(client.receive::<ProduceRequest>().responses[0].partition_responses[0].base_offset, 2 * round);
        assert_eq!(client.receive::<OffsetCommitRequest>().topics[0].partitions[0].error_code, 0);
        assert_eq!(client.receive::<ProduceRequest>().responses[0].partition_responses[0].base_offset, 2 * round + 1);
        assert_eq!(client.receive::<ListOffsetsRequest>().topics[0].partitions[0].offset, 2 * round + 2);
        assert_eq!(client.receive::<OffsetFetchRequest>().topics[0].partitions[0].committed_offset, round);
    }
}

#[test]
fn a_write_behind_a_waiting_fetch_takes_effect_after_it() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    client.send(12, &fetch_request(&topic, &[(0, 0)]).with_max_wait_ms(200));
    client.send(12, &produce_request(&topic, 0, Batch::of(["late"]).encode()));

    assert_eq!(client.receive::<FetchRequest>().responses[0].partitions[0].high_watermark, 0);
    assert_eq!(client.receive::<ProduceRequest>().responses[0].partition_responses[0].base_offset, 0);
}
