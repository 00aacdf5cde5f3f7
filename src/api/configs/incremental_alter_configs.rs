use std::ops::RangeInclusive;

use kafka_protocol::messages::incremental_alter_configs_request::AlterableConfig;
use kafka_protocol::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse};

use super::{Altering, alter_all, required};
use crate::api::{ApiError, Call, Handler, Status};
use crate::config::Edit;

impl Handler for IncrementalAlterConfigsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> IncrementalAlterConfigsResponse {
        let resources = self.resources.iter().map(|resource| Altering {
            kind: resource.resource_type,
            name: &resource.resource_name,
            edits: resource.configs.iter().map(edit).collect(),
        });
        let outcomes = alter_all(call, resources.collect(), false, self.validate_only).await;

        let mut response = IncrementalAlterConfigsResponse::default();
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
    let value = || required(&config.name, config.value.as_deref());
    let edit = match config.config_operation {
        0 => Edit::Set(value()?),
        1 => Edit::Delete,
        2 => Edit::Append(value()?),
        3 => Edit::Subtract(value()?),
        other => return Err(ApiError::invalid(format_args!("there is no config operation {other}"))),
    };
    Ok((config.name.to_string(), edit))
}
