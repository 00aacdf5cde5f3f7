//! Finding batches by offset and records by time.

use std::ops::{ControlFlow, Range};

use super::index::Mark;
use super::scan::damage;
use super::segment::Segment;
use super::{Fault, Log};
use crate::batch::{Batch, NO_TIMESTAMP};
use crate::disk::FileSlice;
use crate::model::StorageError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOffset {
    pub offset: i64,
    pub timestamp: i64,
}

impl Log {
    /// Every stored batch, oldest first. Stop at the first error.
    pub fn batches(&self) -> impl Iterator<Item = Result<Batch, StorageError>> {
        let scans =
            self.segments.iter().map(|segment| segment.scan(segment.summary.start(), segment.summary.size_bytes()));
        scans.flatten().map(|batch| Ok(batch?))
    }

    /// Whole batches of one segment, from the first that reaches into `offsets`, which must end between batches.
    ///
    /// Also returns the offset to go on from. That is the range's end if nothing is left in it.
    pub fn read(
        &mut self,
        offsets: Range<i64>,
        max_bytes: usize,
        whole_first_batch: bool,
    ) -> Result<(Option<FileSlice>, i64), StorageError> {
        let end_offset = offsets.end;
        let Some(segment) = self.overlapping(&offsets).next() else { return Ok((None, end_offset)) };
        let outcome = segment.read(offsets, max_bytes, whole_first_batch);
        outcome.map_err(|fault| self.report(fault))
    }

    /// The first record in `offsets` whose timestamp is at least `timestamp`.
    pub fn find_by_time(&mut self, offsets: Range<i64>, timestamp: i64) -> Result<Option<TimedOffset>, StorageError> {
        let mut found = self.overlapping(&offsets).map(|segment| segment.find_by_time(&offsets, timestamp));
        let outcome = found.find_map(Result::transpose).transpose();
        drop(found);
        outcome.map_err(|fault| self.report(fault))
    }

    /// The first record in `offsets` that has their highest timestamp.
    pub fn find_max_timestamp(&mut self, offsets: Range<i64>) -> Result<Option<TimedOffset>, StorageError> {
        let highest = self
            .overlapping(&offsets)
            .try_fold(NO_TIMESTAMP, |highest, segment| Ok(highest.max(segment.max_timestamp(&offsets)?)));
        let highest = highest.map_err(|fault| self.report(fault))?;
        self.find_by_time(offsets, highest)
    }

    fn overlapping(&mut self, offsets: &Range<i64>) -> impl Iterator<Item = &mut Segment> + use<'_> {
        let Range { start, end } = *offsets;
        let first = self.segments.partition_point(|segment| segment.summary.end_offset() <= start);
        let overlaps = move |segment: &&mut Segment| start < end && segment.summary.base_offset < end;
        self.segments[first..].iter_mut().take_while(overlaps)
    }
}

impl Segment {
    fn read(
        &mut self,
        offsets: Range<i64>,
        max_bytes: usize,
        whole_first_batch: bool,
    ) -> Result<(Option<FileSlice>, i64), Fault> {
        if max_bytes == 0 && !whole_first_batch {
            return Ok((None, offsets.start));
        }
        let start = self.seek(offsets.start)?;
        let max_position = start.position.saturating_add(max_bytes as u64);
        let mut end = self.last_mark(|mark| mark.offset <= offsets.end && mark.position <= max_position)?;
        if end.position == start.position {
            if start == self.summary.end {
                return Ok((None, offsets.end));
            }
            end = self.next_mark(start)?;
            if end.offset > offsets.end {
                return Ok((None, offsets.end));
            }
            if !whole_first_batch {
                return Ok((None, offsets.start));
            }
        }
        self.verify(start.position, end.position)?;
        self.remember(end);
        Ok((Some(self.file.slice(start.position, (end.position - start.position) as usize)), end.offset))
    }

    fn find_by_time(&mut self, offsets: &Range<i64>, timestamp: i64) -> Result<Option<TimedOffset>, Fault> {
        if self.summary.max_timestamp < timestamp {
            return Ok(None);
        }
        let mut rest = offsets.clone();
        while let Some((start, end, _)) = self.next_chunk(&mut rest, |max_timestamp| max_timestamp >= timestamp)? {
            let visit = |record: TimedOffset| {
                if record.timestamp >= timestamp { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            if let Some(record) = self.visit_records(start, end, offsets, visit)? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn max_timestamp(&mut self, offsets: &Range<i64>) -> Result<i64, Fault> {
        let is_inside = |start: Mark, end: Mark| offsets.start <= start.offset && end.offset <= offsets.end;
        if is_inside(self.summary.start(), self.summary.end) {
            return Ok(self.summary.max_timestamp);
        }
        let (mut highest, mut rest) = (NO_TIMESTAMP, offsets.clone());
        while let Some((start, end, max_timestamp)) = self.next_chunk(&mut rest, |_| true)? {
            if is_inside(start, end) {
                highest = highest.max(max_timestamp);
            } else {
                self.visit_records(start, end, offsets, |record| {
                    highest = highest.max(record.timestamp);
                    ControlFlow::Continue(())
                })?;
            }
        }
        Ok(highest)
    }

    /// The bounds and highest timestamp of the first chunk that reaches into `rest` with a timestamp that is `wanted`.
    /// `rest` then starts after it.
    fn next_chunk(
        &mut self,
        rest: &mut Range<i64>,
        wanted: impl Fn(i64) -> bool,
    ) -> Result<Option<(Mark, Mark, i64)>, Fault> {
        if rest.start >= self.summary.end_offset() {
            return Ok(None);
        }
        let index = self.index()?;
        let first = index.last_chunk(|mark| mark.offset <= rest.start);
        let mut chunks = index.chunks.iter().enumerate().skip(first).take_while(|(_, it)| it.start.offset < rest.end);
        let found = chunks.find(|(_, chunk)| wanted(chunk.max_timestamp));
        let found = found.map(|(number, chunk)| (chunk.start, index.bounds(number).1, chunk.max_timestamp));
        Ok(found.inspect(|(_, end, _)| rest.start = end.offset))
    }

    /// Shows `visit` the records between two marks that lie in `offsets`, and returns the one at which it stops.
    fn visit_records(
        &self,
        start: Mark,
        end: Mark,
        offsets: &Range<i64>,
        mut visit: impl FnMut(TimedOffset) -> ControlFlow<()>,
    ) -> Result<Option<TimedOffset>, Fault> {
        let unreadable = |cause| damage(&self.file, start, cause);
        for batch in self.scan(start, end.position) {
            for record in batch?.contents().map_err(unreadable)?.records() {
                let record = record.map_err(unreadable)?;
                let record = TimedOffset { offset: record.offset, timestamp: record.timestamp };
                if offsets.contains(&record.offset) && visit(record).is_break() {
                    return Ok(Some(record));
                }
            }
        }
        Ok(None)
    }
}
