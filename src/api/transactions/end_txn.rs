use std::ops::RangeInclusive;

use kafka_protocol::messages::{EndTxnRequest, EndTxnResponse};

use super::{admit, claim, outcome, protocol};
use crate::api::{Call, Handler, finish};

impl Handler for EndTxnRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> EndTxnResponse {
        let claim = claim(&self.transactional_id, self.producer_id, self.producer_epoch);
        let end = |()| call.broker.end_transaction(claim, outcome(self.committed), protocol(call, 5));
        match finish(admit(call, claim.transactional_id).map(end)).await {
            Ok(next) => EndTxnResponse::default().with_producer_id(next.id.into()).with_producer_epoch(next.epoch),
            Err(error) => EndTxnResponse::default().with_error_code(error.before_fencing(call.version < 2).code()),
        }
    }
}
