use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_transactions_response::{TopicData, TransactionState};
use kafka_protocol::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};

use crate::api::{Call, Handler, by_topic, finish, text};
use crate::broker::TopicRef;
use crate::security::{Operation, Resource};
use crate::transaction::Description;

impl Handler for DescribeTransactionsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> DescribeTransactionsResponse {
        let mut response = DescribeTransactionsResponse::default();
        for id in self.transactional_ids {
            let admitted = call.admit_coordinated(Operation::Describe, Resource::transactional_id(&id));
            let state = match finish(admitted.map(|()| call.broker.describe_transaction(&id))).await {
                Ok(description) => translate(call, description),
                Err(error) => TransactionState::default().with_error_code(error.code()),
            };
            response.transaction_states.push(state.with_transactional_id(id));
            if !call.may_go_on_after(response.transaction_states.last()).await {
                break;
            }
        }
        response
    }
}

fn translate(call: &Call<'_>, description: Description) -> TransactionState {
    let partitions = description.members.partitions.iter().map(|id| (id.topic, id.partition));
    let topics = by_topic(partitions).filter_map(|(id, partitions)| {
        let name = &call.broker.topic(&TopicRef::Id(id)).ok()?.spec.name;
        let data = TopicData::default().with_topic(text(name).into()).with_partitions(partitions);
        call.may(Operation::Describe, Resource::topic(name)).then_some(data)
    });
    TransactionState::default()
        .with_transaction_state(description.state.into())
        .with_transaction_timeout_ms(description.timeout_ms)
        .with_transaction_start_time_ms(description.started_ms)
        .with_producer_id(description.producer.id.into())
        .with_producer_epoch(description.producer.epoch)
        .with_topics(topics.collect())
}
