//! Decides what a client may do.

use std::net::IpAddr;
use std::sync::Arc;

use super::Broker;
use crate::security::{Denied, Operation, Resource};

/// Who asks, over Kafka's protocol or HTTP.
#[derive(Clone, Debug)]
pub struct Identity {
    /// Such as `User:alice`.
    pub principal: Arc<str>,
    pub host: IpAddr,
}

impl Identity {
    pub fn anonymous(host: IpAddr) -> Self {
        Self { principal: "User:ANONYMOUS".into(), host }
    }
}

impl Broker {
    /// For choosing what to show, where a "no" is no fault of the client's. With no authorizer, all is allowed.
    pub fn allows(&self, _identity: &Identity, _operation: Operation, _resource: Resource<'_>) -> bool {
        true
    }

    /// Whether `operation` is allowed on some topic or other.
    pub fn allows_on_any_topic(&self, _identity: &Identity, _operation: Operation) -> bool {
        true
    }

    pub fn authorize(&self, identity: &Identity, operation: Operation, resource: Resource<'_>) -> Result<(), Denied> {
        if self.allows(identity, operation, resource) {
            return Ok(());
        }
        Err(Denied { operation, kind: resource.kind, name: resource.name.into() })
    }
}
