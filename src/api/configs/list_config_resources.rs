use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_config_resources_response::ConfigResource;
use kafka_protocol::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};

use super::{BROKER, GROUP, KINDS, TOPIC};
use crate::api::{Call, Handler, text};
use crate::security::{Operation, Resource};

impl Handler for ListConfigResourcesRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> ListConfigResourcesResponse {
        let mut response = ListConfigResourcesResponse::default();
        if let Err(error) = call.admit(Operation::DescribeConfigs, Resource::CLUSTER) {
            return response.with_error_code(error.code());
        }
        if !self.resource_types.iter().all(|kind| KINDS.contains(kind)) {
            return response.with_error_code(ResponseError::UnsupportedVersion.code());
        }
        // Version 0 asks only for subscriptions to client metrics.
        let is_wanted =
            |kind: &i8| call.version > 0 && (self.resource_types.is_empty() || self.resource_types.contains(kind));
        for kind in KINDS.into_iter().filter(is_wanted) {
            let names = match kind {
                GROUP => call.broker.configured_groups().await,
                BROKER => call.broker.nodes().live().map(|node| node.to_string()).collect(),
                TOPIC => call.broker.topics().iter().map(|topic| topic.spec.name.to_string()).collect(),
                _ => Vec::new(),
            };
            let listed = |name| ConfigResource::default().with_resource_type(kind).with_resource_name(text(name));
            response.config_resources.extend(names.into_iter().map(listed));
        }
        response
    }
}
