//! Reading on past damage, to the whole batches that follow it.

use std::ops::Range;

use super::Fault;
use super::index::Mark;
use super::scan::{READ_AHEAD_BYTES, Scan};
use crate::batch::{Batch, HEADER_BYTES, Header};
use crate::model::StorageError;

pub enum Piece {
    Whole(Batch),
    /// Bytes that hold no whole batch.
    Bad {
        positions: Range<u64>,
        cause: StorageError,
    },
}

pub struct Pieces {
    scan: Scan,
    end_position: u64,
    /// No batch in the file ends above this offset.
    end_offset: i64,
}

impl Pieces {
    pub fn new(scan: Scan, end_offset: i64) -> Self {
        Self { end_position: scan.end_position, scan, end_offset }
    }

    fn skip_bad(&mut self, from: Mark, cause: StorageError) -> Result<Piece, StorageError> {
        let next = self.find_whole(from)?.unwrap_or(Mark { position: self.end_position, ..from });
        self.scan.restart(next, self.end_position);
        Ok(Piece::Bad { positions: from.position..next.position, cause })
    }

    /// The start of the first whole batch that could follow the bad one at `from`.
    fn find_whole(&self, from: Mark) -> Result<Option<Mark>, StorageError> {
        let file = &self.scan.file;
        let mut position = from.position + 1;
        while position + HEADER_BYTES as u64 <= self.end_position {
            let window = file.read(position, READ_AHEAD_BYTES.min((self.end_position - position) as usize))?;
            for bytes in window.windows(HEADER_BYTES) {
                if let Ok(header) = Header::parse(bytes)
                    && (0..=i32::MAX.into()).contains(&header.base_offset.wrapping_sub(from.offset))
                    && header.next_offset() <= self.end_offset
                {
                    let start = Mark { offset: header.base_offset, position };
                    match Scan::new(file, start, self.end_position.min(start.after(&header).position), false).next() {
                        Some(Ok(_)) => return Ok(Some(start)),
                        Some(Err(Fault::Passing(error))) => return Err(error),
                        Some(Err(Fault::Lasting(_))) | None => {}
                    }
                }
                position += 1;
            }
        }
        Ok(None)
    }
}

impl Iterator for Pieces {
    type Item = Result<Piece, StorageError>;

    fn next(&mut self) -> Option<Self::Item> {
        let from = self.scan.mark;
        Some(match self.scan.next()? {
            Ok(batch) if batch.header.next_offset() <= self.end_offset => Ok(Piece::Whole(batch)),
            Ok(batch) => self.skip_bad(from, self.scan.misplaced(from, &batch.header).into()),
            Err(Fault::Lasting(cause)) => self.skip_bad(from, cause),
            Err(Fault::Passing(error)) => Err(error),
        })
    }
}
