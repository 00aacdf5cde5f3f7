use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};

use crate::api::errors::KafkaError;
use crate::api::{Call, Handler, Pipeline, Reply, text};
use crate::broker::Payload;
use crate::security::sasl::{Answer, SaslError};

impl Handler for SaslHandshakeRequest {
    /// librdkafka offers SCRAM only if v0 is advertised too.
    const VERSIONS: RangeInclusive<i16> = 0..=1;
    const BEFORE_LOGIN: bool = true;

    async fn handle(self, call: &Call<'_>) -> SaslHandshakeResponse {
        let response = SaslHandshakeResponse::default();
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code());
        }
        let Some(session) = &call.pipeline.session else {
            return response.with_error_code(ResponseError::IllegalSaslState.code());
        };
        let mut session = session.lock();
        let response = response.with_mechanisms(session.sasl.mechanisms().map(text).collect());
        match session.choose(&self.mechanism, call.version == 0) {
            Ok(()) => response,
            Err(error) => {
                call.close_after_reply(error.to_string());
                response.with_error_code(error.kind().code())
            }
        }
    }
}

impl Handler for SaslAuthenticateRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;
    const BEFORE_LOGIN: bool = true;

    async fn handle(self, call: &Call<'_>) -> SaslAuthenticateResponse {
        let response = SaslAuthenticateResponse::default().with_error_message(None);
        if let Err(error) = call.admit_request() {
            return response.with_error_code(error.code()).with_error_message(error.message());
        }
        match call.pipeline.continue_login(&self.auth_bytes).await {
            Ok(Answer { message, lifetime, .. }) => {
                // Zero would mean that the session never ends.
                let lifetime_ms = lifetime.filter(|_| call.version >= 1).map_or(0, |it| it.as_millis().max(1) as i64);
                response.with_auth_bytes(message.into()).with_session_lifetime_ms(lifetime_ms)
            }
            Err(error) => {
                if call.pipeline.session.is_some() {
                    call.close_after_reply(error.to_string());
                }
                response.with_error_code(error.kind().code()).with_error_message(Some(text(error)))
            }
        }
    }
}

impl Pipeline {
    /// Whether the connection has yet to log in for the first time.
    pub fn awaits_login(&self) -> bool {
        self.session.as_ref().is_some_and(|session| !session.lock().has_logged_in())
    }

    /// Whether the next frame is a SASL message and not a request, as after a version 0 handshake.
    pub fn expects_bare_message(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.lock().expects_bare_message())
    }

    /// This framing has no room for an error.
    pub async fn answer_bare_message(&self, message: &[u8]) -> Reply {
        match self.continue_login(message).await {
            Ok(Answer { message, .. }) => {
                let mut frame = Vec::new();
                frame.put_i32(message.len() as i32);
                frame.put_slice(message.as_bytes());
                Reply::Send(vec![Payload::Memory(Bytes::from(frame))])
            }
            Err(error) => Reply::Close(error.to_string()),
        }
    }

    async fn continue_login(&self, message: &[u8]) -> Result<Answer, SaslError> {
        let session = self.session.as_ref().ok_or(SaslError::OutOfOrder)?;
        let outcome = self.broker.continue_login(&mut session.lock(), message);
        match &outcome {
            Ok(answer) => answer.user.iter().for_each(|user| self.connection.log_in(user)),
            // This slows the guessing of passwords.
            Err(_) => {
                let delay_ms = self.broker.settings().connection_failed_authentication_delay_ms;
                tokio::time::sleep(Duration::from_millis(delay_ms as u64)).await;
            }
        }
        outcome
    }
}
