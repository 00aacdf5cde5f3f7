//! The transaction coordinator: producer ids, and the transactions of each transactional id.
//!
//! A transaction is decided here and then completed by the broker, which writes its markers. Both of Kafka's protocols
//! share this state, and each request says which one it speaks.

mod deadlines;
mod end;
mod error;
mod init;
mod members;
mod producer_ids;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use error::TransactionError;
pub use init::{Init, Initialized};
pub use members::Members;
pub use view::{Description, Filter};

use self::producer_ids::ProducerIds;
use crate::model::{Machine, Outcome, Producer, Quoted, Step, TopicId, TopicPartition};

type Decision<Reply = ()> = Result<Step<Transactions, Reply>, TransactionError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// The producer adds partitions and groups before it uses them, and keeps its epoch across transactions.
    Old,
    /// Using a partition or group adds it, and ending a transaction raises the epoch.
    V2,
}

/// Who a request says it comes from.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub transactional_id: &'a str,
    pub producer: Producer,
}

#[derive(Default)]
pub struct Transactions {
    producer_ids: ProducerIds,
    entries: HashMap<Arc<str>, Entry>,
}

/// What is known of one transactional id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    producer: Producer,
    /// The incarnation that `producer` continues, while that one may not have heard of the change. Its repeated
    /// InitProducerId or EndTxn is told again, where any other is fenced.
    previous: Option<Producer>,
    timeout_ms: i32,
    phase: Phase,
    members: Members,
    /// Counts the transactions begun, since under the old protocol nothing else tells one from the next.
    serial: u64,
    /// When the latest transaction began, or -1 if the producer has had none.
    started_ms: i64,
    updated_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    /// Left by the first partition or group, by a v2 abort, or by expiry.
    Empty,
    /// Left by EndTxn, a takeover or the timeout.
    Ongoing,
    /// The outcome is final. Left only once every marker is synced.
    Prepared(Verdict),
    /// Left as `Empty` is, or for `Empty` by InitProducerId.
    Complete(Outcome),
}

/// How a transaction ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    outcome: Outcome,
    /// The id and epoch on the markers.
    marker: Producer,
    /// Who begins the next transaction. It differs from `marker` only when the epochs are used up.
    next: Producer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// Producer ids below `end` may have been given out.
    ProducerIdsReserved {
        end: i64,
    },
    Saved {
        id: Arc<str>,
        entry: Entry,
    },
    /// Begins a transaction if none is open.
    Added {
        id: Arc<str>,
        members: Members,
        at_ms: i64,
    },
    Decided {
        id: Arc<str>,
        verdict: Verdict,
        at_ms: i64,
    },
    /// The offsets that `producer_id` has pending take effect, or are dropped, with this record.
    Completed {
        id: Arc<str>,
        producer_id: i64,
        outcome: Outcome,
        at_ms: i64,
    },
    Expired {
        id: Arc<str>,
    },
}

pub enum Change {
    ProducerIdTaken(i64),
}

/// Names one transaction to its partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub producer: Producer,
    pub serial: u64,
}

/// The markers that a decided transaction still needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub transactional_id: Arc<str>,
    pub ticket: Ticket,
    pub marker: Producer,
    pub outcome: Outcome,
    pub partitions: BTreeSet<TopicPartition>,
    /// Whether the transaction may hold offsets, which readers see once it is complete.
    pub has_groups: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// These partitions take the transaction's batches until its marker.
    Admit(Ticket, BTreeSet<TopicPartition>),
    /// Completes a transaction that no request is seeing to.
    Complete(Completion),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    TimedOut { id: Arc<str>, timeout_ms: i32 },
    TakenOver { id: Arc<str> },
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut { id, timeout_ms } => write!(
                formatter,
                "aborted the transaction of {}: it was open for longer than its transaction.timeout.ms of {timeout_ms}",
                Quoted(id)
            ),
            Self::TakenOver { id } => {
                write!(formatter, "aborted the transaction of {}: a producer started again with that id", Quoted(id))
            }
        }
    }
}

impl Machine for Transactions {
    type Record = Record;
    type Change = Change;
    /// Each transactional id has one timer, whose meaning follows its phase.
    type Timer = Arc<str>;
    type Effect = Effect;
    type Event = Event;

    fn apply(&mut self, record: Record) {
        match record {
            Record::ProducerIdsReserved { end } => self.producer_ids.reserve(end),
            Record::Saved { id, entry } => _ = self.entries.insert(id, entry),
            Record::Added { id, members, at_ms } => self.update(&id, at_ms, |entry| {
                if entry.phase != Phase::Ongoing {
                    entry.phase = Phase::Ongoing;
                    entry.previous = None;
                    entry.serial += 1;
                    entry.started_ms = at_ms;
                }
                entry.members.partitions.extend(members.partitions);
                entry.members.groups.extend(members.groups);
            }),
            Record::Decided { id, verdict, at_ms } => self.update(&id, at_ms, |entry| {
                if entry.phase != Phase::Ongoing {
                    entry.serial += 1;
                    entry.started_ms = at_ms;
                }
                entry.phase = Phase::Prepared(verdict);
            }),
            Record::Completed { id, outcome, at_ms, .. } => self.update(&id, at_ms, |entry| {
                if let Phase::Prepared(Verdict { next, .. }) = entry.phase
                    && next != entry.producer
                {
                    entry.previous = Some(std::mem::replace(&mut entry.producer, next));
                }
                entry.phase = Phase::Complete(outcome);
                entry.members = Members::default();
            }),
            Record::Expired { id } => _ = self.entries.remove(&id),
        }
    }

    fn change(&mut self, Change::ProducerIdTaken(id): Change) {
        self.producer_ids.mark_taken(id);
    }

    fn snapshot(&self) -> Vec<Record> {
        let entries = self.entries.iter().map(|(id, entry)| Record::Saved { id: Arc::clone(id), entry: entry.clone() });
        entries.chain([self.producer_ids.snapshot()]).collect()
    }
}

impl Transactions {
    /// Takes a deleted topic out of every transaction. The transactions go on without it.
    pub fn forget_topic(&mut self, topic: TopicId) {
        for entry in self.entries.values_mut() {
            entry.members.partitions.retain(|partition| partition.topic != topic);
        }
    }

    fn update(&mut self, id: &str, at_ms: i64, edit: impl FnOnce(&mut Entry)) {
        if let Some(entry) = self.entries.get_mut(id) {
            edit(entry);
            entry.updated_ms = at_ms;
        }
    }

    /// The entry that a request is about, provided that no transaction of it is being completed.
    fn settled(&self, transactional_id: &str) -> Result<Option<(&Arc<str>, &Entry)>, TransactionError> {
        match self.find(transactional_id)? {
            Some((_, Entry { phase: Phase::Prepared(_), .. })) => Err(TransactionError::Completing),
            found => Ok(found),
        }
    }

    fn find(&self, transactional_id: &str) -> Result<Option<(&Arc<str>, &Entry)>, TransactionError> {
        // Older request versions could not name a longer id, nor their responses list it.
        if !(1..=i16::MAX as usize).contains(&transactional_id.len()) {
            return Err(TransactionError::InvalidId);
        }
        Ok(self.entries.get_key_value(transactional_id))
    }
}

impl Entry {
    fn check(&self, producer: Producer) -> Result<(), TransactionError> {
        if producer.id != self.producer.id {
            return Err(TransactionError::WrongProducerId);
        }
        if producer.epoch != self.producer.epoch {
            return Err(TransactionError::Fenced);
        }
        Ok(())
    }

    /// Names the open transaction, or else the one that would begin next.
    fn ticket(&self) -> Ticket {
        let is_open = matches!(self.phase, Phase::Ongoing | Phase::Prepared(_));
        Ticket { producer: self.producer, serial: self.serial + u64::from(!is_open) }
    }
}
