//! Faults in who holds what.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, Kind, some_of};
use crate::group::{self, GroupError, GroupView, Id, Who};
use crate::model::Quoted;

/// How long a group must have been left alone before its assignment counts as meant.
const SETTLING_MS: i64 = 2_000;
pub const STUCK_MS: i64 = 20_000;

pub fn refused(group: &str, who: &Who, error: &GroupError) -> Finding {
    let cause = error.to_string();
    let (kind, fix) = match error {
        GroupError::InconsistentProtocol(cause) if cause.contains("assignors") => (
            Kind::MixedAssignors,
            "Give every member the same partition.assignment.strategy. To go from an eager assignor to \
             cooperative-sticky, stop all members first; Java can also list both during a rolling restart.",
        ),
        GroupError::SessionTimeout { .. } => (Kind::JoinRefused, "Set session.timeout.ms within that range."),
        GroupError::Full(_) => (Kind::JoinRefused, "Run fewer members, or raise the broker's group.max.size."),
        _ => (Kind::JoinRefused, "Give it a group.id of its own, or the group.protocol that the other members use."),
    };
    // The error ends in advice of its own, for which there is more room here.
    let cause = cause.split(" Give every member").next().unwrap_or_default().trim_end_matches('.');
    let evidence = format!("Group {} refused client {}: {cause}.", Quoted(group), Quoted(&who.client_id));
    Finding::of_group(kind, group, evidence, fix).by(&who.client_id)
}

pub fn stuck(view: &GroupView, rebalancing_ms: i64) -> Option<Finding> {
    let late = view.members.iter().filter_map(|member| Some((&member.who, member.waiting?)));
    let late: Vec<_> = late.collect();
    let (first, _) = late.first().filter(|_| rebalancing_ms >= STUCK_MS)?;
    let evidence = format!(
        "Group {} has been rebalancing for {} s. It is waiting for {}.",
        Quoted(&view.id),
        rebalancing_ms / 1000,
        some_of(late.iter().map(|(who, waiting)| format!("{who} {waiting}"))),
    );
    let fix = "A member does its part when it next polls. Poll more often (lower max.poll.records), or lower \
               max.poll.interval.ms and session.timeout.ms so that the group gives up on it sooner.";
    Some(Finding::of_group(Kind::RebalanceStuck, &view.id, evidence, fix).by(&first.client_id))
}

/// Streams assigns tasks and standbys, not partitions.
pub fn is_streams(view: &GroupView) -> bool {
    view.kind == group::Kind::Streams || view.assignor.as_deref() == Some("stream")
}

/// Looks for partitions without a member and members without a partition. `counts` has the subscribed topics that exist.
pub fn assignment(view: &GroupView, counts: &BTreeMap<Id, i32>, quiet_ms: i64) -> Vec<Finding> {
    if view.state != "Stable" || &*view.protocol_type != "consumer" || is_streams(view) || quiet_ms < SETTLING_MS {
        return Vec::new();
    }
    unowned(view, counts).into_iter().chain(idle(view, counts)).collect()
}

fn unowned(view: &GroupView, counts: &BTreeMap<Id, i32>) -> Option<Finding> {
    let owned: BTreeSet<_> = view.members.iter().flat_map(|member| &member.lanes).collect();
    let all = counts.iter().flat_map(|(topic, count)| (0..*count).map(|partition| (topic.clone(), partition)));
    let missing: Vec<_> = all.filter(|lane| !owned.contains(lane)).collect();
    let (topic, _) = missing.first()?;
    let subscriber = view.members.iter().find(|member| member.topics.contains(topic))?;
    let evidence = format!(
        "Group {} is stable, but nobody owns {}, though {} subscribes to {}. The assignor is {}.",
        Quoted(&view.id),
        some_of(missing.iter().map(|(topic, partition)| format!("{topic}-{partition}"))),
        subscriber.who,
        Quoted(topic),
        Quoted(view.assignor.as_deref().unwrap_or_default()),
    );
    let fix = "If the topic or the partitions are new, lower metadata.max.age.ms (topic.metadata.refresh.interval.ms in \
               librdkafka). Otherwise give all members the same topics, and check partition.assignment.strategy.";
    Some(
        Finding::of_group(Kind::UnownedPartitions, &view.id, evidence, fix)
            .in_topic(topic)
            .by(&subscriber.who.client_id),
    )
}

fn idle(view: &GroupView, counts: &BTreeMap<Id, i32>) -> Option<Finding> {
    let members = view.members.iter().filter(|member| !member.is_gone);
    let has_topics = |member: &&group::MemberView| member.topics.iter().any(|topic| counts.contains_key(topic));
    let idle: Vec<_> = members.filter(|member| member.lanes.is_empty()).filter(has_topics).collect();
    let first = idle.first()?;
    let (members, partitions) = (view.members.len(), counts.values().sum::<i32>());
    let evidence = format!(
        "Group {} has {members} members for {partitions} partition{}, which leaves {} idle: {}.",
        Quoted(&view.id),
        if partitions == 1 { "" } else { "s" },
        idle.len(),
        some_of(idle.iter().map(|member| &member.who)),
    );
    let fix = match counts.keys().find(|topic| first.topics.contains(*topic)) {
        Some(topic) if members > partitions as usize => {
            format!("Run fewer members, or add partitions: ottla topics alter {topic} --partitions {members}")
        }
        _ => "The range assignor deals each topic from the first member on. Set partition.assignment.strategy to \
              cooperative-sticky or roundrobin, or group.remote.assignor to uniform."
            .into(),
    };
    Some(Finding::of_group(Kind::IdleMembers, &view.id, evidence, fix).by(&first.who.client_id))
}
