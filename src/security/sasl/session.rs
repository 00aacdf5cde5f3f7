//! One connection's logins: the first, and those that renew it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Mechanism, Method, Sasl};
use crate::model::{Now, Quoted};
use crate::security::scram::{Credential, Greeting, Hash, ScramError, ServerExchange};

/// Each of these ends the connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SaslError {
    #[error("the SASL mechanism {} is not enabled: use one of {offered}", Quoted(.asked))]
    Mechanism { asked: String, offered: String },
    #[error("a SASL request came out of order: each login is one SaslHandshake, then SaslAuthenticate")]
    OutOfOrder,
    #[error("authentication failed: wrong user name or password for {}", Quoted(.0))]
    Credentials(String),
    #[error("authentication failed: the message is not one of this SASL mechanism")]
    Malformed,
    #[error("authentication failed: {0}")]
    Scram(#[from] ScramError),
    #[error("authentication failed: the token is refused (invalid_token), as {0}")]
    Token(&'static str),
    #[error("authentication failed: a connection cannot change its user or its mechanism")]
    Changed,
}

enum Stage {
    /// No login is under way.
    Idle,
    /// It holds the mechanism's position, as do the next.
    Chosen(usize),
    Challenged(usize, String, Box<ServerExchange>),
    /// OAUTHBEARER sends a refusal as a challenge, and fails once the client has acknowledged it.
    Refused(&'static str),
    Failed,
}

struct Login {
    mechanism: usize,
    user: String,
    expires: Option<Instant>,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub message: String,
    /// Set when this message completes the login.
    pub user: Option<String>,
    pub lifetime: Option<Duration>,
}

pub struct Session {
    pub sasl: Arc<Sasl>,
    stage: Stage,
    login: Option<Login>,
    /// After a version 0 handshake, messages are frames of their own.
    bare: bool,
}

impl Session {
    pub fn new(sasl: Arc<Sasl>) -> Self {
        Self { sasl, stage: Stage::Idle, login: None, bare: false }
    }

    pub fn has_logged_in(&self) -> bool {
        self.login.is_some()
    }

    /// Whether the connection may make requests other than those of a login.
    pub fn is_valid(&self, now: Instant) -> bool {
        matches!(self.stage, Stage::Idle)
            && self.login.as_ref().is_some_and(|login| login.expires.is_none_or(|expires| now < expires))
    }

    pub fn expects_bare_message(&self) -> bool {
        self.bare && !self.has_logged_in()
    }

    pub fn choose(&mut self, name: &str, bare: bool) -> Result<(), SaslError> {
        let stage = std::mem::replace(&mut self.stage, Stage::Failed);
        if !matches!(stage, Stage::Idle) || (bare && self.has_logged_in()) {
            return Err(SaslError::OutOfOrder);
        }
        let Some(position) = self.sasl.mechanisms().position(|offered| offered == name) else {
            let offered = self.sasl.mechanisms().collect::<Vec<_>>().join(", ");
            return Err(SaslError::Mechanism { asked: name.into(), offered });
        };
        (self.stage, self.bare) = (Stage::Chosen(position), bare);
        Ok(())
    }

    /// `stored` finds a SCRAM credential that was set through the admin API, which replaces a password from the start.
    pub fn receive(
        &mut self,
        message: &[u8],
        stored: impl FnOnce(&str, Hash) -> Option<Credential>,
        now: Now,
    ) -> Result<Answer, SaslError> {
        let message = str::from_utf8(message).map_err(|_| SaslError::Malformed);
        match std::mem::replace(&mut self.stage, Stage::Failed) {
            Stage::Idle | Stage::Failed => Err(SaslError::OutOfOrder),
            Stage::Refused(cause) => Err(SaslError::Token(cause)),
            Stage::Chosen(position) => self.begin(position, message?, stored, now),
            Stage::Challenged(position, user, exchange) => match exchange.finish(message?) {
                Ok(message) => Ok(Answer { message, ..self.complete(position, user, None, now)? }),
                Err(ScramError::Proof) => Err(SaslError::Credentials(user)),
                Err(error) => Err(error.into()),
            },
        }
    }

    fn begin(
        &mut self,
        position: usize,
        message: &str,
        stored: impl FnOnce(&str, Hash) -> Option<Credential>,
        now: Now,
    ) -> Result<Answer, SaslError> {
        let sasl = Arc::clone(&self.sasl);
        let (stage, challenge) = match &sasl.mechanisms[position].method {
            Method::Plain(own) => {
                let parts: Vec<_> = message.splitn(4, '\0').collect();
                let [authorization_id, user, password] = parts[..] else { return Err(SaslError::Malformed) };
                if !own.accepts(user, password) && !sasl.users.accepts(user, password) {
                    return Err(SaslError::Credentials(user.into()));
                }
                if !authorization_id.is_empty() && authorization_id != user {
                    return Err(ScramError::OtherUser.into());
                }
                return self.complete(position, user.into(), None, now);
            }
            Method::Scram(hash) => {
                let greeting = Greeting::parse(message)?;
                let known = stored(&greeting.user, *hash).or_else(|| sasl.users.credential(&greeting.user, *hash));
                let credential = known.ok_or_else(|| SaslError::Credentials(greeting.user.clone()))?;
                let (exchange, challenge) = greeting.answer(*hash, credential);
                (Stage::Challenged(position, greeting.user, Box::new(exchange)), challenge)
            }
            Method::Token(rules) => match rules.check(message, now.wall_ms) {
                Ok(token) => return self.complete(position, token.user, Some(token.expires_ms), now),
                Err(cause) => (Stage::Refused(cause), r#"{"status":"invalid_token"}"#.into()),
            },
        };
        self.stage = stage;
        Ok(Answer { message: challenge, ..Answer::default() })
    }

    fn complete(
        &mut self,
        mechanism: usize,
        user: String,
        until_ms: Option<i64>,
        now: Now,
    ) -> Result<Answer, SaslError> {
        if self.login.as_ref().is_some_and(|login| login.mechanism != mechanism || login.user != user) {
            return Err(SaslError::Changed);
        }
        let Mechanism { max_session, .. } = &self.sasl.mechanisms[mechanism];
        let by_setting = max_session.map(|limit| now.after_ms(i64::try_from(limit.as_millis()).unwrap_or(i64::MAX)));
        let expires = until_ms.map(|until_ms| now.instant_at(until_ms)).into_iter().chain(by_setting).min();
        (self.stage, self.login) = (Stage::Idle, Some(Login { mechanism, user: user.clone(), expires }));
        Ok(Answer { message: String::new(), user: Some(user), lifetime: expires.map(|expires| expires - now.instant) })
    }
}
