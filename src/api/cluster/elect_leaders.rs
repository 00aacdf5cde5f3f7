use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse};

use super::relocate;
use crate::api::{ApiError, Call, Handler, Status, text};
use crate::security::{Operation, Resource};
use crate::topic::Move;

impl Handler for ElectLeadersRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;

    async fn handle(self, call: &Call<'_>) -> ElectLeadersResponse {
        let election = call.admit(Operation::Alter, Resource::CLUSTER).and(match self.election_type {
            0 => Ok(Move::ElectPreferred),
            1 => Ok(Move::ElectAny),
            other => Err(ApiError::invalid(format_args!("there is no election type {other}"))),
        });
        let everywhere = self.topic_partitions.is_none();
        let wanted: Vec<(_, Vec<_>)> = match self.topic_partitions {
            Some(topics) => topics.into_iter().map(|named| (named.topic, named.partitions)).collect(),
            None if election.is_err() => Vec::new(),
            None => {
                let topics = call.broker.topics();
                topics
                    .iter()
                    .map(|topic| (text(&topic.spec.name).into(), (0..topic.spec.partition_count).collect()))
                    .collect()
            }
        };

        let mut response =
            ElectLeadersResponse::default().with_error_code(if call.version > 0 { election.code() } else { 0 });
        for (topic, partitions) in wanted {
            let outcomes = match &election {
                Ok(election) => {
                    let moves: Vec<_> = partitions.iter().map(|partition| (*partition, election.clone())).collect();
                    relocate(call, &topic, &moves).await
                }
                Err(error) => vec![Err(error.clone()); partitions.len()],
            };
            let results = partitions.into_iter().zip(outcomes).map(|(partition, outcome)| {
                let result = PartitionResult::default().with_partition_id(partition);
                result.with_error_code(outcome.code()).with_error_message(outcome.message())
            });
            let results =
                results.filter(|result| !everywhere || result.error_code != ResponseError::ElectionNotNeeded.code());
            let results = ReplicaElectionResult::default().with_partition_result(results.collect());
            response.replica_election_results.push(results.with_topic(topic));
        }
        response
    }
}
