//! The HTTP port: a JSON API, metrics and the console. Handlers translate, and call what Kafka's APIs call.

mod admission;
mod browse;
mod console;
mod controls;
mod error;
mod extract;
mod groups;
mod guard;
mod metrics;
mod overview;
mod records;
mod topics;

use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use self::error::{HttpError, Reply};
use self::extract::{Body, Caller, Params, Path};
pub use self::groups::Explanation;
use crate::broker::Broker;
use crate::model::Quoted;

/// Starts tasks that serve until they are dropped. `host` is the name that the sockets were bound by.
pub fn spawn(broker: &Arc<Broker>, host: &str, sockets: Vec<std::net::TcpListener>) -> io::Result<JoinSet<()>> {
    let mut tasks = JoinSet::new();
    let (routes, places) = (routes(broker, host), Arc::new(Semaphore::new(crate::platform::descriptors::for_http())));
    for socket in sockets {
        tasks.spawn(admission::admit(
            Arc::clone(broker),
            TcpListener::from_std(socket)?,
            Arc::clone(&places),
            routes.clone(),
        ));
    }
    Ok(tasks)
}

fn routes(broker: &Arc<Broker>, host: &str) -> Router {
    Router::new()
        .merge(controls::routes())
        .route("/api/overview", get(overview::overview))
        .route("/api/findings", get(overview::findings).delete(overview::clear_findings))
        .route("/api/clients", get(overview::clients))
        .route("/api/transactions", get(overview::transactions))
        .route("/api/topics", get(topics::list).post(topics::create))
        .route("/api/topics/{topic}", get(topics::describe).delete(topics::delete))
        .route("/api/topics/{topic}/configs", post(topics::configure))
        .route("/api/topics/{topic}/records", get(records::read).post(records::produce))
        .route("/api/groups", get(groups::list))
        .route("/api/groups/{group}", get(groups::describe).delete(groups::delete))
        .route("/api/groups/{group}/explain", get(groups::explain))
        .route("/api/groups/{group}/timeline", get(groups::timeline))
        .route("/api/groups/{group}/offsets", post(groups::reset))
        .route("/metrics", get(metrics::scrape))
        .fallback(console::file)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(Arc::clone(broker), guard::authenticate))
        // Probes carry no password.
        .route("/healthz", get(health))
        .layer(middleware::from_fn_with_state(guard::OwnNames::new(broker, host), guard::refuse_other_sites))
        .with_state(Arc::clone(broker))
}

async fn health(State(broker): State<Arc<Broker>>) -> Json<Value> {
    Json(json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION"), "cluster_id": broker.cluster_id() }))
}

async fn wrong_method(method: axum::http::Method, uri: Uri) -> HttpError {
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("{} does not take {method}", Quoted(uri.path())))
}
