use std::ops::RangeInclusive;

use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};

use crate::api::{ApiError, Call, Handler, Status, finish};
use crate::group::classic::Leaver;
use crate::security::{Operation, Resource};

impl Handler for LeaveGroupRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> LeaveGroupResponse {
        let several = self.members.iter().map(|named| Leaver {
            member: &named.member_id,
            instance: named.group_instance_id.as_deref(),
            reason: named.reason.as_deref(),
        });
        let single = (call.version < 3).then_some(Leaver { member: &self.member_id, instance: None, reason: None });
        let leavers: Vec<_> = several.chain(single).collect();
        let admitted = call.admit_coordinated(Operation::Read, Resource::group(&self.group_id));
        let outcome =
            finish(admitted.map(|()| call.broker.leave_group(&self.group_id, &leavers, call.connection))).await;

        let response = LeaveGroupResponse::default().with_error_code(outcome.code());
        let mut codes = outcome.into_iter().flatten().map(|outcome| outcome.map_err(ApiError::from).code());
        if call.version < 3 {
            return LeaveGroupResponse::default().with_error_code(codes.next().unwrap_or(response.error_code));
        }
        let results = self.members.into_iter().zip(codes).map(|(named, code)| {
            MemberResponse::default()
                .with_member_id(named.member_id)
                .with_group_instance_id(named.group_instance_id)
                .with_error_code(code)
        });
        response.with_members(results.collect())
    }
}
