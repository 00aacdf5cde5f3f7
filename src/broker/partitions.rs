//! A partition behind its lock: opened on first use, and watched by waiting readers.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::cleanup::{Chore, Schedule};
use super::lock::Lock;
use super::watch::{Watch, Watchers};
use super::{Broker, TopicRef, clock};
use crate::disk::{Disk, SyncJob};
use crate::model::{StorageError, TopicPartition};
use crate::partition::{Partition, ReadError};
use crate::transaction::Ticket;

/// Why a request could not reach a partition's records.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PartitionError {
    #[error("there is no topic {0}")]
    UnknownTopic(TopicRef),
    #[error("the topic has just been deleted")]
    Deleted,
    #[error("there is no partition {partition}: the topic has {count}, numbered from 0")]
    UnknownPartition { partition: i32, count: i32 },
    /// The error code with which the layer above keeps the client from the topic.
    #[error("the request was not admitted")]
    NotAdmitted(i16),
    #[error("node {0} does not lead the partition")]
    NotLeader(i32),
    #[error("leader epoch {0} is newer than the partition's")]
    UnknownLeaderEpoch(i32),
    #[error("leader epoch {0} is older than the partition's")]
    FencedLeaderEpoch(i32),
    #[error("the offset is outside the partition's log")]
    OffsetOutOfRange,
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl From<ReadError> for PartitionError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::OutOfRange { .. } => Self::OffsetOutOfRange,
            ReadError::Storage(error) => error.into(),
        }
    }
}

pub struct PartitionCell {
    pub id: TopicPartition,
    disk: Disk,
    /// Guarded by the sync queue's lock.
    pub queued_for_sync: AtomicBool,
    /// The open transactions that may write here, by producer id. A batch or a marker checks it under `inner`.
    pub admitted: Mutex<HashMap<i64, Ticket>>,
    inner: Lock<Inner>,
    /// Apart from `inner`, so that telling them never waits for a recovery. One is added only under both.
    watchers: Mutex<Watchers>,
    schedule: Arc<Schedule>,
    /// Held while files are removed or rewritten without the partition's lock.
    cleaning: Mutex<()>,
    retiring: AtomicBool,
}

struct Inner {
    slot: Slot,
    /// Whether every chore will look at the partition at its next tick, so that a change need not ask for that.
    cleanup_armed: bool,
}

enum Slot {
    Closed {
        log_start: i64,
        last_failure: Option<StorageError>,
    },
    Open(Box<Partition>),
    /// The topic was deleted, or the broker is stopping.
    Retired,
}

impl PartitionCell {
    pub fn new(broker: &Broker, id: TopicPartition, log_start: i64) -> Self {
        let inner = Inner { slot: Slot::Closed { log_start, last_failure: None }, cleanup_armed: false };
        Self {
            id,
            disk: broker.folder.disk.clone(),
            queued_for_sync: AtomicBool::new(false),
            admitted: Mutex::default(),
            inner: Lock::new(inner),
            watchers: Mutex::default(),
            schedule: Arc::clone(&broker.cleanup),
            cleaning: Mutex::new(()),
            retiring: AtomicBool::new(false),
        }
    }

    /// Runs `work` under the partition's lock, opening it if need be, and tells watchers if readers can see a change.
    pub fn with<R>(&self, work: impl FnOnce(&mut Partition) -> R) -> Result<R, PartitionError> {
        self.with_watch(None, work)
    }

    /// Like [`Self::with`], and tells `watch` of the first change after what `work` saw.
    pub fn with_watch<R>(
        &self,
        watch: Option<(&Arc<Watch>, usize)>,
        work: impl FnOnce(&mut Partition) -> R,
    ) -> Result<R, PartitionError> {
        let mut inner = self.inner.lock();
        self.open(&mut inner.slot)?;
        let result = self.change(&mut inner, work).ok_or(PartitionError::Deleted)?;
        if let Some((watch, token)) = watch {
            self.watchers.lock().add(watch, token);
        }
        Ok(result)
    }

    fn open(&self, slot: &mut Slot) -> Result<(), StorageError> {
        let Slot::Closed { log_start, last_failure } = slot else { return Ok(()) };
        // Recovery after a crash can take a while, and other connections share this thread.
        let open = || {
            let mut partition = Partition::open(self.disk.clone(), self.id, *log_start, clock::now())?;
            // Nothing else would ever end a transaction that the journal does not know.
            partition.abort_unless(|producer| self.admitted.lock().contains_key(&producer.id), clock::now())?;
            Ok::<_, StorageError>(partition)
        };
        match tokio::task::block_in_place(open) {
            Ok(mut partition) => {
                self.disk.fill_reserve();
                partition.watch_clock_since(self.schedule.started);
                *slot = Slot::Open(Box::new(partition));
            }
            Err(error) => {
                self.disk.doubt_inherited();
                if last_failure.replace(error.clone()).as_ref() != Some(&error) {
                    tracing::error!("{error}");
                }
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn begin_sync(&self) -> Option<SyncJob> {
        self.change(&mut self.inner.lock(), Partition::begin_sync).flatten()
    }

    pub fn finish_sync(&self, outcome: Result<(), StorageError>) {
        self.change(&mut self.inner.lock(), |partition| partition.finish_sync(outcome));
    }

    /// Follows a new log start that the journal already holds.
    pub fn move_log_start(&self, offset: i64) {
        let mut inner = self.inner.lock();
        if let Slot::Closed { log_start, .. } = &mut inner.slot {
            *log_start = offset.max(*log_start);
        }
        self.change(&mut inner, |partition| partition.move_log_start(offset));
        self.schedule.arm_chore(self.id, Chore::Removal, Instant::now());
    }

    /// Has every chore look at the partition at its next tick.
    pub fn arm_cleanup(&self) {
        let inner = self.inner.lock();
        if !matches!(inner.slot, Slot::Retired) {
            self.schedule.arm(self.id);
        }
    }

    /// Keeps other cleanup, and the removal of the partition's folder, away until the guard is dropped.
    pub fn begin_cleanup(&self) -> Result<MutexGuard<'_, ()>, PartitionError> {
        self.begin_cleanup_under(self.cleaning.lock())
    }

    /// Like [`Self::begin_cleanup`], unless other cleanup takes longer than `patience`.
    pub fn try_begin_cleanup(&self, patience: Duration) -> Option<Result<MutexGuard<'_, ()>, PartitionError>> {
        self.cleaning.try_lock_for(patience).map(|cleaning| self.begin_cleanup_under(cleaning))
    }

    fn begin_cleanup_under<'a>(&self, cleaning: MutexGuard<'a, ()>) -> Result<MutexGuard<'a, ()>, PartitionError> {
        self.inner.lock().cleanup_armed = false;
        if self.is_retiring() { Err(PartitionError::Deleted) } else { Ok(cleaning) }
    }

    /// Whether cleanup should stop, because [`Self::retire`] is waiting for it.
    pub fn is_retiring(&self) -> bool {
        self.retiring.load(Ordering::Relaxed)
    }

    pub fn has_failed(&self) -> bool {
        matches!(&self.inner.lock().slot, Slot::Open(partition) if partition.failure().is_some())
    }

    pub fn tell_watchers(&self, hurry: bool) {
        self.watchers.lock().tell(hurry);
    }

    /// Ends all use of the partition, and hands it over if it was open.
    pub fn retire(&self) -> Option<Partition> {
        self.retiring.store(true, Ordering::Relaxed);
        let _cleaning = self.cleaning.lock();
        let mut inner = self.inner.lock();
        self.schedule.forget(self.id);
        self.tell_watchers(false);
        match std::mem::replace(&mut inner.slot, Slot::Retired) {
            Slot::Open(partition) => Some(*partition),
            Slot::Closed { .. } | Slot::Retired => None,
        }
    }

    fn change<R>(&self, inner: &mut Inner, work: impl FnOnce(&mut Partition) -> R) -> Option<R> {
        let Slot::Open(partition) = &mut inner.slot else { return None };
        let visible = |partition: &Partition| {
            let offsets = partition.offsets();
            (offsets.log_start, offsets.last_stable, offsets.high_watermark)
        };
        let before = visible(partition);
        let result = work(partition);
        if visible(partition) != before {
            self.tell_watchers(false);
            if !std::mem::replace(&mut inner.cleanup_armed, true) {
                self.schedule.arm(self.id);
            }
        }
        Some(result)
    }
}

impl Broker {
    pub(super) fn cell(&self, id: TopicPartition) -> Result<Arc<PartitionCell>, PartitionError> {
        self.topic(&TopicRef::Id(id.topic))?.partition(id.partition).cloned()
    }
}
