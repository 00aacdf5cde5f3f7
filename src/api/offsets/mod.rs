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

/// Checks each partition of either kind of commit, whose generated types have the same fields and no common trait.
/// Gives the response as it stands, the commits that passed, and who says that they make them.
macro_rules! check_commits {
    ($request:ident, $call:ident, $admitted:ident, $by_id:expr, $response:ty, $topic:ty, $partition:ty) => {{
        let (mut response, mut commits) = (<$response>::default(), Vec::new());
        for named in &$request.topics {
            let wanted = crate::api::topic_ref($by_id, &named.name, named.topic_id);
            let topic = $admitted.clone().and_then(|()| $call.topic(Operation::Read, &wanted));
            let mut results = <$topic>::default().with_name(named.name.clone()).with_topic_id(named.topic_id);
            for each in &named.partitions {
                let (index, metadata) = (each.partition_index, each.committed_metadata.as_deref());
                let fields = (index, each.committed_offset, each.committed_leader_epoch, metadata);
                let checked = super::commit($call, &topic, fields);
                let result = <$partition>::default().with_partition_index(index);
                results.partitions.push(result.with_error_code(crate::api::Status::code(&checked)));
                commits.extend(checked);
            }
            response.topics.push(results);
        }
        let claim = crate::group::Claim {
            group: &$request.group_id,
            member: &$request.member_id,
            instance: $request.group_instance_id.as_deref(),
            generation: $request.generation_id_or_member_epoch,
        };
        (response, commits, claim)
    }};
}
use check_commits;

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
