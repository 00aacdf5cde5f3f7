//! Letting go of old records and idle producers.

use super::Partition;
use crate::config::TopicConfig;
use crate::log::Obsolete;
use crate::model::{Now, StorageError};

/// What a look at a partition found.
#[derive(Debug, PartialEq, Eq)]
pub enum Due<Work> {
    Now(Work),
    /// There will be work when the wall clock reads this, or sooner if the partition or its config changes.
    At(i64),
    Never,
}

impl<Work> Due<Work> {
    pub(super) fn at(wall_ms: Option<i64>) -> Self {
        wall_ms.filter(|wall_ms| *wall_ms < i64::MAX).map_or(Self::Never, Self::At)
    }
}

impl Partition {
    /// Where retention moves the log start. As in Kafka, whole segments go, oldest first, and the active one too.
    pub fn retention(&mut self, config: &TopicConfig, now: Now) -> Due<i64> {
        self.follow_clock(now);
        if !config.cleanup_policy.delete {
            return Due::Never;
        }
        let visible = || self.log.summaries().filter(|it| it.end_offset() > self.log_start && !it.is_empty());
        let size_bytes: u64 = visible().map(|segment| segment.size_bytes()).sum();
        let mut excess_bytes = u64::try_from(config.retention_bytes).map_or(0, |kept| size_bytes.saturating_sub(kept));

        let (mut log_start, mut next_ms) = (self.log.end_offset(), None);
        for segment in visible() {
            let expiry_ms = (config.retention_ms >= 0)
                .then(|| self.aging.wall_ms_at(segment.end_offset(), segment.newest_ms(), config.retention_ms));
            let goes = excess_bytes >= segment.size_bytes() || expiry_ms.is_some_and(|it| it < now.wall_ms);
            if !goes || segment.end_offset() > self.log.synced_offset() {
                (log_start, next_ms) = (segment.base_offset, expiry_ms.map(|it| it.saturating_add(1)));
                break;
            }
            excess_bytes = excess_bytes.saturating_sub(segment.size_bytes());
        }
        // Compaction can empty the first segments, and that is no reason to move the log start.
        let drops_any = visible().next().is_some_and(|first| first.base_offset < log_start);
        if drops_any { Due::Now(log_start) } else { Due::at(next_ms) }
    }

    /// Drops the segments that lie wholly below the log start. No compaction may be under way.
    pub fn drop_hidden(&mut self) -> Result<Obsolete, StorageError> {
        if self.log_start == self.log.end_offset() && !self.log.active().is_empty() {
            self.log.roll()?;
        }
        self.ledger.aborted.forget_before(self.log_start);
        self.aging.forget_before(self.log_start);
        self.log.drop_before(self.log_start, &self.ledger)
    }

    /// Forgets the producers that have been idle for `idle_ms`, and says when the next one will have been.
    pub fn expire_producers(&mut self, idle_ms: i64, now: Now) -> Option<i64> {
        self.follow_clock(now);
        self.ledger.producers.expire(now.wall_ms - idle_ms);
        self.ledger.producers.longest_idle_since_ms().map(|written_ms| written_ms + idle_ms)
    }
}
