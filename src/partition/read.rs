//! Reading from a partition.

use std::ops::Range;

use super::{AbortedTransaction, Partition, TimedOffset};
use crate::batch::Header;
use crate::disk::FileSlice;
use crate::model::{Isolation, StorageError};

#[derive(Debug)]
pub struct Read {
    /// Whole batches. The first may begin before the offset that was asked for.
    pub records: Option<FileSlice>,
    /// Where the next read goes on.
    pub next_offset: i64,
    /// Empty unless the isolation is `ReadCommitted`.
    pub aborted: Vec<AbortedTransaction>,
    /// Whether visible records follow, which the size limit or a segment's end kept out.
    pub has_more: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("offset {offset} is outside the log, which runs from {log_start} to {end}")]
    OutOfRange { offset: i64, log_start: i64, end: i64 },
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl Partition {
    /// The batches from `offset` on that fit in `max_bytes`. With `whole_first_batch`, one always fits.
    pub fn read(
        &mut self,
        offset: i64,
        max_bytes: usize,
        whole_first_batch: bool,
        isolation: Isolation,
    ) -> Result<Read, ReadError> {
        let offsets = self.offsets();
        if !(offsets.log_start..=offsets.end).contains(&offset) {
            return Err(ReadError::OutOfRange { offset, log_start: offsets.log_start, end: offsets.end });
        }
        let visible_end = offsets.visible_end(isolation);
        if offset >= visible_end {
            return Ok(Read { records: None, next_offset: offset, aborted: Vec::new(), has_more: false });
        }
        let (records, next_offset) = self.log.read(offset..visible_end, max_bytes, whole_first_batch)?;
        let aborted = match (&records, isolation) {
            (Some(_), Isolation::ReadCommitted) => self.ledger.aborted.overlapping(offset..next_offset),
            _ => Vec::new(),
        };
        Ok(Read { records, next_offset, aborted, has_more: next_offset < visible_end })
    }

    pub fn is_aborted(&self, batch: &Header) -> bool {
        let overlapping = self.ledger.aborted.overlapping(batch.base_offset..batch.base_offset + 1);
        overlapping.iter().any(|aborted| aborted.producer_id == batch.producer_id)
    }

    /// The first visible record whose timestamp is at least `timestamp`.
    pub fn offset_for_time(
        &mut self,
        timestamp: i64,
        isolation: Isolation,
    ) -> Result<Option<TimedOffset>, StorageError> {
        self.log.find_by_time(self.visible(isolation), timestamp)
    }

    /// The first visible record with the highest timestamp.
    pub fn offset_of_max_timestamp(&mut self, isolation: Isolation) -> Result<Option<TimedOffset>, StorageError> {
        self.log.find_max_timestamp(self.visible(isolation))
    }

    /// The leader epoch in which `offset` was written.
    pub fn epoch_of(&self, offset: i64) -> i32 {
        self.ledger.epoch_starts.iter().rfind(|(_, start)| *start <= offset).map_or(0, |(epoch, _)| *epoch)
    }

    /// The offset after the last record of `epoch` and of those before it.
    pub fn end_of_epoch(&self, epoch: i32) -> i64 {
        let next = self.ledger.epoch_starts.iter().find(|(later, _)| *later > epoch);
        next.map_or(self.log.synced_offset(), |(_, start)| *start)
    }

    fn visible(&self, isolation: Isolation) -> Range<i64> {
        self.log_start..self.offsets().visible_end(isolation)
    }
}
