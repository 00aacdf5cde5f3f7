//! Checks where a client wants replicas. Every partition has exactly one, on this node.

use std::collections::HashSet;

use super::TopicError;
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
        Self { partition_count, replication_factor: 1, assignments: Vec::new() }
    }

    /// The number of partitions to create.
    pub(super) fn resolve(&self, settings: &Settings) -> Result<i32, TopicError> {
        if !self.assignments.is_empty() {
            return self.assigned_count(settings);
        }
        let replication_factor = match self.replication_factor {
            -1 => settings.default_replication_factor,
            asked => asked.into(),
        };
        match self.partition_count {
            _ if replication_factor < 1 => Err(TopicError::ReplicationFactor(replication_factor)),
            asked @ (..-1 | 0) => Err(TopicError::PartitionCount(asked)),
            // Code written for a production cluster asks for 3, and should run here unchanged.
            _ if replication_factor > 1 && settings.strict => Err(TopicError::ReplicationFactor(replication_factor)),
            -1 => Ok(settings.num_partitions),
            asked => Ok(asked),
        }
    }

    fn assigned_count(&self, settings: &Settings) -> Result<i32, TopicError> {
        if self.partition_count != -1 || self.replication_factor != -1 {
            return Err(TopicError::CountedAndAssigned);
        }
        let count = i32::try_from(self.assignments.len()).unwrap_or(i32::MAX);
        let mut seen = HashSet::new();
        for (partition, brokers) in &self.assignments {
            if !(0..count).contains(partition) || !seen.insert(partition) {
                return Err(TopicError::Assignment(format!("assign each partition from 0 to {} once", count - 1)));
            }
            check_replicas(brokers, settings)?;
        }
        Ok(count)
    }
}

pub fn check_replicas(brokers: &[i32], settings: &Settings) -> Result<(), TopicError> {
    let node_id = settings.node_id;
    if brokers == [node_id] {
        return Ok(());
    }
    Err(TopicError::Assignment(format!("broker {node_id} is the only one: give [{node_id}] as a partition's replicas")))
}
