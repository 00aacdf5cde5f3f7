use std::hash::Hash;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// State that changes only by applying the [`Step`]s that its own transitions return.
///
/// A transition takes `&self`, an input and the time. It touches no clock, lock, file or source of randomness.
pub trait Machine: Default {
    /// A durable change. Its encoding is positional, so a released variant keeps its place and its fields.
    type Record: Serialize + DeserializeOwned;
    /// A change that a restart may forget.
    type Change;
    type Timer: Clone + Eq + Hash;
    /// Work for the broker, such as answering a parked request. It must be safe to do twice.
    type Effect: Send + 'static;
    /// Something that people may want to know about.
    type Event;

    /// The one path for records, whether just written or replayed by a restart.
    fn apply(&mut self, record: Self::Record);

    fn change(&mut self, change: Self::Change);

    /// Records that rebuild the durable state from nothing.
    fn snapshot(&self) -> Vec<Self::Record>;
}

/// What a transition decided.
///
/// The broker journals the records as one batch, applies them and then the changes, and sets the timers. The reply
/// and the effects follow once the journal is synced.
#[must_use]
pub struct Step<M: Machine, R = ()> {
    pub reply: R,
    pub records: Vec<M::Record>,
    pub changes: Vec<M::Change>,
    /// A deadline replaces the timer's earlier one, and `None` cancels it.
    pub timers: Vec<(M::Timer, Option<Instant>)>,
    pub effects: Vec<M::Effect>,
    pub events: Vec<M::Event>,
}

impl<M: Machine> Default for Step<M> {
    fn default() -> Self {
        Self::reply(())
    }
}

impl<M: Machine, R> Step<M, R> {
    pub fn reply(reply: R) -> Self {
        Self { reply, records: vec![], changes: vec![], timers: vec![], effects: vec![], events: vec![] }
    }

    pub fn record(mut self, record: M::Record) -> Self {
        self.records.push(record);
        self
    }

    pub fn change(mut self, change: M::Change) -> Self {
        self.changes.push(change);
        self
    }

    pub fn arm(mut self, timer: M::Timer, deadline: Instant) -> Self {
        self.timers.push((timer, Some(deadline)));
        self
    }

    pub fn effect(mut self, effect: M::Effect) -> Self {
        self.effects.push(effect);
        self
    }

    pub fn event(mut self, event: M::Event) -> Self {
        self.events.push(event);
        self
    }

    /// Adds everything that `next` decided after this step's own decisions.
    pub fn and(mut self, next: Step<M>) -> Self {
        self.records.extend(next.records);
        self.changes.extend(next.changes);
        self.timers.extend(next.timers);
        self.effects.extend(next.effects);
        self.events.extend(next.events);
        self
    }

    /// With `validate_only`, keeps the reply and changes nothing.
    pub fn unless(self, validate_only: bool) -> Self {
        if validate_only { Self::reply(self.reply) } else { self }
    }

    pub fn map<T>(self, reply: impl FnOnce(R) -> T) -> Step<M, T> {
        let Self { reply: old, records, changes, timers, effects, events } = self;
        Step { reply: reply(old), records, changes, timers, effects, events }
    }
}
