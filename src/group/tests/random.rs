//! Seeded runs of joins, leaves, crashes, lost answers and restarts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::roster::{LEAVE_EPOCH, Member, SESSION_MS, settle};
use super::scenario::Scenario;
use crate::config::Settings;
use crate::group::Kind;
use crate::group::roster::Unit;

const SEEDS: u64 = 60;
const STEPS: u64 = 120;

/// What members think that they alone have.
fn exclusive(members: &[Member]) -> Vec<&Unit> {
    members.iter().flat_map(|member| &member.owned).filter(|unit| !matches!(unit, Unit::Standby(_))).collect()
}

/// Ends with a settled group that has members, and gives its partition count.
fn play(kind: Kind, seed: u64) -> (Scenario, Vec<Member>, usize) {
    let (mut random, mut group, mut members, mut partition_count) =
        (Rng::with_seed(seed), Scenario::new(), Vec::new(), 7);
    group.settings = Settings::from_pairs([("group.streams.num.standby.replicas", "1")]).unwrap();
    group.topic("orders", partition_count).topic("totals", partition_count);
    for step in 0..STEPS {
        let chosen = random.usize(..members.len().max(1));
        match if members.is_empty() { 0 } else { random.u8(..20) } {
            0 | 1 => members.push(Member::new(kind, step)),
            2 => members.swap_remove(chosen).leave(&mut group, LEAVE_EPOCH),
            3 => group.close(&members.swap_remove(chosen).caller, None),
            4 | 5 => _ = members[chosen].send(&mut group),
            6 => group.restart(),
            7 => group.shrink_journal(),
            8 => group.advance_ms(150),
            9 if kind != Kind::Streams => {
                partition_count += 1;
                group.topic("orders", partition_count);
            }
            _ => members[chosen].beat(&mut group),
        }
        let held = exclusive(&members);
        assert!(
            kind == Kind::Share || held.len() == BTreeSet::from_iter(&held).len(),
            "two owners in seed {seed}, step {step}"
        );
    }

    members.push(Member::new(kind, STEPS));
    // Long enough for the sessions of crashed members to end, and for no others.
    for _ in 0..2 {
        members.iter_mut().for_each(|member| member.beat(&mut group));
        group.advance_ms(SESSION_MS / 2);
    }
    settle(&mut group, &mut members);
    assert_eq!(BTreeSet::from_iter(exclusive(&members)).len(), partition_count as usize, "seed {seed}");
    (group, members, partition_count as usize)
}

fn assert_even(members: &[Member], seed: u64) {
    let shares = BTreeSet::from_iter(members.chunks(1).map(|member| exclusive(member).len()));
    assert!(shares.last().unwrap() - shares.first().unwrap() <= 1, "shares {shares:?} in seed {seed}");
}

#[test]
fn a_partition_never_has_two_owners_and_a_newcomer_moves_the_fewest() {
    for seed in 0..SEEDS {
        let (mut group, mut members, partition_count) = play(Kind::Consumer, seed);
        assert_even(&members, seed);

        let before: Vec<_> = members.iter().map(|member| member.owned.clone()).collect();
        members.push(Member::new(Kind::Consumer, 1_000));
        settle(&mut group, &mut members);
        let moved: usize =
            before.iter().zip(&members).map(|(before, member)| before.difference(&member.owned).count()).sum();
        assert_eq!(moved, partition_count / members.len(), "seed {seed}");
    }
}

#[test]
fn an_active_task_never_has_two_owners() {
    (0..SEEDS).for_each(|seed| assert_even(&play(Kind::Streams, seed).1, seed));
}

#[test]
fn every_member_of_a_share_group_ends_with_a_partition() {
    (0..SEEDS).for_each(|seed| {
        assert!(play(Kind::Share, seed).1.iter().all(|member| !member.owned.is_empty()), "seed {seed}")
    });
}
