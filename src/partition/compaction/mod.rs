//! Compaction: keeping only the latest record of each key.
//!
//! The partition plans a round under its lock. The round then reads and copies sealed segments without it, and hands
//! back one replacement at a time, oldest first. So a crash never leaves a tombstone gone and its value still there.

mod keys;
mod round;
mod sieve;

use super::{Due, Partition};
use crate::config::TopicConfig;
use crate::log::{Fault, Obsolete, Summary};
use crate::model::{Now, StorageError};
pub use round::{Progress, Replacement, Round};

impl Partition {
    /// The offset up to which the log should be compacted. With `eager`, any dirty ratio is enough.
    pub fn compaction(&mut self, config: &TopicConfig, eager: bool, now: Now) -> Due<i64> {
        self.follow_clock(now);
        if !config.cleanup_policy.compact {
            return Due::Never;
        }
        let (dirty_offset, stable_offset) = (self.dirty_offset(), self.offsets().last_stable);
        let sealed = self.log.summaries().take(self.log.summaries().len() - 1);
        let settled = sealed.filter(|it| (self.log_start + 1..=stable_offset).contains(&it.end_offset()));
        let (clean, mut dirty): (Vec<&Summary>, Vec<_>) = settled.partition(|it| it.end_offset() <= dirty_offset);

        let lag_end_ms =
            |it: &Summary| self.aging.wall_ms_at(it.end_offset(), it.newest_ms(), config.min_compaction_lag_ms);
        let young = dirty.iter().position(|it| config.min_compaction_lag_ms > 0 && lag_end_ms(it) > now.wall_ms);
        let released_ms = young.map(|position| lag_end_ms(dirty[position]));
        dirty.truncate(young.unwrap_or(dirty.len()));

        let overdue_ms = dirty
            .first()
            .map(|it| self.aging.wall_ms_at(it.end_offset(), it.oldest_ms(), config.max_compaction_lag_ms));
        let bytes = |segments: &[&Summary]| segments.iter().map(|it| it.size_bytes()).sum::<u64>() as f64;
        let is_dirty_enough = bytes(&dirty) > config.min_cleanable_dirty_ratio * (bytes(&dirty) + bytes(&clean));
        let has_come = |wall_ms: Option<i64>| wall_ms.is_some_and(|wall_ms| wall_ms <= now.wall_ms);

        match dirty.last() {
            Some(last) if eager || is_dirty_enough || has_come(overdue_ms) => Due::Now(last.end_offset()),
            // Leaving the dirty part alone keeps tombstones from making every pass the cause of another.
            _ if has_come(self.ledger.delete_horizon_ms) => Due::Now(dirty_offset),
            _ => Due::at([released_ms, overdue_ms, self.ledger.delete_horizon_ms].into_iter().flatten().min()),
        }
    }

    /// Plans a round towards `end_offset`, which [`Self::compaction`] gave. No segment may be dropped until it ends.
    pub fn begin_compaction(&mut self, end_offset: i64, config: &TopicConfig, now: Now) -> Result<Round, StorageError> {
        self.follow_clock(now);
        let sealed = self.log.summaries().take(self.log.summaries().len() - 1);
        let count = sealed.take_while(|segment| segment.base_offset < end_offset).count();
        Ok(Round {
            segments: self.log.sealed_segments(count)?,
            dirty: self.dirty_offset()..end_offset,
            stable_offset: self.offsets().last_stable,
            aborted: self.ledger.aborted.ranges(),
            aging: self.aging.clone(),
            wall_ms: now.wall_ms,
            delete_retention_ms: config.delete_retention_ms,
            segment_bytes: config.segment_bytes as u64,
        })
    }

    pub fn replace_segments(&mut self, replacement: Replacement) -> Result<Obsolete, StorageError> {
        // A consumer that is told of a transaction whose marker never comes would skip the producer's later ones.
        let remaining = self.ledger.aborted.without_markers(&replacement.dropped_markers);
        let earlier = std::mem::replace(&mut self.ledger.aborted, remaining);
        self.log.replace(replacement.rewrite, &self.ledger).inspect_err(|_| self.ledger.aborted = earlier)
    }

    /// Takes a round's outcome, and returns the offset that the log is now compacted to.
    pub fn finish_compaction(&mut self, outcome: Result<Progress, Fault>) -> Result<i64, StorageError> {
        let progress = outcome.map_err(|fault| self.log.report(fault))?;
        self.ledger.compacted_offset = progress.compacted_offset;
        self.ledger.delete_horizon_ms = progress.delete_horizon_ms;
        self.log.checkpoint(&self.ledger)?;
        Ok(progress.compacted_offset)
    }

    fn dirty_offset(&self) -> i64 {
        self.ledger.compacted_offset.max(self.log_start)
    }
}
