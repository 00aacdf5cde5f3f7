//! Reads a segment's batches in order, and checks each.

use std::fmt::Display;

use bytes::Bytes;

use super::Fault;
use super::index::Mark;
use crate::batch::{Batch, BatchError, HEADER_BYTES, Header};
use crate::disk::File;

pub const READ_AHEAD_BYTES: usize = 256 << 10;

/// Ends every report of damage.
pub const REPAIR_HINT: &str = ". With the broker stopped, `ottla check --repair` saves the rest";

/// It ends after an error.
pub struct Scan {
    pub file: File,
    /// Just after the last good batch.
    pub mark: Mark,
    pub end_position: u64,
    /// Compaction leaves gaps between batches. Elsewhere a gap is damage that the CRC does not cover.
    allows_gaps: bool,
    /// The bytes from `mark` on.
    buffer: Bytes,
}

impl Scan {
    pub fn new(file: &File, from: Mark, end_position: u64, allows_gaps: bool) -> Self {
        Self { file: file.clone(), mark: from, end_position, allows_gaps, buffer: Bytes::new() }
    }

    pub fn restart(&mut self, from: Mark, end_position: u64) {
        *self = Self::new(&self.file, from, end_position, self.allows_gaps);
    }

    pub fn misplaced(&self, at: Mark, header: &Header) -> Fault {
        damage(&self.file, at, format_args!("the batch there claims offset {}", header.base_offset))
    }

    fn take(&mut self) -> Result<Batch, Fault> {
        self.fill(HEADER_BYTES)?;
        let header = Header::parse(&self.buffer).map_err(|cause| self.damage(cause))?;
        let follows =
            header.base_offset == self.mark.offset || self.allows_gaps && header.base_offset > self.mark.offset;
        if !follows || header.next_offset() <= header.base_offset {
            return Err(self.misplaced(self.mark, &header));
        }
        self.fill(header.size())?;
        let batch = Batch::take(&mut self.buffer).map_err(|cause| self.damage(cause))?;
        self.mark = self.mark.after(&header);
        Ok(batch)
    }

    fn fill(&mut self, needed_bytes: usize) -> Result<(), Fault> {
        let remaining_bytes = (self.end_position - self.mark.position) as usize;
        if needed_bytes > remaining_bytes {
            return Err(self.damage(BatchError::Truncated));
        }
        if needed_bytes > self.buffer.len() {
            // Taking the next header along lets a run of large batches be read once each.
            let length = (needed_bytes + HEADER_BYTES).max(READ_AHEAD_BYTES).min(remaining_bytes);
            self.buffer = self.file.read(self.mark.position, length)?;
        }
        Ok(())
    }

    fn damage(&self, cause: impl Display) -> Fault {
        damage(&self.file, self.mark, cause)
    }
}

impl Iterator for Scan {
    type Item = Result<Batch, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.mark.position < self.end_position).then(|| self.take().inspect_err(|_| self.end_position = 0))
    }
}

pub fn damage(file: &File, at: Mark, cause: impl Display) -> Fault {
    let Mark { offset, position } = at;
    Fault::Lasting(
        file.error("read", format_args!("it is damaged at byte {position} (offset {offset}): {cause}{REPAIR_HINT}")),
    )
}
