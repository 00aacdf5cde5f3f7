//! Which records of a partition each share group has delivered, locked and finished.
//!
//! Acquisitions are volatile, so a restart delivers locked records again. What members say about them is journaled.

mod acknowledge;
mod acquire;
mod tally;
#[cfg(test)]
mod tests;
mod window;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub use self::acknowledge::{Acknowledgement, Verdict};
pub use self::acquire::{Acquired, Demand, Span};
pub use self::tally::Tally;
pub use self::window::{Failure, Holder};
use self::window::{Lock, Run, Window};
use crate::model::{Machine, Now, Step, StorageError, TopicId, TopicPartition};

/// One partition as one share group sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharePartition {
    pub group: Arc<str>,
    pub partition: TopicPartition,
}

/// A group's settings.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub lock_duration_ms: i32,
    pub delivery_limit: i16,
    /// How far past the oldest unfinished record a delivery may reach.
    pub max_locks: i64,
    pub renewable: bool,
    pub dead_letters: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShareError {
    #[error("the share group has not fetched from this partition")]
    NotStarted,
    #[error("this member does not hold offset {0}: its lock has expired, or it was never delivered to it")]
    NotHeld(i64),
    #[error("locks cannot be renewed, as the group's share.renew.acknowledge.enable is off")]
    RenewalDisabled,
    #[error("the acknowledgement is not valid: {0}")]
    Malformed(&'static str),
    #[error(transparent)]
    Storage(#[from] StorageError),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// Forgets every delivery. After -1, the next fetch chooses a start.
    Started(SharePartition, i64),
    /// Everything before this offset is finished, having left the log or never been a record.
    Skipped(SharePartition, i64),
    Settled(SharePartition, Vec<Run>),
    TopicForgotten(Arc<str>, TopicId),
}

pub enum Change {
    /// New deliveries, or renewals.
    Locked(SharePartition, Vec<Run>, Lock),
    /// A member has the batch that ends before this offset.
    Sent(SharePartition, i64),
}

pub enum Effect {
    /// A fetch that found nothing here may now find something.
    Available(TopicPartition),
    /// These records are to be copied to the group's dead-letter topic, and then finished.
    DeadLetter(SharePartition, Vec<DeadLetter>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    pub offset: i64,
    pub deliveries: i16,
    pub failure: Failure,
}

/// Records that were given up on because they reached the delivery limit.
pub struct Exhausted {
    pub key: SharePartition,
    pub first_offset: i64,
    pub count: usize,
    pub deliveries: i16,
}

/// How far a group has come in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The oldest unfinished offset, or -1 if the start was unset.
    pub start: i64,
    finished_after_start: i64,
}

impl Progress {
    /// Negative if the start was set past the end.
    pub fn lag(self, end_offset: i64) -> i64 {
        end_offset.saturating_sub(self.start + self.finished_after_start)
    }
}

#[derive(Default)]
pub struct Shares {
    groups: HashMap<Arc<str>, BTreeMap<TopicPartition, Window>>,
}

impl Machine for Shares {
    type Record = Record;
    type Change = Change;
    /// Fires at a partition's earliest lock expiry.
    type Timer = SharePartition;
    type Effect = Effect;
    type Event = Exhausted;

    fn apply(&mut self, record: Record) {
        match record {
            Record::Started(key, start) => {
                self.groups.entry(key.group).or_default().insert(key.partition, Window::new(start));
            }
            Record::Skipped(key, start) => self.update(&key, |window| window.skip_to(start)),
            Record::Settled(key, runs) => self.update(&key, |window| window.set(&runs, None)),
            Record::TopicForgotten(group, topic) => {
                if let Some(windows) = self.groups.get_mut(&group) {
                    windows.retain(|partition, _| partition.topic != topic);
                }
            }
        }
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::Locked(key, runs, lock) => self.update(&key, |window| window.set(&runs, Some(lock))),
            Change::Sent(key, end) => self.update(&key, |window| window.sent_end = end.max(window.sent_end)),
        }
    }

    fn snapshot(&self) -> Vec<Record> {
        let records = |(key, window): (SharePartition, &Window)| {
            [Record::Started(key.clone(), window.start()), Record::Settled(key, window.durable_runs())]
        };
        self.groups.keys().flat_map(|group| self.windows(group)).flat_map(records).collect()
    }
}

impl Shares {
    fn window(&self, key: &SharePartition) -> Result<&Window, ShareError> {
        let window = self.groups.get(&key.group).and_then(|windows| windows.get(&key.partition));
        window.filter(|window| window.start() >= 0).ok_or(ShareError::NotStarted)
    }

    fn windows(&self, group: &Arc<str>) -> impl Iterator<Item = (SharePartition, &Window)> {
        let windows = self.groups.get(group).into_iter().flatten();
        windows.map(move |(&partition, window)| (SharePartition { group: Arc::clone(group), partition }, window))
    }

    fn update(&mut self, key: &SharePartition, update: impl FnOnce(&mut Window)) {
        if let Some(window) = self.groups.get_mut(&key.group).and_then(|windows| windows.get_mut(&key.partition)) {
            update(window);
        }
    }

    /// Every partition that the group has a start offset in.
    pub fn progress(&self, group: &Arc<str>) -> BTreeMap<TopicPartition, Progress> {
        let progress = |window: &Window| Progress { start: window.start(), finished_after_start: window.finished() };
        self.windows(group).map(|(key, window)| (key.partition, progress(window))).collect()
    }

    pub fn tallies(&self, group: &Arc<str>) -> BTreeMap<TopicPartition, Tally> {
        let started = self.windows(group).filter(|(_, window)| window.start() >= 0);
        started.map(|(key, window)| (key.partition, Tally::of(window))).collect()
    }

    /// Sets where the group starts in a partition, and forgets its deliveries there.
    pub fn start_at(&self, key: SharePartition, offset: i64) -> Step<Self> {
        Step::default().effect(Effect::Available(key.partition)).record(Record::Started(key, offset))
    }

    pub fn delete_offsets(&self, group: &Arc<str>, topic: TopicId) -> Step<Self> {
        Step::default().record(Record::TopicForgotten(Arc::clone(group), topic))
    }

    /// Emits again the dead letters that a restart interrupted.
    pub fn resume(&self) -> Step<Self> {
        let windows = self.groups.keys().flat_map(|group| self.windows(group));
        windows.fold(Step::default(), |step, (key, window)| step.and(send_dead_letters(key, &window.durable_runs())))
    }

    /// Brings every lock's expiry nearer, for a test.
    pub fn hasten_locks(&mut self, now: Now, elapsed: Duration) {
        let locks = self.groups.values_mut().flat_map(BTreeMap::values_mut).flat_map(Window::locks_mut);
        locks.for_each(|lock| lock.expires = now.hastened(lock.expires, elapsed));
    }

    pub fn forget_topic(&mut self, topic: TopicId) {
        self.groups.values_mut().for_each(|windows| windows.retain(|partition, _| partition.topic != topic));
    }

    pub fn forget_group(&mut self, group: &str) {
        self.groups.remove(group);
    }
}

fn send_dead_letters(key: SharePartition, runs: &[Run]) -> Step<Shares> {
    let letters: Vec<_> = runs.iter().flat_map(Run::dead_letters).collect();
    if letters.is_empty() { Step::default() } else { Step::default().effect(Effect::DeadLetter(key, letters)) }
}

/// Arms the partition's timer for the earliest of its locks and `new`.
fn arm_expiry<R>(step: Step<Shares, R>, key: &SharePartition, window: &Window, new: Instant) -> Step<Shares, R> {
    step.arm(key.clone(), window.expiries().fold(new, Instant::min))
}
