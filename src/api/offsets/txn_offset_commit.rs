use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};

use super::{commit, yields_to_group};
use crate::api::transactions::{claim, protocol};
use crate::api::{ApiError, Call, Handler, Status, topic_ref};
use crate::group::Claim;
use crate::security::{Operation, Resource};

impl Handler for TxnOffsetCommitRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=6;

    async fn handle(self, call: &Call<'_>) -> TxnOffsetCommitResponse {
        let admitted = call
            .admit(Operation::Write, Resource::transactional_id(&self.transactional_id))
            .and_then(|()| call.admit_coordinated(Operation::Read, Resource::group(&self.group_id)));
        let mut response = TxnOffsetCommitResponse::default();
        let mut commits = Vec::new();
        for named in &self.topics {
            let topic = admitted
                .clone()
                .and_then(|()| call.topic(Operation::Read, &topic_ref(call.version >= 6, &named.name, named.topic_id)));
            let mut results =
                TxnOffsetCommitResponseTopic::default().with_name(named.name.clone()).with_topic_id(named.topic_id);
            for each in &named.partitions {
                let fields = (
                    each.partition_index,
                    each.committed_offset,
                    each.committed_leader_epoch,
                    each.committed_metadata.as_deref(),
                );
                let checked = commit(call, &topic, fields);
                let result = TxnOffsetCommitResponsePartition::default().with_partition_index(each.partition_index);
                results.partitions.push(result.with_error_code(checked.code()));
                commits.extend(checked);
            }
            response.topics.push(results);
        }
        if !response.topics.iter().flat_map(|topic| &topic.partitions).any(|result| yields_to_group(result.error_code))
        {
            return response;
        }

        let (member, claim) = (
            Claim {
                group: &self.group_id,
                member: &self.member_id,
                instance: self.group_instance_id.as_deref(),
                generation: self.generation_id_or_member_epoch,
            },
            claim(&self.transactional_id, self.producer_id, self.producer_epoch),
        );
        let outcome = match call.broker.commit_in_transaction(claim, protocol(call, 5), member, &commits).await {
            Ok(in_group) => in_group.map_err(ApiError::from),
            Err(error) => Err(ApiError::from(error).for_write(call.version >= 4)),
        };
        if let Err(error) = outcome {
            let error = error
                .or_older(ResponseError::GroupIdNotFound, ResponseError::IllegalGeneration, call.version < 6)
                .or_older(ResponseError::StaleMemberEpoch, ResponseError::IllegalGeneration, call.version < 6);
            let results = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            results
                .filter(|result| yields_to_group(result.error_code))
                .for_each(|result| result.error_code = error.code());
        }
        response
    }
}
