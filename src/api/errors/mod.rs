//! The one place where each module's errors get Kafka's codes.

mod groups;
mod records;
mod security;
mod topics;
mod transactions;

use std::fmt::Display;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::model::StorageError;
use crate::security::{Denied, ResourceKind};

pub trait KafkaError: Display {
    fn kind(&self) -> ResponseError;
}

/// Any module's error, as a response carries it.
#[derive(Clone, Debug)]
pub struct ApiError {
    pub kind: ResponseError,
    pub cause: StrBytes,
}

impl ApiError {
    pub fn new(kind: ResponseError, cause: impl Display) -> Self {
        Self { kind, cause: StrBytes::from_string(cause.to_string()) }
    }

    /// The request contradicts itself or the protocol.
    pub fn invalid(cause: impl Display) -> Self {
        Self::new(ResponseError::InvalidRequest, cause)
    }

    /// Gives `older` in place of `newer` if `applies`, for a request version that does not know the newer code.
    pub fn or_older(self, newer: ResponseError, older: ResponseError, applies: bool) -> Self {
        Self { kind: if applies && self.kind == newer { older } else { self.kind }, ..self }
    }

    pub fn code(&self) -> i16 {
        self.kind.code()
    }

    /// The value for an `error_message` field.
    pub fn message(&self) -> Option<StrBytes> {
        Some(self.cause.clone())
    }
}

impl<E: KafkaError> From<E> for ApiError {
    fn from(error: E) -> Self {
        Self::new(error.kind(), error)
    }
}

/// The values for a response's `error_code` and `error_message` fields.
pub trait Status {
    fn code(&self) -> i16;
    fn message(&self) -> Option<StrBytes>;
}

impl<T> Status for Result<T, ApiError> {
    fn code(&self) -> i16 {
        self.as_ref().err().map_or(0, ApiError::code)
    }

    fn message(&self) -> Option<StrBytes> {
        self.as_ref().err().and_then(ApiError::message)
    }
}

impl KafkaError for ResponseError {
    fn kind(&self) -> ResponseError {
        *self
    }
}

impl KafkaError for StorageError {
    fn kind(&self) -> ResponseError {
        ResponseError::KafkaStorageError
    }
}

impl KafkaError for Denied {
    fn kind(&self) -> ResponseError {
        match self.kind {
            ResourceKind::Topic => ResponseError::TopicAuthorizationFailed,
            ResourceKind::Group => ResponseError::GroupAuthorizationFailed,
            ResourceKind::DelegationToken | ResourceKind::User => ResponseError::DelegationTokenAuthorizationFailed,
            ResourceKind::Cluster => ResponseError::ClusterAuthorizationFailed,
            ResourceKind::TransactionalId => ResponseError::TransactionalIdAuthorizationFailed,
        }
    }
}
