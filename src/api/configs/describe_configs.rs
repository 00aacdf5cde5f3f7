use std::collections::HashSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};

use super::{BROKER, admit, check_kind};
use crate::api::{Call, Handler, Status, text};
use crate::config::{Described, HTTP_PORT_KEY, Kind};
use crate::security::Operation;

impl Handler for DescribeConfigsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=4;

    async fn handle(self, call: &Call<'_>) -> DescribeConfigsResponse {
        let mut response = DescribeConfigsResponse::default();
        // One resource of a type that does not exist fails them all.
        let kinds = self.resources.iter().try_for_each(|resource| check_kind(resource.resource_type));
        for resource in self.resources {
            let describe_all = async {
                kinds.clone()?;
                // Whoever may connect could find the port anyway, so it takes no ACL.
                if resource.resource_type == BROKER
                    && resource.configuration_keys.as_deref() == Some(&[text(HTTP_PORT_KEY)])
                {
                    return Ok(vec![Described::http_port(call.broker.http_port.get().copied().flatten())]);
                }
                let admitted =
                    admit(call, Operation::DescribeConfigs, resource.resource_type, &resource.resource_name)?;
                Ok(call.broker.describe_configs(&admitted).await?)
            };
            let outcome = describe_all.await;
            let result =
                DescribeConfigsResult::default().with_error_code(outcome.code()).with_error_message(outcome.message());
            let keys: HashSet<_> = resource.configuration_keys.iter().flatten().map(|key| key.as_str()).collect();
            let wanted = outcome.into_iter().flatten().filter(|config| keys.is_empty() || keys.contains(&*config.name));
            let result = result.with_configs(wanted.map(|config| describe(config, self.include_synonyms)).collect());
            response
                .results
                .push(result.with_resource_type(resource.resource_type).with_resource_name(resource.resource_name));
            if !call.may_go_on_after(response.results.last()).await {
                break;
            }
        }
        response
    }
}

fn describe(config: Described, with_synonyms: bool) -> DescribeConfigsResourceResult {
    let synonyms = config.synonyms.iter().filter(|_| with_synonyms).map(|synonym| {
        DescribeConfigsSynonym::default()
            .with_name(text(&synonym.name))
            .with_value(synonym.value.as_ref().map(text))
            .with_source(synonym.source as i8)
    });
    DescribeConfigsResourceResult::default()
        .with_synonyms(synonyms.collect())
        .with_read_only(config.is_read_only)
        .with_config_source(config.source() as i8)
        .with_is_sensitive(config.is_sensitive())
        .with_config_type(config.kind.map_or(0, type_code))
        .with_documentation(None)
        .with_name(text(config.name))
        .with_value(config.value.map(text))
}

fn type_code(kind: Kind) -> i8 {
    match kind {
        Kind::Boolean => 1,
        Kind::String => 2,
        Kind::Int => 3,
        Kind::Short => 4,
        Kind::Long => 5,
        Kind::Double => 6,
        Kind::List => 7,
        Kind::Class => 8,
        Kind::Password => 9,
    }
}
