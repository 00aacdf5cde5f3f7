//! The configs of topics, groups and the broker.

mod alter_configs;
mod describe_configs;
mod incremental_alter_configs;
mod list_config_resources;

use super::{ApiError, Call, distinct, named_once};
use crate::broker::Configurable;
use crate::config::{Alteration, ConfigError, Edit, Scope};
use crate::model::Quoted;
use crate::security::{Operation, Resource};
use crate::topic::TopicError;

const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const BROKER_LOGGER: i8 = 8;
const CLIENT_METRICS: i8 = 16;
const GROUP: i8 = 32;
const KINDS: [i8; 5] = [GROUP, CLIENT_METRICS, BROKER_LOGGER, BROKER, TOPIC];

fn check_kind(kind: i8) -> Result<(), ApiError> {
    if KINDS.contains(&kind) {
        Ok(())
    } else {
        Err(ApiError::invalid(format_args!("there is no resource type {kind}")))
    }
}

fn admit(call: &Call<'_>, operation: Operation, kind: i8, name: &str) -> Result<Configurable, ApiError> {
    let resource = match kind {
        TOPIC => Resource::topic(name),
        GROUP => Resource::group(name),
        _ => Resource::CLUSTER,
    };
    call.admit(operation, resource)?;
    match (kind, name) {
        (TOPIC, _) => Ok(Configurable::Topic(name.into())),
        (GROUP, "") => Err(ApiError::invalid("a group's configs need the group's id")),
        (GROUP, _) => Ok(Configurable::Other(Scope::Group(name.into()))),
        (BROKER, "") => Ok(Configurable::Other(Scope::Cluster)),
        (BROKER, _) if name.parse().is_ok_and(|node| call.broker.nodes().ids.contains(&node)) => {
            Ok(Configurable::Other(Scope::Node))
        }
        (BROKER, _) => Err(ApiError::invalid(format_args!("{} is not the id of a broker here", Quoted(name)))),
        (BROKER_LOGGER, _) => Err(ApiError::invalid("Ottla has no loggers to configure")),
        _ => check_kind(kind).and(Err(ApiError::invalid("Ottla does not collect metrics from clients"))),
    }
}

/// One resource of either kind of alter request.
struct Altering<'a> {
    kind: i8,
    name: &'a str,
    edits: Result<Vec<(String, Edit)>, ApiError>,
}

/// Gives the outcome for each of `resources`, in order.
async fn alter_all(
    call: &Call<'_>,
    resources: Vec<Altering<'_>>,
    resets_others: bool,
    validate_only: bool,
) -> Vec<Result<(), ApiError>> {
    let named = distinct(resources.iter().map(|resource| (resource.kind, resource.name)), Clone::clone);
    let repeated: std::collections::HashMap<_, _> = named.into_iter().collect();
    let mut outcomes = Vec::new();
    for Altering { kind, name, edits } in resources {
        let alter =
            async {
                named_once(repeated[&(kind, name)], "resource")?;
                let edits = edits?;
                named_once(distinct(&edits, |(name, _)| name.clone()).len() < edits.len(), "config")?;
                let resource = admit(call, Operation::AlterConfigs, kind, name)?;
                let alteration = Alteration { resets_others, edits };
                if (kind, name) == (TOPIC, "") {
                    alteration.on_topic(&Default::default()).map_err(TopicError::Config)?;
                    return Err(ApiError::invalid("a topic's configs need the topic's name"));
                }
                match call.broker.alter_configs(resource, &alteration, validate_only).await {
                    // Kafka's code for a broker config that cannot be put in force, as against one that cannot be edited.
                    Err(TopicError::Config(
                        error @ (ConfigError::BadValue { .. } | ConfigError::NotDynamic { .. }),
                    )) if kind == BROKER => Err(ApiError::invalid(error)),
                    outcome => Ok(outcome?),
                }
            };
        outcomes.push(alter.await);
    }
    outcomes
}

fn required(name: &str, value: Option<&str>) -> Result<String, ApiError> {
    value.map(str::to_owned).ok_or_else(|| ApiError::invalid(format_args!("{} needs a value", Quoted(name))))
}
