//! Runs the state machines and the partitions. They have no locks, clock or waiting of their own.
//!
//! Lock order: a partition's cleanup, control, then the catalog, then a partition. Nothing is awaited under any of them.

mod access;
mod browse;
mod catalog;
mod check;
mod cleanup;
mod clock;
mod configs;
mod connections;
mod control;
mod controls;
mod decompression;
mod fetch;
mod groups;
mod journal;
mod lock;
mod lookup;
mod nodes;
mod observe;
mod partitions;
mod produce;
mod quotas;
mod security;
mod seeding;
mod shares;
mod state;
mod sync;
mod timers;
mod topics;
mod transactions;
mod watch;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, Semaphore, SetOnce};

pub use browse::Fate;
pub use catalog::{LiveTopic, TopicRef};
pub use check::{Checked, check};
pub use cleanup::CleanupError;
pub use configs::Configurable;
pub use connections::Connection;
pub use controls::{Clock, ControlError, Controls, NodeStatus};
pub use fetch::{FetchKey, FetchPosition, FetchRequest, Fetched, Payload, SessionError};
pub use groups::Lag;
pub use lookup::OffsetQuery;
pub use nodes::NotCoordinator;
pub use observe::Purpose;
pub use partitions::PartitionError;
pub use produce::{ProduceError, Produced, Written};
pub use security::SecurityError;
pub use shares::{DeliveryError, ShareFetchLimits, ShareSessionError, ShareTurn, SharedRecords};
pub use topics::DeleteRecordsError;

use self::access::Access;
use self::catalog::Catalog;
use self::cleanup::{Lane, Schedule};
use self::connections::Connections;
use self::control::Control;
use self::controls::Rig;
use self::decompression::Decompression;
use self::fetch::Sessions;
use self::journal::Journal;
use self::lock::Lock;
use self::observe::Observer;
use self::shares::ShareSessions;
use self::state::State;
use self::sync::Syncer;
use crate::config::Settings;
use crate::disk::{DataFolder, Disk};
use crate::group::explain::Histories;
use crate::model::StorageError;
use crate::partition::Partition;
pub use crate::security::Identity;
use crate::security::Policy;
use crate::topic::Nodes;

pub struct Broker {
    folder: DataFolder,
    /// What the broker was started with.
    start_settings: Settings,
    /// The start settings with dynamic changes applied.
    settings: RwLock<Arc<Settings>>,
    nodes: RwLock<Arc<Nodes>>,
    /// The groups and transactional ids whose coordinators were moved by hand.
    moved_coordinators: RwLock<HashMap<String, i32>>,
    control: Lock<Control>,
    /// Set for good by the first failed sync of the journal.
    journal_failure: OnceLock<StorageError>,
    /// Wakes the timer task when the earliest deadline moves closer.
    timers_changed: Notify,
    catalog: RwLock<Catalog>,
    access: Access,
    decompression: Decompression,
    /// Held by the one request at a time that may use much memory.
    pub heavy_turn: Arc<Semaphore>,
    /// Removals of topics take turns, so that they leave threads for the syncs.
    removal_turn: Semaphore,
    syncer: Syncer,
    cleanup: Arc<Schedule>,
    leaps: clock::Leaps,
    connections: Connections,
    fetch_sessions: Mutex<Sessions>,
    share_sessions: Mutex<ShareSessions>,
    histories: Mutex<Histories>,
    pub observer: Observer,
    /// Set by the server: the port on which it serves HTTP, if it does.
    pub http_port: OnceLock<Option<u16>>,
    rig: Rig,
    /// Ends the background tasks, which would keep a broker inside a test program alive.
    closed: SetOnce<()>,
}

impl Broker {
    /// Replays the journal and resumes what it describes. It must be called inside a multi-threaded runtime.
    pub fn open(folder: DataFolder, settings: Settings, policy: Policy) -> Result<Arc<Self>, StorageError> {
        folder.disk.replay_write_ahead()?;
        let mut state = State::default();
        let journal = Journal::open(&folder.disk, |record| state.apply(record))?;
        let broker = Arc::new(Self {
            folder,
            settings: RwLock::new(Arc::new(state.configs.settings(&settings))),
            nodes: RwLock::new(Arc::new(state.topics.nodes(&settings))),
            moved_coordinators: RwLock::default(),
            leaps: clock::Leaps::since(clock::now()),
            cleanup: Arc::new(Schedule::new(&state.configs.settings(&settings))),
            start_settings: settings,
            control: Lock::new(Control::new(state, journal)),
            journal_failure: OnceLock::new(),
            timers_changed: Notify::new(),
            catalog: RwLock::default(),
            access: Access::new(policy),
            decompression: Decompression::default(),
            heavy_turn: Arc::new(Semaphore::new(1)),
            removal_turn: Semaphore::new(1),
            syncer: Syncer::default(),
            connections: Connections::default(),
            fetch_sessions: Mutex::default(),
            share_sessions: Mutex::default(),
            histories: Mutex::default(),
            observer: Observer::default(),
            http_port: OnceLock::new(),
            rig: Rig::default(),
            closed: SetOnce::new(),
        });
        broker.control.lock().resume(&broker)?;
        broker.spawn(Arc::clone(&broker).run_timers());
        Lane::ALL.into_iter().for_each(|lane| broker.spawn(Arc::clone(&broker).run_cleanup(lane)));
        broker.spawn(Arc::clone(&broker).run_reviews());
        Ok(broker)
    }

    /// Runs a task until it ends or the broker closes.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let broker = Arc::clone(self);
        tokio::spawn(async move {
            tokio::select! {
                () = task => {}
                () = broker.closed.wait() => {}
            }
        });
    }

    pub fn cluster_id(&self) -> &str {
        &self.folder.cluster_id
    }

    pub fn disk(&self) -> &Disk {
        &self.folder.disk
    }

    /// The settings in force.
    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.read())
    }

    /// Syncs and checkpoints everything, so that the next start has nothing to recover.
    pub async fn close(self: &Arc<Self>) -> Result<(), StorageError> {
        _ = self.closed.set(());
        self.syncer.finished(self.syncer.last_requested()).await;
        let _last_turn = self.removal_turn.acquire().await;
        self.removal_turn.close();
        // A partition that cannot be closed must not keep the others from it.
        tokio::task::block_in_place(|| {
            let (_no_restore, topics) = (self.rig.swapping.lock(), self.topics());
            let open = topics.iter().flat_map(|topic| &topic.partitions).filter_map(|cell| cell.retire());
            let closed = Partition::close_all(self.disk(), open.collect()).and(self.control.lock().journal.close());
            let closed = closed.and(self.disk().close_write_ahead());
            // Tasks that are ending may keep the broker for a moment, but write no more.
            self.folder.unlock();
            closed
        })
    }
}
