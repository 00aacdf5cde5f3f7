use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_response::{OffsetCommitResponsePartition, OffsetCommitResponseTopic};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::{check_commits, yields_to_group};
use crate::api::{ApiError, Call, Handler};
use crate::security::{Operation, Resource};

const FIRST_VERSION_WITH_EPOCHS: i16 = 9;

impl Handler for OffsetCommitRequest {
    const VERSIONS: RangeInclusive<i16> = 2..=10;
    const OVERLAPS: bool = true;

    async fn handle(self, call: &Call<'_>) -> OffsetCommitResponse {
        let admitted = call.admit_coordinated(Operation::Read, Resource::group(&self.group_id));
        let (mut response, mut commits, claim) = check_commits!(
            self,
            call,
            admitted,
            call.version >= 10,
            OffsetCommitResponse,
            OffsetCommitResponseTopic,
            OffsetCommitResponsePartition
        );
        let results = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        let undecided: Vec<_> = results.filter(|result| yields_to_group(result.error_code)).collect();
        if undecided.is_empty() {
            return response;
        }
        let retention_ms = (self.retention_time_ms != -1).then_some(self.retention_time_ms);
        commits.iter_mut().for_each(|commit| commit.retention_ms = retention_ms);
        let knows_epochs = call.version >= FIRST_VERSION_WITH_EPOCHS;
        let committed = call.broker.commit_offsets(claim, call.connection, knows_epochs, commits);
        call.let_next_start();
        if let Err(error) = committed.await {
            let error = ApiError::from(error).or_older(
                ResponseError::GroupIdNotFound,
                ResponseError::IllegalGeneration,
                !knows_epochs,
            );
            undecided.into_iter().for_each(|result| result.error_code = error.code());
        }
        response
    }
}
