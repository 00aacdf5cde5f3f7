//! One round of compaction: note the dirty keys that fit in memory, then copy what they leave of the log.

use std::ops::Range;

use super::keys::LatestOffsets;
use super::sieve::{Sieve, Verdict};
use crate::log::{Fault, Rewrite, SealedSegment};
use crate::partition::aborted::AbortedRanges;
use crate::partition::aging::Aging;

pub struct Round {
    pub(super) segments: Vec<SealedSegment>,
    /// The offsets that may hold a key that occurs earlier too.
    pub(super) dirty: Range<i64>,
    pub(super) stable_offset: i64,
    pub(super) aborted: AbortedRanges,
    pub(super) aging: Aging,
    pub(super) wall_ms: i64,
    pub(super) delete_retention_ms: i64,
    pub(super) segment_bytes: u64,
}

/// A durable copy of some segments, ready to take their place.
pub struct Replacement {
    pub(super) rewrite: Rewrite,
    /// In order.
    pub(super) dropped_markers: Vec<i64>,
}

pub struct Progress {
    pub(super) compacted_offset: i64,
    pub(super) delete_horizon_ms: Option<i64>,
}

impl Round {
    /// Gives each replacement to `replace`. It asks `proceed` before each batch, and ends with either one's error.
    pub fn run(
        self,
        key_memory_bytes: usize,
        proceed: impl Fn() -> Result<(), Fault>,
        mut replace: impl FnMut(Replacement) -> Result<(), Fault>,
    ) -> Result<Progress, Fault> {
        let mut latest = LatestOffsets::new(self.dirty.start, key_memory_bytes);
        let compacted_offset = self.note_keys(&mut latest, &proceed)?;
        let mut sieve = Sieve::new(&self, latest, compacted_offset);

        let count = self.segments.partition_point(|segment| segment.summary.base_offset < compacted_offset);
        let mut rest = &self.segments[..count];
        while !rest.is_empty() {
            let run;
            (run, rest) = rest.split_at(self.run_length(rest));
            if let Some(replacement) = copy(run, &mut sieve, &proceed)? {
                replace(replacement)?;
            }
        }
        Ok(Progress { compacted_offset, delete_horizon_ms: sieve.delete_horizon_ms })
    }

    /// Returns the first offset that it did not get to.
    fn note_keys(&self, latest: &mut LatestOffsets, proceed: impl Fn() -> Result<(), Fault>) -> Result<i64, Fault> {
        let is_dirty = |end_offset: i64| !self.dirty.is_empty() && end_offset > self.dirty.start;
        for segment in self.segments.iter().filter(|segment| is_dirty(segment.summary.end_offset())) {
            let unreadable = |cause| segment.unreadable(cause);
            for batch in segment.batches() {
                proceed()?;
                let batch = batch?;
                if !is_dirty(batch.header.next_offset()) || batch.header.is_control() || self.aborted.has(&batch.header)
                {
                    continue;
                }
                for record in batch.contents().map_err(unreadable)?.records() {
                    let record = record.map_err(unreadable)?;
                    if let Some(key) = record.key
                        && self.dirty.contains(&record.offset)
                        && !latest.insert(key, record.offset)
                    {
                        return Ok(record.offset);
                    }
                }
            }
        }
        Ok(self.dirty.end.max(self.dirty.start))
    }

    /// How many of `segments` are sure to fit in one.
    fn run_length(&self, segments: &[SealedSegment]) -> usize {
        let mut total_bytes = 0;
        let fitting = segments.iter().take_while(|segment| {
            total_bytes += segment.summary.size_bytes();
            total_bytes <= self.segment_bytes
        });
        fitting.count().max(1)
    }
}

/// Gives `None` if the copy would be no different.
fn copy(
    run: &[SealedSegment],
    sieve: &mut Sieve<'_>,
    proceed: impl Fn() -> Result<(), Fault>,
) -> Result<Option<Replacement>, Fault> {
    let mut rewrite = Rewrite::new(run)?;
    let mut dropped_markers = Vec::new();
    let mut differs = run.len() > 1;
    for segment in run {
        for batch in segment.batches() {
            proceed()?;
            let batch = batch?;
            let verdict = sieve.sift(&batch).map_err(|cause| segment.unreadable(cause))?;
            differs |= !matches!(verdict, Verdict::Keep);
            match verdict {
                Verdict::Keep => rewrite.push(&batch)?,
                Verdict::Replace(remains) => rewrite.push(&remains)?,
                Verdict::Drop => dropped_markers.extend(batch.header.is_control().then_some(batch.header.base_offset)),
            }
        }
    }
    if !differs {
        return Ok(None);
    }
    rewrite.finish()?;
    Ok(Some(Replacement { rewrite, dropped_markers }))
}
