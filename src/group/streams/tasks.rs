//! Turns a topology's tasks into the assignor's terms, and back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Task, Topology};
use crate::group::assignor::{Placement, Worker, sticky};
use crate::group::roster::{Roster, Unit};

impl Topology {
    /// The task that reads a partition.
    pub(in crate::group) fn task_for(&self, topic: &str, partition: i32) -> Option<Task> {
        let (id, _) = self.subtopologies.iter().find(|(_, part)| part.input_topics().any(|input| input == topic))?;
        Some(Task { subtopology: id.clone(), partition })
    }
}

impl Roster {
    /// Each member's target, in the order of `members`.
    pub(in crate::group) fn place_tasks(&self) -> Vec<BTreeSet<Unit>> {
        let counts = self.layout.task_counts.iter();
        let tasks: Vec<_> = counts
            .flat_map(|(id, count)| (0..*count).map(|partition| Task { subtopology: id.clone(), partition }))
            .collect();
        let has_state = |task: &Task| {
            self.topology
                .as_ref()
                .is_some_and(|topology| !topology.subtopologies[&task.subtopology].changelog_topics.is_empty())
        };
        let positions: BTreeMap<_, _> = tasks.iter().zip(0..).collect();

        let mut processes = HashMap::new();
        let workers = self.members.values().map(|member| {
            let mut held = Placement::default();
            for unit in &*member.target {
                match unit {
                    Unit::Active(task) => held.active.extend(positions.get(task)),
                    Unit::Standby(task) => held.standby.extend(positions.get(task)),
                    Unit::Partition(_) => {}
                }
            }
            // A process that has restarted reports the state that it finds on its disk.
            let on_disk =
                member.profile.streams.task_offsets.iter().filter_map(|(task, _)| positions.get(task).copied());
            held.standby.extend(on_disk.filter(|_| member.target.is_empty()));
            let count = processes.len();
            Worker { process: *processes.entry(&member.profile.streams.process).or_insert(count), held }
        });
        let workers: Vec<_> = workers.collect();
        let placements =
            sticky(&Vec::from_iter(tasks.iter().map(has_state)), &workers, self.head.standby_count as usize);
        let units = |placement: Placement| {
            let active = placement.active.into_iter().map(|task| Unit::Active(tasks[task].clone()));
            active.chain(placement.standby.into_iter().map(|task| Unit::Standby(tasks[task].clone()))).collect()
        };
        placements.into_iter().map(units).collect()
    }
}
