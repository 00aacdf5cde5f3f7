use std::ops::RangeInclusive;

use kafka_protocol::messages::list_transactions_response::TransactionState;
use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};

use crate::api::{ApiError, Call, Handler, text};
use crate::model::Pattern;
use crate::security::{Operation, Resource};
use crate::transaction::Filter;

impl Handler for ListTransactionsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;

    async fn handle(self, call: &Call<'_>) -> ListTransactionsResponse {
        let mut response = ListTransactionsResponse::default();
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code());
        }
        let pattern = self.transactional_id_pattern.filter(|pattern| !pattern.is_empty());
        let id_pattern = match pattern.map(|pattern| Pattern::try_from(pattern.to_string())).transpose() {
            Ok(pattern) => pattern,
            Err(error) => return response.with_error_code(ApiError::from(error).code()),
        };
        let filter = Filter {
            states: self.state_filters.iter().map(|state| state.to_string()).collect(),
            producer_ids: self.producer_id_filters.iter().map(|id| id.0).collect(),
            older_than_ms: (self.duration_filter >= 0).then_some(self.duration_filter),
            id_pattern,
        };
        for listed in call.broker.list_transactions(&filter).await {
            let id = &listed.transactional_id;
            if call.broker.check_coordinator(id, call.connection.node).is_ok()
                && call.may(Operation::Describe, Resource::transactional_id(id))
            {
                let state = TransactionState::default()
                    .with_transactional_id(text(id).into())
                    .with_producer_id(listed.producer.id.into());
                response.transaction_states.push(state.with_transaction_state(listed.state.into()));
            }
        }
        response.with_unknown_state_filters(
            self.state_filters.into_iter().filter(|state| !Filter::is_state(state)).collect(),
        )
    }
}
