//! The topic manager: which topics exist, with their ids, partition counts, configs and log starts.

mod error;
mod leadership;
mod name;
mod nodes;
mod partitioner;
mod placement;
mod state;
#[cfg(test)]
mod tests;
mod transitions;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use error::TopicError;
pub use leadership::Move;
pub use name::{OFFSETS_TOPIC, check_name, is_internal};
pub use nodes::{Lead, Nodes, Replication};
pub use partitioner::Partitioner;
pub use placement::Placement;
pub use state::{Effect, Event, Record, Topics};
pub use transitions::NewTopic;

use crate::config::Overrides;
use crate::model::TopicId;

/// The most partitions in all topics together. Each takes memory from its creation, and a place in every listing.
pub const MAX_PARTITIONS: i32 = 100_000;

/// A topic as it was at one moment. A change makes a new one with the same id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic {
    pub id: TopicId,
    pub name: Arc<str>,
    pub partition_count: i32,
    pub overrides: Overrides,
    pub replication: Replication,
}

impl Topic {
    pub fn is_internal(&self) -> bool {
        is_internal(&self.name)
    }

    pub fn has_partition(&self, partition: i32) -> bool {
        (0..self.partition_count).contains(&partition)
    }
}
