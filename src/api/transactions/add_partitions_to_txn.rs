use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnResult, AddPartitionsToTxnTopicResult,
};
use kafka_protocol::messages::{AddPartitionsToTxnRequest, AddPartitionsToTxnResponse};

use super::{admit, claim};
use crate::api::offsets::existing;
use crate::api::{ApiError, Call, Handler, Status};
use crate::security::{Operation, Resource};
use crate::transaction::{Claim, Members, Protocol};

/// From here on the request is one that Kafka's brokers send each other.
const FIRST_BROKER_VERSION: i16 = 4;

impl Handler for AddPartitionsToTxnRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> AddPartitionsToTxnResponse {
        let mut response = AddPartitionsToTxnResponse::default();
        if call.version < FIRST_BROKER_VERSION {
            let claim = claim(
                &self.v3_and_below_transactional_id,
                self.v3_and_below_producer_id,
                self.v3_and_below_producer_epoch,
            );
            return response
                .with_results_by_topic_v3_and_below(add(call, claim, &self.v3_and_below_topics, false).await);
        }
        if let Err(error) = call.admit(Operation::ClusterAction, Resource::CLUSTER) {
            return response.with_error_code(error.code());
        }
        for each in self.transactions {
            let claim = claim(&each.transactional_id, each.producer_id, each.producer_epoch);
            let results = AddPartitionsToTxnResult::default()
                .with_topic_results(add(call, claim, &each.topics, each.verify_only).await);
            response.results_by_transaction.push(results.with_transactional_id(each.transactional_id));
        }
        response
    }
}

/// Adds all the partitions or none.
async fn add(
    call: &Call<'_>,
    claim: Claim<'_>,
    topics: &[AddPartitionsToTxnTopic],
    verify_only: bool,
) -> Vec<AddPartitionsToTxnTopicResult> {
    let is_from_broker = call.version >= FIRST_BROKER_VERSION;
    let admitted = if is_from_broker { Ok(()) } else { admit(call, claim.transactional_id) };
    let find = |named: &AddPartitionsToTxnTopic| {
        admitted.clone()?;
        let topic = if is_from_broker {
            call.broker.topic_named(&named.name)?
        } else {
            call.topic_named(Operation::Write, &named.name)?
        };
        if topic.spec.is_internal() { Err(ResponseError::TopicAuthorizationFailed.into()) } else { Ok(topic) }
    };
    let found: Vec<Vec<_>> = topics
        .iter()
        .map(|named| (named, find(named)))
        .map(|(named, topic)| named.partitions.iter().map(|index| existing(&topic, *index)).collect())
        .collect();
    let enter = async |members, protocol| {
        let entered = call.broker.enter_transaction(claim, &members, protocol).await;
        entered.map_err(|error| ApiError::from(error).before_fencing(call.version < 2))
    };
    let together = match found.iter().flatten().cloned().collect::<Result<Vec<_>, _>>() {
        Err(_) => Some(Err(ResponseError::OperationNotAttempted.into())),
        Ok(_) if verify_only => None,
        Ok(partitions) => Some(enter(Members::partitions(partitions), Protocol::V2).await),
    };

    let mut results = Vec::new();
    for (named, found) in topics.iter().zip(found) {
        let mut result = AddPartitionsToTxnTopicResult::default().with_name(named.name.clone());
        for (&index, found) in named.partitions.iter().zip(found) {
            let code = match (found, &together) {
                (Err(error), _) => error.code(),
                (Ok(_), Some(outcome)) => outcome.code(),
                (Ok(partition), None) => enter(Members::partitions([partition]), Protocol::Old).await.code(),
            };
            result.results_by_partition.push(
                AddPartitionsToTxnPartitionResult::default()
                    .with_partition_index(index)
                    .with_partition_error_code(code),
            );
        }
        results.push(result);
    }
    results
}
