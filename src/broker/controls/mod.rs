//! The operations by which tests break the broker, move its clock and swap its state.

mod archive;
mod clock;
mod cluster;
mod snapshots;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

pub use self::clock::Clock;
pub use self::cluster::NodeStatus;
use super::{Broker, CleanupError, PartitionError};
use crate::fault::{Fault, FaultError, FaultStatus, Faults, Strikes};
use crate::group::GroupError;
use crate::model::{Quoted, StorageError};
use crate::topic::{NewTopic, TopicError};

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error(
        "test controls can destroy data, so this broker refuses them\n  Start it with --test-controls, or use ottla run"
    )]
    Disabled,
    #[error("there is no snapshot {}", Quoted(.0))]
    UnknownSnapshot(String),
    #[error("{} cannot name a snapshot: use 1 to 100 ASCII letters, digits, '.', '_' and '-'", Quoted(.0))]
    SnapshotName(String),
    #[error("node {0} is stopped; start it first")]
    NodeStopped(i32),
    #[error(transparent)]
    Fault(#[from] FaultError),
    #[error(transparent)]
    Topic(#[from] TopicError),
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error(transparent)]
    Group(#[from] GroupError),
    #[error(transparent)]
    Cleanup(#[from] CleanupError),
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// What the controls keep between calls.
#[derive(Default)]
pub(super) struct Rig {
    faults: RwLock<Faults>,
    /// Spares every request the lock.
    has_faults: AtomicBool,
    /// Held while folders exist for topics that the catalog does not have yet.
    pub swapping: Mutex<()>,
    /// The topics that the broker was started with, which a reset makes again.
    pub start_topics: OnceLock<Vec<NewTopic>>,
}

/// Proof that the broker allows test controls.
#[derive(Clone)]
pub struct Controls(Arc<Broker>);

impl Broker {
    pub fn controls(self: &Arc<Self>) -> Result<Controls, ControlError> {
        if self.start_settings.test_controls { Ok(Controls(Arc::clone(self))) } else { Err(ControlError::Disabled) }
    }

    pub fn faults_for(&self, api: i16, client_id: &str) -> Option<Strikes> {
        self.rig.has_faults.load(Ordering::Relaxed).then(|| self.rig.faults.read().for_request(api, client_id))?
    }

    pub fn keep_across_resets(&self, topics: Vec<NewTopic>) {
        self.rig.start_topics.get_or_init(|| topics);
    }
}

impl Controls {
    pub fn add_fault(&self, fault: Fault) -> Result<FaultStatus, ControlError> {
        let added = self.edit_faults(|faults| faults.add(fault))?;
        tracing::info!("fault {} added, on {}", added.id, added.fault.api);
        Ok(added)
    }

    pub fn faults(&self) -> Vec<FaultStatus> {
        self.0.rig.faults.read().list()
    }

    /// Removes one fault, or all, and counts those removed.
    pub fn clear_faults(&self, id: Option<u64>) -> usize {
        self.edit_faults(|faults| faults.clear(id))
    }

    fn edit_faults<R>(&self, edit: impl FnOnce(&mut Faults) -> R) -> R {
        let mut faults = self.0.rig.faults.write();
        let outcome = edit(&mut faults);
        self.0.rig.has_faults.store(!faults.is_empty(), Ordering::Relaxed);
        outcome
    }

    pub async fn rebalance(&self, group: &str) -> Result<(), ControlError> {
        Ok(self.0.rebalance_group(group).await?)
    }

    /// Removes the members that have `member` as their member id, instance id or client id, and counts them.
    pub async fn evict(&self, group: &str, member: &str) -> Result<usize, ControlError> {
        Ok(self.0.evict_member(group, member).await?)
    }

    pub async fn compact(&self, topic: &str) -> Result<(), ControlError> {
        Ok(self.0.compact_now(&*self.0.topic_named(topic)?).await?)
    }
}
