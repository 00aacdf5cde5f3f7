//! The HTTP port: a JSON API, metrics and the console. Handlers translate, and call what Kafka's APIs call.

mod controls;
mod error;
mod extract;
mod guard;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::error::{HttpError, Reply};
use self::extract::{Body, Caller, Params};
use crate::broker::Broker;
use crate::model::Quoted;

/// Starts tasks that serve until they are dropped. `host` is the name that the sockets were bound by.
pub fn spawn(broker: &Arc<Broker>, host: &str, sockets: Vec<std::net::TcpListener>) -> io::Result<JoinSet<()>> {
    let routes = routes(broker, host);
    let mut tasks = JoinSet::new();
    for socket in sockets {
        let service = routes.clone().into_make_service_with_connect_info::<SocketAddr>();
        let serving = axum::serve(TcpListener::from_std(socket)?, service);
        tasks.spawn(async { _ = serving.await });
    }
    Ok(tasks)
}

fn routes(broker: &Arc<Broker>, host: &str) -> Router {
    Router::new()
        .merge(controls::routes())
        .fallback(not_found)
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

async fn not_found(uri: Uri) -> HttpError {
    HttpError::missing(format_args!("there is nothing at {}", Quoted(uri.path())))
}

async fn wrong_method(method: axum::http::Method, uri: Uri) -> HttpError {
    HttpError::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("{} does not take {method}", Quoted(uri.path())))
}
