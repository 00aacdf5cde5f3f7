//! A group that rebalances again and again. Members that only join, or only leave, are a deployment and no storm.

use std::collections::BTreeMap;

use super::{Finding, Kind};
use crate::group::explain::Rebalance;
use crate::model::Quoted;

const WINDOW_MS: i64 = 120_000;
/// A member that fails may take minutes to fail again.
const FAILURE_WINDOW_MS: i64 = 20 * 60_000;
const FAILURES: usize = 3;
const RETURNS: usize = 4;
const UPSETS: usize = 8;

/// `rebalances` is oldest first.
pub fn check(group: &str, rebalances: &[&Rebalance], now_ms: i64) -> Option<Finding> {
    let within = |window_ms| rebalances.iter().filter(move |rebalance| now_ms - rebalance.started_ms <= window_ms);
    let caused_by = |window_ms, causes: &'static [&str]| {
        let found = within(window_ms).filter_map(|rebalance| {
            let trigger = rebalance.triggers().find(|it| causes.contains(&it.cause.as_str()) && !it.is_in_doubt)?;
            Some((*rebalance, trigger))
        });
        found.collect::<Vec<_>>()
    };
    let last_join_ms = caused_by(WINDOW_MS, &["joined"]).last().map(|(rebalance, _)| rebalance.started_ms);

    let failures = caused_by(FAILURE_WINDOW_MS, &["poll-timeout", "session-expired", "rebalance-timeout"]);
    let mut departures = caused_by(WINDOW_MS, &["left", "gone"]);
    // One that empties the group disturbs nobody.
    departures.retain(|(rebalance, _)| rebalance.members != Some(0) && Some(rebalance.started_ms) <= last_join_ms);
    let rejoins = |since: &[(&Rebalance, _)]| {
        let joins = caused_by(FAILURE_WINDOW_MS, &["joined"]);
        since
            .first()
            .map_or(0, |(first, _)| joins.iter().filter(|(join, _)| join.started_ms >= first.started_ms).count())
    };
    let upsets = caused_by(WINDOW_MS, &["subscription-changed", "rejoined"]);
    let culprits = match () {
        () if failures.len() >= FAILURES && rejoins(&failures) >= FAILURES - 1 => failures,
        () if departures.len() >= RETURNS && rejoins(&departures) >= RETURNS => departures,
        () if upsets.len() >= UPSETS => upsets,
        () => return None,
    };

    let cause = commonest(culprits.iter().map(|(_, trigger)| trigger.cause.as_str()))?;
    let of_cause: Vec<_> = culprits.iter().map(|(_, trigger)| trigger).filter(|it| it.cause == cause).collect();
    let client_id = commonest(of_cause.iter().filter_map(|trigger| trigger.client_id.as_deref()))?;
    let example = of_cause.iter().rfind(|trigger| trigger.client_id.as_deref() == Some(client_id))?;
    let (since_ms, until_ms) = (culprits.first()?.0.started_ms, rebalances.last()?.started_ms);
    let storm: Vec<_> = within(now_ms - since_ms).collect();
    let evidence = format!(
        "Group {} rebalanced {} times in {} s. The main cause was {cause}, {} times: {}.",
        Quoted(group),
        storm.len(),
        1 + (until_ms - since_ms) / 1000,
        of_cause.len(),
        example.detail,
    );
    let mut fix = String::from(remedy(cause));
    if storm.iter().any(|rebalance| rebalance.paused > 0) {
        fix += " Each rebalance also stops partitions that do not move, which \
                partition.assignment.strategy=cooperative-sticky would avoid.";
    }
    Some(Finding::of_group(Kind::RebalanceStorm, group, evidence, fix).by(client_id))
}

fn remedy(cause: &str) -> &'static str {
    match cause {
        "poll-timeout" | "rebalance-timeout" => {
            "Raise max.poll.interval.ms above the time that one poll's records take, or lower max.poll.records."
        }
        "session-expired" => "Raise session.timeout.ms, and keep heartbeat.interval.ms below a third of it.",
        "left" | "gone" => {
            "Keep consumers open, or use static membership: with a group.instance.id, a member that restarts within \
             session.timeout.ms keeps its partitions."
        }
        _ => "Subscribe once, to all the topics, and not in the poll loop.",
    }
}

fn commonest<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts = BTreeMap::<_, usize>::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(name, _)| name)
}
