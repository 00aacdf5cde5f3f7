//! The aborted transactions whose records a partition still holds.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::batch::Header;

/// Tells a consumer to skip this producer's records from `first_offset` to its next marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AbortedTransaction {
    pub producer_id: i64,
    pub first_offset: i64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    transaction: AbortedTransaction,
    marker_offset: i64,
    /// No transaction that was aborted later began below this offset, which lets a search stop early.
    stable_offset: i64,
}

/// In the order of their markers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AbortedTransactions(Vec<Entry>);

impl AbortedTransactions {
    pub fn add(&mut self, producer_id: i64, first_offset: i64, marker_offset: i64, stable_offset: i64) {
        let transaction = AbortedTransaction { producer_id, first_offset };
        self.0.push(Entry { transaction, marker_offset, stable_offset });
    }

    /// Those that reach into `offsets`, by first offset, since some clients count on that order.
    pub fn overlapping(&self, offsets: Range<i64>) -> Vec<AbortedTransaction> {
        let mut found = Vec::new();
        for entry in &self.0[self.count_before(offsets.start)..] {
            if entry.transaction.first_offset < offsets.end {
                found.push(entry.transaction);
            }
            if entry.stable_offset >= offsets.end {
                break;
            }
        }
        found.sort_unstable_by_key(|transaction| transaction.first_offset);
        found
    }

    /// Forgets those whose markers are below `offset`.
    pub fn forget_before(&mut self, offset: i64) {
        self.0.drain(..self.count_before(offset));
    }

    /// `markers` is in order.
    pub fn without_markers(&self, markers: &[i64]) -> Self {
        Self(self.0.iter().filter(|entry| markers.binary_search(&entry.marker_offset).is_err()).cloned().collect())
    }

    /// The offset and the producer of each marker among `offsets`.
    pub fn markers(&self, offsets: Range<i64>) -> impl Iterator<Item = (i64, i64)> {
        let entries = &self.0[self.count_before(offsets.start)..self.count_before(offsets.end)];
        entries.iter().map(|entry| (entry.marker_offset, entry.transaction.producer_id))
    }

    pub fn ranges(&self) -> AbortedRanges {
        let range = |it: &Entry| ((it.transaction.producer_id, it.marker_offset), it.transaction.first_offset);
        AbortedRanges(self.0.iter().map(range).collect())
    }

    fn count_before(&self, offset: i64) -> usize {
        self.0.partition_point(|entry| entry.marker_offset < offset)
    }
}

/// Each aborted transaction's first offset, by its producer and marker.
pub struct AbortedRanges(BTreeMap<(i64, i64), i64>);

impl AbortedRanges {
    /// Whether this is a batch of aborted records.
    pub fn has(&self, header: &Header) -> bool {
        let Header { producer_id, base_offset, .. } = *header;
        let mut later_markers = self.0.range((producer_id, base_offset)..=(producer_id, i64::MAX));
        !header.is_control() && later_markers.next().is_some_and(|(_, first_offset)| *first_offset <= base_offset)
    }
}
