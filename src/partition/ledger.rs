use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::aborted::AbortedTransactions;
use super::producers::Producers;
use crate::batch::Batch;
use crate::log::Derived;
use crate::model::{Now, Outcome, Producer};

/// What a partition has to remember of its batches, even of those that retention and compaction have removed.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub producers: Producers,
    pub aborted: AbortedTransactions,
    /// Each leader epoch after 0 that has a batch, with its first offset.
    pub epoch_starts: Vec<(i32, i64)>,
    /// Below this offset, compaction has left each key at most once.
    pub compacted_offset: i64,
    /// When the next tombstone or marker may go.
    pub delete_horizon_ms: Option<i64>,
}

impl Derived for Ledger {
    fn observe(&mut self, batch: &Batch, now: Now) {
        let header = &batch.header;
        if header.leader_epoch > self.epoch_starts.last().map_or(0, |(epoch, _)| *epoch) {
            self.epoch_starts.push((header.leader_epoch, header.base_offset));
        }
        if header.producer().is_none() {
            return;
        }
        if !header.is_control() {
            self.producers.observe_data(header, now);
        } else if let Ok((outcome, coordinator_epoch)) = batch.read_marker()
            && let Some(first_offset) = self.producers.observe_marker(header, coordinator_epoch, now)
            && outcome == Outcome::Abort
        {
            let stable_offset = self.producers.oldest_open_offset().unwrap_or(header.next_offset());
            self.aborted.add(header.producer_id, first_offset, header.base_offset, stable_offset);
        }
    }

    /// Without its abort marker, consumers would skip the producer's later transactions too.
    fn remake(&self, lost: Range<i64>, now: Now) -> Vec<Batch> {
        let marker = |(offset, id)| {
            let mut marker = Batch::marker(Producer { id, epoch: 0 }, Outcome::Abort, 0, now.wall_ms);
            marker.header.base_offset = offset;
            marker
        };
        self.aborted.markers(lost).map(marker).collect()
    }
}
