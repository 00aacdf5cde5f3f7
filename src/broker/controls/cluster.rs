//! Stopping nodes, and moving leaders and coordinators between them.

use serde::{Deserialize, Serialize};

use super::{ControlError, Controls};
use crate::topic::{Move, TopicError};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeStatus {
    pub id: i32,
    pub running: bool,
    /// How many partitions it leads.
    pub leads: usize,
}

impl Controls {
    pub fn nodes(&self) -> Vec<NodeStatus> {
        let nodes = self.0.nodes();
        let mut statuses: Vec<_> =
            nodes.ids.clone().map(|id| NodeStatus { id, running: nodes.is_live(id), leads: 0 }).collect();
        for topic in self.0.topics() {
            for leader in (0..topic.spec.partition_count).filter_map(|partition| topic.lead(partition).node) {
                statuses[(leader - nodes.ids.start) as usize].leads += 1;
            }
        }
        statuses
    }

    /// A stopped node loses its connections, and its partitions go to other replicas. As on Kafka, they stay there when
    /// it starts again, until an election.
    pub async fn set_running(&self, node: i32, running: bool) -> Result<(), ControlError> {
        let broker = &self.0;
        broker.decide(|state, _| state.topics.set_running(node, running, &broker.start_settings)).await?;
        if !running {
            broker.close_connections(|connection| connection.node == node);
        }
        tracing::info!("node {node} {}", if running { "started" } else { "stopped" });
        Ok(())
    }

    pub async fn move_leader(&self, topic: &str, partition: i32, node: i32) -> Result<(), ControlError> {
        Ok(self.0.relocate(topic, &[(partition, Move::Lead(node))]).await?.remove(0)?)
    }

    /// `key` is a group id or a transactional id.
    pub fn move_coordinator(&self, key: &str, node: i32) -> Result<(), ControlError> {
        let nodes = self.0.nodes();
        if !nodes.ids.contains(&node) {
            return Err(TopicError::UnknownNode { node, ids: nodes.ids.clone() }.into());
        }
        if !nodes.is_live(node) {
            return Err(ControlError::NodeStopped(node));
        }
        self.0.moved_coordinators.write().insert(key.into(), node);
        Ok(())
    }
}
