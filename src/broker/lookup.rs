//! Asking a partition about its offsets, size and producers.

use super::decompression::STORED_BATCH;
use super::{LiveTopic, PartitionError};
use crate::batch::NO_TIMESTAMP;
use crate::model::Isolation;
use crate::partition::{Offsets, ProducerState, TimedOffset};

#[derive(Clone, Copy, Debug)]
pub enum OffsetQuery {
    Earliest,
    Latest,
    MaxTimestamp,
    AtOrAfter(i64),
    /// An offset in tiered storage, where Ottla keeps nothing.
    Tiered,
}

impl LiveTopic {
    pub fn offsets(&self, partition: i32) -> Result<Offsets, PartitionError> {
        self.partition(partition)?.with(|partition| partition.offsets())
    }

    pub fn size_bytes(&self, partition: i32) -> Result<u64, PartitionError> {
        self.partition(partition)?.with(|partition| partition.size_bytes())
    }

    pub fn producers(&self, partition: i32) -> Result<Vec<ProducerState>, PartitionError> {
        self.partition(partition)?.with(|partition| partition.producers().collect())
    }

    /// Also gives the leader epoch that goes with the offset.
    pub fn find_offset(
        &self,
        index: i32,
        query: OffsetQuery,
        isolation: Isolation,
    ) -> Result<Option<(TimedOffset, i32)>, PartitionError> {
        let untimed = |offset| TimedOffset { offset, timestamp: NO_TIMESTAMP };
        let is_by_time = matches!(query, OffsetQuery::MaxTimestamp | OffsetQuery::AtOrAfter(_));
        // The partition is opened first, so that nobody waits for its recovery.
        let _turn = is_by_time.then(|| self.offsets(index)).transpose()?.map(|_| STORED_BATCH.lock());
        self.partition(index)?.with(|partition| {
            let found = match query {
                OffsetQuery::Earliest => Some(untimed(partition.offsets().log_start)),
                OffsetQuery::Latest => {
                    return Ok(Some((untimed(partition.offsets().visible_end(isolation)), self.lead(index).epoch)));
                }
                OffsetQuery::MaxTimestamp => partition.offset_of_max_timestamp(isolation)?,
                OffsetQuery::AtOrAfter(timestamp) => partition.offset_for_time(timestamp, isolation)?,
                OffsetQuery::Tiered => None,
            };
            Ok(found.map(|found| (found, partition.epoch_of(found.offset))))
        })?
    }

    /// The offset after the last record of `epoch`, if there has been such an epoch.
    pub fn end_of_epoch(&self, partition: i32, epoch: i32) -> Result<Option<i64>, PartitionError> {
        let end = self.partition(partition)?.with(|partition| partition.end_of_epoch(epoch))?;
        Ok((0..=self.lead(partition).epoch).contains(&epoch).then_some(end))
    }
}
