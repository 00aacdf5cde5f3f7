use std::ops::RangeInclusive;

use kafka_protocol::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse};

use super::relocate;
use crate::api::topics::node_ids;
use crate::api::{Call, Handler, Status};
use crate::security::{Operation, Resource};
use crate::topic::Move;

impl Handler for AlterPartitionReassignmentsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> AlterPartitionReassignmentsResponse {
        let (admitted, may_change_factor) =
            (call.admit(Operation::Alter, Resource::CLUSTER), self.allow_replication_factor_change);
        let mut response = AlterPartitionReassignmentsResponse::default()
            .with_allow_replication_factor_change(may_change_factor)
            .with_error_code(admitted.code())
            .with_error_message(admitted.message());
        for topic in self.topics {
            let moves = topic.partitions.iter().map(|wanted| {
                let reassign = |replicas| Move::Reassign { replicas: node_ids(replicas), may_change_factor };
                (wanted.partition_index, wanted.replicas.as_deref().map_or(Move::CancelReassignment, reassign))
            });
            let moves: Vec<_> = moves.collect();
            let outcomes = match admitted {
                Ok(()) => relocate(call, &topic.name, &moves).await,
                Err(_) => vec![admitted.clone(); moves.len()],
            };
            let results = moves.iter().zip(outcomes).map(|((partition, _), outcome)| {
                let result = ReassignablePartitionResponse::default().with_partition_index(*partition);
                result.with_error_code(outcome.code()).with_error_message(outcome.message())
            });
            response
                .responses
                .push(ReassignableTopicResponse::default().with_partitions(results.collect()).with_name(topic.name));
        }
        response
    }
}
