//! Runs a partition's compaction, taking its lock only to plan a round and to swap segments.

use super::Next;
use crate::broker::partitions::PartitionCell;
use crate::broker::{Broker, LiveTopic, PartitionError, clock};
use crate::log::Fault;
use crate::partition::{self, Due};

impl Broker {
    /// The caller has begun the partition's cleanup.
    pub(super) fn compact_if_due(&self, topic: &LiveTopic, cell: &PartitionCell, eager: bool) -> Next {
        let look = |eager| cell.with(|partition| partition.compaction(&topic.config, eager, clock::now()));
        let mut due = look(eager)?;
        if let Due::Now(end_offset) = due {
            while self.compact_round(topic, cell, end_offset)? < end_offset {}
            due = look(false)?;
        }
        Ok(match due {
            Due::Now(_) => Some(clock::now().wall_ms),
            Due::At(wall_ms) => Some(wall_ms),
            Due::Never => None,
        })
    }

    /// Returns the offset that it got to with the keys that fit in memory.
    fn compact_round(&self, topic: &LiveTopic, cell: &PartitionCell, end_offset: i64) -> Result<i64, PartitionError> {
        let key_memory_bytes = self.settings().log_cleaner_dedupe_buffer_size.try_into().unwrap_or(0);
        let round = cell.with(|partition| partition.begin_compaction(end_offset, &topic.config, clock::now()))??;
        // Nobody sees this error, since a retired partition does not take the outcome.
        let retired =
            || Fault::Passing(self.folder.disk.error("compact", &partition::topic_folder(cell.id.topic), "closed"));
        let outcome = round.run(
            key_memory_bytes,
            || if cell.is_retiring() { Err(retired()) } else { Ok(()) },
            |replacement| {
                cell.with(|partition| partition.replace_segments(replacement)).map_err(|_| retired())??.remove();
                Ok(())
            },
        );
        if cell.is_retiring() {
            return Err(PartitionError::Deleted);
        }
        Ok(cell.with(|partition| partition.finish_compaction(outcome))??)
    }
}
