//! Reads a Streams application's topology from its join.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::streams_group_heartbeat_request as wire;

use crate::api::ApiError;
use crate::api::groups::id;
use crate::group::GroupError;
use crate::group::streams::{InternalTopic, Subtopology, Topology, TopologyError};
use crate::topic::{check_name, is_internal};

pub fn translate(topology: &wire::Topology) -> Result<Topology, ApiError> {
    let mut subtopologies = BTreeMap::new();
    for part in &topology.subtopologies {
        if !part.source_topic_regex.is_empty() {
            return Err(ApiError::invalid("a streams group cannot read topics by a pattern; name them"));
        }
        let translated = subtopology(part).map_err(GroupError::from)?;
        if subtopologies.insert(id(&part.subtopology_id), translated).is_some() {
            return Err(GroupError::from(TopologyError::DuplicateSubtopology(part.subtopology_id.to_string())).into());
        }
    }
    let topology = Topology { epoch: topology.epoch, subtopologies };
    if let Some(name) = topology.topics().find(|name| is_internal(name) || check_name(name).is_err()) {
        return Err(GroupError::from(TopologyError::ForbiddenTopic(name.into())).into());
    }
    Ok(topology)
}

fn subtopology(part: &wire::Subtopology) -> Result<Subtopology, TopologyError> {
    let copartitioned = |group: &wire::CopartitionGroup| {
        let sources = group.source_topics.iter().map(|&index| part.source_topics.get(index as usize));
        let repartitions = group
            .repartition_source_topics
            .iter()
            .map(|&index| Some(&part.repartition_source_topics.get(index as usize)?.name));
        sources.chain(repartitions).map(|name| Some(name?.to_string())).collect::<Option<BTreeSet<_>>>()
    };
    let copartition_groups: Option<_> = part.copartition_groups.iter().map(copartitioned).collect();
    Ok(Subtopology {
        source_topics: part.source_topics.iter().map(|name| name.to_string()).collect(),
        repartition_sink_topics: part.repartition_sink_topics.iter().map(|name| name.to_string()).collect(),
        repartition_source_topics: part.repartition_source_topics.iter().map(internal_topic).collect(),
        changelog_topics: part.state_changelog_topics.iter().map(internal_topic).collect(),
        copartition_groups: copartition_groups
            .ok_or_else(|| TopologyError::StrayCopartition(part.subtopology_id.to_string()))?,
    })
}

/// A count of 0 leaves the choice to the broker.
fn internal_topic(topic: &wire::TopicInfo) -> (String, InternalTopic) {
    let translated = InternalTopic {
        partition_count: (topic.partitions != 0).then_some(topic.partitions),
        replication_factor: (topic.replication_factor != 0).then_some(topic.replication_factor),
        configs: topic.topic_configs.iter().map(|config| (config.key.to_string(), config.value.to_string())).collect(),
    };
    (topic.name.to_string(), translated)
}
