//! One file of batches, stored exactly as they are served.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Fault;
use super::checkpoint::{read_checksummed, write_checksummed};
use super::index::{CHUNK_BYTES, Index, Mark};
use super::names::Name;
use super::scan::{READ_AHEAD_BYTES, REPAIR_HINT, Scan, damage};
use crate::batch::{Batch, HEADER_BYTES, Header, NO_TIMESTAMP};
use crate::disk::{Disk, File};
use crate::model::{Now, StorageError};

/// What is known of a segment without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub base_offset: i64,
    pub(super) end: Mark,
    /// Rises each time that compaction rewrites the segment.
    pub(super) generation: u32,
    /// The highest timestamp in the first batch.
    pub first_timestamp: i64,
    pub max_timestamp: i64,
    /// The broker's clock at the first and the last write.
    pub created_ms: i64,
    pub written_ms: i64,
}

impl Summary {
    pub(super) fn empty(base_offset: i64) -> Self {
        Self {
            base_offset,
            end: Mark { offset: base_offset, position: 0 },
            generation: 0,
            first_timestamp: NO_TIMESTAMP,
            max_timestamp: NO_TIMESTAMP,
            created_ms: 0,
            written_ms: 0,
        }
    }

    pub fn end_offset(&self) -> i64 {
        self.end.offset
    }

    pub fn size_bytes(&self) -> u64 {
        self.end.position
    }

    pub fn is_empty(&self) -> bool {
        self.size_bytes() == 0
    }

    /// The time from which the segment's age counts: its newest record's, or its last write's if they have none.
    pub fn newest_ms(&self) -> i64 {
        if self.max_timestamp >= 0 { self.max_timestamp } else { self.written_ms }
    }

    /// Like [`Self::newest_ms`], for its first batch.
    pub fn oldest_ms(&self) -> i64 {
        if self.first_timestamp >= 0 { self.first_timestamp } else { self.created_ms }
    }

    pub(super) fn start(&self) -> Mark {
        Mark { offset: self.base_offset, position: 0 }
    }

    pub(super) fn add(&mut self, header: &Header, wall_ms: i64) {
        if self.is_empty() {
            (self.first_timestamp, self.created_ms) = (header.max_timestamp, wall_ms);
        }
        self.end = self.end.after(header);
        self.max_timestamp = self.max_timestamp.max(header.max_timestamp);
        self.written_ms = wall_ms;
    }

    /// Which of a folder's files holds the segment: after a crash, a compacted one may still have to be renamed.
    pub(super) fn stored_name(&self, names: &HashSet<&Name>) -> Option<Name> {
        let Self { base_offset, generation, .. } = *self;
        [Name::Rewritten { base_offset, generation }, Name::Segment(base_offset)]
            .into_iter()
            .find(|it| names.contains(it))
    }

    /// `size` is `None` for a file that does not exist.
    pub(super) fn check_size(&self, file: &File, size: Option<u64>) -> Result<(), StorageError> {
        let expected = self.size_bytes();
        let cause = match size {
            _ if size.unwrap_or(0) >= expected => return Ok(()),
            Some(size) => format!("it has only {size} of its {expected} bytes"),
            None => "it is missing".to_owned(),
        };
        Err(file.error("read", cause + REPAIR_HINT))
    }

    pub(super) fn scan(&self, file: &File, from: Mark, end_position: u64) -> Scan {
        Scan::new(file, from, end_position, self.generation > 0)
    }
}

pub struct Segment {
    pub summary: Summary,
    pub file: File,
    pub disk: Disk,
    index_path: PathBuf,
    /// Loaded on first use.
    index: Option<Index>,
    /// How much of the segment the index file covers.
    index_saved_bytes: u64,
    /// The bytes that an earlier process wrote. Each chunk of them is checked before it is first served.
    inherited_bytes: u64,
    verified_chunks: Vec<bool>,
    /// Where the latest reads ended, which is where the next ones will start.
    recent: [Mark; 4],
}

impl Segment {
    pub fn new(disk: &Disk, folder: &Path, summary: Summary) -> Self {
        Self {
            summary,
            file: disk.file(&Name::Segment(summary.base_offset).within(folder)),
            disk: disk.clone(),
            index_path: Name::Index(summary.base_offset).within(folder),
            index: None,
            index_saved_bytes: 0,
            inherited_bytes: summary.size_bytes(),
            verified_chunks: Vec::new(),
            recent: [summary.start(); 4],
        }
    }

    /// A segment that this process has just written whole.
    pub fn written(disk: &Disk, folder: &Path, summary: Summary, index: Index) -> Self {
        Self { index: Some(index), inherited_bytes: 0, ..Self::new(disk, folder, summary) }
    }

    pub fn create_file(&mut self) -> Result<(), StorageError> {
        self.file = self.disk.create(self.file.path())?;
        Ok(())
    }

    pub fn paths(&self) -> [PathBuf; 2] {
        [self.index_path.clone(), self.file.path().to_owned()]
    }

    pub fn append(&mut self, batch: &Batch, now: Now) -> Result<(), Fault> {
        self.index()?;
        let size = self.summary.size_bytes();
        if let Err(error) = self.file.write(size, &batch.header.encode(), &batch.body) {
            self.file.undo_append(size).map_err(Fault::Lasting)?;
            return Err(Fault::Passing(error));
        }
        self.add(&batch.header, now)
    }

    /// Takes in a batch that the file holds just after the known end.
    pub fn add(&mut self, header: &Header, now: Now) -> Result<(), Fault> {
        self.index()?.add(header);
        self.summary.add(header, now.wall_ms);
        Ok(())
    }

    pub fn scan(&self, from: Mark, end_position: u64) -> Scan {
        self.summary.scan(&self.file, from, end_position)
    }

    pub fn index(&mut self) -> Result<&mut Index, Fault> {
        match self.index {
            Some(ref mut index) => Ok(index),
            None => self.load_index().map(|index| self.index.insert(index)),
        }
    }

    /// Reads the index file, if there is a good one, and scans whatever that does not cover.
    fn load_index(&mut self) -> Result<Index, Fault> {
        let Summary { generation, end, .. } = self.summary;
        let saved = self.deserves_index_file().then(|| read_checksummed::<Index>(&self.disk.file(&self.index_path)));
        let mut index = saved
            .and_then(|saved| saved.ok().flatten())
            .filter(|index| index.generation == generation && index.end.position <= end.position)
            .unwrap_or_else(|| Index::new(generation, self.summary.start()));
        self.index_saved_bytes = index.end.position;
        for batch in self.scan(index.end, end.position) {
            index.add(&batch?.header);
        }
        self.check_arrival(index.end, end)?;
        self.inherited_bytes = self.inherited_bytes.min(self.index_saved_bytes);
        Ok(index)
    }

    /// A small segment is scanned with one read, which an index file would cost too.
    fn deserves_index_file(&self) -> bool {
        self.summary.size_bytes() > READ_AHEAD_BYTES as u64
    }

    /// Brings the index file up to date. It needs no sync, since a bad one is rebuilt.
    pub fn save_index(&mut self) -> Result<(), StorageError> {
        let is_stale = self.deserves_index_file() && self.index_saved_bytes < self.summary.size_bytes();
        if let Some(index) = self.index.as_ref().filter(|_| is_stale) {
            write_checksummed(&self.disk, &self.index_path, index)?;
            self.index_saved_bytes = index.end.position;
        }
        Ok(())
    }

    /// Frees the memory of an index that its file can bring back.
    pub fn unload_index(&mut self) {
        if self.index_saved_bytes == self.summary.size_bytes() {
            self.index = None;
        }
    }

    /// The mark just before the batch that holds `offset`, or else before the next batch.
    pub fn seek(&mut self, offset: i64) -> Result<Mark, Fault> {
        match self.recent.iter().find(|mark| mark.offset == offset) {
            Some(mark) => Ok(*mark),
            None => self.last_mark(|mark| mark.offset <= offset),
        }
    }

    /// The last mark that is `reached`, which holds for a prefix of the marks. The segment's start always counts.
    pub fn last_mark(&mut self, reached: impl Fn(Mark) -> bool) -> Result<Mark, Fault> {
        if reached(self.summary.end) {
            return Ok(self.summary.end);
        }
        let number = self.index()?.last_chunk(&reached);
        self.verify_chunk(number)?;
        let (start, end) = self.index()?.bounds(number);
        let nearer = self.recent.into_iter().filter(|mark| mark.position > start.position && reached(*mark));
        let from = nearer.max_by_key(|mark| mark.position).unwrap_or(start);

        let headers_end = end.position.min(start.position + CHUNK_BYTES + HEADER_BYTES as u64);
        let window = self.file.read(from.position, (headers_end - from.position) as usize)?;
        let mut mark = from;
        loop {
            let next = self.step(mark, window.get((mark.position - from.position) as usize..).unwrap_or_default())?;
            if !reached(next) {
                return Ok(mark);
            }
            mark = next;
        }
    }

    /// The mark one batch after `mark`.
    pub fn next_mark(&mut self, mark: Mark) -> Result<Mark, Fault> {
        self.verify(mark.position, mark.position + 1)?;
        self.step(mark, &self.file.read(mark.position, HEADER_BYTES)?)
    }

    fn step(&self, mark: Mark, bytes: &[u8]) -> Result<Mark, Fault> {
        Header::parse(bytes).map(|header| mark.after(&header)).map_err(|cause| damage(&self.file, mark, cause))
    }

    pub fn remember(&mut self, mark: Mark) {
        if !self.recent.contains(&mark) {
            self.recent.rotate_right(1);
            self.recent[0] = mark;
        }
    }

    /// Checks whatever has not been checked between two positions.
    pub fn verify(&mut self, start_position: u64, end_position: u64) -> Result<(), Fault> {
        if start_position >= self.inherited_bytes {
            return Ok(());
        }
        let index = self.index()?;
        let first = index.last_chunk(|mark| mark.position <= start_position);
        let last = index.last_chunk(|mark| mark.position < end_position);
        (first..=last).try_for_each(|number| self.verify_chunk(number))
    }

    fn verify_chunk(&mut self, number: usize) -> Result<(), Fault> {
        let (start, end) = self.index()?.bounds(number);
        if start.position >= self.inherited_bytes || self.verified_chunks.get(number) == Some(&true) {
            return Ok(());
        }
        let mut scan = self.scan(start, end.position);
        scan.try_for_each(|batch| batch.map(drop))?;
        self.check_arrival(scan.mark, end)?;
        self.verified_chunks.resize(self.verified_chunks.len().max(number + 1), false);
        self.verified_chunks[number] = true;
        Ok(())
    }

    fn check_arrival(&self, reached: Mark, expected: Mark) -> Result<(), Fault> {
        if reached == expected {
            return Ok(());
        }
        Err(damage(&self.file, reached, format_args!("offset {} belongs there", expected.offset)))
    }
}
