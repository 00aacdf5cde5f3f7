use std::time::Duration;

use crate::config::Endpoint;

/// How to reach a cluster.
#[derive(Clone)]
pub struct Options {
    pub bootstrap: Vec<Endpoint>,
    pub client_id: String,
    /// How long to wait for one reply, and to keep retrying one operation.
    pub timeout: Duration,
}

impl Options {
    pub fn new(bootstrap: Vec<Endpoint>) -> Self {
        Self { bootstrap, client_id: "ottla".into(), timeout: Duration::from_secs(30) }
    }
}
