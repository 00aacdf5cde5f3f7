//! Places in a partition, and their offsets.

use std::collections::BTreeMap;

use kafka_protocol::messages::ListOffsetsRequest;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};

use super::error::{check, incomplete};
use super::{Client, ClientError, Partition, Result, by_topic};
use crate::model::Isolation;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;

pub type Offsets = BTreeMap<Partition, i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Start,
    End,
    /// Or the nearest offset that the partition has.
    Offset(i64),
    /// The first record at or after this many milliseconds since the epoch, or the end if there is none.
    Time(i64),
}

impl Client {
    /// The offset of `position` in each of the partitions.
    pub fn offsets(&mut self, partitions: &[Partition], position: Position, isolation: Isolation) -> Result<Offsets> {
        match position {
            Position::Start => self.list_offsets(partitions, EARLIEST, isolation),
            Position::End => self.list_offsets(partitions, LATEST, isolation),
            Position::Offset(offset) => self.clamp(partitions.iter().map(|one| (one.clone(), offset)).collect()),
            Position::Time(timestamp) => {
                let ends = self.list_offsets(partitions, LATEST, isolation)?;
                let mut found = self.list_offsets(partitions, timestamp.max(0), isolation)?;
                found
                    .iter_mut()
                    .filter(|(_, offset)| **offset < 0)
                    .for_each(|(partition, offset)| *offset = ends[partition]);
                Ok(found)
            }
        }
    }

    /// Each partition's first offset, and the one after its last record.
    pub fn bounds(&mut self, partitions: &[Partition]) -> Result<BTreeMap<Partition, std::ops::Range<i64>>> {
        let starts = self.list_offsets(partitions, EARLIEST, Isolation::ReadUncommitted)?;
        let ends = self.list_offsets(partitions, LATEST, Isolation::ReadUncommitted)?;
        Ok(starts
            .into_iter()
            .zip(ends.into_values())
            .map(|((partition, start), end)| (partition, start..end))
            .collect())
    }

    /// Like [`Self::bounds`], but leaves out the topics that are deleted in the meantime.
    pub fn bounds_of_existing(
        &mut self,
        mut partitions: Vec<Partition>,
    ) -> Result<BTreeMap<Partition, std::ops::Range<i64>>> {
        loop {
            match self.bounds(&partitions) {
                Err(ClientError::NoTopic(name)) if partitions.iter().any(|partition| partition.topic == name) => {
                    partitions.retain(|partition| partition.topic != name);
                }
                outcome => return outcome,
            }
        }
    }

    /// Moves each offset to the nearest that its partition has.
    pub fn clamp(&mut self, mut offsets: Offsets) -> Result<Offsets> {
        let bounds = self.bounds(&offsets.keys().cloned().collect::<Vec<_>>())?;
        for (offset, range) in offsets.values_mut().zip(bounds.values()) {
            *offset = (*offset).min(range.end).max(range.start);
        }
        Ok(offsets)
    }

    /// The result has exactly the partitions asked for.
    fn list_offsets(&mut self, partitions: &[Partition], timestamp: i64, isolation: Isolation) -> Result<Offsets> {
        let partitions = std::collections::BTreeSet::from_iter(partitions);
        self.retry(|client| {
            let entry = |index| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(timestamp);
            let mut offsets = Offsets::new();
            for (leader, entries) in client.by_leader(partitions.iter().map(|one| (*one, entry(one.index))))? {
                let topics =
                    by_topic(entries, |name, list| ListOffsetsTopic::default().with_name(name).with_partitions(list));
                let request = ListOffsetsRequest::default()
                    .with_replica_id((-1).into())
                    .with_isolation_level(isolation_level(isolation))
                    .with_topics(topics);
                for topic in client.call(&leader, &request)?.topics {
                    for result in topic.partitions {
                        let partition = Partition::new(&topic.name, result.partition_index);
                        check(result.error_code, &None, format_args!("look up an offset in {partition}"))?;
                        offsets.insert(partition, result.offset);
                    }
                }
            }
            if offsets.keys().eq(partitions.iter().copied()) { Ok(offsets) } else { Err(incomplete("ListOffsets")) }
        })
    }
}

pub(super) fn isolation_level(isolation: Isolation) -> i8 {
    (isolation == Isolation::ReadCommitted).into()
}
