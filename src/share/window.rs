//! The state of each offset from a group's oldest unfinished record to its newest delivered one.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::DeadLetter;

/// Names the share session that holds a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holder(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lock {
    pub holder: Holder,
    pub expires: Instant,
}

/// Why a record was given up on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    Rejected,
    DeliveryLimit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// To be delivered, unless it is locked.
    #[default]
    Open,
    /// On its way to the dead-letter topic.
    Failed(Failure),
    Finished,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub status: Status,
    /// This counts the delivery under way, if the slot is locked.
    pub deliveries: i16,
    pub lock: Option<Lock>,
}

impl Slot {
    pub fn is_available(&self) -> bool {
        self.status == Status::Open && self.lock.is_none()
    }

    pub fn is_held_by(&self, holder: Holder) -> bool {
        self.lock.is_some_and(|lock| lock.holder == holder)
    }
}

/// Consecutive offsets in the same state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub offsets: RangeInclusive<i64>,
    pub status: Status,
    pub deliveries: i16,
}

impl Run {
    /// Adds an offset that is above all those in `runs`.
    pub fn extend(runs: &mut Vec<Self>, offset: i64, status: Status, deliveries: i16) {
        match runs.last_mut() {
            Some(run) if *run.offsets.end() + 1 == offset && (run.status, run.deliveries) == (status, deliveries) => {
                run.offsets = *run.offsets.start()..=offset;
            }
            _ => runs.push(Self { offsets: offset..=offset, status, deliveries }),
        }
    }

    pub fn dead_letters(&self) -> Vec<DeadLetter> {
        let Status::Failed(failure) = self.status else { return Vec::new() };
        self.offsets.clone().map(|offset| DeadLetter { offset, deliveries: self.deliveries, failure }).collect()
    }
}

/// The first slot is never finished. Offsets past the last slot have never been delivered.
pub struct Window {
    start: i64,
    slots: VecDeque<Slot>,
    /// The end of the furthest batch that a member was sent, though it may have been given only a part of it.
    pub sent_end: i64,
}

impl Window {
    pub fn new(start: i64) -> Self {
        Self { start, slots: VecDeque::new(), sent_end: start }
    }

    pub fn start(&self) -> i64 {
        self.start
    }

    pub fn end(&self) -> i64 {
        self.start + self.slots.len() as i64
    }

    /// The state of any offset from the start on.
    pub fn slot(&self, offset: i64) -> Slot {
        self.slots.get((offset - self.start) as usize).copied().unwrap_or_default()
    }

    pub fn slots(&self) -> impl Iterator<Item = (i64, &Slot)> {
        self.slots.iter().enumerate().map(|(index, slot)| (self.start + index as i64, slot))
    }

    pub fn expiries(&self) -> impl Iterator<Item = Instant> {
        self.slots.iter().filter_map(|slot| Some(slot.lock?.expires))
    }

    pub fn locks_mut(&mut self) -> impl Iterator<Item = &mut Lock> {
        self.slots.iter_mut().filter_map(|slot| slot.lock.as_mut())
    }

    pub fn finished(&self) -> i64 {
        self.slots.iter().filter(|slot| slot.status == Status::Finished).count() as i64
    }

    /// What a restart should find: a delivery under way has not happened.
    pub fn durable_runs(&self) -> Vec<Run> {
        let mut runs = Vec::new();
        for (offset, slot) in self.slots() {
            Run::extend(&mut runs, offset, slot.status, slot.deliveries - i16::from(slot.lock.is_some()));
        }
        runs
    }

    pub fn set(&mut self, runs: &[Run], lock: Option<Lock>) {
        for run in runs.iter().filter(|run| *run.offsets.end() >= self.start) {
            let first = (run.offsets.start() - self.start).max(0) as usize;
            let end = (run.offsets.end() - self.start) as usize + 1;
            self.slots.resize(self.slots.len().max(end), Slot::default());
            let slot = Slot { status: run.status, deliveries: run.deliveries, lock };
            self.slots.range_mut(first..end).for_each(|old| *old = slot);
        }
        self.skip_to(self.start);
    }

    pub fn skip_to(&mut self, offset: i64) {
        let passed = self.slots().take_while(|(at, slot)| *at < offset || slot.status == Status::Finished).count();
        self.slots.drain(..passed);
        self.start = offset.max(self.start + passed as i64);
    }
}
