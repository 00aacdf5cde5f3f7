//! A transaction that stays open, and so hides all that follows it from read_committed consumers.

use super::{Finding, Kind, some_of};
use crate::model::Quoted;
use crate::transaction::Description;

pub const BLOCKING_MS: i64 = 10_000;

/// A partition in which the transaction is the oldest that is open.
pub struct Blocked {
    pub topic: std::sync::Arc<str>,
    pub partition: i32,
    pub stable_offset: i64,
    pub hidden_records: i64,
}

pub fn blocking(
    transaction: &Description,
    client_id: Option<&str>,
    blocked: &[Blocked],
    now_ms: i64,
) -> Option<Finding> {
    let (first, open_ms) = (blocked.first()?, now_ms - transaction.started_ms);
    let places = blocked.iter().map(|it| format!("offset {} of {}-{}", it.stable_offset, it.topic, it.partition));
    let evidence = format!(
        "Transaction {}{} has been open for {} s. Consumers with isolation.level=read_committed are blocked at {}, \
         which is {} short of the end.",
        Quoted(&transaction.transactional_id),
        client_id.map(|id| format!(" of client {}", Quoted(id))).unwrap_or_default(),
        open_ms / 1000,
        some_of(places),
        blocked.iter().map(|it| it.hidden_records).sum::<i64>(),
    );
    let fix = format!(
        "Commit or abort it, or start a producer with the same transactional.id. The broker aborts it after \
         transaction.timeout.ms, which is {}; lower that to wait less for a producer that has died.",
        transaction.timeout_ms
    );
    let finding = Finding::new(Kind::OpenTransaction, &transaction.transactional_id, evidence, fix);
    Some(Finding { client_id: client_id.map(String::from), ..finding.in_topic(&first.topic) })
}
