//! Deciding a transaction's outcome, and recording that its markers are written.

use std::sync::Arc;

use super::{
    Claim, Completion, Decision, Entry, Phase, Protocol, Record, TransactionError, Transactions, Verdict, deadlines,
};
use crate::config::Settings;
use crate::model::{Now, Outcome, Producer, Step};

#[derive(Debug, PartialEq, Eq)]
pub struct Ended {
    /// Who begins the next transaction.
    pub next: Producer,
    /// What to complete before answering. A repeated request has nothing left.
    pub completion: Option<Completion>,
}

impl Transactions {
    pub fn end(&self, claim: Claim<'_>, outcome: Outcome, protocol: Protocol, now: Now) -> Decision<Ended> {
        let (id, entry) = self.settled(claim.transactional_id)?.ok_or(TransactionError::WrongProducerId)?;
        let repeated = || {
            if entry.phase != Phase::Complete(outcome) {
                return Err(TransactionError::NothingToEnd);
            }
            Ok(Step::reply(Ended { next: entry.producer, completion: None }))
        };
        if protocol == Protocol::V2 && entry.previous == Some(claim.producer) && entry.phase != Phase::Empty {
            return repeated();
        }
        entry.check(claim.producer)?;

        let step = match (protocol, entry.phase, outcome) {
            (Protocol::Old, Phase::Ongoing, _) => {
                decide(id, entry, Verdict { outcome, marker: entry.producer, next: entry.producer }, now)
            }
            (Protocol::Old, ..) => return repeated(),
            // A v2 producer cannot know whether a Produce that failed began a transaction, so it may always abort.
            (Protocol::V2, Phase::Ongoing, _) | (Protocol::V2, _, Outcome::Abort) => {
                self.decide_with_new_epoch(id, entry, outcome, now)
            }
            (Protocol::V2, _, Outcome::Commit) => return Err(TransactionError::NothingToEnd),
        };
        Ok(step.map(|(next, completion)| Ended { next, completion: Some(completion) }))
    }

    /// The markers that the id's transaction is waiting for, if it is decided.
    pub fn completion(&self, transactional_id: &str) -> Option<Completion> {
        let (id, entry) = self.entries.get_key_value(transactional_id)?;
        let Phase::Prepared(verdict) = entry.phase else { return None };
        Some(completion(id, entry, verdict))
    }

    /// The ids whose transactions are decided, and still lack markers.
    pub fn decided(&self) -> Vec<Arc<str>> {
        let decided = self.entries.iter().filter(|(_, entry)| matches!(entry.phase, Phase::Prepared(_)));
        decided.map(|(id, _)| Arc::clone(id)).collect()
    }

    /// Records that every marker of `completion` is synced. Only the first to say so changes anything.
    pub fn complete(&self, completion: &Completion, settings: &Settings, now: Now) -> Step<Self> {
        let id = &completion.transactional_id;
        let is_waiting =
            |entry: &Entry| matches!(entry.phase, Phase::Prepared(_)) && entry.ticket() == completion.ticket;
        if !self.entries.get(id).is_some_and(is_waiting) {
            return Step::default();
        }
        let (producer_id, outcome) = (completion.marker.id, completion.outcome);
        Step::default()
            .record(Record::Completed { id: Arc::clone(id), producer_id, outcome, at_ms: now.wall_ms })
            .arm(Arc::clone(id), deadlines::expiry(now.wall_ms, settings, now))
    }

    /// Ends the transaction and the producer's epoch with it, so that nothing delayed can land in the next one.
    pub(super) fn decide_with_new_epoch(
        &self,
        id: &Arc<str>,
        entry: &Entry,
        outcome: Outcome,
        now: Now,
    ) -> Step<Self, (Producer, Completion)> {
        let successor = self.successor(entry.producer, now);
        let marker = Producer { epoch: entry.producer.epoch + 1, ..entry.producer };
        decide(id, entry, Verdict { outcome, marker, next: successor.reply }, now).and(successor.map(drop))
    }
}

fn decide(id: &Arc<str>, entry: &Entry, verdict: Verdict, now: Now) -> Step<Transactions, (Producer, Completion)> {
    Step::reply((verdict.next, completion(id, entry, verdict)))
        .record(Record::Decided { id: Arc::clone(id), verdict, at_ms: now.wall_ms })
        .arm(Arc::clone(id), deadlines::completion_retry(now))
}

fn completion(id: &Arc<str>, entry: &Entry, verdict: Verdict) -> Completion {
    Completion {
        transactional_id: Arc::clone(id),
        ticket: entry.ticket(),
        marker: verdict.marker,
        outcome: verdict.outcome,
        partitions: entry.members.partitions.clone(),
        has_groups: !entry.members.groups.is_empty(),
    }
}
