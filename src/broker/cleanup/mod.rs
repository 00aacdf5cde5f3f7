//! Retention, compaction and the expiry of producers, done in the background.

mod compaction;
mod controls;
mod schedule;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::controls::CleanupError;
use self::schedule::Task;
pub use self::schedule::{Chore, Lane, Schedule};
use super::partitions::PartitionCell;
use super::{Broker, LiveTopic, PartitionError, TopicRef, clock};
use crate::model::{TopicId, TopicPartition};
use crate::partition::{self, Due};

const RETRY_DELAY: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_millis(20);
const BUSY_DELAY: Duration = Duration::from_secs(1);

/// What the wall clock will read when a chore next has work, if it will.
type Next = Result<Option<i64>, PartitionError>;

impl Broker {
    pub(super) async fn run_cleanup(self: Arc<Self>, lane: Lane) {
        loop {
            let first = self.cleanup.next(lane).await;
            let broker = Arc::clone(&self);
            // A panic has been logged, and the other partitions still need their turns.
            _ = tokio::task::spawn_blocking(move || {
                let later = std::iter::from_fn(|| broker.cleanup.take_due(lane).ok());
                std::iter::once(first).chain(later).for_each(|task| broker.run_task(task));
            })
            .await;
        }
    }

    fn run_task(self: &Arc<Self>, task: Task) {
        match task {
            Task::Survey(topic) => self.survey(topic),
            Task::Chore(id, chore) => {
                let Ok(topic) = self.topic(&TopicRef::Id(id.topic)) else { return };
                let Ok(cell) = topic.partition(id.partition) else { return };
                // The other partitions must not wait for the end of this one's compaction.
                let Some(cleaning) = cell.try_begin_cleanup(PATIENCE) else {
                    return self.cleanup.put_off(task, Instant::now() + BUSY_DELAY);
                };
                if let Err(PartitionError::Storage(error)) =
                    cleaning.and_then(|_cleaning| self.do_chore(&topic, cell, chore))
                {
                    tracing::warn!("cleanup of {}-{} is put off: {error}", topic.spec.name, id.partition);
                }
            }
        }
    }

    fn survey(&self, id: TopicId) {
        let Ok(topic) = self.topic(&TopicRef::Id(id)) else { return };
        // Looking at a partition that has no files does no harm.
        let all = |_| topic.partitions.iter().collect();
        self.stored_partitions(&topic).unwrap_or_else(all).into_iter().for_each(|cell| cell.arm_cleanup());
    }

    /// The partitions that have files. It opens none.
    pub(super) fn stored_partitions<'a>(
        &self,
        topic: &'a LiveTopic,
    ) -> Result<Vec<&'a Arc<PartitionCell>>, PartitionError> {
        let numbers = partition::stored_partitions(&self.folder.disk, topic.spec.id)?;
        Ok(numbers.into_iter().filter_map(|number| topic.partition(number).ok()).collect())
    }

    /// Does whatever is due, and schedules the next look. The caller has begun the partition's cleanup.
    fn do_chore(self: &Arc<Self>, topic: &LiveTopic, cell: &PartitionCell, chore: Chore) -> Result<(), PartitionError> {
        let compacts = topic.config.cleanup_policy.compact && self.settings().log_cleaner_enable;
        if chore == Chore::Compaction && !compacts {
            return Ok(());
        }
        let next = match chore {
            Chore::Removal => self.remove_hidden(cell).map(|()| None),
            Chore::Retention => self.apply_retention(topic, cell),
            Chore::Compaction => self.compact_if_due(topic, cell, false),
            Chore::ProducerExpiry => {
                let idle_ms = self.settings().producer_id_expiration_ms.into();
                cell.with(|partition| partition.expire_producers(idle_ms, clock::now()))
            }
        };
        let now = clock::now();
        match next {
            Ok(Some(wall_ms)) => self.cleanup.arm_chore(cell.id, chore, now.instant_at(wall_ms)),
            // A log that has failed stays so until a restart.
            Err(_) if cell.has_failed() => {}
            Err(PartitionError::Storage(_)) => self.cleanup.arm_chore(cell.id, chore, now.instant + RETRY_DELAY),
            Ok(None) | Err(_) => {}
        }
        next.map(drop)
    }

    /// Moving the log start changes the partition, which brings the removal of its files and another look.
    fn apply_retention(self: &Arc<Self>, topic: &LiveTopic, cell: &PartitionCell) -> Next {
        // A crash may have come between the two.
        self.remove_hidden(cell)?;
        match cell.with(|partition| partition.retention(&topic.config, clock::now()))? {
            Due::Now(log_start) => self.journal_log_start(cell.id, log_start).map(|()| None),
            Due::At(wall_ms) => Ok(Some(wall_ms)),
            Due::Never => Ok(None),
        }
    }

    fn remove_hidden(&self, cell: &PartitionCell) -> Result<(), PartitionError> {
        let disk = &self.folder.disk;
        cell.with(|partition| disk.with_reserve(|| partition.drop_hidden()))??.remove();
        disk.fill_reserve();
        Ok(())
    }

    /// It does not wait for the sync, so that many partitions share one.
    fn journal_log_start(self: &Arc<Self>, id: TopicPartition, offset: i64) -> Result<(), PartitionError> {
        let mut control = self.control.lock();
        let step = control.state.topics.move_log_start(id, offset);
        Ok(control.commit(self, step)?)
    }
}
