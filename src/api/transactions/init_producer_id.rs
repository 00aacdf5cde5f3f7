use std::ops::RangeInclusive;

use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::admit;
use crate::api::{ApiError, Call, Handler};
use crate::model::Producer;
use crate::security::{Operation, Resource};
use crate::transaction::Init;

impl Handler for InitProducerIdRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> InitProducerIdResponse {
        let response = InitProducerIdResponse::default();
        match init(call, &self).await {
            Ok(producer) => response.with_producer_id(producer.id.into()).with_producer_epoch(producer.epoch),
            Err(error) => {
                response.with_error_code(error.before_fencing(call.version < 4).code()).with_producer_epoch(-1)
            }
        }
    }
}

async fn init(call: &Call<'_>, request: &InitProducerIdRequest) -> Result<Producer, ApiError> {
    match &request.transactional_id {
        Some(id) => admit(call, id)?,
        None if call.broker.allows_on_any_topic(&call.identity, Operation::Write) => call.admit_request()?,
        None => call.admit(Operation::IdempotentWrite, Resource::CLUSTER)?,
    }
    let current = match (request.producer_id.0, request.producer_epoch) {
        (-1, -1) => None,
        (-1, _) | (_, -1) => return Err(ApiError::invalid("give both a producer id and its epoch, or neither")),
        (id, epoch) => Some(Producer { id, epoch }),
    };
    Ok(match &request.transactional_id {
        Some(id) => {
            call.broker
                .init_transactions(Init { transactional_id: id, timeout_ms: request.transaction_timeout_ms, current })
                .await?
        }
        None => call.broker.new_producer().await?,
    })
}
