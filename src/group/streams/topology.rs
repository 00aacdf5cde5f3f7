//! What a Streams application says about itself when it joins.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::Quoted;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topology {
    pub epoch: i32,
    pub subtopologies: BTreeMap<Arc<str>, Subtopology>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subtopology {
    pub source_topics: BTreeSet<String>,
    pub repartition_sink_topics: BTreeSet<String>,
    pub repartition_source_topics: BTreeMap<String, InternalTopic>,
    pub changelog_topics: BTreeMap<String, InternalTopic>,
    /// Sets of input topics that are joined, and so must have the same number of partitions.
    pub copartition_groups: BTreeSet<BTreeSet<String>>,
}

/// How to create a repartition or changelog topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InternalTopic {
    pub partition_count: Option<i32>,
    pub replication_factor: Option<i16>,
    pub configs: BTreeMap<String, String>,
}

/// Why a topology can never run, whatever topics there are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TopologyError {
    #[error("two subtopologies have the id {}", Quoted(.0))]
    DuplicateSubtopology(String),
    #[error("subtopology {} reads no topic", Quoted(.0))]
    NoInput(String),
    #[error("a copartition group of subtopology {} names a topic that the subtopology does not read", Quoted(.0))]
    StrayCopartition(String),
    #[error("changelog topic {} has a partition count: leave it at 0, since it follows from the tasks", Quoted(.0))]
    SizedChangelog(String),
    #[error("nothing feeds repartition topic {}: no subtopology writes it, or it is part of a loop", Quoted(.0))]
    Unfed(String),
    #[error("{} cannot be part of a topology: it is an internal topic, or not a valid topic name", Quoted(.0))]
    ForbiddenTopic(String),
}

impl Subtopology {
    pub fn input_topics(&self) -> impl Iterator<Item = &str> {
        self.source_topics.iter().chain(self.repartition_source_topics.keys()).map(String::as_str)
    }
}

impl Topology {
    pub fn source_topics(&self) -> impl Iterator<Item = &str> {
        self.subtopologies.values().flat_map(|subtopology| &subtopology.source_topics).map(String::as_str)
    }

    /// The topics that the broker creates.
    pub fn internal_topics(&self) -> impl Iterator<Item = (&str, &InternalTopic)> {
        let subtopologies = self.subtopologies.values();
        let topics = subtopologies.flat_map(|one| one.repartition_source_topics.iter().chain(&one.changelog_topics));
        topics.map(|(name, topic)| (name.as_str(), topic))
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let sinks = self.subtopologies.values().flat_map(|subtopology| &subtopology.repartition_sink_topics);
        self.source_topics().chain(sinks.map(String::as_str)).chain(self.internal_topics().map(|(name, _)| name))
    }

    pub fn check_changelogs(&self) -> Result<(), TopologyError> {
        let mut changelogs = self.subtopologies.values().flat_map(|subtopology| &subtopology.changelog_topics);
        let sized = changelogs.find(|(_, topic)| topic.partition_count.is_some());
        sized.map_or(Ok(()), |(name, _)| Err(TopologyError::SizedChangelog(name.clone())))
    }

    pub fn check_inputs(&self) -> Result<(), TopologyError> {
        if let Some((id, _)) = self.subtopologies.iter().find(|(_, part)| part.input_topics().next().is_none()) {
            return Err(TopologyError::NoInput(id.to_string()));
        }
        let sizes = self.input_sizes(self.source_topics().map(|name| (name, 1)).collect());
        let mut inputs = self.subtopologies.values().flat_map(Subtopology::input_topics);
        inputs.find(|name| !sizes.contains_key(name)).map_or(Ok(()), |name| Err(TopologyError::Unfed(name.into())))
    }

    /// Adds the repartition topics to the partition counts of the source topics. Unless it was given a count, a
    /// repartition topic is as wide as the first subtopology that is found to feed it.
    pub(super) fn input_sizes<'a>(&'a self, mut sizes: BTreeMap<&'a str, i32>) -> BTreeMap<&'a str, i32> {
        sizes.extend(self.internal_topics().filter_map(|(name, topic)| Some((name, topic.partition_count?))));
        loop {
            let known = sizes.len();
            for subtopology in self.subtopologies.values() {
                let Some(width) = widest(subtopology.input_topics(), &sizes) else { continue };
                for sink in &subtopology.repartition_sink_topics {
                    sizes.entry(sink).or_insert(width);
                }
            }
            if sizes.len() == known {
                return sizes;
            }
        }
    }
}

pub(super) fn widest<'a>(topics: impl Iterator<Item = &'a str>, sizes: &BTreeMap<&str, i32>) -> Option<i32> {
    topics.filter_map(|name| sizes.get(name).copied()).max()
}
