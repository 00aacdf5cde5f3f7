//! Opening a log: trust the checkpoint, finish what it decided, and scan what follows it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::checkpoint::{Derived, read_checksummed};
use super::names::Name;
use super::scan::damage;
use super::segment::{Segment, Summary};
use super::{Fault, Log, tail};
use crate::disk::Disk;
use crate::model::{Now, StorageError};

impl Log {
    /// Opens the log in `folder`, which need not exist. Damage is an error.
    ///
    /// What follows the checkpoint counts as unsynced, since the process that wrote it may have been killed.
    pub fn open<S: Derived>(disk: Disk, folder: PathBuf, now: Now) -> Result<(Self, S), StorageError> {
        let names = Name::list(&disk, &folder)?;
        let (summaries, mut state) = read_checkpoint::<S>(&disk, &folder, &names)?.unwrap_or_default();
        tidy(&disk, &folder, &names, &summaries)?;

        let mut log = Self::of_segments(disk, folder, &summaries);
        log.check_sizes(&names)?;
        let newly_lost = log.recover(&names, &mut state, now)?;

        let lost = names.iter().filter_map(|name| if let Name::Lost(offset) = name { Some(*offset) } else { None });
        if let Some(offset) = lost.chain(newly_lost).max() {
            log.has_lost_batches = true;
            log.skip_to(offset, &state)?;
        }
        Ok((log, state))
    }

    /// The log that a checkpoint with these segments describes.
    pub(super) fn of_segments(disk: Disk, folder: PathBuf, summaries: &[Summary]) -> Self {
        let checkpointed_offset = summaries.last().map_or(0, Summary::end_offset);
        Self {
            segments: summaries.iter().map(|summary| Segment::new(&disk, &folder, *summary)).collect(),
            disk,
            folder,
            synced_offset: checkpointed_offset,
            syncing_offset: None,
            job_position: 0,
            name_unsynced: true,
            checkpointed_offset,
            checkpoint_debt_bytes: 0,
            has_lost_batches: false,
            failure: None,
        }
    }

    /// Makes sure that no offset below `offset` is given out.
    pub fn skip_to(&mut self, offset: i64, state: &impl Derived) -> Result<(), StorageError> {
        if offset <= self.end_offset() {
            return Ok(());
        }
        self.disk.create_folder(&self.folder)?;
        self.roll_to(offset)?;
        // Without it, the gap would look like a missing segment.
        self.checkpoint(state)
    }

    fn check_sizes(&self, names: &[Name]) -> Result<(), StorageError> {
        let names: HashSet<&Name> = names.iter().collect();
        for Segment { file, summary, .. } in self.segments.iter().filter(|segment| !segment.summary.is_empty()) {
            summary.check_size(file, summary.stored_name(&names).map(|_| file.size()).transpose()?)?;
        }
        Ok(())
    }

    /// Takes in the batches that follow the checkpoint. If it has to cut off whole ones, it returns their end offset.
    fn recover<S: Derived>(&mut self, names: &[Name], state: &mut S, now: Now) -> Result<Option<i64>, StorageError> {
        let has_checkpoint = !self.segments.is_empty();
        let first_base = self.segments.last().map_or(0, |segment| segment.summary.base_offset);
        let bases = names.iter().filter_map(|name| if let Name::Segment(base) = name { Some(*base) } else { None });
        let mut bases = bases.filter(|base| *base >= first_base).peekable();

        let (mut lost_offset, mut is_synced) = (None, false);
        while let Some(base_offset) = bases.next() {
            let is_last = bases.peek().is_none();
            if !(has_checkpoint && base_offset == first_base) {
                // Only a checkpoint can tell compaction's gaps from damage.
                let generation = u32::from(!has_checkpoint && !is_last);
                self.add_segment(Summary { generation, ..Summary::empty(base_offset) }, has_checkpoint)?;
            }
            let segment = self.active_segment();
            let size = segment.file.size()?;
            if size > segment.summary.size_bytes() {
                is_synced = segment.disk.sync_inherited();
                if !is_synced {
                    segment.file.assume_unsynced()?;
                }
            }
            for batch in segment.scan(segment.summary.end, size) {
                match batch {
                    Ok(batch) => {
                        self.active_segment().add(&batch.header, now)?;
                        state.observe(&batch, now);
                    }
                    Err(Fault::Lasting(damage)) if is_last => {
                        let (file, from) = (self.active_segment().file.clone(), self.active().end);
                        lost_offset = tail::cut::<S>(&self.disk, &self.folder, &file, from, damage)?;
                    }
                    Err(fault) => return Err(fault.into()),
                }
            }
            if !is_last {
                // It was synced before its successor was made, unless that was under `--no-sync`.
                self.active_segment().file.sync()?;
            }
        }
        if self.segments.is_empty() {
            self.add_segment(Summary::empty(0), false)?;
        }
        if is_synced {
            (self.synced_offset, self.job_position, self.name_unsynced) =
                (self.end_offset(), self.active().size_bytes(), false);
        }
        Ok(lost_offset)
    }

    fn add_segment(&mut self, summary: Summary, must_adjoin: bool) -> Result<(), StorageError> {
        let segment = Segment::new(&self.disk, &self.folder, summary);
        if let Some(expected) = self.segments.last().map(|previous| previous.summary.end_offset())
            && (summary.base_offset < expected || must_adjoin && summary.base_offset > expected)
        {
            let cause = format_args!("the segment before it ends at offset {expected}");
            return Err(damage(&segment.file, summary.start(), cause).into());
        }
        self.segments.pop_if(|previous| previous.summary.is_empty());
        self.segments.push(segment);
        Ok(())
    }
}

pub(super) fn read_checkpoint<S: Derived>(
    disk: &Disk,
    folder: &Path,
    names: &[Name],
) -> Result<Option<(Vec<Summary>, S)>, StorageError> {
    if !names.contains(&Name::Checkpoint) {
        return Ok(None);
    }
    let path = Name::Checkpoint.within(folder);
    let checkpoint = read_checksummed(&disk.file(&path))?;
    if checkpoint.is_none() {
        tracing::warn!("{} is damaged; going by the segments beside it", disk.locate(&path).display());
    }
    Ok(checkpoint)
}

/// Puts in place the compacted segments that the checkpoint lists, and removes the files that it has no use for.
fn tidy(disk: &Disk, folder: &Path, names: &[Name], summaries: &[Summary]) -> Result<(), StorageError> {
    let generations: HashMap<i64, u32> = summaries.iter().map(|it| (it.base_offset, it.generation)).collect();
    let active_base = summaries.last().map_or(0, |summary| summary.base_offset);
    let is_leftover = |name: &&Name| match name {
        Name::Segment(base) => *base < active_base && !generations.contains_key(base),
        Name::Index(base) => !generations.contains_key(base),
        Name::Rewritten { .. } | Name::NextCheckpoint => true,
        Name::Checkpoint | Name::Torn(_) | Name::Lost(_) => false,
    };
    let mut leftovers = names.iter().filter(is_leftover).peekable();
    if leftovers.peek().is_some() {
        // The process that wrote the checkpoint may have been killed before it was durable.
        disk.sync_folder(folder)?;
    }
    leftovers.try_for_each(|name| match *name {
        Name::Rewritten { base_offset, generation } if generations.get(&base_offset) == Some(&generation) => {
            disk.rename(&name.within(folder), &Name::Segment(base_offset).within(folder))
        }
        _ => disk.remove(&name.within(folder)),
    })
}
