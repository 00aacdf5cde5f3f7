//! Many lives of one broker, each of which ends badly.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;
use crate::disk::Syncs;

const CRASHES_PER_SEED: u64 = 20;
const USUAL_CRASHES: u64 = 240;

fn run(seed: u64, disk: &Lossy) {
    let mut world = World::new(seed);
    for _ in 0..CRASHES_PER_SEED {
        live_once(&mut world, disk);
        if world.random.u8(..4) > 0 { disk.cut_power() } else { disk.heal() }
    }
    let node = Node::start(disk).unwrap();
    world.audit(&node);
    node.run(node.broker.close()).unwrap().unwrap();
    drop(node);
    crate::broker::check(&disk.mount(), false, |checked| assert!(!checked.is_damaged(), "{checked:?}")).unwrap();
}

fn live_once(world: &mut World, disk: &Lossy) {
    // An audit opens every partition, so the faults that are meant for recovery come without one.
    let is_audited = world.random.bool();
    if !is_audited {
        plan_fault(&mut world.random, disk);
    }
    let node = match Node::start(disk) {
        Ok(node) => node,
        Err(error) => return assert!(disk.has_failed(), "{error}"),
    };
    if is_audited {
        world.audit(&node);
        plan_fault(&mut world.random, disk);
    }
    let mut steps_after_failure = world.random.u8(..6);
    for _ in 0..world.random.u8(1..40) {
        world.step(&node);
        match steps_after_failure.checked_sub(disk.has_failed().into()) {
            Some(remaining) => steps_after_failure = remaining,
            None => break,
        }
    }
    if world.random.u8(..8) == 0 {
        let outcome = node.run(node.broker.close());
        assert!(outcome == Some(Ok(())) || disk.has_failed(), "{outcome:?}");
    }
    // The threads of a killed process get no further.
    disk.stop_after(0);
}

fn plan_fault(random: &mut Rng, disk: &Lossy) {
    let most = random.choice([20, 100, 300]).unwrap();
    match random.u8(..8) {
        0 => disk.fill_up(random.usize(..most * 10)),
        1 | 2 => disk.fail_once_after(random.usize(..most)),
        _ => disk.stop_after(random.usize(..most)),
    }
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn nothing_acknowledged_is_lost_or_repeated_and_nothing_else_is_seen() {
    let first_seed = variable("OTTLA_SEED");
    if first_seed.is_some() {
        tracing_subscriber::fmt().with_test_writer().init();
    }
    let crashes = variable("OTTLA_CRASHES").unwrap_or(if first_seed.is_some() { 1 } else { USUAL_CRASHES });
    for seed in (first_seed.unwrap_or(0)..).take(crashes.div_ceil(CRASHES_PER_SEED) as usize) {
        assert!(catch_unwind(|| run(seed, &Lossy::new(seed))).is_ok(), "it failed with OTTLA_SEED={seed}");
    }
}

#[test]
fn the_audit_notices_when_syncs_are_left_out() {
    for top in ["journal", "topics"] {
        for syncs in [Syncs::OfFilesUnder(top), Syncs::OfFoldersUnder(top)] {
            let fails = |seed| {
                let disk = Lossy::new(seed);
                disk.ignore(syncs);
                catch_unwind(AssertUnwindSafe(|| run(seed, &disk))).is_err()
            };
            assert!((0..50).any(fails), "nothing was lost without {syncs:?}");
        }
    }
}
