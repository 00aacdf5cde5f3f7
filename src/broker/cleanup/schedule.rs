//! When each partition is next looked at.
//!
//! Kafka looks at every log at fixed intervals, and applications count on the slack: records with old timestamps can be
//! read until the next check. So chores run at the same ticks here, but only at those at which there may be work.

use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::broker::clock;
use crate::broker::timers::Timers;
use crate::config::Settings;
use crate::model::{Now, TopicId, TopicPartition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chore {
    /// Removing the files below the log start, which no client can tell, so it waits for no tick.
    Removal,
    Retention,
    Compaction,
    ProducerExpiry,
}

impl Chore {
    const ALL: [Self; 4] = [Self::Removal, Self::Retention, Self::Compaction, Self::ProducerExpiry];
    const TIMED: [Self; 3] = [Self::Retention, Self::Compaction, Self::ProducerExpiry];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// Finding out which of a topic's partitions have files, and arming those.
    Survey(TopicId),
    Chore(TopicPartition, Chore),
}

/// Each has a worker of its own, so that space is freed while a compaction takes its minutes.
#[derive(Clone, Copy)]
pub enum Lane {
    Brief,
    Compaction,
}

impl Lane {
    pub const ALL: [Self; 2] = [Self::Brief, Self::Compaction];
}

impl Task {
    fn lane(self) -> usize {
        (if let Self::Chore(_, Chore::Compaction) = self { Lane::Compaction } else { Lane::Brief }) as usize
    }
}

pub struct Schedule {
    pub started: Now,
    queue: Mutex<Queue>,
    changed: [Notify; Lane::ALL.len()],
}

struct Queue {
    timers: [Timers<Task>; Lane::ALL.len()],
    ticks: Ticks,
}

struct Ticks {
    first_retention_ms: i64,
    retention_ms: i64,
    compaction_ms: i64,
    producer_expiry_ms: i64,
}

impl Ticks {
    fn new(settings: &Settings) -> Self {
        let (delay_ms, retention_ms) = (settings.log_initial_task_delay_ms, settings.log_retention_check_interval_ms);
        let keeps_delay = settings.strict || settings.is_set("log.initial.task.delay.ms");
        Self {
            first_retention_ms: if keeps_delay { delay_ms } else { delay_ms.min(retention_ms) },
            retention_ms,
            compaction_ms: settings.log_cleaner_backoff_ms.max(1),
            producer_expiry_ms: settings.producer_id_expiration_check_interval_ms.into(),
        }
    }

    /// The chore's first tick after `elapsed_ms`. Both count from the broker's start.
    fn next_ms(&self, chore: Chore, elapsed_ms: i64) -> i64 {
        let (first_ms, interval_ms) = match chore {
            Chore::Removal => return elapsed_ms,
            Chore::Retention => (self.first_retention_ms, self.retention_ms),
            Chore::Compaction => (self.compaction_ms, self.compaction_ms),
            Chore::ProducerExpiry => (self.producer_expiry_ms, self.producer_expiry_ms),
        };
        let passed = if elapsed_ms < first_ms { 0 } else { (elapsed_ms - first_ms) / interval_ms + 1 };
        first_ms.saturating_add(passed.saturating_mul(interval_ms))
    }
}

impl Schedule {
    pub fn new(settings: &Settings) -> Self {
        let queue = Queue { timers: Default::default(), ticks: Ticks::new(settings) };
        Self { started: clock::now(), queue: Mutex::new(queue), changed: Default::default() }
    }

    pub fn configure(&self, settings: &Settings) {
        self.queue.lock().ticks = Ticks::new(settings);
    }

    /// For a topic that was there at the start, or whose config has changed.
    pub fn survey(&self, topic: TopicId) {
        self.bring_forward(&mut self.queue.lock(), Task::Survey(topic), self.started.instant);
    }

    /// For a partition that has changed: each chore looks at it at its next tick.
    pub fn arm(&self, id: TopicPartition) {
        let now = Instant::now();
        Chore::TIMED.into_iter().for_each(|chore| self.arm_chore(id, chore, now));
    }

    /// Runs the chore at its first tick after `earliest`, unless it is to run sooner.
    pub fn arm_chore(&self, id: TopicPartition, chore: Chore, earliest: Instant) {
        let mut queue = self.queue.lock();
        let tick_ms = queue.ticks.next_ms(chore, (earliest - self.started.instant).as_millis() as i64);
        self.bring_forward(&mut queue, Task::Chore(id, chore), self.started.after_ms(tick_ms));
    }

    /// For a task whose tick has come, and which could not run.
    pub fn put_off(&self, task: Task, deadline: Instant) {
        self.bring_forward(&mut self.queue.lock(), task, deadline);
    }

    pub fn forget(&self, id: TopicPartition) {
        let mut queue = self.queue.lock();
        for task in Chore::ALL.map(|chore| Task::Chore(id, chore)) {
            queue.timers[task.lane()].set(task, None);
        }
    }

    fn bring_forward(&self, queue: &mut Queue, task: Task, deadline: Instant) {
        let timers = &mut queue.timers[task.lane()];
        if timers.deadline(&task).is_none_or(|planned| deadline < planned) && timers.set(task, Some(deadline)) {
            self.changed[task.lane()].notify_one();
        }
    }

    pub fn take_due(&self, lane: Lane) -> Result<Task, Option<Instant>> {
        self.queue.lock().timers[lane as usize].take_due(Instant::now())
    }

    pub async fn next(&self, lane: Lane) -> Task {
        let changed = &self.changed[lane as usize];
        loop {
            match self.take_due(lane) {
                Ok(task) => return task,
                Err(None) => changed.notified().await,
                Err(Some(deadline)) => _ = tokio::time::timeout_at(deadline.into(), changed.notified()).await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks_after(pairs: &[(&str, &str)], chore: Chore, elapsed_ms: [i64; 3]) -> [i64; 3] {
        let ticks = Ticks::new(&Settings::from_pairs(pairs.iter().copied()).unwrap());
        elapsed_ms.map(|elapsed_ms| ticks.next_ms(chore, elapsed_ms))
    }

    #[test]
    fn chores_run_at_kafkas_ticks() {
        assert_eq!(ticks_after(&[], Chore::Retention, [0, 30_000, 400_000]), [30_000, 330_000, 630_000]);
        assert_eq!(ticks_after(&[], Chore::Compaction, [0, 14_999, 15_000]), [15_000, 15_000, 30_000]);
    }

    #[test]
    fn a_short_interval_waits_for_the_initial_delay_only_if_somebody_set_that() {
        let interval = ("log.retention.check.interval.ms", "100");
        assert_eq!(ticks_after(&[interval], Chore::Retention, [0, 100, 250]), [100, 200, 300]);
        let delay = ("log.initial.task.delay.ms", "30000");
        assert_eq!(ticks_after(&[interval, delay], Chore::Retention, [0, 250, 30_001]), [30_000, 30_000, 30_100]);
    }
}
