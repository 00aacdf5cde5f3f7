use std::ops::RangeInclusive;

use bytes::Bytes;
use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};
use uuid::Uuid;

use super::id;
use crate::api::{ApiError, Call, Handler, text};
use crate::group::GroupError;
use crate::group::classic::{Join, Joined};
use crate::security::{Operation, Resource};

impl Handler for JoinGroupRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=9;

    async fn handle(self, call: &Call<'_>) -> JoinGroupResponse {
        let failed = |error: ApiError, member_id| {
            let protocol_name = (call.version < 7).then(Default::default);
            JoinGroupResponse::default()
                .with_error_code(error.code())
                .with_member_id(member_id)
                .with_protocol_name(protocol_name)
        };
        if let Err(error) = call.admit_coordinated(Operation::Read, Resource::group(&self.group_id)) {
            return failed(error, self.member_id);
        }
        let join = Join {
            group: id(&self.group_id),
            member: id(&self.member_id),
            instance: self.group_instance_id.as_ref().map(id),
            caller: call.connection.caller(),
            session_timeout_ms: self.session_timeout_ms,
            rebalance_timeout_ms: if call.version == 0 { self.session_timeout_ms } else { self.rebalance_timeout_ms },
            protocol_type: id(&self.protocol_type),
            protocols: self
                .protocols
                .iter()
                .map(|each| (id(&each.name), Bytes::copy_from_slice(&each.metadata)))
                .collect(),
            reason: self.reason.as_ref().map(id),
            asks_for_id: call.version >= 4,
            can_skip_assignment: call.version >= 9,
            // It asks for its topics 100 ms after it starts. The rebalance that corrects an empty assignment can leave
            // its heartbeats off for good.
            learns_topics_late: call.connection.software.get().is_some_and(|(name, _)| name == "kafka-python"),
            nonce: Uuid::new_v4(),
        };
        match call.broker.join_group(&join, call.connection).await {
            Ok(joined) => translate(joined),
            Err(GroupError::MemberIdRequired(member)) => {
                failed(GroupError::MemberIdRequired(member.clone()).into(), text(member))
            }
            Err(error) => failed(error.into(), self.member_id),
        }
    }
}

fn translate(joined: Joined) -> JoinGroupResponse {
    let members = joined.members.into_iter().map(|(who, metadata)| {
        JoinGroupResponseMember::default()
            .with_member_id(text(who.member_id))
            .with_group_instance_id(who.instance_id.map(text))
            .with_metadata(metadata)
    });
    JoinGroupResponse::default()
        .with_generation_id(joined.generation)
        .with_protocol_type(joined.protocol_type.map(text))
        .with_protocol_name(Some(joined.protocol.map(text).unwrap_or_default()))
        .with_leader(joined.leader.map(text).unwrap_or_default())
        .with_skip_assignment(joined.skip_assignment)
        .with_member_id(text(joined.member))
        .with_members(members.collect())
}
