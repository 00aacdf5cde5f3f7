use std::collections::BTreeMap;

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::Listing;
use super::{Body, Caller, Params, Path, Reply};
use crate::broker::{Configurable, LiveTopic};
use crate::config::{Alteration, Edit, Source};
use crate::security::{Operation, Resource};
use crate::topic::{NewTopic, Placement};

pub async fn list(caller: Caller, Params(listing): Params<Listing>) -> Reply {
    let topics = caller.broker.topics().into_iter().filter(|topic| caller.sees(Resource::topic(&topic.spec.name)));
    let (total, page) = listing.select(topics, |topic| &topic.spec.name);
    // Partitions open at their first use, which reads files.
    let topics = tokio::task::block_in_place(|| Vec::from_iter(page.iter().map(|topic| summary(topic))));
    Ok(Json(json!({ "total": total, "topics": topics })))
}

fn summary(topic: &LiveTopic) -> Value {
    let (mut records, mut bytes) = (0, 0);
    for partition in 0..topic.spec.partition_count {
        records += topic.offsets(partition).map_or(0, |offsets| offsets.high_watermark - offsets.log_start);
        bytes += topic.size_bytes(partition).unwrap_or(0);
    }
    json!({
        "name": topic.spec.name, "id": topic.spec.id.to_string(), "internal": topic.spec.is_internal(),
        "compacted": topic.config.cleanup_policy.compact, "partition_count": topic.spec.partition_count,
        "records": records, "bytes": bytes,
    })
}

pub async fn describe(caller: Caller, Path(name): Path<String>) -> Reply {
    let topic = caller.topic(Operation::Describe, &name)?;
    let partition = |index| match (topic.offsets(index), topic.size_bytes(index)) {
        (Ok(offsets), Ok(bytes)) => json!({
            "partition": index, "leader": topic.lead(index).node, "start_offset": offsets.log_start,
            "stable_offset": offsets.last_stable, "end_offset": offsets.high_watermark, "bytes": bytes,
        }),
        (Err(error), _) | (_, Err(error)) => json!({ "partition": index, "error": error.to_string() }),
    };
    let mut described = tokio::task::block_in_place(|| summary(&topic));
    described["partitions"] = (0..topic.spec.partition_count).map(partition).collect();
    if caller.broker.allows(&caller.identity, Operation::DescribeConfigs, Resource::topic(&name)) {
        let configs = caller.broker.describe_configs(&Configurable::Topic(name)).await?.into_iter();
        let configs =
            configs.map(|it| json!({ "name": it.name, "value": it.value, "own": it.source() == Source::Topic }));
        described["configs"] = configs.collect();
    }
    Ok(Json(described))
}

/// A value may be a string, a number or a boolean. Null goes back to the default.
type Configs = BTreeMap<String, Option<Value>>;

fn texts(configs: Configs) -> impl Iterator<Item = (String, Option<String>)> {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    configs.into_iter().map(move |(name, value)| (name, value.map(text)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Creation {
    name: String,
    partitions: Option<i32>,
    #[serde(default)]
    configs: Configs,
}

pub async fn create(caller: Caller, Body(Creation { name, partitions, configs }): Body<Creation>) -> Reply {
    caller.authorize_creation(&name)?;
    let placement =
        Placement { partition_count: partitions.unwrap_or(-1), replication_factor: -1, assignments: Vec::new() };
    let new = NewTopic { name, placement, configs: texts(configs).collect() };
    caller.broker.create_topic(&new, false).await?;
    Ok(Json(summary(&*caller.broker.topic_named(&new.name)?)))
}

pub async fn configure(caller: Caller, Path(name): Path<String>, Body(configs): Body<Configs>) -> Reply {
    caller.topic(Operation::AlterConfigs, &name)?;
    let edits = texts(configs).map(|(name, value)| (name, value.map_or(Edit::Delete, Edit::Set))).collect();
    caller
        .broker
        .alter_configs(Configurable::Topic(name.clone()), &Alteration { resets_others: false, edits }, false)
        .await?;
    Ok(Json(json!({ "configs": caller.broker.topic_named(&name)?.spec.overrides })))
}

pub async fn delete(caller: Caller, Path(name): Path<String>) -> Reply {
    caller.broker.delete_topic(caller.topic(Operation::Delete, &name)?.spec.id).await?;
    Ok(Json(json!({ "deleted": name })))
}
