//! A sequence of batches in segment files, for partitions and the journal alike.
//!
//! Only the last segment, the active one, is written to. All others were synced before it was made.

mod checkpoint;
mod close;
mod image;
mod index;
mod inspection;
mod names;
mod pieces;
mod read;
mod recovery;
mod rewrite;
mod scan;
mod segment;
mod tail;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use crate::batch::Batch;
use crate::disk::{Disk, SyncJob};
use crate::model::{Now, StorageError};
pub use checkpoint::{Derived, Obsolete, checksummed, verified};
pub use image::Image;
pub use inspection::{Finding, Inspection};
pub use read::TimedOffset;
pub use rewrite::{Rewrite, SealedSegment};
pub use scan::REPAIR_HINT;
use segment::Segment;
pub use segment::Summary;

pub struct Log {
    disk: Disk,
    folder: PathBuf,
    /// In offset order, and never empty. The active segment has no file until its first batch.
    segments: Vec<Segment>,
    synced_offset: i64,
    /// The end offset when the sync under way began.
    syncing_offset: Option<i64>,
    /// The active segment's size when the last sync job was made.
    job_position: u64,
    /// Whether the active segment's name may still be missing after a power cut.
    name_unsynced: bool,
    checkpointed_offset: i64,
    /// The size of the last checkpoint, less what has been appended since.
    checkpoint_debt_bytes: u64,
    has_lost_batches: bool,
    failure: Option<StorageError>,
}

impl Log {
    /// The offset that the next record will get.
    pub fn end_offset(&self) -> i64 {
        self.active().end.offset
    }

    /// Everything below this offset may be acknowledged and served.
    pub fn synced_offset(&self) -> i64 {
        if self.disk.syncs() { self.synced_offset } else { self.end_offset() }
    }

    pub fn size_bytes(&self) -> u64 {
        self.summaries().map(Summary::size_bytes).sum()
    }

    /// The segments, oldest first.
    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &Summary> + ExactSizeIterator {
        self.segments.iter().map(|segment| &segment.summary)
    }

    pub fn active(&self) -> &Summary {
        &self.segments[self.segments.len() - 1].summary
    }

    fn active_segment(&mut self) -> &mut Segment {
        self.segments.last_mut().expect("a log has an active segment")
    }

    /// Why the log refuses writes: a failed sync, or damage.
    pub fn failure(&self) -> Option<&StorageError> {
        self.failure.as_ref()
    }

    /// Whether a recovery, now or earlier, set aside batches that may have been acknowledged.
    pub fn has_lost_batches(&self) -> bool {
        self.has_lost_batches
    }

    /// Gives `batch` its base offset and writes it. After an error the log is as it was.
    pub fn append(&mut self, batch: &mut Batch, now: Now) -> Result<(), StorageError> {
        self.check_writable()?;
        if self.active().is_empty() {
            self.disk.create_folder(&self.folder)?;
            self.active_segment().create_file()?;
            self.name_unsynced = true;
        }
        batch.header.base_offset = self.end_offset();
        self.checkpoint_debt_bytes = self.checkpoint_debt_bytes.saturating_sub(batch.size() as u64);
        let outcome = self.active_segment().append(batch, now);
        outcome.map_err(|fault| self.report(fault))
    }

    /// Seals the active segment, unless it is empty. This waits for a sync.
    pub fn roll(&mut self) -> Result<(), StorageError> {
        self.roll_to(self.end_offset())
    }

    /// Seals the active segment, and goes on at `offset`, which is not below the end.
    fn roll_to(&mut self, offset: i64) -> Result<(), StorageError> {
        self.sync_now()?;
        if self.active().is_empty() {
            self.segments.pop();
        }
        self.segments.push(Segment::new(&self.disk, &self.folder, Summary::empty(offset)));
        Ok(())
    }

    /// What has to be synced for all appends so far to count, unless that is nothing or a sync is under way.
    pub fn begin_sync(&mut self) -> Option<SyncJob> {
        if self.failure.is_some() || self.syncing_offset.is_some() || self.synced_offset() == self.end_offset() {
            return None;
        }
        self.syncing_offset = Some(self.end_offset());
        let job = self.sync_job();
        self.name_unsynced = false;
        Some(job)
    }

    /// Takes the outcome of the job that `begin_sync` gave.
    pub fn finish_sync(&mut self, outcome: Result<(), StorageError>) {
        match (self.syncing_offset.take(), outcome) {
            (Some(offset), Ok(())) => self.synced_offset = offset,
            (None, Ok(())) => {}
            (_, Err(error)) => drop(self.fail(error)),
        }
    }

    /// Runs a whole job on this thread, for a log that nobody waits on yet.
    pub fn sync_alone(&mut self) -> Result<(), StorageError> {
        self.begin_sync().map_or(Ok(()), |job| job.run().map(|()| self.finish_sync(Ok(()))))
    }

    fn sync_job(&mut self) -> SyncJob {
        let folder = (self.name_unsynced && !self.active().is_empty()).then(|| self.folder.clone());
        let file = self.active_segment().file.clone();
        let end = self.active().size_bytes();
        self.disk.sync_job(file, std::mem::replace(&mut self.job_position, end).min(end)..end, folder)
    }

    /// Syncs on this thread. It leaves `synced_offset` to the next job, whose end wakes those who wait for it.
    pub fn sync_now(&mut self) -> Result<(), StorageError> {
        self.check_writable()?;
        // A job under way may have taken the folder along without having reached it yet.
        self.name_unsynced |= self.syncing_offset.is_some();
        self.sync_job().run().map_err(|error| self.fail(error))?;
        self.name_unsynced = false;
        Ok(())
    }

    fn check_writable(&self) -> Result<(), StorageError> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Refuses writes from now on.
    fn fail(&mut self, error: StorageError) -> StorageError {
        if self.failure.is_none() {
            tracing::error!("{error}; nothing more will be written to this log until Ottla is restarted");
            self.failure = Some(error.clone());
        }
        error
    }

    /// Passes on a fault's error, and stops writes if it is lasting.
    pub fn report(&mut self, fault: Fault) -> StorageError {
        match fault {
            Fault::Passing(error) => error,
            Fault::Lasting(error) => self.fail(error),
        }
    }
}

#[derive(Debug)]
pub enum Fault {
    /// An operation failed and changed nothing, so it may be tried again.
    Passing(StorageError),
    /// A file does not hold what it should.
    Lasting(StorageError),
}

impl From<StorageError> for Fault {
    fn from(error: StorageError) -> Self {
        Self::Passing(error)
    }
}

impl From<Fault> for StorageError {
    fn from(fault: Fault) -> Self {
        let (Fault::Passing(error) | Fault::Lasting(error)) = fault;
        error
    }
}
