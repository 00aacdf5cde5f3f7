//! What a handler can take as arguments.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::HttpError;
use crate::broker::{Broker, Identity, LiveTopic};
use crate::security::{Denied, Operation, Resource};

/// Who asks, and of which broker.
pub struct Caller {
    pub broker: Arc<Broker>,
    pub identity: Identity,
}

impl Caller {
    pub fn authorize(&self, operation: Operation, resource: Resource<'_>) -> Result<(), Denied> {
        self.broker.authorize(&self.identity, operation, resource)
    }

    /// Creating topics is allowed either by name or for the whole cluster.
    pub fn authorize_creation(&self, topic: &str) -> Result<(), Denied> {
        let anywhere = self.broker.allows(&self.identity, Operation::Create, Resource::CLUSTER);
        self.authorize(Operation::Create, if anywhere { Resource::CLUSTER } else { Resource::topic(topic) })
    }

    /// The name is authorized first, so that a refusal does not tell whether the topic exists.
    pub fn topic(&self, operation: Operation, name: &str) -> Result<Arc<LiveTopic>, HttpError> {
        self.authorize(operation, Resource::topic(name))?;
        Ok(self.broker.topic_named(name)?)
    }

    /// For choosing what to list.
    pub fn sees(&self, resource: Resource<'_>) -> bool {
        self.broker.allows(&self.identity, Operation::Describe, resource)
    }
}

impl FromRequestParts<Arc<Broker>> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, broker: &Arc<Broker>) -> Result<Self, HttpError> {
        let identity = parts.extensions.remove().expect("the route lies behind guard::authenticate");
        Ok(Self { broker: Arc::clone(broker), identity })
    }
}

/// A JSON body, whatever its declared type, since `curl -d` calls everything a form. No body counts as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, state: &S) -> Result<Self, HttpError> {
        let bytes = Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|refusal| HttpError::new(refusal.status(), refusal.body_text()))?;
        let json = without_mark(&bytes);
        let parsed = serde_json::from_slice(if json.is_empty() { b"{}" } else { json });
        parsed.map(Self).map_err(|cause| HttpError::invalid(format_args!("cannot read the body as JSON: {cause}")))
    }
}

/// Takes off the byte order mark that some editors save, and the space around.
pub fn without_mark(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii()
}

/// Which part of a list is wanted.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    search: Option<String>,
    skip: Option<usize>,
    limit: Option<usize>,
}

impl Listing {
    /// Gives how many match, and the page.
    pub fn select<T>(&self, items: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> (usize, Vec<T>) {
        let search = self.search.as_deref().unwrap_or_default().trim().to_lowercase();
        let matching: Vec<_> =
            items.filter(|item| search.is_empty() || name(item).to_lowercase().contains(&search)).collect();
        (
            matching.len(),
            matching.into_iter().skip(self.skip.unwrap_or(0)).take(self.limit.unwrap_or(usize::MAX)).collect(),
        )
    }
}

/// The query string.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Params<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        let Query(params) = Query::try_from_uri(&parts.uri).map_err(|cause| HttpError::invalid(cause.body_text()))?;
        Ok(Self(params))
    }
}

/// The variable parts of the path.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, HttpError> {
        let found = axum::extract::Path::from_request_parts(parts, state).await;
        found.map(|found| Self(found.0)).map_err(|cause| HttpError::invalid(cause.body_text()))
    }
}
