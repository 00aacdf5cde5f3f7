use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_producers_response::{PartitionResponse, ProducerState, TopicResponse};
use kafka_protocol::messages::{DescribeProducersRequest, DescribeProducersResponse};

use crate::api::{ApiError, Call, Handler, Status};
use crate::partition;
use crate::security::Operation;
use crate::topic::check_name;

impl Handler for DescribeProducersRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> DescribeProducersResponse {
        let mut response = DescribeProducersResponse::default();
        for named in self.topics {
            let legal = check_name(&named.name).map_err(ApiError::from);
            let topic = legal.and_then(|()| call.topic_named(Operation::Read, &named.name));
            let mut results = Vec::new();
            for partition in named.partition_indexes {
                let outcome = call.led(&topic, partition, None).and_then(|topic| Ok(topic.producers(partition)?));
                results.push(
                    PartitionResponse::default()
                        .with_partition_index(partition)
                        .with_error_code(outcome.code())
                        .with_error_message(outcome.message())
                        .with_active_producers(outcome.into_iter().flatten().map(describe).collect()),
                );
                if !call.may_go_on_after(results.last()).await {
                    return response;
                }
            }
            response.topics.push(TopicResponse::default().with_partitions(results).with_name(named.name));
        }
        response
    }
}

fn describe(state: partition::ProducerState) -> ProducerState {
    ProducerState::default()
        .with_producer_id(state.producer.id.into())
        .with_producer_epoch(state.producer.epoch.into())
        .with_last_sequence(state.last_sequence)
        .with_last_timestamp(state.last_timestamp)
        .with_coordinator_epoch(state.coordinator_epoch)
        .with_current_txn_start_offset(state.transaction_first_offset.unwrap_or(-1))
}
