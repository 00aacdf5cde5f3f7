//! Leaving logs so that the next start has nothing to recover.

use super::{Derived, Log};
use crate::disk::{Disk, concurrently};
use crate::model::StorageError;

impl Log {
    /// Closes every log, even if some fail.
    pub fn close_all<S: Derived + Sync>(disk: &Disk, mut logs: Vec<(&mut Self, &S)>) -> Result<(), StorageError> {
        let is_behind = |log: &Self| log.failure.is_none() && log.checkpointed_offset < log.end_offset();
        let mut behind: Vec<_> = logs.iter_mut().filter(|(log, _)| is_behind(log)).collect();
        let count = behind.len();
        if disk.is_worth_bulk_sync(count) {
            behind.retain(|(log, state)| log.draft_checkpoint(log.summaries().copied().collect(), *state).is_ok());
            if disk.sync_in_bulk(count) {
                behind.retain(|(log, _)| log.adopt_draft().is_ok());
                if disk.sync_in_bulk(count) {
                    behind.into_iter().for_each(|(log, _)| log.checkpointed_offset = log.end_offset());
                }
            }
        }
        concurrently(logs.into_iter(), |(log, state)| log.close(state)).into_iter().collect()
    }

    /// Lets the next start open the log without reading it.
    pub fn close(&mut self, state: &impl Derived) -> Result<(), StorageError> {
        if let Some(failure) = self.failure.clone() {
            return self.cut_unsyncable().and(Err(failure));
        }
        if self.checkpointed_offset < self.end_offset() {
            return self.checkpoint(state);
        }
        self.save_indexes();
        Ok(())
    }

    /// After a failed sync the system may show bytes that it will never store, and the next start would trust them.
    fn cut_unsyncable(&mut self) -> Result<(), StorageError> {
        let durable_offset = self.synced_offset.max(self.checkpointed_offset);
        let segment = self.active_segment();
        if segment.file.sync().is_ok() {
            return Ok(());
        }
        let end = segment.seek(durable_offset.max(segment.summary.base_offset))?;
        segment.file.truncate(end.position)
    }
}
