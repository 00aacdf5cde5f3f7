use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use super::lag::{Standing, Trend};
use super::names::is_near_miss;
use super::partitioners::Hash;
use super::reach::{Asking, unreached};
use super::*;
use crate::group::explain::{Rebalance, Trigger};
use crate::group::{self, Client, GroupView, MemberView, Waiting, Who};

/// A stable group of `orders`, with each member's partitions.
fn view(members: &[&[i32]]) -> GroupView {
    let member = |(place, partitions): (usize, &&[i32])| {
        let id: Arc<str> = format!("worker-{place}").into();
        MemberView {
            who: Who { member_id: id.clone(), client_id: id.clone(), instance_id: None },
            client: Client { id, host: Ipv4Addr::LOCALHOST.into(), principal: "".into() },
            topics: ["orders".into()].into(),
            lanes: partitions.iter().map(|partition| ("orders".into(), *partition)).collect(),
            waiting: None,
            is_gone: false,
        }
    };
    GroupView {
        id: "billing".into(),
        kind: group::Kind::Classic,
        state: "Stable",
        protocol_type: "consumer".into(),
        generation: 1,
        assignor: Some("range".into()),
        members: members.iter().enumerate().map(member).collect(),
    }
}

fn judged(members: &[&[i32]], partition_count: i32, quiet_ms: i64) -> Vec<(Kind, String)> {
    let findings = groups::assignment(&view(members), &BTreeMap::from([("orders".into(), partition_count)]), quiet_ms);
    findings.into_iter().map(|finding| (finding.kind, finding.client_id.unwrap())).collect()
}

#[test]
fn an_assignment_is_judged_once_it_has_stood_for_a_while() {
    assert_eq!(judged(&[&[0], &[1]], 2, 5_000), []);
    assert_eq!(judged(&[&[0], &[1], &[]], 2, 5_000), [(Kind::IdleMembers, "worker-2".into())]);
    assert_eq!(judged(&[&[0], &[1]], 3, 5_000), [(Kind::UnownedPartitions, "worker-0".into())]);
    assert_eq!(judged(&[&[0], &[]], 3, 100), []);
}

#[test]
fn a_long_rebalance_names_whom_it_waits_for() {
    let mut view = view(&[&[0], &[1]]);
    view.members[1].waiting = Some(Waiting::Join);
    assert!(groups::stuck(&view, 5_000).is_none());
    assert_eq!(groups::stuck(&view, 25_000).unwrap().client_id.unwrap(), "worker-1");
}

/// The fix for a storm, if these causes make one when they come a second apart and leave `members`.
fn storm_fix(causes: &[&str], times: usize, members: usize) -> Option<String> {
    let rebalance = |(cause, second): (&&str, i64)| Rebalance {
        started_ms: second * 1000,
        trigger: Trigger { cause: cause.to_string(), client_id: Some("worker".into()), ..Trigger::default() },
        members: Some(members),
        ..Rebalance::default()
    };
    let rebalances: Vec<_> = causes.repeat(times).iter().zip(0..).map(rebalance).collect();
    storm::check("billing", &Vec::from_iter(&rebalances), 60_000).map(|finding| finding.fix)
}

#[test]
fn members_that_keep_coming_back_are_a_storm_and_a_deployment_is_not() {
    assert!(storm_fix(&["poll-timeout", "joined"], 3, 0).unwrap().contains("max.poll.interval.ms"));
    assert!(storm_fix(&["left", "joined"], 4, 2).unwrap().contains("group.instance.id"));
    assert_eq!(storm_fix(&["left", "joined"], 3, 2), None);
    assert_eq!(storm_fix(&["left", "joined"], 20, 0), None, "one consumer after another disturbs nobody");
    assert_eq!(storm_fix(&[["joined"; 20], ["left"; 20]].concat(), 1, 2), None);
    assert_eq!(storm_fix(&["session-expired"], 5, 2), None, "one machine's death is not a storm");
}

/// The seconds at which lag is a finding, with 100 records written a second and `committed` giving the commits.
fn lagging_seconds(committed: impl Fn(i64) -> Option<i64>) -> Vec<i64> {
    let (mut trend, view) = (Trend::default(), view(&[&[0, 1]]));
    let is_raised = |second: &i64| {
        let (end_offset, lag) = (second * 100, committed(*second).map(|offset| second * 100 - offset));
        // A member that starts at the end never commits in a partition that gets nothing new.
        let quiet = Standing { lane: ("orders".into(), 1), end_offset: 1_000_000, lag: None };
        trend.check(&view, &[Standing { lane: ("orders".into(), 0), end_offset, lag }, quiet], second * 1000).is_some()
    };
    (0..60).filter(is_raised).collect()
}

#[test]
fn lag_is_a_finding_while_it_grows_and_not_between_commits() {
    for interval_s in 1..=14 {
        assert_eq!(lagging_seconds(|second| Some(second / interval_s * interval_s * 100)), [0; 0], "{interval_s}");
    }
    for at_first in [Some(0), None] {
        let raised = lagging_seconds(|second| if second < 40 { at_first } else { Some(second * 100) });
        assert_eq!(raised, Vec::from_iter(16..40), "{at_first:?}");
    }
    assert_eq!(lagging_seconds(|second| Some(second * 50)).first(), Some(&31));
}

#[test]
fn a_slip_is_a_near_miss_and_a_series_is_not() {
    for (one, other) in [
        ("order", "orders"),
        ("odrers", "orders"),
        ("Orders", "orders"),
        ("a.paymnts", "a.payments"),
        ("user_events", "user-events"),
    ] {
        assert!(is_near_miss(one, other) && is_near_miss(other, one), "{one}");
    }
    for (one, other) in [
        ("orders", "orders"),
        ("orders-1", "orders-2"),
        ("topicA", "topicB"),
        ("in-a", "in-b"),
        ("t-1-11", "t-11-1"),
        ("orders", "orders-dlq"),
        ("input", "input2"),
        ("foo", "boo"),
    ] {
        assert!(!is_near_miss(one, other) && !is_near_miss(other, one), "{one}");
    }
}

#[test]
fn hashes_give_their_published_check_values() {
    assert_eq!(Hash::Crc32.partition(b"123456789", 1000), (0xcbf4_3926_u32 % 1000) as i32);
    assert_eq!(Hash::Fnv1a.partition(b"a", 1000), 0xe40c_292c_u32.cast_signed().abs() % 1000);
}

#[test]
fn a_client_is_unreached_only_if_it_keeps_asking() {
    let is_raised = |count, last_ms| {
        let asking = Asking { told: "kafka:9092".parse().unwrap(), count, first_ms: 0, last_ms };
        unreached("app", Ipv4Addr::LOCALHOST.into(), &asking, 10_000).is_some()
    };
    assert_eq!([is_raised(1, 0), is_raised(9, 50), is_raised(5, 4_000)], [false, false, true]);
}

#[test]
fn a_finding_is_news_once_and_a_condition_is_listed_only_while_it_lasts() {
    let found = || {
        [Kind::IdleMembers, Kind::RebalanceStorm].map(|kind| Finding::of_group(kind, "g", String::new(), "")).to_vec()
    };
    let mut findings = Findings::default();
    assert_eq!(findings.review(found(), 0).len(), 2);
    findings.review(Vec::new(), 1);
    assert_eq!(Vec::from_iter(findings.listed().iter().map(|finding| finding.kind)), [Kind::RebalanceStorm]);
    assert_eq!((findings.review(found(), 2).len(), findings.listed().len()), (0, 2));
    findings.review(Vec::new(), 2 + MEMORY_MS);
    assert!(findings.listed().is_empty());
}
