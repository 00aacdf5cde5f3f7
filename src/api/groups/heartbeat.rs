use std::ops::RangeInclusive;

use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};

use crate::api::{Call, Handler, Status, finish};
use crate::group::Claim;
use crate::security::{Operation, Resource};

impl Handler for HeartbeatRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=4;

    async fn handle(self, call: &Call<'_>) -> HeartbeatResponse {
        let claim = Claim {
            group: &self.group_id,
            member: &self.member_id,
            instance: self.group_instance_id.as_deref(),
            generation: self.generation_id,
        };
        let admitted = call.admit_coordinated(Operation::Read, Resource::group(claim.group));
        let outcome = finish(admitted.map(|()| call.broker.heartbeat(claim, call.connection, call.followed()))).await;
        HeartbeatResponse::default().with_error_code(outcome.code())
    }
}
