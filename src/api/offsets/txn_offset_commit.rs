use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};

use super::{check_commits, yields_to_group};
use crate::api::transactions::{claim, protocol};
use crate::api::{ApiError, Call, Handler};
use crate::security::{Operation, Resource};

impl Handler for TxnOffsetCommitRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=6;

    async fn handle(self, call: &Call<'_>) -> TxnOffsetCommitResponse {
        let admitted = call
            .admit(Operation::Write, Resource::transactional_id(&self.transactional_id))
            .and_then(|()| call.admit_coordinated(Operation::Read, Resource::group(&self.group_id)));
        let (mut response, commits, member) = check_commits!(
            self,
            call,
            admitted,
            call.version >= 6,
            TxnOffsetCommitResponse,
            TxnOffsetCommitResponseTopic,
            TxnOffsetCommitResponsePartition
        );
        let results = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
        let undecided: Vec<_> = results.filter(|result| yields_to_group(result.error_code)).collect();
        if undecided.is_empty() {
            return response;
        }
        let claim = claim(&self.transactional_id, self.producer_id, self.producer_epoch);
        let outcome = match call.broker.commit_in_transaction(claim, protocol(call, 5), member, &commits).await {
            Ok(in_group) => in_group.map_err(ApiError::from),
            Err(error) => Err(ApiError::from(error).for_write(call.version >= 4)),
        };
        if let Err(error) = outcome {
            let error = error
                .or_older(ResponseError::GroupIdNotFound, ResponseError::IllegalGeneration, call.version < 6)
                .or_older(ResponseError::StaleMemberEpoch, ResponseError::IllegalGeneration, call.version < 6);
            undecided.into_iter().for_each(|result| result.error_code = error.code());
        }
        response
    }
}
