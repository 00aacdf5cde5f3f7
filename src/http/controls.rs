//! The test controls.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::error::{HttpError, Reply};
use super::extract::{Body, Caller, Path};
use crate::broker::{Broker, Clock, ControlError, Controls, NodeStatus};
use crate::fault::{Fault, FaultStatus};
use crate::security::{Operation, Resource};

pub fn routes() -> Router<Arc<Broker>> {
    Router::new()
        .route("/api/faults", get(faults).post(add_fault).delete(clear_faults))
        .route("/api/faults/{id}", delete(clear_fault))
        .route("/api/cluster/nodes", get(nodes))
        .route("/api/cluster/nodes/{node}/stop", post(async |allowed, node| set_running(allowed, node, false).await))
        .route("/api/cluster/nodes/{node}/start", post(async |allowed, node| set_running(allowed, node, true).await))
        .route("/api/cluster/leader", post(move_leader))
        .route("/api/cluster/coordinator", post(move_coordinator))
        .route("/api/groups/{group}/rebalance", post(rebalance))
        .route("/api/groups/{group}/evict", post(evict))
        .route("/api/topics/{topic}/compact", post(compact))
        .route("/api/clock/advance", post(advance_clock))
        .route("/api/reset", post(reset))
        .route("/api/snapshots", get(snapshots))
        .route("/api/snapshots/{name}", delete(delete_snapshot))
        .route("/api/snapshots/{name}/save", post(save_snapshot))
        .route("/api/snapshots/{name}/restore", post(restore_snapshot))
}

/// The broker allows controls, and the caller may alter the cluster, as one who can rewrite its ACLs may.
struct Allowed(Controls);

impl FromRequestParts<Arc<Broker>> for Allowed {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, broker: &Arc<Broker>) -> Result<Self, HttpError> {
        Caller::from_request_parts(parts, broker).await?.authorize(Operation::Alter, Resource::CLUSTER)?;
        Ok(Self(broker.controls().map_err(refusal)?))
    }
}

fn refusal(error: ControlError) -> HttpError {
    match error {
        ControlError::Disabled => HttpError::new(StatusCode::FORBIDDEN, error),
        ControlError::UnknownSnapshot(_) => HttpError::missing(error),
        ControlError::Topic(error) => error.into(),
        ControlError::Partition(error) => error.into(),
        ControlError::Group(error) => error.into(),
        ControlError::Storage(error) => error.into(),
        _ => HttpError::invalid(error),
    }
}

fn done(outcome: Result<(), ControlError>) -> Reply {
    outcome.map(|()| Json(json!({}))).map_err(refusal)
}

async fn faults(Allowed(controls): Allowed) -> Json<Vec<FaultStatus>> {
    Json(controls.faults())
}

async fn add_fault(Allowed(controls): Allowed, Body(fault): Body<Fault>) -> Reply<FaultStatus> {
    controls.add_fault(fault).map(Json).map_err(refusal)
}

async fn clear_faults(Allowed(controls): Allowed) -> Reply {
    Ok(Json(json!({ "cleared": controls.clear_faults(None) })))
}

async fn clear_fault(Allowed(controls): Allowed, Path(id): Path<u64>) -> Reply {
    match controls.clear_faults(Some(id)) {
        0 => Err(HttpError::missing(format_args!("there is no fault {id}"))),
        cleared => Ok(Json(json!({ "cleared": cleared }))),
    }
}

async fn nodes(Allowed(controls): Allowed) -> Json<Vec<NodeStatus>> {
    Json(controls.nodes())
}

async fn set_running(Allowed(controls): Allowed, Path(node): Path<i32>, running: bool) -> Reply {
    done(controls.set_running(node, running).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Leader {
    topic: String,
    partition: i32,
    node: i32,
}

async fn move_leader(Allowed(controls): Allowed, Body(wanted): Body<Leader>) -> Reply {
    done(controls.move_leader(&wanted.topic, wanted.partition, wanted.node).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Coordinator {
    id: String,
    node: i32,
}

async fn move_coordinator(Allowed(controls): Allowed, Body(wanted): Body<Coordinator>) -> Reply {
    done(controls.move_coordinator(&wanted.id, wanted.node))
}

async fn rebalance(Allowed(controls): Allowed, Path(group): Path<String>) -> Reply {
    done(controls.rebalance(&group).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Eviction {
    member: String,
}

async fn evict(Allowed(controls): Allowed, Path(group): Path<String>, Body(wanted): Body<Eviction>) -> Reply {
    Ok(Json(json!({ "evicted": controls.evict(&group, &wanted.member).await.map_err(refusal)? })))
}

async fn compact(Allowed(controls): Allowed, Path(topic): Path<String>) -> Reply {
    done(controls.compact(&topic).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    clock: Clock,
    duration_ms: u64,
}

async fn advance_clock(Allowed(controls): Allowed, Body(wanted): Body<Advance>) -> Reply {
    done(controls.advance_clock(wanted.clock, Duration::from_millis(wanted.duration_ms)).await)
}

async fn reset(Allowed(controls): Allowed) -> Reply {
    done(controls.reset().await)
}

async fn snapshots(Allowed(controls): Allowed) -> Reply<Vec<String>> {
    controls.snapshots().map(Json).map_err(refusal)
}

async fn save_snapshot(Allowed(controls): Allowed, Path(name): Path<String>) -> Reply {
    done(controls.save_snapshot(&name).await)
}

async fn restore_snapshot(Allowed(controls): Allowed, Path(name): Path<String>) -> Reply {
    done(controls.restore_snapshot(&name).await)
}

async fn delete_snapshot(Allowed(controls): Allowed, Path(name): Path<String>) -> Reply {
    done(controls.delete_snapshot(&name))
}
