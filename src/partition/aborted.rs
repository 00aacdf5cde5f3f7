//! The aborted transactions whose records a partition still holds.

use std::ops::Range;

use serde::{Deserialize, Serialize};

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

    fn count_before(&self, offset: i64) -> usize {
        self.0.partition_point(|entry| entry.marker_offset < offset)
    }
}
