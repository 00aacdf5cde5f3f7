//! A snapshot's file: the partitions' files end to end, then a table of contents, then where that begins.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::broker::state::Record;
use crate::disk::{Disk, File, FileSlice, concurrently};
use crate::log::{Image, checksummed, verified};
use crate::model::{StorageError, TopicPartition};
use crate::partition::partition_folder;

const COPY_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub records: Vec<Record>,
    pub files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub partition: TopicPartition,
    name: PathBuf,
    position: u64,
    length: usize,
}

/// Replaces any file at `path` in one step.
pub fn write(
    disk: &Disk,
    path: &Path,
    records: Vec<Record>,
    images: Vec<(TopicPartition, Image)>,
) -> Result<(), StorageError> {
    let (folder, draft) = (path.parent().expect("snapshots have a folder"), path.with_extension("new"));
    disk.create_folder(folder)?;
    let file = disk.create(&draft)?;
    let (mut contents, mut position) = (Contents { records, files: Vec::new() }, 0);
    let mut list = |partition, name, length: usize| {
        contents.files.push(Entry { partition, name, position, length });
        position += length as u64;
        position - length as u64
    };
    for (partition, Image { checkpoint: (name, bytes), segments }) in images {
        file.write(list(partition, name, bytes.len()), &[], &bytes)?;
        segments
            .into_iter()
            .try_for_each(|(name, slice)| copy(slice.clone(), &file, list(partition, name, slice.len())))?;
    }
    file.write(position, &checksummed(&contents), &position.to_be_bytes())?;
    file.sync()?;
    disk.rename(&draft, path)?;
    disk.sync_folder(folder)
}

pub fn read(file: &File) -> Result<Contents, StorageError> {
    let damaged = || file.error("read", "it is damaged; save the snapshot again");
    let end = file.size()?.checked_sub(size_of::<u64>() as u64).ok_or_else(damaged)?;
    let start = bytes::Buf::get_u64(&mut file.read(end, size_of::<u64>())?);
    verified(&file.read(start, end.checked_sub(start).ok_or_else(damaged)? as usize)?).ok_or_else(damaged)
}

/// Writes the files into their partitions' folders, and makes them durable.
pub fn unpack(disk: &Disk, archive: &File, entries: &[Entry]) -> Result<(), StorageError> {
    let partitions: Vec<_> = entries.chunk_by(|first, second| first.partition == second.partition).collect();
    let unpack_one = |entries: &&[Entry]| {
        let folder = partition_folder(entries[0].partition);
        disk.create_folder(&folder)?;
        for entry in *entries {
            let name = entry.name.file_name().ok_or_else(|| archive.error("read", "it lists a file without a name"))?;
            let file = disk.create(&folder.join(name))?;
            copy(archive.slice(entry.position, entry.length), &file, 0)?;
            file.sync()?;
        }
        disk.sync_folder(&folder)
    };
    if !disk.syncs() {
        return partitions.iter().try_for_each(unpack_one);
    }
    concurrently(partitions.iter(), unpack_one).into_iter().collect()
}

fn copy(slice: FileSlice, to: &File, mut position: u64) -> Result<(), StorageError> {
    let mut rest = Some(slice);
    while let Some(slice) = rest {
        let piece;
        (piece, rest) = slice.split_at(COPY_BYTES);
        to.write(position, &[], &piece.read()?)?;
        position += piece.len() as u64;
    }
    Ok(())
}
