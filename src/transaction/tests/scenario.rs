//! Runs the coordinator as the broker does, on a clock that only tests move.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;

use crate::config::Settings;
use crate::model::{Machine, Now, Outcome, Producer, Step, TopicId, TopicPartition};
use crate::transaction::end::Ended;
use crate::transaction::{
    Claim, Completion, Description, Effect, Event, Init, Initialized, Members, Protocol, TransactionError, Transactions,
};

pub const ID: &str = "payments";
pub const TIMEOUT_MS: i32 = 60_000;

pub fn partition(topic: u128, partition: i32) -> TopicPartition {
    TopicPartition { topic: TopicId(Uuid::from_u128(topic)), partition }
}

pub fn claim(producer: Producer) -> Claim<'static> {
    Claim { transactional_id: ID, producer }
}

pub struct Scenario {
    pub state: Transactions,
    pub settings: Settings,
    pub now: Now,
    pub journal: Vec<Vec<u8>>,
    pub effects: Vec<Effect>,
    pub events: Vec<Event>,
    /// The transactions whose markers were written, in order.
    pub completed: Vec<Completion>,
    timers: HashMap<Arc<str>, Instant>,
}

impl Scenario {
    pub fn new() -> Self {
        Self {
            state: Transactions::default(),
            settings: Settings::default(),
            now: Now { instant: Instant::now(), wall_ms: 1_800_000_000_001 },
            journal: Vec::new(),
            effects: Vec::new(),
            events: Vec::new(),
            completed: Vec::new(),
            timers: HashMap::new(),
        }
    }

    pub fn commit<R>(&mut self, step: Step<Transactions, R>) -> R {
        for record in step.records {
            self.journal.push(postcard::to_stdvec(&record).unwrap());
            self.state.apply(record);
        }
        step.changes.into_iter().for_each(|change| self.state.change(change));
        self.timers.extend(step.timers.into_iter().map(|(id, deadline)| (id, deadline.unwrap())));
        self.effects.extend(step.effects);
        self.events.extend(step.events);
        step.reply
    }

    pub fn idempotent_producer(&mut self) -> Producer {
        self.commit(self.state.new_producer(self.now))
    }

    /// A producer that starts, and takes the id from any other.
    pub fn start(&mut self) -> Producer {
        self.init(Init { transactional_id: ID, timeout_ms: TIMEOUT_MS, current: None }).unwrap()
    }

    /// A running producer asks for a new epoch.
    pub fn renew(&mut self, current: Producer) -> Result<Producer, TransactionError> {
        self.init(Init { transactional_id: ID, timeout_ms: TIMEOUT_MS, current: Some(current) })
    }

    pub fn init(&mut self, init: Init<'_>) -> Result<Producer, TransactionError> {
        loop {
            match self.commit(self.state.init(init, &self.settings, self.now)?) {
                Initialized::Ready(producer) => return Ok(producer),
                Initialized::AfterAbort(completion) => self.complete(completion),
            }
        }
    }

    pub fn add(&mut self, producer: Producer, members: Members) -> Result<(), TransactionError> {
        self.state.add(claim(producer), &members, &self.settings, self.now).map(|step| self.commit(step))
    }

    pub fn begin(&mut self, producer: Producer) {
        self.add(producer, Members::partitions([partition(1, 0)])).unwrap();
    }

    pub fn enter(&mut self, producer: Producer, members: Members, protocol: Protocol) -> Result<(), TransactionError> {
        self.state.enter(claim(producer), &members, protocol, &self.settings, self.now).map(|step| self.commit(step))
    }

    /// EndTxn up to its decision, with the markers still to write.
    pub fn decide(
        &mut self,
        producer: Producer,
        outcome: Outcome,
        protocol: Protocol,
    ) -> Result<Ended, TransactionError> {
        self.state.end(claim(producer), outcome, protocol, self.now).map(|step| self.commit(step))
    }

    pub fn end(
        &mut self,
        producer: Producer,
        outcome: Outcome,
        protocol: Protocol,
    ) -> Result<Producer, TransactionError> {
        let Ended { next, completion } = self.decide(producer, outcome, protocol)?;
        completion.into_iter().for_each(|completion| self.complete(completion));
        Ok(next)
    }

    pub fn complete(&mut self, completion: Completion) {
        self.commit(self.state.complete(&completion, &self.settings, self.now));
        self.completed.push(completion);
    }

    /// Moves the clock, fires the timers that are due, and writes the markers that they ask for.
    pub fn advance_ms(&mut self, elapsed_ms: i32) {
        self.now = self.now + Duration::from_millis(elapsed_ms as u64);
        let due: Vec<_> = self.timers.extract_if(|_, deadline| *deadline <= self.now.instant).collect();
        for (id, _) in due {
            self.commit(self.state.on_timer(&id, self.now));
        }
        for effect in std::mem::take(&mut self.effects) {
            if let Effect::Complete(completion) = effect {
                self.complete(completion);
            }
        }
    }

    /// Replays the journal, and checks that a snapshot would have given the same.
    pub fn restart(&mut self) {
        self.state = Transactions::default();
        self.journal.iter().for_each(|record| self.state.apply(postcard::from_bytes(record).unwrap()));
        let mut from_snapshot = Transactions::default();
        self.state.snapshot().into_iter().for_each(|record| from_snapshot.apply(record));
        assert_eq!(from_snapshot.describe(ID), self.state.describe(ID));
        assert_eq!(from_snapshot.new_producer(self.now).reply, self.state.new_producer(self.now).reply);

        self.timers.clear();
        self.effects.clear();
        self.commit(self.state.resume(&self.settings, self.now));
    }

    pub fn describe(&self) -> Description {
        self.state.describe(ID).unwrap()
    }

    /// The outcome and producer on each transaction's markers.
    pub fn markers(&self) -> Vec<(Outcome, Producer)> {
        self.completed.iter().map(|completion| (completion.outcome, completion.marker)).collect()
    }
}
