//! Finds the record at which each group resumes, without remembering every offset.
//!
//! A load numbers a partition's records from 0, while their offsets in the dump may start anywhere and have gaps. A
//! group resumes at the first record whose dumped offset is not below its own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Debug, Default)]
pub struct Positions {
    count: i64,
    /// The offset after the last record's.
    next_offset: i64,
    /// The first number and offset of the latest stretch without a gap, and the offset after the record before it.
    stretch: (i64, i64, i64),
    /// Offsets that no record has reached yet, each with its mark.
    awaited: BinaryHeap<Reverse<(i64, usize)>>,
    found: Vec<(usize, i64)>,
}

impl Positions {
    /// Counts a record. One without an offset follows the one before.
    pub fn record(&mut self, offset: Option<i64>) {
        let offset = offset.unwrap_or(self.next_offset);
        if offset != self.next_offset {
            self.stretch = (self.count, offset, self.next_offset);
        }
        while let Some(&Reverse((_, mark))) = self.awaited.peek().filter(|Reverse((wanted, _))| *wanted <= offset) {
            self.found.push((mark, self.count));
            self.awaited.pop();
        }
        self.count += 1;
        self.next_offset = offset.saturating_add(1);
    }

    /// Watches for `offset` under the name `mark`. Fails if that lies before a gap that has already gone by.
    pub fn watch(&mut self, offset: i64, mark: usize) -> Result<(), &'static str> {
        let (first_number, first_offset, known_from) = self.stretch;
        if offset >= self.next_offset {
            self.awaited.push(Reverse((offset, mark)));
        } else if offset >= known_from {
            self.found.push((mark, first_number + (offset - first_offset).max(0)));
        } else {
            return Err("this partition's offsets have gaps, so move the group line above its records");
        }
        Ok(())
    }

    /// Each mark with the number of its record, which for an offset past the last record is the number after that.
    pub fn marks(&self) -> impl Iterator<Item = (usize, i64)> {
        self.found.iter().copied().chain(self.awaited.iter().map(|Reverse((_, mark))| (*mark, self.count)))
    }
}
