//! What the scenarios are written with. A test file starts with `use crate::support::*`.

mod batch;
mod broker;
mod client;
mod consumers;
pub mod differences;
mod groups;
pub mod process;
mod records;
pub mod security;
mod shares;
mod streams;
mod topics;
mod transactions;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

pub use batch::*;
pub use broker::*;
pub use bytes::Bytes;
pub use client::*;
pub use consumers::*;
pub use groups::*;
pub use kafka_protocol::ResponseError::{self, *};
pub use kafka_protocol::messages::*;
pub use kafka_protocol::protocol::StrBytes;
pub use process::PATIENCE;
pub use records::*;
pub use shares::*;
pub use streams::*;
pub use topics::*;
pub use transactions::*;
pub use uuid::Uuid;

/// An error code in a form that reads well in an assertion and in its failure.
pub fn status(error_code: i16) -> Result<(), ResponseError> {
    ResponseError::try_from_code(error_code).map_or(Ok(()), Err)
}

/// Any of the protocol's string types: `StrBytes`, `TopicName`, `GroupId` or `TransactionalId`.
pub fn text<T: From<StrBytes>>(value: &str) -> T {
    StrBytes::from_string(value.to_owned()).into()
}

/// A name that no other test uses, since tests share a Kafka.
pub fn unique<T: From<StrBytes>>(prefix: &str) -> T {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    text(&format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed)))
}

pub fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

/// Polls until `condition` holds. `what` completes "gave up waiting until ...".
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}
