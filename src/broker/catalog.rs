//! The topics that records can be written to and read from: those whose journal records are synced.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;

use super::Broker;
use super::control::{Control, Hosted};
use super::partitions::{PartitionCell, PartitionError};
use super::state::State;
use crate::config::{Settings, TopicConfig};
use crate::disk::Disk;
use crate::model::{Now, Quoted, StorageError, TopicId, TopicPartition};
use crate::partition;
use crate::topic::{self, Lead, Nodes, Partitioner, Topic, Topics};

/// A topic as a request names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TopicRef {
    Name(Arc<str>),
    Id(TopicId),
}

impl fmt::Display for TopicRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => Quoted(name).fmt(formatter),
            Self::Id(id) => write!(formatter, "with id {id}"),
        }
    }
}

/// An immutable view of a topic. A change publishes a new one that shares its partitions.
pub struct LiveTopic {
    pub spec: Arc<Topic>,
    pub config: TopicConfig,
    pub nodes: Arc<Nodes>,
    pub(super) partitions: Vec<Arc<PartitionCell>>,
    pub(super) partitioner: Partitioner,
    /// A place for the layer above to keep its description of this view, with the version that it is in.
    pub description: Mutex<Option<(i16, Bytes)>>,
    /// Set when a later view has other leaders, before the partitions' watchers are told.
    has_moved: AtomicBool,
}

impl LiveTopic {
    pub(super) fn partition(&self, index: i32) -> Result<&Arc<PartitionCell>, PartitionError> {
        let cell = usize::try_from(index).ok().and_then(|index| self.partitions.get(index));
        cell.ok_or(PartitionError::UnknownPartition { partition: index, count: self.spec.partition_count })
    }

    /// A reader asks this after it starts to watch, since it may have been too late to be told.
    pub(super) fn has_moved(&self) -> bool {
        self.has_moved.load(Ordering::SeqCst)
    }

    pub fn choose_partition(&self, key: Option<&[u8]>) -> i32 {
        self.partitioner.partition(key, self.spec.partition_count)
    }

    pub fn lead(&self, partition: i32) -> Lead {
        self.spec.replication.lead(partition, &self.nodes)
    }

    pub fn replicas(&self, partition: i32) -> Vec<i32> {
        self.spec.replication.replicas(partition, &self.nodes)
    }

    /// Checks that `node` leads the partition, and does so in the epoch that the client names, if it names one.
    pub fn check_leader(&self, partition: i32, node: i32, claimed_epoch: Option<i32>) -> Result<(), PartitionError> {
        self.partition(partition)?;
        let lead = self.lead(partition);
        match claimed_epoch {
            Some(epoch) if epoch > lead.epoch => Err(PartitionError::UnknownLeaderEpoch(epoch)),
            Some(epoch) if epoch < lead.epoch => Err(PartitionError::FencedLeaderEpoch(epoch)),
            _ if lead.node != Some(node) => Err(PartitionError::NotLeader(node)),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Catalog {
    by_name: BTreeMap<Arc<str>, Arc<LiveTopic>>,
    by_id: HashMap<TopicId, Arc<LiveTopic>>,
}

impl Broker {
    pub fn topic(&self, topic: &TopicRef) -> Result<Arc<LiveTopic>, PartitionError> {
        let catalog = self.catalog.read();
        let found = match topic {
            TopicRef::Name(name) => catalog.by_name.get(name),
            TopicRef::Id(id) => catalog.by_id.get(id),
        };
        found.cloned().ok_or_else(|| PartitionError::UnknownTopic(topic.clone()))
    }

    pub fn topic_named(&self, name: &str) -> Result<Arc<LiveTopic>, PartitionError> {
        let found = self.catalog.read().by_name.get(name).cloned();
        found.ok_or_else(|| PartitionError::UnknownTopic(TopicRef::Name(name.into())))
    }

    /// In order of name.
    pub fn topics(&self) -> Vec<Arc<LiveTopic>> {
        self.catalog.read().by_name.values().cloned().collect()
    }

    /// Makes the fetches that are waiting on a topic answer now.
    pub(super) fn hurry_fetches(&self, topic: &TopicRef) {
        if let Ok(topic) = self.topic(topic) {
            topic.partitions.iter().for_each(|cell| cell.tell_watchers(true));
        }
    }

    /// Puts new settings in force, in every topic too. The caller holds the control lock, which `state` shows.
    pub(super) fn publish_settings(&self, state: &State, settings: Settings) {
        self.cleanup.configure(&settings);
        *self.settings.write() = Arc::new(settings);
        self.republish_topics(state);
    }

    fn republish_topics(&self, state: &State) {
        *self.nodes.write() = Arc::new(state.topics.nodes(&self.start_settings));
        for topic in self.topics() {
            self.publish_topic(state, Arc::clone(&topic.spec));
        }
    }

    fn publish_topic(&self, state: &State, spec: Arc<Topic>) {
        let earlier = self.topic(&TopicRef::Id(spec.id));
        let moved = earlier.clone().ok().filter(|earlier| earlier.spec.replication != spec.replication);
        let is_new = earlier.is_err();
        let mut partitions = earlier.map(|earlier| earlier.partitions.clone()).unwrap_or_default();
        for partition in partitions.len() as i32..spec.partition_count {
            let id = TopicPartition { topic: spec.id, partition };
            partitions.push(Arc::new(PartitionCell::new(self, id, state.topics.log_start(id))));
        }
        let config = TopicConfig::resolve(&self.settings(), &spec.overrides);
        let topic = Arc::new(LiveTopic {
            spec,
            config,
            nodes: self.nodes(),
            partitions,
            partitioner: Partitioner::default(),
            description: Mutex::default(),
            has_moved: false.into(),
        });

        let mut catalog = self.catalog.write();
        catalog.by_name.insert(Arc::clone(&topic.spec.name), Arc::clone(&topic));
        catalog.by_id.insert(topic.spec.id, Arc::clone(&topic));
        drop(catalog);
        if let Some(earlier) = moved {
            earlier.has_moved.store(true, Ordering::SeqCst);
            // Readers that wait on a former leader have to hear that it is one.
            topic.partitions.iter().for_each(|cell| cell.tell_watchers(false));
        }
        if !is_new {
            self.cleanup.survey(topic.spec.id);
        }
    }

    pub(super) fn withdraw_topic(self: &Arc<Self>, spec: &Topic) {
        let mut catalog = self.catalog.write();
        catalog.by_name.remove(&spec.name);
        let Some(topic) = catalog.by_id.remove(&spec.id) else { return };
        drop(catalog);

        topic.partitions.iter().for_each(|cell| cell.tell_watchers(false));
        self.remove_in_turn(move |broker| {
            // Retiring waits for writes under way, so none can make a file after the folder is gone.
            topic.partitions.iter().for_each(|cell| drop(cell.retire()));
            remove_folder(broker.disk(), &partition::topic_folder(topic.spec.id));
        });
    }

    /// What has not begun when the broker closes is left to the next start.
    fn remove_in_turn(self: &Arc<Self>, remove: impl FnOnce(&Self) + Send + 'static) {
        let broker = Arc::clone(self);
        tokio::spawn(async move {
            if let Ok(_turn) = broker.removal_turn.acquire().await
                && !broker.closed.initialized()
            {
                tokio::task::block_in_place(|| remove(&broker));
            }
        });
    }

    /// Removes the folders of topics whose deletion a crash interrupted.
    pub(super) fn sweep_orphans(&self) {
        let _no_restore = self.rig.swapping.lock();
        let disk = &self.folder.disk;
        // A topic is in the catalog before it has a folder, so listing first cannot take a new one for an orphan.
        for id in partition::stored_topics(disk).unwrap_or_default() {
            if self.topic(&TopicRef::Id(id)).is_err() {
                remove_folder(disk, &partition::topic_folder(id));
            }
        }
    }
}

fn remove_folder(disk: &Disk, folder: &Path) {
    if let Err(error) = disk.remove_tree(folder) {
        tracing::warn!("{error}. The next start will try again");
    }
    disk.fill_reserve();
}

impl Hosted for Topics {
    fn resume(broker: &Arc<Broker>, control: &mut Control, _now: Now) -> Result<(), StorageError> {
        for topic in control.state.topics.iter() {
            broker.publish_topic(&control.state, Arc::clone(topic));
            broker.cleanup.survey(topic.id);
        }
        control.commit(broker, control.state.topics.fail_over(&broker.nodes()))?;
        // If the journal has lost entries, a folder that it does not know may hold acknowledged records.
        if control.journal.log.end_offset() > 0 && !control.journal.log.has_lost_batches() {
            broker.remove_in_turn(Broker::sweep_orphans);
        }
        Ok(())
    }

    fn on_effect(broker: &Arc<Broker>, control: &mut Control, effect: topic::Effect) {
        match effect {
            topic::Effect::Changed(topic) => {
                let count_before =
                    broker.topic(&TopicRef::Id(topic.id)).ok().map(|earlier| earlier.spec.partition_count);
                broker.publish_topic(&control.state, Arc::clone(&topic));
                if count_before != Some(topic.partition_count) {
                    broker.tell_groups_of_topic(control, &topic.name, count_before.is_some());
                }
            }
            topic::Effect::Deleted(topic) => {
                broker.note_topic_deletion(&topic.name);
                broker.withdraw_topic(&topic);
                broker.tell_groups_of_topic(control, &topic.name, false);
            }
            topic::Effect::NodesChanged => broker.republish_topics(&control.state),
            topic::Effect::LogStartMoved(id, offset) => {
                if let Ok(cell) = broker.cell(id) {
                    cell.move_log_start(offset);
                }
            }
        }
    }

    fn on_event(_broker: &Arc<Broker>, _state: &State, event: topic::Event) {
        tracing::info!("{event}");
    }
}
