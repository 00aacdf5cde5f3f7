//! Moving partitions between nodes.

use std::sync::Arc;

use super::placement::check_replicas;
use super::state::Change;
use super::{Effect, Lead, Nodes, Record, Replication, Topic, TopicError, Topics};
use crate::config::Settings;
use crate::model::Step;

/// A change to one partition's place.
#[derive(Clone, Debug)]
pub enum Move {
    /// To its preferred replica.
    ElectPreferred,
    /// To any replica, if it has no leader.
    ElectAny,
    Lead(i32),
    Reassign {
        replicas: Vec<i32>,
        may_change_factor: bool,
    },
    /// A reassignment is over when it is answered, so there is never one to cancel.
    CancelReassignment,
}

impl Topics {
    /// Carries out the moves that are possible, and replies with the outcome of each.
    pub fn relocate(
        &self,
        name: &str,
        moves: &[(i32, Move)],
        settings: &Settings,
    ) -> Result<Step<Self, Vec<Result<(), TopicError>>>, TopicError> {
        let (topic, nodes) = (self.require(name)?, self.nodes(settings));
        let mut replication = topic.replication.clone();
        let outcomes = moves.iter().map(|(partition, wanted)| {
            if !topic.has_partition(*partition) {
                return Err(TopicError::UnknownPartition { partition: *partition, count: topic.partition_count });
            }
            relocate(&mut replication, *partition, wanted, &nodes)
        });
        Ok(Step::reply(outcomes.collect()).and(replace(topic, replication)))
    }

    /// Stops or starts a node, and finds leaders for the partitions that then lack one.
    pub fn set_running(&self, node: i32, running: bool, settings: &Settings) -> Result<Step<Self>, TopicError> {
        let mut nodes = self.nodes(settings);
        if !nodes.ids.contains(&node) {
            return Err(TopicError::UnknownNode { node, ids: nodes.ids });
        }
        _ = if running { nodes.stopped.remove(&node) } else { nodes.stopped.insert(node) };
        Ok(self.fail_over(&nodes).change(Change::Stopped(nodes.stopped)).effect(Effect::NodesChanged))
    }

    pub fn fail_over(&self, nodes: &Nodes) -> Step<Self> {
        // While every node runs, only a partition that has been moved can be without a leader.
        let affected = self.iter().filter(|topic| !nodes.stopped.is_empty() || !topic.replication.leads.is_empty());
        affected.fold(Step::default(), |step, topic| {
            let mut replication = topic.replication.clone();
            (0..topic.partition_count).for_each(|partition| replication.fail_over(partition, nodes));
            step.and(replace(topic, replication))
        })
    }
}

fn relocate(replication: &mut Replication, partition: i32, wanted: &Move, nodes: &Nodes) -> Result<(), TopicError> {
    let (lead, replicas) = (replication.lead(partition, nodes), replication.replicas(partition, nodes));
    match *wanted {
        Move::ElectPreferred if lead.node == Some(replicas[0]) => return Err(TopicError::ElectionNotNeeded),
        Move::ElectPreferred if !nodes.is_live(replicas[0]) => return Err(TopicError::PreferredStopped(replicas[0])),
        Move::ElectPreferred => replication.hand_over(partition, Some(replicas[0]), nodes),
        Move::ElectAny if lead.node.is_some() => return Err(TopicError::ElectionNotNeeded),
        Move::ElectAny => return Err(TopicError::AllReplicasStopped),
        Move::Lead(node) if replicas.contains(&node) && nodes.is_live(node) => {
            replication.hand_over(partition, Some(node), nodes);
        }
        Move::Lead(node) => return Err(TopicError::CannotLead { node, replicas }),
        Move::Reassign { replicas: ref wanted, may_change_factor } => {
            check_replicas(wanted, nodes)?;
            if !may_change_factor && wanted.len() != replicas.len() {
                return Err(TopicError::FactorChange { from: replicas.len(), to: wanted.len() });
            }
            replication.assigned.insert(partition, wanted.clone());
            let stays = lead.node.filter(|node| wanted.contains(node));
            let node = stays.or(wanted.iter().copied().find(|node| nodes.is_live(*node)));
            replication.leads.insert(partition, Lead { node, epoch: lead.epoch + i32::from(node != lead.node) });
        }
        Move::CancelReassignment => return Err(TopicError::NoReassignment),
    }
    Ok(())
}

fn replace(topic: &Topic, replication: Replication) -> Step<Topics> {
    if replication == topic.replication {
        return Step::default();
    }
    let topic = Arc::new(Topic { replication, ..topic.clone() });
    Step::default().record(Record::Saved(Arc::clone(&topic))).effect(Effect::Changed(topic))
}
