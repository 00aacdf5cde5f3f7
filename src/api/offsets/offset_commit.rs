use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_response::{OffsetCommitResponsePartition, OffsetCommitResponseTopic};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::{commit, yields_to_group};
use crate::api::{ApiError, Call, Handler, Status, topic_ref};
use crate::group::{Claim, Commit};
use crate::security::{Operation, Resource};

const FIRST_VERSION_WITH_EPOCHS: i16 = 9;

impl Handler for OffsetCommitRequest {
    const VERSIONS: RangeInclusive<i16> = 2..=10;
    const OVERLAPS: bool = true;

    async fn handle(self, call: &Call<'_>) -> OffsetCommitResponse {
        let admitted = call.admit_coordinated(Operation::Read, Resource::group(&self.group_id));
        let retention_ms = (self.retention_time_ms != -1).then_some(self.retention_time_ms);
        let mut response = OffsetCommitResponse::default();
        let mut commits = Vec::new();
        for named in &self.topics {
            let topic = admitted.clone().and_then(|()| {
                call.topic(Operation::Read, &topic_ref(call.version >= 10, &named.name, named.topic_id))
            });
            let mut results =
                OffsetCommitResponseTopic::default().with_name(named.name.clone()).with_topic_id(named.topic_id);
            for each in &named.partitions {
                let fields = (
                    each.partition_index,
                    each.committed_offset,
                    each.committed_leader_epoch,
                    each.committed_metadata.as_deref(),
                );
                let checked = commit(call, &topic, fields);
                let result = OffsetCommitResponsePartition::default().with_partition_index(each.partition_index);
                results.partitions.push(result.with_error_code(checked.code()));
                commits.extend(checked.map(|commit| Commit { retention_ms, ..commit }));
            }
            response.topics.push(results);
        }
        if !response.topics.iter().flat_map(|topic| &topic.partitions).any(|result| yields_to_group(result.error_code))
        {
            return response;
        }

        let (claim, knows_epochs) = (
            Claim {
                group: &self.group_id,
                member: &self.member_id,
                instance: self.group_instance_id.as_deref(),
                generation: self.generation_id_or_member_epoch,
            },
            call.version >= FIRST_VERSION_WITH_EPOCHS,
        );
        let committed = call.broker.commit_offsets(claim, call.connection, knows_epochs, commits);
        call.let_next_start();
        if let Err(error) = committed.await {
            let error = ApiError::from(error).or_older(
                ResponseError::GroupIdNotFound,
                ResponseError::IllegalGeneration,
                !knows_epochs,
            );
            let results = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            results
                .filter(|result| yields_to_group(result.error_code))
                .for_each(|result| result.error_code = error.code());
        }
        response
    }
}
