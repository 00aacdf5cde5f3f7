//! Which node answers for what.

use std::sync::Arc;

use super::Broker;
use crate::topic::{Move, Nodes, TopicError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("node {0} is not the coordinator; find the coordinator again")]
pub struct NotCoordinator(i32);

impl Broker {
    pub fn nodes(&self) -> Arc<Nodes> {
        Arc::clone(&self.nodes.read())
    }

    /// The node that coordinates a group or a transactional id, unless every node is stopped.
    pub fn coordinator(&self, key: &str) -> Option<i32> {
        let nodes = self.nodes();
        let moved = self.moved_coordinators.read().get(key).copied();
        moved.into_iter().chain(nodes.rotation(crc_fast::crc32_iscsi(key.as_bytes()))).find(|node| nodes.is_live(*node))
    }

    pub fn check_coordinator(&self, key: &str, node: i32) -> Result<(), NotCoordinator> {
        let is_alone = self.start_settings.extra_nodes == 0;
        if is_alone || self.coordinator(key) == Some(node) { Ok(()) } else { Err(NotCoordinator(node)) }
    }

    /// Moves partitions of one topic, and gives the outcome of each move.
    pub fn relocate(
        self: &Arc<Self>,
        topic: &str,
        moves: &[(i32, Move)],
    ) -> impl Future<Output = Result<Vec<Result<(), TopicError>>, TopicError>> {
        self.decide(|state, _| state.topics.relocate(topic, moves, &self.start_settings))
    }
}
