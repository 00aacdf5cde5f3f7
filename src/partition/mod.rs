//! One partition: its log, the producers that write to it, and what consumers may see of it.

mod aborted;
mod aging;
mod append;
mod compaction;
mod ledger;
mod producers;
mod read;
mod retention;
#[cfg(test)]
pub mod tests;

use std::path::PathBuf;

use crate::disk::{Disk, SyncJob};
pub use crate::log::TimedOffset;
use crate::log::{Inspection, Log};
use crate::model::{Isolation, Now, Producer, StorageError, TopicId, TopicPartition};
pub use aborted::AbortedTransaction;
use aging::Aging;
pub use append::{AppendError, AppendOptions, Appended};
pub use ledger::Ledger;
pub use producers::ProducerState;
pub use read::ReadError;
pub use retention::Due;

/// The folder that holds a folder for each topic.
const TOPICS_FOLDER: &str = "topics";

/// In hex, since Kafka's form of an id could collide on a disk that ignores letter case.
pub fn topic_folder(topic: TopicId) -> PathBuf {
    PathBuf::from(TOPICS_FOLDER).join(topic.0.simple().to_string())
}

pub fn partition_folder(id: TopicPartition) -> PathBuf {
    topic_folder(id.topic).join(id.partition.to_string())
}

/// The topics that have files.
pub fn stored_topics(disk: &Disk) -> Result<Vec<TopicId>, StorageError> {
    Ok(disk.list(TOPICS_FOLDER.as_ref())?.iter().filter_map(|name| name.parse().ok().map(TopicId)).collect())
}

/// A topic's partitions that have files.
pub fn stored_partitions(disk: &Disk, topic: TopicId) -> Result<Vec<i32>, StorageError> {
    let mut numbers: Vec<i32> = disk.list(&topic_folder(topic))?.iter().filter_map(|name| name.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// Reads all of a partition that no broker is using.
pub fn inspect(disk: Disk, id: TopicPartition, now: Now) -> Result<Inspection<Ledger>, StorageError> {
    Inspection::new(disk, partition_folder(id), now, drop)
}

/// Each is at most the next: `log_start`, `last_stable`, `high_watermark`, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    pub log_start: i64,
    /// The end of what is synced.
    pub high_watermark: i64,
    /// The first offset of the oldest transaction whose marker is not synced, or else the high watermark.
    pub last_stable: i64,
    pub end: i64,
}

impl Offsets {
    /// The end of what a consumer may see.
    pub fn visible_end(&self, isolation: Isolation) -> i64 {
        match isolation {
            Isolation::ReadUncommitted => self.high_watermark,
            Isolation::ReadCommitted => self.last_stable,
        }
    }
}

pub struct Partition {
    log: Log,
    ledger: Ledger,
    aging: Aging,
    log_start: i64,
    last_stable: i64,
    /// What the last stable offset will be when the sync under way ends.
    syncing_stable: i64,
    /// So that a full disk is logged once, however often producers try.
    last_write_failed: bool,
}

impl Partition {
    /// After a crash this scans and syncs what follows the last checkpoint.
    pub fn open(disk: Disk, id: TopicPartition, log_start: i64, now: Now) -> Result<Self, StorageError> {
        let (mut log, ledger) = Log::open::<Ledger>(disk, partition_folder(id), now)?;
        log.skip_to(log_start, &ledger)?;
        let mut partition = Self {
            log,
            ledger,
            aging: Aging::new(now),
            log_start,
            last_stable: 0,
            syncing_stable: 0,
            last_write_failed: false,
        };
        partition.sync_here()?;
        Ok(partition)
    }

    /// Syncs on this thread, which only a partition that nobody else has yet may do.
    fn sync_here(&mut self) -> Result<(), StorageError> {
        self.log.sync_alone()?;
        self.last_stable = self.stable_once_synced();
        Ok(())
    }

    pub fn offsets(&self) -> Offsets {
        Offsets {
            log_start: self.log_start,
            high_watermark: self.log.synced_offset(),
            last_stable: self.last_stable.max(self.log_start),
            end: self.log.end_offset(),
        }
    }

    fn stable_once_synced(&self) -> i64 {
        self.ledger.producers.oldest_open_offset().unwrap_or(self.log.end_offset())
    }

    /// What has to be synced for all appends so far to count, unless that is nothing or a sync is under way.
    pub fn begin_sync(&mut self) -> Option<SyncJob> {
        let job = self.log.begin_sync()?;
        self.syncing_stable = self.stable_once_synced();
        Some(job)
    }

    /// Takes the outcome of the job that `begin_sync` gave.
    pub fn finish_sync(&mut self, outcome: Result<(), StorageError>) {
        if outcome.is_ok() {
            self.last_stable = self.syncing_stable;
        }
        self.log.finish_sync(outcome);
    }

    /// Why the partition refuses writes. The high watermark will not reach those that still wait for it.
    pub fn failure(&self) -> Option<&StorageError> {
        self.log.failure()
    }

    pub fn producers(&self) -> impl Iterator<Item = ProducerState> {
        self.ledger.producers.iter()
    }

    pub fn producer(&self, producer_id: i64) -> Option<ProducerState> {
        self.ledger.producers.get(producer_id)
    }

    /// The producers that have written to a transaction here and have no marker for it, oldest transaction first.
    pub fn open_transactions(&self) -> impl Iterator<Item = Producer> {
        self.ledger.producers.with_open_transactions()
    }

    pub fn image(&self) -> Option<crate::log::Image> {
        self.log.image(&self.ledger)
    }

    pub fn size_bytes(&self) -> u64 {
        self.log.size_bytes()
    }

    /// Hides the records below `offset`, which has been journaled. [`Self::drop_hidden`] frees their space.
    pub fn move_log_start(&mut self, offset: i64) {
        self.log_start = self.log_start.max(offset.min(self.log.synced_offset()));
    }

    /// Lets the next start open the partitions without reading them.
    pub fn close_all(disk: &Disk, mut partitions: Vec<Self>) -> Result<(), StorageError> {
        Log::close_all(disk, partitions.iter_mut().map(|Self { log, ledger, .. }| (log, &*ledger)).collect())
    }
}
