//! Cutting off the end of a log, from a batch that a crash left unfinished.

use std::ops::Range;
use std::path::Path;

use super::Derived;
use super::index::Mark;
use super::names::Name;
use super::pieces::{Piece, Pieces};
use super::scan::{READ_AHEAD_BYTES, Scan};
use crate::disk::{Disk, File};
use crate::model::StorageError;

/// Moves the bytes after `from` to a side file. If whole batches are among them, it returns their end offset.
///
/// If one of those shows that the bad batch had been synced, no crash can have torn it, and nothing is cut.
pub fn cut<S: Derived>(
    disk: &Disk,
    folder: &Path,
    file: &File,
    from: Mark,
    damage: StorageError,
) -> Result<Option<i64>, StorageError> {
    let size = file.size()?;
    let mut lost_offset = None;
    for piece in Pieces::new(Scan::new(file, from, size, false), i64::MAX) {
        if let Piece::Whole(batch) = piece? {
            if S::synced_offset_before(&batch.header).is_some_and(|synced_offset| synced_offset > from.offset) {
                return Err(damage);
            }
            lost_offset = Some(batch.header.next_offset());
        }
    }

    let side_path = lost_offset.map_or(Name::Torn(from.offset), Name::Lost).within(folder);
    // Once the segment is cut, the side file's name is all that remembers which offsets were used.
    set_aside(disk, file, from.position..size, &side_path)?;
    disk.sync_folder(folder)?;
    file.truncate(from.position)?;
    file.sync()?;

    let (segment, side) = (disk.locate(file.path()), disk.locate(&side_path));
    let (segment, side, offset) = (segment.display(), side.display(), from.offset);
    match lost_offset {
        None => tracing::warn!("cut an unfinished write off {segment} at offset {offset}; its bytes are in {side}"),
        Some(end) => tracing::error!(
            "{segment} has a bad batch at offset {offset} with whole ones after it, so offsets {offset} to {} are \
             lost. After a power cut they were never acknowledged; otherwise the disk may be failing. Their bytes \
             are in {side}",
            end - 1
        ),
    }
    Ok(lost_offset)
}

/// Copies some of a file's bytes to a file of their own, and syncs that.
pub fn set_aside(disk: &Disk, file: &File, positions: Range<u64>, path: &Path) -> Result<(), StorageError> {
    let side = disk.create(path)?;
    for position in positions.clone().step_by(READ_AHEAD_BYTES) {
        let bytes = file.read(position, READ_AHEAD_BYTES.min((positions.end - position) as usize))?;
        side.write(position - positions.start, &[], &bytes)?;
    }
    side.sync()
}
