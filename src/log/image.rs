//! A copy of a log as it is at one moment, as the files that would open to the same.

use std::path::{Path, PathBuf};

use super::Log;
use super::checkpoint::{Derived, checksummed};
use super::names::Name;
use crate::disk::FileSlice;

pub struct Image {
    pub checkpoint: (PathBuf, Vec<u8>),
    /// These stay readable, whatever becomes of the log.
    pub segments: Vec<(PathBuf, FileSlice)>,
}

impl Log {
    /// `None` for a log that has never held anything. Paths are relative to the log's folder.
    pub fn image(&self, state: &impl Derived) -> Option<Image> {
        let name = |name: Name| name.within(Path::new(""));
        let filled = self.segments.iter().filter(|segment| !segment.summary.is_empty());
        let segments = filled.map(|segment| {
            (
                name(Name::Segment(segment.summary.base_offset)),
                segment.file.slice(0, segment.summary.size_bytes() as usize),
            )
        });
        let checkpoint = (name(Name::Checkpoint), checksummed(&(Vec::from_iter(self.summaries()), state)));
        (self.end_offset() > 0).then(|| Image { checkpoint, segments: segments.collect() })
    }
}
