//! Encodes a topic's part of a Metadata reply once, since building its thousands of partitions is most of the work.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::MetadataResponse;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::protocol::Encodable;

use crate::api::wire::encode_length;
use crate::broker::LiveTopic;

/// A topic with this tagged field, which no message has, stands for the bytes in it.
const ENCODED_TAG: i32 = -1;
const FIRST_FLEXIBLE_VERSION: i16 = 9;

/// Gives a stand-in for what `describe` gives, which must be the same for every client.
pub fn remembered(
    topic: &LiveTopic,
    version: i16,
    describe: impl FnOnce() -> MetadataResponseTopic,
) -> MetadataResponseTopic {
    let mut description = topic.description.lock();
    description.take_if(|(known, _)| *known != version);
    let (_, bytes) = description.get_or_insert_with(|| {
        let mut bytes = Vec::new();
        describe().encode(&mut bytes, version).expect("every version can describe a topic");
        (version, Bytes::from(bytes))
    });
    MetadataResponseTopic::default().with_unknown_tagged_field(ENCODED_TAG, bytes.clone())
}

/// Encodes the response without its topics, and puts them in place of that empty list.
pub fn encode(response: &MetadataResponse, body: &mut BytesMut, version: i16) -> anyhow::Result<()> {
    let is_flexible = version >= FIRST_FLEXIBLE_VERSION;
    MetadataResponse::default()
        .with_throttle_time_ms(response.throttle_time_ms)
        .with_brokers(response.brokers.clone())
        .with_cluster_id(response.cluster_id.clone())
        .with_controller_id(response.controller_id)
        .with_cluster_authorized_operations(response.cluster_authorized_operations)
        .encode(body, version)?;
    // After the topics come the cluster's operations or an error code, and the tagged fields.
    let end_bytes = usize::from(is_flexible)
        + match version {
            8..=10 => size_of::<i32>(),
            13.. => size_of::<i16>(),
            _ => 0,
        };
    let end = body[body.len() - end_bytes..].to_vec();
    body.truncate(body.len() - end_bytes - encode_length(0, is_flexible).len());

    body.put_slice(&encode_length(response.topics.len(), is_flexible));
    for topic in &response.topics {
        match topic.unknown_tagged_fields.get(&ENCODED_TAG) {
            Some(encoded) => body.put_slice(encoded),
            None => topic.encode(body, version)?,
        }
    }
    body.put_slice(&end);
    Ok(())
}

#[cfg(test)]
mod tests {
    use kafka_protocol::messages::metadata_response::MetadataResponseBroker;
    use kafka_protocol::protocol::Message;

    use super::*;

    #[test]
    fn every_version_is_laid_out_as_the_message_crate_does_it() {
        for version in MetadataResponse::VERSIONS.min..=MetadataResponse::VERSIONS.max {
            let topics = vec![MetadataResponseTopic::default().with_error_code(3); 200];
            let response =
                MetadataResponse::default().with_brokers(vec![MetadataResponseBroker::default()]).with_topics(topics);
            let (mut own, mut expected) = (BytesMut::new(), BytesMut::new());
            encode(&response, &mut own, version).and_then(|()| response.encode(&mut expected, version)).unwrap();
            assert_eq!(own, expected, "version {version}");
        }
    }
}
