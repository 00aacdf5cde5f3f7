//! A topology held against the topics that exist: how many tasks it has, or why it cannot run yet.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use super::Status;
use super::topology::{Topology, widest};
use crate::model::Quoted;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// By subtopology. It is empty while there is an obstacle.
    pub task_counts: BTreeMap<Arc<str>, i32>,
    /// The partition count that each topic has, or is to be created with.
    pub topic_sizes: BTreeMap<String, i32>,
    pub obstacle: Option<Status>,
}

impl Layout {
    pub fn awaits_internal_topics(&self) -> bool {
        matches!(self.obstacle, Some(Status::MissingInternalTopics(_)))
    }

    /// `existing` gives a topic's partition count. The topology must have passed its check.
    pub fn of(topology: &Topology, existing: impl Fn(&str) -> Option<i32>) -> Self {
        let sizes = match topic_sizes(topology, &existing) {
            Ok(sizes) => sizes,
            Err(obstacle) => return Self { obstacle: Some(obstacle), ..Self::default() },
        };
        let missing = missing(topology.internal_topics().map(|(name, _)| name), &existing);
        let runnable = topology.subtopologies.iter().filter(|_| missing.is_empty());
        Self {
            task_counts: runnable
                .filter_map(|(id, one)| Some((id.clone(), widest(one.input_topics(), &sizes)?)))
                .collect(),
            topic_sizes: sizes.iter().map(|(&name, &size)| (name.to_owned(), size)).collect(),
            obstacle: (!missing.is_empty()).then_some(Status::MissingInternalTopics(missing)),
        }
    }
}

fn missing<'a>(names: impl Iterator<Item = &'a str>, existing: impl Fn(&str) -> Option<i32>) -> BTreeSet<String> {
    names.filter(|name| existing(name).is_none()).map(str::to_owned).collect()
}

fn topic_sizes(topology: &Topology, existing: impl Fn(&str) -> Option<i32>) -> Result<BTreeMap<&str, i32>, Status> {
    let missing = missing(topology.source_topics(), &existing);
    if !missing.is_empty() {
        return Err(Status::MissingSourceTopics(missing));
    }
    let sources = topology.source_topics().filter_map(|name| Some((name, existing(name)?)));
    let mut sizes = topology.input_sizes(sources.collect());
    copartition(topology, &mut sizes)?;

    let mut changelogs = BTreeMap::new();
    for subtopology in topology.subtopologies.values() {
        let task_count = widest(subtopology.input_topics(), &sizes).unwrap_or(0);
        for name in subtopology.changelog_topics.keys() {
            let size = changelogs.entry(name.as_str()).or_insert(0);
            *size = task_count.max(*size);
        }
    }
    sizes.extend(changelogs);

    for (name, _) in topology.internal_topics() {
        if let (Some(found), Some(&needed)) = (existing(name), sizes.get(name))
            && found != needed
        {
            return Err(Status::IncorrectlyPartitionedTopics(format!(
                "internal topic {} has {found} partitions and the topology needs {needed}: reset the application",
                Quoted(name)
            )));
        }
    }
    Ok(sizes)
}

/// Gives joined topics one size, by changing the repartition topics whose size nobody chose.
fn copartition<'a>(topology: &'a Topology, sizes: &mut BTreeMap<&'a str, i32>) -> Result<(), Status> {
    let unsized_topics = topology.internal_topics().filter(|(_, topic)| topic.partition_count.is_none());
    let mut flexible: BTreeSet<&str> = unsized_topics.map(|(name, _)| name).collect();
    topology.source_topics().for_each(|name| _ = flexible.remove(name));

    for group in topology.subtopologies.values().flat_map(|subtopology| &subtopology.copartition_groups) {
        let names = || group.iter().map(String::as_str);
        let fixed = || names().filter(|name| !flexible.contains(name));
        let Some(size) = widest(fixed(), sizes).or_else(|| widest(names(), sizes)) else { continue };
        if fixed().any(|name| sizes.get(name) != Some(&size)) {
            let mut detail = "topics that are joined need the same number of partitions".to_owned();
            for (name, size) in fixed().filter_map(|name| sizes.get_key_value(name)) {
                _ = write!(detail, "; {} has {size}", Quoted(name));
            }
            return Err(Status::IncorrectlyPartitionedTopics(detail));
        }
        sizes.extend(names().map(|name| (name, size)));
    }
    Ok(())
}
