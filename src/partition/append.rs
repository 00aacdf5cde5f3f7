//! Writing to a partition.

use super::Partition;
use crate::batch::{Batch, Header};
use crate::config::TopicConfig;
use crate::log::Derived;
use crate::model::{Now, Outcome, Producer, StorageError};

#[derive(Clone, Copy, Debug, Default)]
pub struct AppendOptions {
    /// Every transaction has an epoch of its own, so even a producer that is unknown here must start at sequence 0.
    pub transactions_v2: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Appended {
    pub base_offset: i64,
    /// The batch may be acknowledged once the high watermark has reached this offset.
    pub end_offset: i64,
    /// The stored batch's highest timestamp.
    pub timestamp: i64,
    /// The batch was a retry. Nothing was written, and the other fields are the original's.
    pub is_duplicate: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AppendError {
    #[error(
        "producer {} sent sequence {sequence} in epoch {}, and {expected} comes next; send its batches in order",
        producer.id, producer.epoch
    )]
    OutOfOrderSequence { producer: Producer, sequence: i32, expected: i32 },
    #[error(
        "producer {} has epoch {}, which epoch {current} has replaced; its transaction ended, or another took over",
        producer.id, producer.epoch
    )]
    StaleEpoch { producer: Producer, current: i16 },
    #[error("producer {} sent a batch outside its open transaction; commit or abort that first", producer.id)]
    TransactionOpen { producer: Producer },
    #[error("the marker has coordinator epoch {epoch}, which epoch {current} has replaced")]
    StaleCoordinator { epoch: i32, current: i32 },
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl Partition {
    /// Appends a validated batch, unless it is a retry or its producer is out of step.
    pub fn append(
        &mut self,
        batch: Batch,
        config: &TopicConfig,
        options: AppendOptions,
        now: Now,
    ) -> Result<Appended, AppendError> {
        if let Some(failure) = self.failure() {
            return Err(failure.clone().into());
        }
        match self.ledger.producers.check_data(&batch.header, options)? {
            Some(original) => Ok(original),
            None => Ok(self.write(batch, config, now)?),
        }
    }

    /// Notes that a transaction's first batch here was refused before it came this far.
    pub fn note_refused(&mut self, producer: Producer, sequence: i32) {
        self.ledger.producers.note_refused(producer, sequence);
    }

    /// Writes a marker, whether or not the producer has an open transaction here.
    pub fn append_marker(
        &mut self,
        producer: Producer,
        outcome: Outcome,
        (coordinator_epoch, leader_epoch): (i32, i32),
        config: &TopicConfig,
        now: Now,
    ) -> Result<Appended, AppendError> {
        self.ledger.producers.check_marker(producer, coordinator_epoch)?;
        let mut marker = Batch::marker(producer, outcome, coordinator_epoch, now.wall_ms);
        marker.header.leader_epoch = leader_epoch;
        Ok(self.write(marker, config, now)?)
    }

    /// Aborts the open transactions that are not `known`, and syncs their markers.
    pub fn abort_unless(&mut self, known: impl Fn(&Producer) -> bool, now: Now) -> Result<(), StorageError> {
        for producer in Vec::from_iter(self.open_transactions().filter(|producer| !known(producer))) {
            let mut marker = Batch::marker(producer, Outcome::Abort, 0, now.wall_ms);
            marker.header.leader_epoch = self.epoch_of(self.log.end_offset());
            self.log.append(&mut marker, now)?;
            self.ledger.observe(&marker, now);
        }
        self.sync_here()
    }

    fn write(&mut self, mut batch: Batch, config: &TopicConfig, now: Now) -> Result<Appended, StorageError> {
        self.follow_clock(now);
        let rolled = if self.needs_new_segment(&batch.header, config, now) { self.roll() } else { Ok(()) };
        let outcome = rolled.and_then(|()| self.log.append(&mut batch, now));
        let is_news = !std::mem::replace(&mut self.last_write_failed, outcome.is_err()) && self.failure().is_none();
        if is_news && let Err(error) = &outcome {
            tracing::error!("{error}; producers get KAFKA_STORAGE_ERROR until this is fixed");
        }
        outcome?;
        self.ledger.observe(&batch, now);
        if self.log.synced_offset() == self.log.end_offset() {
            self.last_stable = self.stable_once_synced();
        }
        let Header { base_offset, max_timestamp: timestamp, .. } = batch.header;
        Ok(Appended { base_offset, end_offset: batch.header.next_offset(), timestamp, is_duplicate: false })
    }

    /// Seals the active segment, unless it is empty.
    pub fn roll(&mut self) -> Result<(), StorageError> {
        if self.log.active().is_empty() {
            return Ok(());
        }
        self.log.roll()?;
        self.log.checkpoint_if_cheap(&self.ledger)
    }

    /// As in Kafka, a segment's age is measured by its records' timestamps if they have any.
    fn needs_new_segment(&self, next: &Header, config: &TopicConfig, now: Now) -> bool {
        let active = self.log.active();
        let age_ms = match active.first_timestamp {
            ..0 => now.wall_ms.saturating_sub(active.created_ms),
            first_timestamp => next.max_timestamp.saturating_sub(first_timestamp),
        };
        let max_lag_ms = if config.cleanup_policy.compact { config.max_compaction_lag_ms } else { i64::MAX };
        let is_full = active.size_bytes() + next.size() as u64 > config.segment_bytes as u64;
        !active.is_empty() && (is_full || age_ms > config.segment_ms.min(max_lag_ms))
    }
}
