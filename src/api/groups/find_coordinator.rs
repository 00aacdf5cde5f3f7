use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;

use crate::api::{ApiError, Call, Handler, Status, text};
use crate::security::{Operation, Resource};
use crate::topic::OFFSETS_TOPIC;

const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;

impl Handler for FindCoordinatorRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=6;

    async fn handle(self, call: &Call<'_>) -> FindCoordinatorResponse {
        let mut response = FindCoordinatorResponse::default();
        if call.version >= 4 {
            for key in self.coordinator_keys {
                response.coordinators.push(find(call, self.key_type, key).await);
            }
            return response;
        }
        let Coordinator { node_id, host, port, error_code, error_message, .. } =
            find(call, self.key_type, self.key).await;
        response
            .with_node_id(node_id)
            .with_host(host)
            .with_port(port)
            .with_error_code(error_code)
            .with_error_message(error_message)
    }
}

async fn find(call: &Call<'_>, key_type: i8, key: StrBytes) -> Coordinator {
    let outcome = node(call, key_type, &key).await;
    let found =
        Coordinator::default().with_key(key).with_error_code(outcome.code()).with_error_message(outcome.message());
    let Ok(node) = outcome else { return found.with_node_id((-1).into()).with_port(-1) };
    let address = call.connection.address_of(node);
    found.with_node_id(node.into()).with_host(text(address.host)).with_port(address.port.into())
}

async fn node(call: &Call<'_>, key_type: i8, key: &str) -> Result<i32, ApiError> {
    let resource = match key_type {
        GROUP => Resource::group(key),
        TRANSACTION => Resource::transactional_id(key),
        _ => return Err(ApiError::invalid("only groups and transactional ids have coordinators here")),
    };
    call.admit(Operation::Describe, resource)?;
    if key_type == GROUP && call.broker.topic_named(OFFSETS_TOPIC).is_err() {
        // Clients look for this topic, but groups work without it, so a failure to create it stops nothing.
        _ = call.broker.ensure_topic(OFFSETS_TOPIC, None).await;
    }
    Ok(call.broker.coordinator(key).ok_or(ResponseError::CoordinatorNotAvailable)?)
}
