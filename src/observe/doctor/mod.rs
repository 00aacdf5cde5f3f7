//! Judges what the broker has seen. Nothing here has a lock or a clock.
//!
//! A false alarm costs more than a missed fault, since `ottla doctor` fails builds. Every rule wants evidence that a
//! healthy client does not give.

pub mod groups;
pub mod lag;
pub mod names;
pub mod partitioners;
pub mod reach;
pub mod redelivery;
pub mod storm;
#[cfg(test)]
mod tests;
pub mod transactions;

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const MAX_FINDINGS: usize = 500;
/// How long something that happened stays listed after it last did.
const MEMORY_MS: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    RebalanceStorm,
    RebalanceStuck,
    MixedAssignors,
    JoinRefused,
    UnownedPartitions,
    IdleMembers,
    GrowingLag,
    Redelivery,
    PartitionerMismatch,
    OpenTransaction,
    TopicRecreated,
    TopicNearMiss,
    UnreachedAddress,
    WrongProtocol,
}

impl Kind {
    /// Whether it describes the present, and so goes when the fault does.
    fn is_condition(self) -> bool {
        use Kind::*;
        matches!(
            self,
            RebalanceStuck | UnownedPartitions | IdleMembers | GrowingLag | OpenTransaction | UnreachedAddress
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Clients' text is quoted in `evidence` and `fix`, so those are safe to log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub group: Option<String>,
    pub topic: Option<String>,
    pub client_id: Option<String>,
    pub evidence: String,
    pub fix: String,
    pub first_seen_ms: i64,
    pub last_seen_ms: i64,
    /// Tells it from others of its kind.
    #[serde(skip)]
    subject: String,
}

impl Finding {
    fn new(kind: Kind, subject: impl fmt::Display, evidence: String, fix: impl Into<String>) -> Self {
        let (group, topic, client_id, first_seen_ms, last_seen_ms) = Default::default();
        let (subject, fix) = (subject.to_string(), fix.into());
        Self { kind, group, topic, client_id, evidence, fix, first_seen_ms, last_seen_ms, subject }
    }

    fn of_group(kind: Kind, group: &str, evidence: String, fix: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..Self::new(kind, group, evidence, fix) }
    }

    fn in_topic(self, topic: &str) -> Self {
        Self { topic: Some(topic.into()), ..self }
    }

    fn by(self, client_id: &str) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }
}

struct Entry {
    finding: Finding,
    /// One that has gone is remembered, so that a fault that comes and goes is logged once.
    is_listed: bool,
}

/// In the order in which they were first seen.
#[derive(Default)]
pub struct Findings(IndexMap<(Kind, String), Entry>);

impl Findings {
    /// Gives the finding back if it is news.
    pub fn raise(&mut self, mut finding: Finding, now_ms: i64) -> Option<Finding> {
        let key = (finding.kind, finding.subject.clone());
        let earlier = self.0.get(&key).map(|entry| entry.finding.first_seen_ms);
        if earlier.is_none() && self.0.len() >= MAX_FINDINGS {
            self.0.shift_remove_index(self.0.values().position(|entry| !entry.is_listed)?);
        }
        (finding.first_seen_ms, finding.last_seen_ms) = (earlier.unwrap_or(now_ms), now_ms);
        let news = earlier.is_none().then(|| finding.clone());
        self.0.insert(key, Entry { finding, is_listed: true });
        news
    }

    /// Takes the outcome of a full review, in which a condition that was not found is over. Gives the news.
    pub fn review(&mut self, found: Vec<Finding>, now_ms: i64) -> Vec<Finding> {
        self.0.retain(|_, entry| now_ms - entry.finding.last_seen_ms < MEMORY_MS);
        self.0.values_mut().for_each(|entry| entry.is_listed &= !entry.finding.kind.is_condition());
        found.into_iter().filter_map(|finding| self.raise(finding, now_ms)).collect()
    }

    pub fn listed(&self) -> Vec<Finding> {
        self.0.values().filter(|entry| entry.is_listed).map(|entry| entry.finding.clone()).collect()
    }
}

/// The first few, and a count of the rest.
fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}
