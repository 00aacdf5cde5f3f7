use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};

use super::host;
use crate::api::{ApiError, Call, Handler, text};
use crate::group::Membership;
use crate::group::classic::Phase;
use crate::security::{Operation, Resource};

impl Handler for DescribeGroupsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=6;

    async fn handle(self, call: &Call<'_>) -> DescribeGroupsResponse {
        let mut response = DescribeGroupsResponse::default();
        for id in self.groups {
            let operations = call.authorized_operations(self.include_authorized_operations, Resource::group(&id));
            let dead = || DescribedGroup::default().with_group_state("Dead".into());
            let described = match describe(call, &id).await {
                Ok(described) => described.with_authorized_operations(operations),
                Err(error) if error.kind == ResponseError::GroupIdNotFound && call.version < 6 => {
                    dead().with_authorized_operations(operations)
                }
                Err(error) => {
                    let described =
                        if error.kind == ResponseError::GroupIdNotFound { dead() } else { DescribedGroup::default() };
                    described
                        .with_error_code(error.code())
                        .with_error_message(error.message().filter(|_| call.version >= 6))
                }
            };
            response.groups.push(described.with_group_id(id));
            if !call.may_go_on_after(response.groups.last()).await {
                break;
            }
        }
        response
    }
}

async fn describe(call: &Call<'_>, id: &str) -> Result<DescribedGroup, ApiError> {
    call.admit_coordinated(Operation::Describe, Resource::group(id))?;
    let membership = call.broker.group_membership(id).await?;
    let Membership::Classic(classic) = &membership else { return Err(membership.wrong_kind(id).into()) };
    // The protocol and the members' metadata may be about to change in any other state.
    let protocol = classic.protocol.as_deref().filter(|_| classic.phase == Phase::Stable);
    let members = classic.members.values().map(|member| {
        DescribedGroupMember::default()
            .with_member_id(text(&member.id))
            .with_group_instance_id(member.instance.as_ref().map(text))
            .with_client_id(text(&member.client.id))
            .with_client_host(host(&member.client))
            .with_member_metadata(protocol.and_then(|protocol| member.metadata(protocol)).cloned().unwrap_or_default())
            .with_member_assignment(classic.assignment_of(member))
    });
    Ok(DescribedGroup::default()
        .with_group_state(membership.state().into())
        .with_protocol_type(text(membership.protocol_type()))
        .with_protocol_data(text(protocol.unwrap_or_default()))
        .with_members(members.collect()))
}
