//! Checks where a client wants a new topic's replicas.

use std::collections::{BTreeMap, HashSet};

use super::{Nodes, Replication, TopicError};
use crate::config::Settings;

/// The partitions and replicas asked for. Either the counts are given or the assignments, and -1 asks for a default.
#[derive(Clone, Debug)]
pub struct Placement {
    pub partition_count: i32,
    pub replication_factor: i16,
    /// Each partition with the ids of its brokers.
    pub assignments: Vec<(i32, Vec<i32>)>,
}

impl Placement {
    pub fn partitions(partition_count: i32) -> Self {
        Self { partition_count, replication_factor: -1, assignments: Vec::new() }
    }

    /// The number of partitions to create, and where they go.
    pub(super) fn resolve(
        &self,
        first_turn: u32,
        nodes: &Nodes,
        settings: &Settings,
    ) -> Result<(i32, Replication), TopicError> {
        let replication = |factor, assigned| Replication { factor, first_turn, assigned, leads: BTreeMap::new() };
        if let Some((_, first)) = self.assignments.first() {
            let assigned = self.assigned(first.len(), nodes)?;
            return Ok((assigned.len() as i32, replication(first.len() as i16, assigned)));
        }
        let factor = match self.replication_factor {
            -1 if settings.is_set("default.replication.factor") => settings.default_replication_factor,
            // Somebody who asks for several nodes wants to see partitions fail over.
            -1 => nodes.count().min(3),
            asked => asked.into(),
        };
        let impossible = TopicError::ReplicationFactor { asked: factor, nodes: nodes.count() };
        let partition_count = match self.partition_count {
            _ if factor < 1 => return Err(impossible),
            asked @ (..-1 | 0) => return Err(TopicError::PartitionCount(asked)),
            // Code written for a production cluster asks for 3, and should run here unchanged.
            _ if factor > nodes.count() && settings.strict => return Err(impossible),
            -1 => settings.num_partitions,
            asked => asked,
        };
        Ok((partition_count, replication(factor.try_into().unwrap_or(i16::MAX), BTreeMap::new())))
    }

    fn assigned(&self, factor: usize, nodes: &Nodes) -> Result<BTreeMap<i32, Vec<i32>>, TopicError> {
        if self.partition_count != -1 || self.replication_factor != -1 {
            return Err(TopicError::CountedAndAssigned);
        }
        let count = self.assignments.len() as i32;
        let mut assigned = BTreeMap::new();
        for (partition, replicas) in &self.assignments {
            if !(0..count).contains(partition) || assigned.insert(*partition, replicas.clone()).is_some() {
                return Err(TopicError::Assignment(format!("assign each partition from 0 to {} once", count - 1)));
            }
            check_new_replicas(replicas, factor, nodes)?;
        }
        Ok(assigned)
    }
}

/// Checks the replicas of a new partition, which must be as many as its neighbours have.
pub(super) fn check_new_replicas(replicas: &[i32], factor: usize, nodes: &Nodes) -> Result<(), TopicError> {
    check_replicas(replicas, nodes)?;
    if replicas.len() != factor {
        return Err(TopicError::Assignment(format!("give every partition {factor} replicas")));
    }
    Ok(())
}

pub(super) fn check_replicas(replicas: &[i32], nodes: &Nodes) -> Result<(), TopicError> {
    let mut seen = HashSet::new();
    if !replicas.is_empty() && replicas.iter().all(|node| nodes.ids.contains(node) && seen.insert(node)) {
        return Ok(());
    }
    let ids = Vec::from_iter(nodes.ids.clone());
    Err(TopicError::Assignment(format!("a partition's replicas must be one or more of the brokers {ids:?}, each once")))
}
