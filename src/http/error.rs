//! Every failure is a status and `{"error": "the cause and the fix"}`.

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use kafka_protocol::ResponseError;
use serde_json::{Value, json};

use crate::api::KafkaError;

pub type Reply<T = Value> = Result<Json<T>, HttpError>;

#[derive(Debug)]
pub struct HttpError {
    status: StatusCode,
    message: String,
}

impl HttpError {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

/// Each module's errors already have Kafka's codes, and those say which status fits.
impl<E: KafkaError> From<E> for HttpError {
    fn from(error: E) -> Self {
        use ResponseError::*;
        let status = match error.kind() {
            UnknownTopicOrPartition | UnknownTopicId | GroupIdNotFound | TransactionalIdNotFound => {
                StatusCode::NOT_FOUND
            }
            TopicAuthorizationFailed
            | GroupAuthorizationFailed
            | ClusterAuthorizationFailed
            | TransactionalIdAuthorizationFailed => StatusCode::FORBIDDEN,
            TopicAlreadyExists | NonEmptyGroup | UnknownMemberId => StatusCode::CONFLICT,
            MessageTooLarge | RecordListTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            KafkaStorageError | UnknownServerError => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}
