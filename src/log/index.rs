//! A sparse index of one segment, by offset, position and time.

use serde::{Deserialize, Serialize};

use crate::batch::Header;

/// A lookup reads at most this much, and the index takes 24 bytes for as much: 1.5 MiB for each GiB.
pub const CHUNK_BYTES: u64 = 16 << 10;

/// A place between two batches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Records before the mark are below this offset, and those after it are not.
    pub offset: i64,
    pub position: u64,
}

impl Mark {
    /// The mark at the other end of the batch that starts here.
    pub fn after(self, header: &Header) -> Self {
        Self { offset: header.next_offset(), position: self.position + header.size() as u64 }
    }
}

/// The batches that start within `CHUNK_BYTES` of `start`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Chunk {
    pub start: Mark,
    pub max_timestamp: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Index {
    /// Of the segment that it was made for.
    pub generation: u32,
    pub chunks: Vec<Chunk>,
    pub end: Mark,
}

impl Index {
    pub fn new(generation: u32, start: Mark) -> Self {
        Self { generation, chunks: Vec::new(), end: start }
    }

    pub fn add(&mut self, header: &Header) {
        match self.chunks.last_mut() {
            Some(chunk) if self.end.position - chunk.start.position < CHUNK_BYTES => {
                chunk.max_timestamp = chunk.max_timestamp.max(header.max_timestamp);
            }
            _ => self.chunks.push(Chunk { start: self.end, max_timestamp: header.max_timestamp }),
        }
        self.end = self.end.after(header);
    }

    /// The number of the last chunk whose start is `reached`, which holds for a prefix of the marks.
    pub fn last_chunk(&self, reached: impl Fn(Mark) -> bool) -> usize {
        self.chunks.partition_point(|chunk| reached(chunk.start)).saturating_sub(1)
    }

    /// Where a chunk starts and ends.
    pub fn bounds(&self, number: usize) -> (Mark, Mark) {
        let start_of = |number: usize| self.chunks.get(number).map_or(self.end, |chunk| chunk.start);
        (start_of(number), start_of(number + 1))
    }
}
