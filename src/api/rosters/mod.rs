//! The heartbeats and descriptions of the groups that the broker assigns.

mod consumer_group_describe;
mod consumer_group_heartbeat;
mod share_group_describe;
mod share_group_heartbeat;
mod streams_group_describe;
mod streams_group_heartbeat;
mod topology;

use std::collections::BTreeSet;

use kafka_protocol::messages::TopicName;
use uuid::Uuid;

use super::groups::id;
use super::{ApiError, Call, by_topic, text};
use crate::broker::TopicRef;
use crate::group::roster::{Beat, Heard, Roster, Unit};
use crate::group::streams::Task;
use crate::group::{Id, Kind, Membership};
use crate::model::TopicId;
use crate::security::{Operation, Resource};

async fn beat(call: &Call<'_>, beat: Result<Beat, ApiError>, group: &str) -> Result<Heard, ApiError> {
    call.admit_coordinated(Operation::Read, Resource::group(group))?;
    let beat = beat?;
    let in_topology = beat.streams.topology.iter().flat_map(|topology| topology.topics());
    for topic in beat.topics.iter().flatten().map(|name| &**name).chain(in_topology) {
        call.admit(Operation::Describe, Resource::topic(topic))?;
    }
    Ok(call.broker.beat(&beat, call.connection).await?)
}

/// Describes each group of a request. The three generated types have these fields in common, and no trait.
macro_rules! describe_groups {
    ($request:ident, $call:ident, $kind:expr, $describe:expr) => {{
        let mut groups = Vec::new();
        for id in &$request.group_ids {
            let operations = $call.authorized_operations($request.include_authorized_operations, Resource::group(id));
            let described = match super::roster($call, id, $kind).await {
                Ok(roster) => $describe(&roster)
                    .with_group_state(roster.state().into())
                    .with_group_epoch(roster.head.epoch)
                    .with_assignment_epoch(roster.head.target_epoch)
                    .with_authorized_operations(operations),
                Err(error) => {
                    DescribedGroup::default().with_error_code(error.code()).with_error_message(error.message())
                }
            };
            groups.push(described.with_group_id(id.clone()));
            if !$call.may_go_on_after(groups.last()).await {
                break;
            }
        }
        groups
    }};
}
use describe_groups;

/// A group of the given kind, if the client may know of all its topics.
async fn roster(call: &Call<'_>, id: &str, kind: Kind) -> Result<Roster, ApiError> {
    call.admit_coordinated(Operation::Describe, Resource::group(id))?;
    let roster = match call.broker.group_membership(id).await? {
        Membership::Roster(roster) if roster.head.kind == kind => roster,
        other => return Err(other.wrong_kind(id).into()),
    };
    let units = roster.members.values().flat_map(|member| member.assigned.keys().chain(&*member.target));
    let assigned = named_partitions(call, units).map(|(_, name, _)| name.to_string());
    for topic in assigned.chain(roster.topology.iter().flat_map(|topology| topology.topics()).map(str::to_owned)) {
        call.admit(Operation::Describe, Resource::topic(&topic))?;
    }
    Ok(roster)
}

fn names(topics: Option<&Vec<TopicName>>) -> Option<BTreeSet<Id>> {
    topics.map(|topics| topics.iter().map(|name| id(name)).collect())
}

fn partitions<'a>(units: impl IntoIterator<Item = &'a Unit>) -> impl Iterator<Item = (TopicId, Vec<i32>)> {
    by_topic(
        units
            .into_iter()
            .filter_map(|unit| if let Unit::Partition(id) = unit { Some((id.topic, id.partition)) } else { None }),
    )
}

/// Leaves out the topics that have been deleted.
fn named_partitions<'a>(
    call: &Call<'_>,
    units: impl IntoIterator<Item = &'a Unit>,
) -> impl Iterator<Item = (Uuid, TopicName, Vec<i32>)> {
    partitions(units).filter_map(|(id, partitions)| {
        Some((id.0, text(&call.broker.topic(&TopicRef::Id(id)).ok()?.spec.name).into(), partitions))
    })
}

/// The active or the standby tasks, by subtopology.
fn tasks<'a>(units: impl IntoIterator<Item = &'a Unit>, active: bool) -> impl Iterator<Item = (&'a Id, Vec<i32>)> {
    let chosen = units.into_iter().filter_map(move |unit| match (unit, active) {
        (Unit::Active(task), true) | (Unit::Standby(task), false) => Some(task),
        _ => None,
    });
    by_topic(chosen.map(|Task { subtopology, partition }| (subtopology, *partition)))
}
