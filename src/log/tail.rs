//! Cutting off the end of a log, from a batch that a crash left unfinished.

use std::path::Path;

use super::Fault;
use super::index::Mark;
use super::names::Name;
use super::scan::{READ_AHEAD_BYTES, Scan};
use crate::batch::{HEADER_BYTES, Header};
use crate::disk::{Disk, File};
use crate::model::StorageError;

/// Moves the bytes after `from` to a side file. If whole batches are among them, it returns their end offset.
pub fn cut(disk: &Disk, folder: &Path, file: &File, from: Mark) -> Result<Option<i64>, StorageError> {
    let size = file.size()?;
    let lost_offset = end_of_whole_batches(file, from, size)?;

    let side_path = lost_offset.map_or(Name::Torn(from.offset), Name::Lost).within(folder);
    let side = disk.create(&side_path)?;
    for position in (from.position..size).step_by(READ_AHEAD_BYTES) {
        let bytes = file.read(position, READ_AHEAD_BYTES.min((size - position) as usize))?;
        side.write(position - from.position, &[], &bytes)?;
    }
    // Once the segment is cut, the side file's name is all that remembers which offsets were used.
    side.sync()?;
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

fn end_of_whole_batches(file: &File, from: Mark, size: u64) -> Result<Option<i64>, StorageError> {
    let mut end = from;
    let mut position = from.position + 1;
    while position + HEADER_BYTES as u64 <= size {
        let window = file.read(position, READ_AHEAD_BYTES.min((size - position) as usize))?;
        let window_position = position;
        for (skipped, bytes) in window.windows(HEADER_BYTES).enumerate() {
            let candidate = window_position + skipped as u64;
            if candidate >= end.position
                && let Ok(header) = Header::parse(bytes)
                && (0..=i32::MAX.into()).contains(&header.base_offset.wrapping_sub(end.offset))
            {
                let start = Mark { offset: header.base_offset, position: candidate };
                match Scan::new(file, start, size.min(start.after(&header).position), false).next() {
                    Some(Ok(_)) => end = start.after(&header),
                    Some(Err(Fault::Passing(error))) => return Err(error),
                    Some(Err(Fault::Lasting(_))) | None => {}
                }
            }
            position = end.position.max(candidate + 1);
        }
    }
    Ok((end != from).then_some(end.offset))
}
