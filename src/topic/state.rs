//! What the topic manager holds, and how records change it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::name::collision_key;
use super::{Nodes, Topic};
use crate::config::Settings;
use crate::model::{Machine, Quoted, TopicId, TopicPartition};

#[derive(Default)]
pub struct Topics {
    by_name: BTreeMap<Arc<str>, Arc<Topic>>,
    by_id: HashMap<TopicId, Arc<Topic>>,
    names_by_collision_key: HashMap<String, Arc<str>>,
    /// Only those that have moved.
    log_starts: HashMap<TopicId, BTreeMap<i32, i64>>,
    partition_total: i32,
    stopped_nodes: BTreeSet<i32>,
}

pub enum Change {
    /// A restart brings every node back.
    Stopped(BTreeSet<i32>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    /// A new topic, or the new form of the one with its id.
    Saved(Arc<Topic>),
    Deleted(TopicId),
    LogStartMoved(TopicPartition, i64),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Changed(Arc<Topic>),
    Deleted(Arc<Topic>),
    LogStartMoved(TopicPartition, i64),
    NodesChanged,
}

pub enum Event {
    Created { topic: Arc<Topic>, configs: Option<String> },
    Grown { topic: Arc<Topic>, from: i32 },
    Reconfigured { topic: Arc<Topic>, difference: String },
    Deleted(Arc<Topic>),
}

impl Event {
    pub fn topic(&self) -> &Topic {
        let (Self::Created { topic, .. }
        | Self::Grown { topic, .. }
        | Self::Reconfigured { topic, .. }
        | Self::Deleted(topic)) = self;
        topic
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Topic { name, partition_count: count, .. } = self.topic();
        write!(formatter, "topic {} ", Quoted(name))?;
        match self {
            Self::Created { configs, .. } => {
                write!(formatter, "created with {count} partition{}", if *count == 1 { "" } else { "s" })?;
                configs.iter().try_for_each(|configs| write!(formatter, ", {configs}"))
            }
            Self::Grown { from, .. } => write!(formatter, "grown from {from} to {count} partitions"),
            Self::Reconfigured { difference, .. } => write!(formatter, "reconfigured: {difference}"),
            Self::Deleted(_) => formatter.write_str("deleted"),
        }
    }
}

impl Topics {
    pub fn get(&self, name: &str) -> Option<&Arc<Topic>> {
        self.by_name.get(name)
    }

    pub fn by_id(&self, id: TopicId) -> Option<&Arc<Topic>> {
        self.by_id.get(&id)
    }

    /// In order of name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.by_name.values()
    }

    pub fn log_start(&self, id: TopicPartition) -> i64 {
        self.log_starts.get(&id.topic).and_then(|starts| starts.get(&id.partition)).copied().unwrap_or(0)
    }

    pub fn nodes(&self, settings: &Settings) -> Nodes {
        Nodes { ids: settings.node_ids(), stopped: self.stopped_nodes.clone() }
    }

    pub(super) fn colliding_with(&self, name: &str) -> Option<&Arc<str>> {
        self.names_by_collision_key.get(&collision_key(name))
    }

    pub(super) fn partition_total(&self) -> i32 {
        self.partition_total
    }
}

impl Machine for Topics {
    type Record = Record;
    type Change = Change;
    type Timer = Infallible;
    type Effect = Effect;
    type Event = Event;

    fn apply(&mut self, record: Record) {
        match record {
            Record::Saved(topic) => {
                let earlier = self.by_id.insert(topic.id, Arc::clone(&topic));
                self.partition_total += topic.partition_count - earlier.map_or(0, |earlier| earlier.partition_count);
                self.names_by_collision_key.insert(collision_key(&topic.name), Arc::clone(&topic.name));
                self.by_name.insert(Arc::clone(&topic.name), topic);
            }
            Record::Deleted(id) => {
                let Some(topic) = self.by_id.remove(&id) else { return };
                self.partition_total -= topic.partition_count;
                self.names_by_collision_key.remove(&collision_key(&topic.name));
                self.by_name.remove(&topic.name);
                self.log_starts.remove(&id);
            }
            Record::LogStartMoved(id, offset) => {
                self.log_starts.entry(id.topic).or_default().insert(id.partition, offset);
            }
        }
    }

    fn change(&mut self, Change::Stopped(nodes): Change) {
        self.stopped_nodes = nodes;
    }

    fn snapshot(&self) -> Vec<Record> {
        let log_starts = self.log_starts.iter().flat_map(|(&topic, starts)| {
            starts
                .iter()
                .map(move |(&partition, &offset)| Record::LogStartMoved(TopicPartition { topic, partition }, offset))
        });
        self.iter().cloned().map(Record::Saved).chain(log_starts).collect()
    }
}
