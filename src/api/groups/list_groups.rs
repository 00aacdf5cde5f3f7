use std::ops::RangeInclusive;

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
use kafka_protocol::protocol::StrBytes;

use crate::api::{Call, Handler, text};
use crate::security::{Operation, Resource};

impl Handler for ListGroupsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> ListGroupsResponse {
        let passes = |filter: &[StrBytes], value: &str| {
            filter.is_empty() || filter.iter().any(|wanted| wanted.trim().eq_ignore_ascii_case(value))
        };
        let sees_all = call.may(Operation::Describe, Resource::CLUSTER);
        let mut response = ListGroupsResponse::default();
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code());
        }
        for (id, kind, state, protocol_type) in call.broker.list_groups().await {
            if passes(&self.states_filter, state)
                && passes(&self.types_filter, &kind.to_string())
                && call.broker.check_coordinator(&id, call.connection.node).is_ok()
                && (sees_all || call.may(Operation::Describe, Resource::group(&id)))
            {
                let listed =
                    ListedGroup::default().with_group_id(text(id).into()).with_protocol_type(text(protocol_type));
                response.groups.push(listed.with_group_state(state.into()).with_group_type(text(kind)));
            }
        }
        response
    }
}
