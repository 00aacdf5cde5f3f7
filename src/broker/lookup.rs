//! Finding offsets in a partition.

use super::partitions::check_leader_epoch;
use super::{LEADER_EPOCH, LiveTopic, PartitionError};
use crate::batch::NO_TIMESTAMP;
use crate::model::Isolation;
use crate::partition::{Offsets, TimedOffset};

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

    pub fn find_offset(
        &self,
        partition: i32,
        leader_epoch: Option<i32>,
        query: OffsetQuery,
        isolation: Isolation,
    ) -> Result<Option<TimedOffset>, PartitionError> {
        let cell = self.partition(partition)?;
        check_leader_epoch(leader_epoch)?;
        let untimed = |offset| Ok(Some(TimedOffset { offset, timestamp: NO_TIMESTAMP }));
        Ok(cell.with(|partition| match query {
            OffsetQuery::Earliest => untimed(partition.offsets().log_start),
            OffsetQuery::Latest => untimed(partition.offsets().visible_end(isolation)),
            OffsetQuery::MaxTimestamp => partition.offset_of_max_timestamp(isolation),
            OffsetQuery::AtOrAfter(timestamp) => partition.offset_for_time(timestamp, isolation),
            OffsetQuery::Tiered => Ok(None),
        })??)
    }

    /// The offset after the last record of `epoch`, if there has been such an epoch.
    pub fn end_of_epoch(
        &self,
        partition: i32,
        leader_epoch: Option<i32>,
        epoch: i32,
    ) -> Result<Option<i64>, PartitionError> {
        let offsets = self.offsets(partition)?;
        check_leader_epoch(leader_epoch)?;
        Ok((epoch == LEADER_EPOCH).then_some(offsets.high_watermark))
    }
}
