//! What concerns the whole broker.

use axum::Json;
use serde_json::json;

use super::{Caller, Reply};
use crate::broker::TopicRef;
use crate::client::now_ms;
use crate::security::{Operation, Resource};
use crate::transaction::Filter;

pub async fn overview(caller: Caller) -> Reply {
    caller.authorize(Operation::Describe, Resource::CLUSTER)?;
    let (broker, observer) = (&caller.broker, &caller.broker.observer);
    let topics = broker.topics();
    let partitions =
        Vec::from_iter(topics.iter().filter(|it| !it.spec.is_internal()).map(|it| it.spec.partition_count));
    Ok(Json(json!({
        "version": env!("CARGO_PKG_VERSION"), "cluster_id": broker.cluster_id(), "strict": broker.settings().strict,
        "started_ms": observer.started_ms, "now_ms": now_ms(),
        "topics": partitions.len(), "partitions": partitions.iter().sum::<i32>(),
        "groups": broker.list_groups().await.len(), "connections": broker.connection_count(),
        "totals": observer.traffic.read(), "samples": observer.throughput(),
    })))
}

pub async fn findings(caller: Caller) -> Reply {
    caller.authorize(Operation::Describe, Resource::CLUSTER)?;
    Ok(Json(json!({ "findings": caller.broker.findings().await })))
}

pub async fn clear_findings(caller: Caller) -> Reply {
    caller.authorize(Operation::Alter, Resource::CLUSTER)?;
    caller.broker.observer.clear_findings();
    findings(caller).await
}

pub async fn clients(caller: Caller) -> Reply {
    caller.authorize(Operation::Describe, Resource::CLUSTER)?;
    Ok(Json(json!({ "clients": caller.broker.clients() })))
}

/// Those that are open.
pub async fn transactions(caller: Caller) -> Reply {
    let states = ["Ongoing", "PrepareCommit", "PrepareAbort"].map(String::from).into();
    let open = caller.broker.list_transactions(&Filter { states, ..Filter::default() }).await;
    let open = open.iter().filter(|it| caller.sees(Resource::transactional_id(&it.transactional_id))).map(|it| {
        let partitions = it.members.partitions.iter().filter_map(|id| {
            let topic = caller.broker.topic(&TopicRef::Id(id.topic)).ok()?;
            let name = &topic.spec.name;
            caller.sees(Resource::topic(name)).then(|| json!({ "topic": name, "partition": id.partition }))
        });
        json!({
            "transactional_id": it.transactional_id, "producer_id": it.producer.id, "producer_epoch": it.producer.epoch,
            "state": it.state, "started_ms": it.started_ms, "open_ms": now_ms() - it.started_ms, "timeout_ms": it.timeout_ms,
            "partitions": Vec::from_iter(partitions), "groups": it.members.groups,
        })
    });
    Ok(Json(json!({ "transactions": Vec::from_iter(open) })))
}
