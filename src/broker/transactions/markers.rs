//! Where transactions meet partitions: which batches may be written, and the markers that end them.

use std::sync::Arc;

use crate::batch::Header;
use crate::broker::partitions::PartitionCell;
use crate::broker::{Broker, LiveTopic, ProduceError, TopicRef, Written, clock};
use crate::model::{Outcome, Producer, StorageError, TopicPartition};
use crate::partition::{AppendError, Appended, Partition};
use crate::transaction::{Completion, Protocol, TransactionError};

/// No coordinator ever takes over from another with older knowledge, so one epoch is enough.
const COORDINATOR_EPOCH: i32 = 0;

impl Broker {
    /// Runs under the partition's lock, which the transaction's marker takes too, so no batch can follow its marker.
    pub(in crate::broker) fn check_admitted(
        &self,
        cell: &PartitionCell,
        partition: &Partition,
        header: &Header,
        protocol: Protocol,
    ) -> Result<(), TransactionError> {
        let admitted = cell.admitted.lock().get(&header.producer_id).map(|ticket| ticket.producer);
        match partition.producer(header.producer_id) {
            _ if (admitted.is_some() && admitted == header.producer()) || !self.verifies(protocol) => Ok(()),
            Some(known) if known.producer.epoch > header.producer_epoch => Err(TransactionError::Fenced),
            _ => Err(TransactionError::NotAdded),
        }
    }

    /// Writes and syncs a decided transaction's markers, and records that. Several may do this at once.
    pub(super) async fn complete(self: &Arc<Self>, completion: &Completion) -> Result<(), StorageError> {
        let writes: Vec<_> = completion.partitions.iter().map(|partition| self.mark(*partition, completion)).collect();
        for write in writes {
            let outcome = async { self.acknowledge(write?).await }.await;
            // A partition that is gone needs no marker.
            if let Some(failure) = outcome.as_ref().err().and_then(ProduceError::storage_failure) {
                return Err(failure.clone());
            }
        }
        // A journal that takes no writes has to be reported at once, or the caller would try again without end.
        let mut appended = Ok(());
        let recorded = self.with_control(|control, now| {
            appended = control.commit(self, control.state.transactions.complete(completion, &self.settings(), now));
            Ok(())
        });
        // After a crash the markers would only be written again, so only offsets are worth waiting for.
        if completion.has_groups {
            recorded.await.and(appended)
        } else {
            drop(recorded);
            appended
        }
    }

    fn mark(self: &Arc<Self>, id: TopicPartition, completion: &Completion) -> Result<Written, ProduceError> {
        let topic = self.topic(&TopicRef::Id(id.topic))?;
        let cell = topic.partition(id.partition)?;
        let Completion { ticket, marker, outcome, .. } = *completion;
        let (appended, offsets) = cell.with(|partition| {
            let mut admitted = cell.admitted.lock();
            if admitted.get(&ticket.producer.id) == Some(&ticket) {
                let seen = partition.producer(marker.id).map_or(0, |state| state.coordinator_epoch);
                let epochs = (COORDINATOR_EPOCH.max(seen), topic.lead(id.partition).epoch);
                partition.append_marker(marker, outcome, epochs, &topic.config, clock::now())?;
                admitted.remove(&ticket.producer.id);
            }
            // Whoever wrote the marker, it lies before the end.
            let end = partition.offsets().end;
            Ok::<_, ProduceError>((
                Appended { base_offset: end, end_offset: end, timestamp: -1, is_duplicate: true },
                partition.offsets(),
            ))
        })??;
        Ok(self.sync_written(cell, appended, offsets, false))
    }

    /// An operator's marker, which ends a transaction in one partition behind its coordinator's back.
    pub async fn write_marker(
        self: &Arc<Self>,
        topic: &LiveTopic,
        partition: i32,
        (producer, outcome, coordinator_epoch): (Producer, Outcome, i32),
        protocol: Protocol,
    ) -> Result<(), ProduceError> {
        if topic.spec.is_internal() {
            return Err(ProduceError::InternalTopic);
        }
        let (cell, epochs) = (topic.partition(partition)?, (coordinator_epoch, topic.lead(partition).epoch));
        let (appended, offsets) = cell.with(|partition| {
            // The marker of a v2 transaction has the next epoch, so one with the same is a late one of an earlier.
            if let Some(state) = partition.producer(producer.id)
                && (protocol, state.producer) == (Protocol::V2, producer)
                && state.transaction_first_offset.is_some()
                && producer.epoch < i16::MAX
            {
                return Err(AppendError::StaleEpoch { producer, current: producer.epoch + 1 });
            }
            let appended = partition.append_marker(producer, outcome, epochs, &topic.config, clock::now());
            appended.map(|appended| (appended, partition.offsets()))
        })??;
        self.acknowledge(self.sync_written(cell, appended, offsets, false)).await.map(drop)
    }
}
