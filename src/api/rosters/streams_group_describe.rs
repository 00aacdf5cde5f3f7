use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use kafka_protocol::messages::streams_group_describe_response::{
    self as wire, Assignment, DescribedGroup, KeyValue, TaskIds, TaskOffset, TopicInfo,
};
use kafka_protocol::messages::{StreamsGroupDescribeRequest, StreamsGroupDescribeResponse};

use super::{describe_groups, tasks};
use crate::api::groups::host;
use crate::api::{Call, Handler, text};
use crate::group::Kind;
use crate::group::roster::{Member, Roster, Unit};
use crate::group::streams::{InternalTopic, Layout, Task, Topology};
use crate::security::Resource;

/// The status of a topology description that was asked for, on a broker that stores none.
const DESCRIPTION_NOT_STORED: i8 = 1;

impl Handler for StreamsGroupDescribeRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> StreamsGroupDescribeResponse {
        let status = if self.include_topology_description { DESCRIPTION_NOT_STORED } else { 0 };
        let describe = |roster: &Roster| describe(call, roster).with_topology_description_status(status);
        StreamsGroupDescribeResponse::default().with_groups(describe_groups!(self, call, Kind::Streams, describe))
    }
}

fn describe(call: &Call<'_>, roster: &Roster) -> DescribedGroup {
    DescribedGroup::default()
        .with_topology(roster.topology.as_ref().map(|known| topology(known, &roster.layout)))
        .with_members(roster.members.values().map(|each| member(each)).collect())
        .with_assignor_name(roster.head.assignor.as_ref().filter(|_| call.version >= 1).map(text))
}

fn topology(topology: &Topology, layout: &Layout) -> wire::Topology {
    let internal = |topics: &BTreeMap<String, InternalTopic>| {
        let described = topics.iter().map(|(name, topic)| {
            TopicInfo::default()
                .with_name(text(name).into())
                .with_partitions(layout.topic_sizes.get(name).copied().or(topic.partition_count).unwrap_or(0))
                .with_replication_factor(topic.replication_factor.unwrap_or(0))
                .with_topic_configs(topic.configs.iter().map(pair).collect())
        });
        described.collect()
    };
    let parts = topology.subtopologies.iter().map(|(id, part)| {
        wire::Subtopology::default()
            .with_subtopology_id(text(id))
            .with_source_topics(part.source_topics.iter().map(|name| text(name).into()).collect())
            .with_repartition_sink_topics(part.repartition_sink_topics.iter().map(|name| text(name).into()).collect())
            .with_state_changelog_topics(internal(&part.changelog_topics))
            .with_repartition_source_topics(internal(&part.repartition_source_topics))
    });
    wire::Topology::default().with_epoch(topology.epoch).with_subtopologies(Some(parts.collect()))
}

fn member(member: &Member) -> wire::Member {
    let (profile, streams) = (&member.profile, &member.profile.streams);
    let offset = |(task, offset): &(Task, i64)| {
        TaskOffset::default()
            .with_subtopology_id(text(&task.subtopology))
            .with_partition(task.partition)
            .with_offset(*offset)
    };
    wire::Member::default()
        .with_member_id(text(&member.id))
        .with_member_epoch(member.epoch)
        .with_instance_id(profile.instance.as_ref().map(text))
        .with_rack_id(profile.rack.as_ref().map(text))
        .with_client_id(text(&profile.client.id))
        .with_client_host(host(&profile.client))
        .with_topology_epoch(streams.topology_epoch)
        .with_process_id(text(&streams.process))
        .with_user_endpoint(
            streams
                .endpoint
                .as_ref()
                .map(|(host, port)| wire::Endpoint::default().with_host(text(host)).with_port(*port)),
        )
        .with_client_tags(streams.tags.iter().map(pair).collect())
        .with_task_offsets(streams.task_offsets.iter().map(offset).collect())
        .with_task_end_offsets(streams.task_end_offsets.iter().map(offset).collect())
        .with_assignment(assignment(member.assigned.keys()))
        .with_target_assignment(assignment(member.target.iter()))
}

fn assignment<'a>(units: impl Iterator<Item = &'a Unit> + Clone) -> Assignment {
    let ids = |active| {
        tasks(units.clone(), active)
            .map(|(id, partitions)| TaskIds::default().with_subtopology_id(text(id)).with_partitions(partitions))
            .collect()
    };
    Assignment::default().with_active_tasks(ids(true)).with_standby_tasks(ids(false))
}

fn pair((key, value): (impl ToString, impl ToString)) -> KeyValue {
    KeyValue::default().with_key(text(key)).with_value(text(value))
}
