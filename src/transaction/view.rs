//! Describing and listing transactions.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Entry, Members, Phase, TransactionError, Transactions, Verdict};
use crate::model::{Now, Outcome, Pattern, Producer};

/// Every state that Kafka has a name for. The last two pass within one step here, so they are never seen.
const STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "PrepareEpochFence",
    "Dead",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub transactional_id: Arc<str>,
    pub producer: Producer,
    /// Kafka's name for the state.
    pub state: &'static str,
    pub timeout_ms: i32,
    /// When the latest transaction began, or -1 if the producer has had none.
    pub started_ms: i64,
    pub members: Members,
}

/// A transactional id is listed if it passes every part. An empty part passes all.
#[derive(Debug, Default)]
pub struct Filter {
    pub states: HashSet<String>,
    pub producer_ids: HashSet<i64>,
    pub older_than_ms: Option<i64>,
    pub id_pattern: Option<Pattern>,
}

impl Filter {
    pub fn is_state(name: &str) -> bool {
        STATES.contains(&name)
    }

    fn passes(&self, id: &str, entry: &Entry, now: Now) -> bool {
        (self.states.is_empty() || self.states.contains(entry.phase.name()))
            && (self.producer_ids.is_empty() || self.producer_ids.contains(&entry.producer.id))
            && self.older_than_ms.is_none_or(|age_ms| now.wall_ms - entry.started_ms > age_ms)
            && self.id_pattern.as_ref().is_none_or(|pattern| pattern.matches(id))
    }
}

impl Transactions {
    pub fn describe(&self, transactional_id: &str) -> Result<Description, TransactionError> {
        let (id, entry) = self.find(transactional_id)?.ok_or(TransactionError::UnknownId)?;
        Ok(entry.describe(id))
    }

    /// In order of transactional id.
    pub fn list(&self, filter: &Filter, now: Now) -> Vec<Description> {
        let passing = self.entries.iter().filter(|(id, entry)| filter.passes(id, entry, now));
        let mut listed: Vec<_> = passing.map(|(id, entry)| entry.describe(id)).collect();
        listed.sort_unstable_by(|first, second| first.transactional_id.cmp(&second.transactional_id));
        listed
    }
}

impl Entry {
    fn describe(&self, id: &Arc<str>) -> Description {
        Description {
            transactional_id: Arc::clone(id),
            producer: if let Phase::Prepared(verdict) = self.phase { verdict.marker } else { self.producer },
            state: self.phase.name(),
            timeout_ms: self.timeout_ms,
            started_ms: self.started_ms,
            members: self.members.clone(),
        }
    }
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::Ongoing => "Ongoing",
            Self::Prepared(Verdict { outcome: Outcome::Commit, .. }) => "PrepareCommit",
            Self::Prepared(Verdict { outcome: Outcome::Abort, .. }) => "PrepareAbort",
            Self::Complete(Outcome::Commit) => "CompleteCommit",
            Self::Complete(Outcome::Abort) => "CompleteAbort",
        }
    }
}
