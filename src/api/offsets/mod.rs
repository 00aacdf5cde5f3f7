//! A group's committed offsets.

mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod txn_offset_commit;

use std::sync::Arc;

use kafka_protocol::ResponseError;

use super::{ApiError, Call};
use crate::broker::LiveTopic;
use crate::group::Commit;
use crate::model::TopicPartition;

/// Checks one partition of either kind of commit.
fn commit<'a>(
    call: &Call<'_>,
    topic: &Result<Arc<LiveTopic>, ApiError>,
    (partition, offset, leader_epoch, metadata): (i32, i64, i32, Option<&'a str>),
) -> Result<Commit<'a>, ApiError> {
    let (partition, metadata) = (existing(topic, partition)?, metadata.unwrap_or_default());
    // Kafka's limit counts the units of Java's strings.
    if !metadata.is_empty()
        && metadata.encode_utf16().count() > call.broker.settings().offset_metadata_max_bytes as usize
    {
        return Err(ResponseError::OffsetMetadataTooLarge.into());
    }
    Ok(Commit { partition, offset, leader_epoch, metadata, retention_ms: None })
}

pub(super) fn existing(topic: &Result<Arc<LiveTopic>, ApiError>, partition: i32) -> Result<TopicPartition, ApiError> {
    let topic = &topic.as_ref().map_err(Clone::clone)?.spec;
    let id = TopicPartition { topic: topic.id, partition };
    if topic.has_partition(partition) { Ok(id) } else { Err(ResponseError::UnknownTopicOrPartition.into()) }
}

/// Whether the group's refusal replaces a partition's own error. Kafka checks the metadata only after the group.
fn yields_to_group(error_code: i16) -> bool {
    error_code == 0 || error_code == ResponseError::OffsetMetadataTooLarge.code()
}
