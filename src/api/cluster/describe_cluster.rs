use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};

use super::controller;
use crate::api::{ApiError, Call, Handler, text};
use crate::security::Resource;

const BROKERS: i8 = 1;
const CONTROLLERS: i8 = 2;

impl Handler for DescribeClusterRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;

    async fn handle(self, call: &Call<'_>) -> DescribeClusterResponse {
        let mut response = DescribeClusterResponse::default();
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code());
        }
        if self.endpoint_type != BROKERS {
            let kind = match self.endpoint_type {
                CONTROLLERS => ResponseError::MismatchedEndpointType,
                _ => ResponseError::UnsupportedEndpointType,
            };
            let error = ApiError::new(kind, "this is a broker's endpoint, so it describes only brokers");
            return response.with_error_code(error.code()).with_error_message(error.message());
        }
        let (nodes, rack) = (call.broker.nodes(), call.broker.settings().broker_rack.as_ref().map(text));
        for node in nodes.ids.clone().filter(|node| self.include_fenced_brokers || nodes.is_live(*node)) {
            let address = call.connection.address_of(node);
            let broker =
                DescribeClusterBroker::default().with_broker_id(node.into()).with_is_fenced(!nodes.is_live(node));
            response
                .brokers
                .push(broker.with_host(text(address.host)).with_port(address.port.into()).with_rack(rack.clone()));
        }
        let wants_operations = self.include_cluster_authorized_operations;
        response
            .with_cluster_id(text(call.broker.cluster_id()))
            .with_controller_id(controller(call))
            .with_cluster_authorized_operations(call.authorized_operations(wants_operations, Resource::CLUSTER))
    }
}
