//! The partitions and groups in a transaction.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Claim, Decision, Effect, Entry, Phase, Protocol, Record, TransactionError, Transactions, deadlines};
use crate::config::Settings;
use crate::model::{Now, Step, TopicPartition};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Members {
    pub partitions: BTreeSet<TopicPartition>,
    pub groups: BTreeSet<Arc<str>>,
}

impl Members {
    pub fn partitions(partitions: impl IntoIterator<Item = TopicPartition>) -> Self {
        Self { partitions: partitions.into_iter().collect(), groups: BTreeSet::new() }
    }

    pub fn group(group_id: &str) -> Self {
        Self { partitions: BTreeSet::new(), groups: [group_id.into()].into() }
    }

    fn without(&self, known: &Self) -> Self {
        Self { partitions: &self.partitions - &known.partitions, groups: &self.groups - &known.groups }
    }

    fn is_empty(&self) -> bool {
        self.partitions.is_empty() && self.groups.is_empty()
    }
}

impl Transactions {
    /// Adds to the producer's transaction, and begins one if none is open.
    pub fn add(&self, claim: Claim<'_>, members: &Members, settings: &Settings, now: Now) -> Decision {
        let (id, entry) = self.owned(claim)?;
        let members = members.without(&entry.members);
        let mut step = Step::default();
        if entry.phase != Phase::Ongoing {
            step = step.arm(Arc::clone(id), deadlines::timeout(now.wall_ms, entry.timeout_ms, settings, now));
        } else if members.is_empty() {
            return Ok(step);
        }
        if !members.partitions.is_empty() {
            step = step.effect(Effect::Admit(entry.ticket(), members.partitions.clone()));
        }
        Ok(step.record(Record::Added { id: Arc::clone(id), members, at_ms: now.wall_ms }))
    }

    /// Clears the way for a write to `members`: v2 adds them, and the old protocol must have.
    pub fn enter(
        &self,
        claim: Claim<'_>,
        members: &Members,
        protocol: Protocol,
        settings: &Settings,
        now: Now,
    ) -> Decision {
        match protocol {
            Protocol::V2 => self.add(claim, members, settings, now),
            Protocol::Old if members.without(self.members(claim)?).is_empty() => Ok(Step::default()),
            Protocol::Old => Err(TransactionError::NotAdded),
        }
    }

    /// What is in the producer's open transaction.
    pub fn members(&self, claim: Claim<'_>) -> Result<&Members, TransactionError> {
        Ok(&self.owned(claim)?.1.members)
    }

    fn owned(&self, claim: Claim<'_>) -> Result<(&Arc<str>, &Entry), TransactionError> {
        let (id, entry) = self.settled(claim.transactional_id)?.ok_or(TransactionError::WrongProducerId)?;
        entry.check(claim.producer)?;
        Ok((id, entry))
    }
}
