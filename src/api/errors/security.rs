use kafka_protocol::ResponseError::{self, *};

use super::KafkaError;
use crate::broker::SecurityError;
use crate::security::sasl::SaslError;
use crate::security::{AclError, CredentialError, QuotaError};

impl KafkaError for SecurityError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Acl(AclError::NoAuthorizer) => SecurityDisabled,
            Self::Acl(_) => InvalidRequest,
            Self::Credential(error) => error.kind(),
            Self::Quota(error) => error.kind(),
            Self::Storage(_) => KafkaStorageError,
        }
    }
}

impl KafkaError for CredentialError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::EmptyName | Self::Iterations => UnacceptableCredential,
            Self::NotFound => ResourceNotFound,
        }
    }
}

impl KafkaError for QuotaError {
    fn kind(&self) -> ResponseError {
        InvalidRequest
    }
}

impl KafkaError for SaslError {
    fn kind(&self) -> ResponseError {
        match self {
            Self::Mechanism { .. } => UnsupportedSaslMechanism,
            Self::OutOfOrder => IllegalSaslState,
            _ => SaslAuthenticationFailed,
        }
    }
}
