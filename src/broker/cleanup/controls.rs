//! Cleanup on demand, for tests that cannot wait for it. Each operation returns once its consequences have happened.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::block_in_place;

use super::Chore;
use crate::broker::partitions::PartitionCell;
use crate::broker::{Broker, LiveTopic, PartitionError};
use crate::model::{Quoted, StorageError};

#[derive(Debug, thiserror::Error)]
pub enum CleanupError {
    #[error("topic {} is not compacted; add compact to its cleanup.policy", Quoted(.0))]
    NotCompacted(Arc<str>),
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl Broker {
    /// Makes every stored record older by `duration`, and applies retention and compaction. Later records are new.
    pub async fn advance_retention(self: &Arc<Self>, duration: Duration) -> Result<(), StorageError> {
        let topics = self.topics();
        let each = |work: &dyn Fn(&LiveTopic, &PartitionCell) -> Result<(), PartitionError>| {
            topics.iter().try_for_each(|topic| self.for_stored_partitions(topic, |cell| work(topic, cell)))
        };
        each(&|_, cell| {
            let _cleaning = cell.begin_cleanup()?;
            Ok(cell.with(|partition| partition.age(duration))??)
        })?;
        self.settle_writes().await?;
        each(&|topic, cell| cell.begin_cleanup().and_then(|_cleaning| self.do_chore(topic, cell, Chore::Retention)))?;
        self.settle_writes().await?;
        each(&|topic, cell| {
            let _cleaning = cell.begin_cleanup()?;
            self.do_chore(topic, cell, Chore::Removal)?;
            self.do_chore(topic, cell, Chore::Compaction)
        })
    }

    /// Compacts all that a topic holds, whatever its dirty ratio. The lag and tombstone settings still apply.
    pub async fn compact_now(self: &Arc<Self>, topic: &LiveTopic) -> Result<(), CleanupError> {
        if !topic.config.cleanup_policy.compact {
            return Err(CleanupError::NotCompacted(Arc::clone(&topic.spec.name)));
        }
        self.settle_writes().await?;
        Ok(self.for_stored_partitions(topic, |cell| {
            let _cleaning = cell.begin_cleanup()?;
            cell.with(|partition| partition.roll())??;
            self.compact_if_due(topic, cell, true)?;
            // The tombstones that remain now have their horizons.
            cell.arm_cleanup();
            Ok(())
        })?)
    }

    /// Waits until all writes so far are synced and their effects have run.
    async fn settle_writes(&self) -> Result<(), StorageError> {
        self.syncer.finished(self.syncer.last_requested()).await;
        self.with_control(|_, _| Ok(())).await
    }

    /// A partition that is deleted meanwhile needs no cleanup, so only a storage error counts.
    fn for_stored_partitions(
        &self,
        topic: &LiveTopic,
        work: impl Fn(&PartitionCell) -> Result<(), PartitionError>,
    ) -> Result<(), StorageError> {
        match block_in_place(|| self.stored_partitions(topic)?.into_iter().try_for_each(|cell| work(cell))) {
            Err(PartitionError::Storage(error)) => Err(error),
            Ok(()) | Err(_) => Ok(()),
        }
    }
}
