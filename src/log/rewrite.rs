//! Replacing a run of sealed segments by one that holds fewer records.
//!
//! The copy is made with no lock held. It counts from the moment that a checkpoint lists it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::checkpoint::{Derived, Obsolete};
use super::index::Index;
use super::names::Name;
use super::scan::{READ_AHEAD_BYTES, damage};
use super::segment::{Segment, Summary};
use super::{Fault, Log};
use crate::batch::{Batch, BatchError};
use crate::disk::{Disk, File};
use crate::model::StorageError;

/// A segment that no longer changes, so that it can be read without its log.
pub struct SealedSegment {
    pub summary: Summary,
    disk: Disk,
    folder: PathBuf,
    file: File,
}

impl SealedSegment {
    pub fn batches(&self) -> impl Iterator<Item = Result<Batch, Fault>> + use<> {
        self.summary.scan(&self.file, self.summary.start(), self.summary.size_bytes())
    }

    /// The fault for a batch that matches its CRC and yet cannot be read.
    pub fn unreadable(&self, cause: BatchError) -> Fault {
        damage(&self.file, self.summary.start(), cause)
    }
}

/// The segment that will take the place of a run. Its file is removed if it never does.
pub struct Rewrite {
    disk: Disk,
    folder: PathBuf,
    file: File,
    /// The base offsets of the run.
    replaces: Range<i64>,
    written_ms: i64,
    summary: Summary,
    index: Index,
    unwritten: Vec<u8>,
    keeps_file: bool,
}

impl Rewrite {
    /// `run` is one or more neighbours, oldest first.
    pub fn new(run: &[SealedSegment]) -> Result<Self, StorageError> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        Self::spanning(&first.disk, &first.folder, &first.summary, &last.summary)
    }

    pub(super) fn spanning(disk: &Disk, folder: &Path, first: &Summary, last: &Summary) -> Result<Self, StorageError> {
        let (base_offset, generation) = (first.base_offset, first.generation + 1);
        let summary = Summary { generation, ..Summary::empty(base_offset) };
        Ok(Self {
            file: disk.create(&Name::Rewritten { base_offset, generation }.within(folder))?,
            disk: disk.clone(),
            folder: folder.to_owned(),
            replaces: base_offset..last.base_offset + 1,
            written_ms: last.written_ms,
            summary,
            index: Index::new(generation, summary.start()),
            unwritten: Vec::new(),
            keeps_file: false,
        })
    }

    pub fn push(&mut self, batch: &Batch) -> Result<(), StorageError> {
        self.summary.add(&batch.header, self.written_ms);
        self.index.add(&batch.header);
        self.unwritten.extend_from_slice(&batch.header.encode());
        self.unwritten.extend_from_slice(&batch.body);
        if self.unwritten.len() >= READ_AHEAD_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), StorageError> {
        self.file.write(self.summary.size_bytes() - self.unwritten.len() as u64, &[], &self.unwritten)?;
        self.unwritten.clear();
        Ok(())
    }

    /// Makes the copy durable, which it must be before `Log::replace`.
    pub fn finish(&mut self) -> Result<(), StorageError> {
        self.flush()?;
        self.file.sync()?;
        self.disk.sync_folder(&self.folder)
    }

    /// Leaves the file for the next opening, which puts it in place if the checkpoint lists what this returns.
    pub(super) fn leave(mut self) -> Summary {
        self.keeps_file = true;
        self.summary
    }
}

impl Drop for Rewrite {
    fn drop(&mut self) {
        if !self.keeps_file {
            Obsolete { disk: self.disk.clone(), paths: vec![self.file.path().to_owned()] }.remove();
        }
    }
}

impl Log {
    /// The first `count` segments, which must not include the active one.
    pub fn sealed_segments(&self, count: usize) -> Result<Vec<SealedSegment>, StorageError> {
        // A replacement that failed halfway has left a file that the checkpoint counts on, and a new one would overwrite.
        self.check_writable()?;
        let seal = |Segment { summary, file, .. }: &Segment| SealedSegment {
            summary: *summary,
            disk: self.disk.clone(),
            folder: self.folder.clone(),
            file: file.clone(),
        };
        Ok(self.segments[..count].iter().map(seal).collect())
    }

    /// If the checkpoint is ever lost, gaps in the last file would be taken for a torn write.
    pub(super) fn give_active_a_file(&mut self) -> Result<(), StorageError> {
        if self.active().is_empty() { self.active_segment().create_file() } else { Ok(()) }
    }

    /// Swaps in a finished rewrite. No segment of its run may have been dropped or replaced since it began.
    pub fn replace(&mut self, mut rewrite: Rewrite, state: &impl Derived) -> Result<Obsolete, StorageError> {
        self.check_writable()?;
        self.give_active_a_file()?;
        let count_before = |offset| self.segments.partition_point(|segment| segment.summary.base_offset < offset);
        let run = count_before(rewrite.replaces.start)..count_before(rewrite.replaces.end);
        let replacement = Some(rewrite.summary).filter(|summary| !summary.is_empty());
        let mut summaries: Vec<Summary> = self.summaries().copied().collect();
        summaries.splice(run.clone(), replacement);

        let outcome = self.write_checkpoint(summaries, state);
        // If the log failed just now, a restart may find either checkpoint, and will know what to do with the file.
        rewrite.keeps_file = replacement.is_some() && (outcome.is_ok() || self.failure.is_some());
        outcome?;
        let Some(summary) = replacement else { return Ok(self.take_segments(run)) };

        let path = Name::Segment(summary.base_offset).within(&self.folder);
        self.disk.rename(rewrite.file.path(), &path).map_err(|error| self.fail(error))?;
        let index = std::mem::replace(&mut rewrite.index, Index::new(0, summary.start()));
        self.segments[run.start] = Segment::written(&self.disk, &self.folder, summary, index);
        let obsolete = self.take_segments(run.start + 1..run.end);
        self.save_indexes();
        Ok(obsolete)
    }
}
