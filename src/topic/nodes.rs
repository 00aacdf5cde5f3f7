//! The nodes that one broker presents itself as. They share one store, so they differ only in what they lead.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nodes {
    pub ids: Range<i32>,
    pub stopped: BTreeSet<i32>,
}

impl Nodes {
    pub fn count(&self) -> i32 {
        self.ids.end - self.ids.start
    }

    pub fn is_live(&self, node: i32) -> bool {
        self.ids.contains(&node) && !self.stopped.contains(&node)
    }

    pub fn live(&self) -> impl Iterator<Item = i32> {
        self.ids.clone().filter(|node| self.is_live(*node))
    }

    /// Every node once, starting at a place that `turn` chooses.
    pub fn rotation(&self, turn: u32) -> impl Iterator<Item = i32> + use<> {
        self.ids.clone().cycle().skip((turn % self.count() as u32) as usize).take(self.count() as usize)
    }
}

/// Who leads a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lead {
    /// `None` while all its replicas are stopped.
    pub node: Option<i32>,
    pub epoch: i32,
}

/// Where a topic's partitions are. Only departures from the round-robin are stored.
///
/// A data folder may be opened with other nodes than it was written with, so stored ids count only if they exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replication {
    pub(super) factor: i16,
    /// Staggers the topics, so that their first partitions are not all on one node.
    pub(super) first_turn: u32,
    pub(super) assigned: BTreeMap<i32, Vec<i32>>,
    pub(super) leads: BTreeMap<i32, Lead>,
}

impl Replication {
    /// The preferred leader comes first.
    pub fn replicas(&self, partition: i32, nodes: &Nodes) -> Vec<i32> {
        let assigned = self.assigned.get(&partition).filter(|all| all.iter().all(|node| nodes.ids.contains(node)));
        assigned.cloned().unwrap_or_else(|| self.rotation(partition, nodes).take(self.factor as usize).collect())
    }

    pub fn lead(&self, partition: i32, nodes: &Nodes) -> Lead {
        let stored = self.leads.get(&partition).copied();
        if stored.is_none() && self.assigned.is_empty() {
            return Lead { node: self.rotation(partition, nodes).next(), epoch: 0 };
        }
        let replicas = self.replicas(partition, nodes);
        let holds = |lead: &Lead| lead.node.is_none_or(|node| replicas.contains(&node));
        stored.filter(holds).unwrap_or(Lead { node: Some(replicas[0]), epoch: stored.map_or(0, |lead| lead.epoch) })
    }

    fn rotation(&self, partition: i32, nodes: &Nodes) -> impl Iterator<Item = i32> + use<> {
        nodes.rotation(self.first_turn + partition as u32)
    }

    /// Starts a new epoch if `node` is not the leader already.
    pub(super) fn hand_over(&mut self, partition: i32, node: Option<i32>, nodes: &Nodes) {
        let lead = self.lead(partition, nodes);
        if lead.node != node {
            self.leads.insert(partition, Lead { node, epoch: lead.epoch + 1 });
        }
    }

    /// Gives the partition to its first live replica, unless a live one leads it.
    pub(super) fn fail_over(&mut self, partition: i32, nodes: &Nodes) {
        if !self.lead(partition, nodes).node.is_some_and(|node| nodes.is_live(node)) {
            let successor = self.replicas(partition, nodes).into_iter().find(|node| nodes.is_live(*node));
            self.hand_over(partition, successor, nodes);
        }
    }
}
