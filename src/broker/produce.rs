//! Writing records: checked and appended at once, acknowledged after the next sync.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::partitions::PartitionCell;
use super::sync::Round;
use super::{Broker, LiveTopic, PartitionError, clock};
use crate::batch::{Attributes, Batch, BatchError, Builder, Header};
use crate::model::{Now, StorageError};
use crate::partition::{AppendError, AppendOptions, Appended, Offsets};
use crate::transaction::{Protocol, TransactionError};

/// Asks the broker to choose each record's partition.
const ANY_PARTITION: i32 = -1;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ProduceError {
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error("acks is {0}, but must be -1, 0 or 1")]
    InvalidAcks(i16),
    #[error("only {live} of the partition's replicas are running, and min.insync.replicas asks for {needed}")]
    NotEnoughReplicas { live: usize, needed: usize },
    #[error("zstd needs Produce v7 or later")]
    ZstdTooEarly,
    #[error("the topic is internal, and clients cannot write to it")]
    InternalTopic,
    #[error("a batch with a producer id must name its partition, since sequence numbers count within one")]
    PartitionNeeded,
    #[error(transparent)]
    Transaction(#[from] TransactionError),
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error(transparent)]
    Append(#[from] AppendError),
}

impl From<StorageError> for ProduceError {
    fn from(error: StorageError) -> Self {
        Self::Partition(error.into())
    }
}

impl ProduceError {
    /// The failure of the disk behind this error, if that is what it is.
    pub(super) fn storage_failure(&self) -> Option<&StorageError> {
        match self {
            Self::Partition(PartitionError::Storage(error)) | Self::Append(AppendError::Storage(error)) => Some(error),
            _ => None,
        }
    }
}

/// A partition that exists, or a topic whose partitioner will choose.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    topic: &'a LiveTopic,
    cell: Option<&'a Arc<PartitionCell>>,
    /// The rules for a batch that is part of a transaction.
    pub protocol: Protocol,
}

/// Where a produced batch's first record went.
#[derive(Clone, Copy, Debug)]
pub struct Produced {
    pub partition: i32,
    pub base_offset: i64,
    pub log_append_time_ms: Option<i64>,
    pub log_start: i64,
}

/// A batch that is in its log, or several if the broker chose partitions, but perhaps not yet durable.
#[must_use]
pub struct Written {
    produced: Produced,
    round: Round,
    /// Each partition that has yet to be synced, and how far.
    unsynced: Vec<(Arc<PartitionCell>, i64)>,
}

impl Destination<'_> {
    /// Checks that `node` may take the write. Any node takes one for which the broker chooses the partitions.
    pub fn check_node(&self, node: i32, wants_all_replicas: bool) -> Result<(), ProduceError> {
        let (topic, Some(cell)) = (self.topic, self.cell) else { return Ok(()) };
        topic.check_leader(cell.id.partition, node, None)?;
        if wants_all_replicas && !topic.nodes.stopped.is_empty() {
            let replicas = topic.replicas(cell.id.partition);
            let live = replicas.iter().filter(|node| topic.nodes.is_live(**node)).count();
            let needed = replicas.len().min(topic.config.min_insync_replicas as usize);
            if live < needed {
                return Err(ProduceError::NotEnoughReplicas { live, needed });
            }
        }
        Ok(())
    }
}

impl Broker {
    pub fn destination<'a>(&self, topic: &'a LiveTopic, partition: i32) -> Result<Destination<'a>, PartitionError> {
        let chosen_by_broker = partition == ANY_PARTITION && !self.start_settings.strict;
        Ok(Destination {
            topic,
            cell: if chosen_by_broker { None } else { Some(topic.partition(partition)?) },
            protocol: Protocol::Old,
        })
    }

    /// Checks a client's batch and appends it.
    pub async fn produce(
        self: &Arc<Self>,
        destination: Destination<'_>,
        batch: Batch,
    ) -> Result<Written, ProduceError> {
        if !batch.needs_a_codec(&destination.topic.config) {
            return self.produce_within(destination, batch, 0);
        }
        let attempt = |room_bytes| self.produce_within(destination, batch.clone(), room_bytes);
        let wants_more = |outcome: &_| matches!(outcome, Err(ProduceError::Batch(BatchError::DecompressesTooLarge)));
        self.decompression.lend(batch.size(), attempt, wants_more).await
    }

    /// Nothing is written if the records decompress to more than `room_bytes`.
    pub(super) fn produce_within(
        self: &Arc<Self>,
        destination: Destination<'_>,
        batch: Batch,
        room_bytes: usize,
    ) -> Result<Written, ProduceError> {
        let Destination { topic, cell, protocol } = destination;
        if topic.spec.is_internal() {
            return Err(ProduceError::InternalTopic);
        }
        let now = clock::now();
        let batch = batch.validate(&topic.config, now.wall_ms, room_bytes)?;
        match cell {
            Some(cell) => self.append(topic, cell, batch, protocol, now),
            None => self.spread(topic, &batch, now),
        }
    }

    /// Writes an uncompressed batch to each of several partitions, unless one is not valid. Gives each partition's base offset.
    pub async fn produce_all(
        self: &Arc<Self>,
        topic: &LiveTopic,
        batches: Vec<(i32, Batch)>,
    ) -> Result<HashMap<i32, i64>, ProduceError> {
        let now_ms = clock::now().wall_ms;
        batches.iter().try_for_each(|(_, batch)| batch.clone().validate(&topic.config, now_ms, 0).map(drop))?;
        let mut writes = Vec::new();
        for (partition, batch) in batches {
            writes.push(self.produce(self.destination(topic, partition)?, batch.clone()).await?);
            self.note_written(&batch);
        }
        let mut bases = HashMap::new();
        for written in writes {
            let produced = self.acknowledge(written).await?;
            bases.insert(produced.partition, produced.base_offset);
        }
        Ok(bases)
    }

    /// Waits until the records would survive whatever the durability mode promises.
    pub async fn acknowledge(&self, written: Written) -> Result<Produced, ProduceError> {
        self.syncer.finished(written.round).await;
        for (cell, end_offset) in written.unsynced {
            cell.with(|partition| match partition.failure() {
                Some(failure) if partition.offsets().high_watermark < end_offset => Err(failure.clone()),
                _ => Ok(()),
            })??;
        }
        Ok(written.produced)
    }

    fn append(
        self: &Arc<Self>,
        topic: &LiveTopic,
        cell: &Arc<PartitionCell>,
        mut batch: Batch,
        protocol: Protocol,
        now: Now,
    ) -> Result<Written, ProduceError> {
        batch.header.leader_epoch = topic.lead(cell.id.partition).epoch;
        let stamped_by_broker = batch.header.attributes.has(Attributes::LOG_APPEND_TIME);
        let (appended, offsets) = cell.with(|partition| {
            if batch.header.is_transactional() {
                self.check_admitted(cell, partition, &batch.header, protocol)?;
            }
            let options = AppendOptions { transactions_v2: protocol == Protocol::V2 };
            Ok::<_, ProduceError>((partition.append(batch, &topic.config, options, now)?, partition.offsets()))
        })??;
        // Kafka answers a retry with the original's timestamp, whoever set it.
        Ok(self.sync_written(cell, appended, offsets, stamped_by_broker || appended.is_duplicate))
    }

    /// Asks for the sync that a write needs, if it needs one.
    pub(super) fn sync_written(
        self: &Arc<Self>,
        cell: &Arc<PartitionCell>,
        appended: Appended,
        offsets: Offsets,
        tells_timestamp: bool,
    ) -> Written {
        let produced = Produced {
            partition: cell.id.partition,
            base_offset: appended.base_offset,
            log_append_time_ms: tells_timestamp.then_some(appended.timestamp),
            log_start: offsets.log_start,
        };
        let mut written = Written { produced, round: Round::default(), unsynced: Vec::new() };
        if offsets.high_watermark < appended.end_offset {
            written.round = self.sync_partition(cell);
            written.unsynced.push((Arc::clone(cell), appended.end_offset));
        }
        written
    }

    /// Sends each record where the topic's partitioner puts it, keeping their order within a partition.
    fn spread(self: &Arc<Self>, topic: &LiveTopic, batch: &Batch, now: Now) -> Result<Written, ProduceError> {
        if batch.header.producer().is_some() {
            return Err(ProduceError::PartitionNeeded);
        }
        let contents = batch.contents()?;
        let mut builders = IndexMap::new();
        for record in contents.records() {
            let record = record?;
            let partition = topic.choose_partition(record.key);
            let start = || Builder::like(Header { last_offset_delta: -1, ..batch.header });
            builders.entry(partition).or_insert_with(start).append(record);
        }

        let codec = batch.header.attributes.codec()?;
        let mut all: Option<Written> = None;
        for (partition, builder) in builders {
            let written = self.append(topic, topic.partition(partition)?, builder.finish(codec), Protocol::Old, now)?;
            match &mut all {
                None => all = Some(written),
                Some(all) => {
                    all.round = all.round.max(written.round);
                    all.unsynced.extend(written.unsynced);
                }
            }
        }
        Ok(all.expect("a valid batch has a record"))
    }
}
