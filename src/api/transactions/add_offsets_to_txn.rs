use std::ops::RangeInclusive;

use kafka_protocol::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};

use super::{admit, claim};
use crate::api::{Call, Handler, Status, finish};
use crate::security::{Operation, Resource};
use crate::transaction::{Members, Protocol};

impl Handler for AddOffsetsToTxnRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=4;

    async fn handle(self, call: &Call<'_>) -> AddOffsetsToTxnResponse {
        let (claim, members) =
            (claim(&self.transactional_id, self.producer_id, self.producer_epoch), Members::group(&self.group_id));
        let admitted = admit(call, claim.transactional_id)
            .and_then(|()| call.admit(Operation::Read, Resource::group(&self.group_id)));
        let outcome = finish(admitted.map(|()| call.broker.enter_transaction(claim, &members, Protocol::V2))).await;
        AddOffsetsToTxnResponse::default()
            .with_error_code(outcome.map_err(|error| error.before_fencing(call.version < 2)).code())
    }
}
