//! The files in a log's folder.

use std::path::{Path, PathBuf};

use crate::disk::Disk;
use crate::model::StorageError;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Checkpoint,
    /// A checkpoint that is being written.
    NextCheckpoint,
    Segment(i64),
    Index(i64),
    /// A compacted segment that has not yet taken its place.
    Rewritten {
        base_offset: i64,
        generation: u32,
    },
    /// The bytes of an unfinished write, cut off at this offset.
    Torn(i64),
    /// Bytes that were set aside, and held whole or synced batches. No offset below this one may be given out again.
    Lost(i64),
}

impl Name {
    /// The files of the log in `folder`, in order. Others are ignored.
    pub fn list(disk: &Disk, folder: &Path) -> Result<Vec<Self>, StorageError> {
        Ok(disk.list(folder)?.iter().filter_map(|name| Self::parse(name)).collect())
    }

    fn parse(name: &str) -> Option<Self> {
        let parts: Vec<&str> = name.split('.').collect();
        Some(match parts[..] {
            ["checkpoint"] => Self::Checkpoint,
            ["checkpoint", "new"] => Self::NextCheckpoint,
            [offset, "log"] => Self::Segment(parse_offset(offset)?),
            [offset, "index"] => Self::Index(parse_offset(offset)?),
            [offset, generation, "compacted"] => {
                Self::Rewritten { base_offset: parse_offset(offset)?, generation: generation.parse().ok()? }
            }
            [offset, "torn"] => Self::Torn(parse_offset(offset)?),
            [offset, "lost"] => Self::Lost(parse_offset(offset)?),
            _ => return None,
        })
    }

    /// Offsets are padded so that names sort as they do.
    pub fn within(self, folder: &Path) -> PathBuf {
        folder.join(match self {
            Self::Checkpoint => "checkpoint".to_owned(),
            Self::NextCheckpoint => "checkpoint.new".to_owned(),
            Self::Segment(offset) => format!("{offset:020}.log"),
            Self::Index(offset) => format!("{offset:020}.index"),
            Self::Rewritten { base_offset, generation } => format!("{base_offset:020}.{generation}.compacted"),
            Self::Torn(offset) => format!("{offset:020}.torn"),
            Self::Lost(offset) => format!("{offset:020}.lost"),
        })
    }
}

fn parse_offset(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|offset| digits.len() == 20 && *offset >= 0)
}
