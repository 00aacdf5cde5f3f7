//! InitProducerId for a transactional id.

use std::sync::Arc;

use super::{Completion, Decision, Entry, Event, Members, Phase, Record, TransactionError, Transactions, deadlines};
use crate::config::Settings;
use crate::model::{Now, Outcome, Producer, Step};

#[derive(Clone, Copy, Debug)]
pub struct Init<'a> {
    pub transactional_id: &'a str,
    pub timeout_ms: i32,
    /// Set by a running producer that wants a new epoch. Without it, the request takes the id from whoever has it.
    pub current: Option<Producer>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Initialized {
    Ready(Producer),
    /// The id's open transaction is now aborted. Complete that, and ask again.
    AfterAbort(Completion),
}

impl Transactions {
    pub fn init(&self, init: Init<'_>, settings: &Settings, now: Now) -> Decision<Initialized> {
        let found = self.settled(init.transactional_id)?;
        if !(1..=settings.transaction_max_timeout_ms).contains(&init.timeout_ms) {
            return Err(TransactionError::InvalidTimeout);
        }
        let step = match found {
            // This is also how a producer carries on after its id has expired.
            None => self.new_producer(now),
            Some((_, entry)) if init.current.is_some() && init.current == entry.previous => Step::reply(entry.producer),
            Some((_, entry)) if init.current.is_some_and(|current| current != entry.producer) => {
                return Err(TransactionError::Fenced);
            }
            Some((id, entry)) if entry.phase == Phase::Ongoing => {
                let step = self.decide_with_new_epoch(id, entry, Outcome::Abort, now);
                let step = step.event(Event::TakenOver { id: Arc::clone(id) });
                return Ok(step.map(|(_, completion)| Initialized::AfterAbort(completion)));
            }
            Some((_, entry)) => self.successor(entry.producer, now),
        };

        let id = Arc::<str>::from(init.transactional_id);
        let entry = Entry {
            producer: step.reply,
            previous: init.current,
            timeout_ms: init.timeout_ms,
            phase: Phase::Empty,
            members: Members::default(),
            serial: found.map_or(0, |(_, entry)| entry.serial),
            started_ms: -1,
            updated_ms: now.wall_ms,
        };
        Ok(step
            .arm(Arc::clone(&id), deadlines::expiry(now.wall_ms, settings, now))
            .record(Record::Saved { id, entry })
            .map(Initialized::Ready))
    }
}
