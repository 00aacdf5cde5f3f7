//! The checkpoint: which segments make up the log, and what its owner has derived from them.
//!
//! It covers synced data only. Replacing it is the one step that removes or swaps segments; files follow afterwards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Log;
use super::names::Name;
use super::segment::{Segment, Summary};
use crate::batch::{Batch, Header};
use crate::disk::{Disk, File};
use crate::model::{Now, StorageError};

/// State that follows from a log's batches, and has to outlive them. Its encoding is positional.
pub trait Derived: Default + Serialize + DeserializeOwned {
    /// Takes in the log's next batch.
    fn observe(&mut self, batch: &Batch, now: Now);

    /// How far the log was synced when this batch was written, if batches of its kind say.
    fn synced_offset_before(_header: &Header) -> Option<i64> {
        None
    }

    /// The batches among `lost` offsets that the log cannot do without, made again. In order.
    fn remake(&self, _lost: Range<i64>, _now: Now) -> Vec<Batch> {
        Vec::new()
    }
}

#[cfg(test)]
impl Derived for () {
    fn observe(&mut self, _batch: &Batch, _now: Now) {}
}

/// Files that are no longer part of their log. Removing them can be slow, and needs no lock.
#[must_use]
pub struct Obsolete {
    pub(super) disk: Disk,
    pub(super) paths: Vec<PathBuf>,
}

impl Obsolete {
    /// A file that stays is removed when its log is next opened.
    pub fn remove(self) {
        if let Err(error) = self.paths.iter().try_for_each(|path| self.disk.remove(path)) {
            tracing::warn!("{error}");
        }
    }
}

impl Log {
    /// Syncs the log and records `state`, which has observed all of it.
    pub fn checkpoint(&mut self, state: &impl Derived) -> Result<(), StorageError> {
        self.write_checkpoint(self.summaries().copied().collect(), state)?;
        self.save_indexes();
        Ok(())
    }

    /// Checkpoints unless that would write more than the log has grown, as it can with many producers or segments.
    pub fn checkpoint_if_cheap(&mut self, state: &impl Derived) -> Result<(), StorageError> {
        if self.checkpoint_debt_bytes == 0 { self.checkpoint(state) } else { Ok(()) }
    }

    /// Drops the sealed segments that hold nothing from `offset` on. This waits for a sync of the whole log.
    pub fn drop_before(&mut self, offset: i64, state: &impl Derived) -> Result<Obsolete, StorageError> {
        let sealed = &self.segments[..self.segments.len() - 1];
        let count = sealed.partition_point(|segment| segment.summary.end_offset() <= offset);
        if count > 0 {
            self.write_checkpoint(self.summaries().skip(count).copied().collect(), state)?;
        }
        Ok(self.take_segments(0..count))
    }

    pub(super) fn take_segments(&mut self, range: Range<usize>) -> Obsolete {
        let paths = self.segments.drain(range).flat_map(|segment| segment.paths()).collect();
        Obsolete { disk: self.disk.clone(), paths }
    }

    pub(super) fn write_checkpoint(
        &mut self,
        segments: Vec<Summary>,
        state: &impl Derived,
    ) -> Result<(), StorageError> {
        self.sync_now()?;
        let draft = self.draft_checkpoint(segments, state)?;
        draft.sync()?;
        self.checkpoint_debt_bytes = draft.size()?;
        // After an error here, nobody knows which checkpoint a restart will find.
        self.adopt_draft().and_then(|()| self.disk.sync_folder(&self.folder)).map_err(|error| self.fail(error))?;
        self.checkpointed_offset = self.end_offset();
        Ok(())
    }

    pub(super) fn draft_checkpoint(&self, segments: Vec<Summary>, state: &impl Derived) -> Result<File, StorageError> {
        write_checksummed(&self.disk, &Name::NextCheckpoint.within(&self.folder), &(segments, state))
    }

    /// The draft, and all that it covers, must be synced.
    pub(super) fn adopt_draft(&self) -> Result<(), StorageError> {
        self.disk.rename(&Name::NextCheckpoint.within(&self.folder), &Name::Checkpoint.within(&self.folder))
    }

    /// Only for a log that is checkpointed to its end, since an index must not cover what a crash can take back.
    pub(super) fn save_indexes(&mut self) {
        if let Err(error) = self.segments.iter_mut().try_for_each(Segment::save_index) {
            tracing::warn!("{error}; the index will be rebuilt when it is needed");
        }
        self.segments.iter_mut().rev().skip(1).for_each(Segment::unload_index);
    }
}

/// A CRC-32C and then `value`.
pub fn checksummed(value: &impl Serialize) -> Vec<u8> {
    let encoded = postcard::to_stdvec(value).expect("stored values are plain data");
    [&crc_fast::crc32_iscsi(&encoded).to_be_bytes()[..], &encoded].concat()
}

pub fn write_checksummed(disk: &Disk, path: &Path, value: &impl Serialize) -> Result<File, StorageError> {
    let file = disk.create(path)?;
    file.write(0, &[], &checksummed(value))?;
    Ok(file)
}

/// Gives `None` for a file that is not whole.
pub fn read_checksummed<T: DeserializeOwned>(file: &File) -> Result<Option<T>, StorageError> {
    Ok(verified(&file.read(0, file.size()? as usize)?))
}

/// The value that [`checksummed`] gave these bytes for, if they are whole.
pub fn verified<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (crc, encoded) = bytes.split_first_chunk()?;
    (crc_fast::crc32_iscsi(encoded).to_be_bytes() == *crc).then(|| postcard::from_bytes(encoded).ok())?
}
