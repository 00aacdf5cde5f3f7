//! What a handler can take as arguments.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::HttpError;
use crate::broker::{Broker, Identity};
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
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let parsed = serde_json::from_slice(if json.is_empty() { b"{}" } else { json });
        parsed.map(Self).map_err(|cause| HttpError::invalid(format_args!("cannot read the body as JSON: {cause}")))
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
