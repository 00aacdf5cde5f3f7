use std::ops::RangeInclusive;

use kafka_protocol::messages::alter_configs_request::AlterableConfig;
use kafka_protocol::messages::alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{AlterConfigsRequest, AlterConfigsResponse};

use super::{Altering, alter_all, required};
use crate::api::{ApiError, Call, Handler, Status};
use crate::config::Edit;

impl Handler for AlterConfigsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;

    async fn handle(self, call: &Call<'_>) -> AlterConfigsResponse {
        let resources = self.resources.iter().map(|resource| Altering {
            kind: resource.resource_type,
            name: &resource.resource_name,
            edits: resource.configs.iter().map(edit).collect(),
        });
        let outcomes = alter_all(call, resources.collect(), true, self.validate_only).await;

        let mut response = AlterConfigsResponse::default();
        for (outcome, resource) in outcomes.into_iter().zip(self.resources) {
            response.responses.push(
                AlterConfigsResourceResponse::default()
                    .with_resource_type(resource.resource_type)
                    .with_resource_name(resource.resource_name)
                    .with_error_code(outcome.code())
                    .with_error_message(outcome.message()),
            );
        }
        response
    }
}

fn edit(config: &AlterableConfig) -> Result<(String, Edit), ApiError> {
    Ok((config.name.to_string(), Edit::Set(required(&config.name, config.value.as_deref())?)))
}
