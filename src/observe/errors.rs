use std::collections::VecDeque;

use serde::Serialize;

const KEPT_ERRORS: usize = 10;
const MAX_MESSAGE_BYTES: usize = 500;

/// An error that a client was answered with.
#[derive(Clone, Debug, Serialize)]
pub struct ClientError {
    pub api: String,
    pub error: String,
    pub message: Option<String>,
    pub count: u64,
    pub last_ms: i64,
}

/// One client's latest distinct errors, newest first.
#[derive(Clone, Default, Serialize)]
pub struct RecentErrors(VecDeque<ClientError>);

impl RecentErrors {
    pub fn add(&mut self, api: &str, error: &str, message: Option<&str>, now_ms: i64) {
        let earlier = self.0.iter().position(|known| known.api == api && known.error == error);
        let count = 1 + earlier.and_then(|place| self.0.remove(place)).map_or(0, |known| known.count);
        let message = message.map(|text| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].into());
        self.0.push_front(ClientError { api: api.into(), error: error.into(), message, count, last_ms: now_ms });
        self.0.truncate(KEPT_ERRORS);
    }
}
