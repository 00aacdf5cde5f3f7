//! Idempotence: each producer's epoch, latest batches and open transaction.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::{AppendError, AppendOptions, Appended};
use crate::batch::Header;
use crate::model::{Now, Producer};

/// As many as a producer may have in flight.
const REMEMBERED_BATCHES: usize = 5;
const REMEMBERED_REFUSALS: usize = 1_000;
const NO_EPOCH: i16 = -1;
const NO_SEQUENCE: i32 = -1;
const NO_COORDINATOR_EPOCH: i32 = -1;

/// A producer as DescribeProducers shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProducerState {
    pub producer: Producer,
    /// -1 if it has written nothing in this epoch.
    pub last_sequence: i32,
    pub last_timestamp: i64,
    /// Of its last marker, or -1.
    pub coordinator_epoch: i32,
    pub transaction_first_offset: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Producers {
    by_id: BTreeMap<i64, Entry>,
    /// The producer of each open transaction, by its first offset.
    open: BTreeMap<i64, i64>,
    /// By producer id, the epoch and the lowest sequence of the batches that were refused since it last wrote.
    #[serde(skip)]
    refused: BTreeMap<i64, (i16, i32)>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    epoch: i16,
    /// Of this epoch, oldest first.
    batches: VecDeque<Written>,
    last_timestamp: i64,
    /// By the broker's clock, so that a producer of records with old timestamps does not seem idle.
    written_ms: i64,
    coordinator_epoch: i32,
    transaction_first_offset: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    base_sequence: i32,
    last_sequence: i32,
    base_offset: i64,
    end_offset: i64,
    timestamp: i64,
}

impl Entry {
    fn last_sequence(&self) -> i32 {
        self.batches.back().map_or(NO_SEQUENCE, |batch| batch.last_sequence)
    }

    fn check_epoch(&self, producer: Producer) -> Result<(), AppendError> {
        if producer.epoch < self.epoch {
            Err(AppendError::StaleEpoch { producer, current: self.epoch })
        } else {
            Ok(())
        }
    }

    fn describe(&self, id: i64) -> ProducerState {
        ProducerState {
            producer: Producer { id, epoch: self.epoch },
            last_sequence: self.last_sequence(),
            last_timestamp: self.last_timestamp,
            coordinator_epoch: self.coordinator_epoch,
            transaction_first_offset: self.transaction_first_offset,
        }
    }
}

impl Producers {
    /// Decides whether a batch may be appended. For a retry, it returns what became of the original.
    pub fn check_data(&self, header: &Header, options: AppendOptions) -> Result<Option<Appended>, AppendError> {
        let Some(producer) = header.producer() else { return Ok(None) };
        let expect = |expected: i32| match header.base_sequence {
            sequence if sequence == expected => Ok(None),
            sequence => Err(AppendError::OutOfOrderSequence { producer, sequence, expected }),
        };
        let Some(entry) = self.by_id.get(&producer.id) else {
            return match self.refused.get(&producer.id) {
                _ if options.transactions_v2 && header.is_transactional() => expect(0),
                Some(&(epoch, lowest)) if epoch == producer.epoch && lowest < header.base_sequence => expect(lowest),
                // The producer may have expired here, or the broker been wiped, so any sequence can be its next.
                _ => Ok(None),
            };
        };
        entry.check_epoch(producer)?;
        // As on Kafka, batches without an epoch set no sequence for those that follow.
        let expect_next = |expected| if entry.epoch == NO_EPOCH { Ok(None) } else { expect(expected) };
        if producer.epoch > entry.epoch {
            expect_next(0)?;
        } else {
            let sequences = (header.base_sequence, header.last_sequence());
            if let Some(original) = entry.batches.iter().find(|it| (it.base_sequence, it.last_sequence) == sequences) {
                let &Written { base_offset, end_offset, timestamp, .. } = original;
                return Ok(Some(Appended { base_offset, end_offset, timestamp, is_duplicate: true }));
            }
            expect_next(entry.last_sequence().wrapping_add(1) & i32::MAX)?;
        }
        if entry.transaction_first_offset.is_some() && !header.is_transactional() {
            return Err(AppendError::TransactionOpen { producer });
        }
        Ok(None)
    }

    pub fn note_refused(&mut self, producer: Producer, sequence: i32) {
        let (epoch, lowest) = self.refused.entry(producer.id).or_insert((producer.epoch, sequence));
        if (producer.epoch, *lowest) > (*epoch, sequence) {
            (*epoch, *lowest) = (producer.epoch, sequence);
        }
        if self.refused.len() > REMEMBERED_REFUSALS {
            self.refused.pop_first();
        }
    }

    pub fn check_marker(&self, producer: Producer, coordinator_epoch: i32) -> Result<(), AppendError> {
        let Some(entry) = self.by_id.get(&producer.id) else { return Ok(()) };
        entry.check_epoch(producer)?;
        if coordinator_epoch < entry.coordinator_epoch {
            return Err(AppendError::StaleCoordinator { epoch: coordinator_epoch, current: entry.coordinator_epoch });
        }
        Ok(())
    }

    pub fn observe_data(&mut self, header: &Header, now: Now) {
        self.refused.remove(&header.producer_id);
        let entry = self.touch(header, now);
        if entry.batches.len() == REMEMBERED_BATCHES {
            entry.batches.pop_front();
        }
        // Most short-lived producers write one batch, so room is made only as it is needed.
        entry.batches.reserve_exact(1);
        entry.batches.push_back(Written {
            base_sequence: header.base_sequence,
            last_sequence: header.last_sequence(),
            base_offset: header.base_offset,
            end_offset: header.next_offset(),
            timestamp: header.max_timestamp,
        });
        if header.is_transactional() && entry.transaction_first_offset.is_none() {
            entry.transaction_first_offset = Some(header.base_offset);
            self.open.insert(header.base_offset, header.producer_id);
        }
    }

    /// Returns the first offset of the transaction that the marker ends, if it wrote anything here.
    pub fn observe_marker(&mut self, header: &Header, coordinator_epoch: i32, now: Now) -> Option<i64> {
        let entry = self.touch(header, now);
        entry.coordinator_epoch = coordinator_epoch;
        let first_offset = entry.transaction_first_offset.take()?;
        self.open.remove(&first_offset);
        Some(first_offset)
    }

    fn touch(&mut self, header: &Header, now: Now) -> &mut Entry {
        let entry = self.by_id.entry(header.producer_id).or_insert_with(|| Entry {
            epoch: header.producer_epoch,
            batches: VecDeque::new(),
            last_timestamp: header.max_timestamp,
            written_ms: now.wall_ms,
            coordinator_epoch: NO_COORDINATOR_EPOCH,
            transaction_first_offset: None,
        });
        if entry.epoch != header.producer_epoch {
            entry.epoch = header.producer_epoch;
            entry.batches.clear();
        }
        (entry.last_timestamp, entry.written_ms) = (header.max_timestamp, now.wall_ms);
        entry
    }

    pub fn oldest_open_offset(&self) -> Option<i64> {
        self.open.keys().next().copied()
    }

    pub fn with_open_transactions(&self) -> impl Iterator<Item = Producer> {
        self.open.values().filter_map(|id| Some(self.get(*id)?.producer))
    }

    pub fn get(&self, id: i64) -> Option<ProducerState> {
        self.by_id.get(&id).map(|entry| entry.describe(id))
    }

    pub fn iter(&self) -> impl Iterator<Item = ProducerState> {
        self.by_id.iter().map(|(id, entry)| entry.describe(*id))
    }

    /// Forgets the producers that have no open transaction and last wrote at or before `written_ms`.
    pub fn expire(&mut self, written_ms: i64) {
        self.by_id.retain(|_, entry| entry.transaction_first_offset.is_some() || entry.written_ms > written_ms);
    }

    /// Follows a jump of the wall clock.
    pub fn postpone_expiry(&mut self, jump_ms: i64) {
        self.by_id.values_mut().for_each(|entry| entry.written_ms += jump_ms);
    }

    /// The last write of the producer that will expire first.
    pub fn longest_idle_since_ms(&self) -> Option<i64> {
        self.by_id.values().filter(|entry| entry.transaction_first_offset.is_none()).map(|entry| entry.written_ms).min()
    }
}
