//! Reading records one by one, for people.

use std::ops::Range;

use super::{LiveTopic, PartitionError};
use crate::batch::{Batch, BatchError, Record};
use crate::model::{Isolation, StorageError};

const READ_BYTES: usize = 128 << 10;

/// What became of a record's transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Committed,
    Aborted,
    Open,
}

impl LiveTopic {
    /// Gives `visit` the records of one read from the start of `offsets`. Returns where the next read goes on, and the
    /// bytes that this one took.
    pub fn scan(
        &self,
        index: i32,
        offsets: Range<i64>,
        mut visit: impl FnMut(Record<'_>, Option<Fate>),
    ) -> Result<(i64, usize), PartitionError> {
        let cell = self.partition(index)?;
        let read = cell.with(|partition| {
            // Retention may have passed the start since it was chosen.
            let start = offsets.start.max(partition.offsets().log_start);
            partition.read(start, READ_BYTES, true, Isolation::ReadUncommitted)
        })??;
        let Some(slice) = read.records else { return Ok((offsets.end, 0)) };
        let damaged = |error: BatchError| StorageError::new("read topic", self.spec.name.as_ref().as_ref(), error);
        let mut bytes = slice.read()?;
        while !bytes.is_empty() {
            let batch = Batch::take(&mut bytes).map_err(damaged)?;
            let header = batch.header;
            if header.base_offset >= offsets.end {
                break;
            }
            if header.is_control() {
                continue;
            }
            let fate = header.is_transactional().then(|| {
                cell.with(|partition| {
                    match partition.producer(header.producer_id).and_then(|it| it.transaction_first_offset) {
                        Some(first) if first <= header.base_offset => Fate::Open,
                        _ if partition.is_aborted(&header) => Fate::Aborted,
                        _ => Fate::Committed,
                    }
                })
            });
            let fate = fate.transpose()?;
            for record in batch.contents().map_err(damaged)?.records() {
                let record = record.map_err(damaged)?;
                if offsets.contains(&record.offset) {
                    visit(record, fate);
                }
            }
        }
        Ok((read.next_offset.min(offsets.end), slice.len()))
    }
}
