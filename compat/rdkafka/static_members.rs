//! Members with a `group.instance.id`.

use crate::group::{Group, SHORT_SESSION};
use crate::history::Partitions;

const ANN: (&str, &str) = ("group.instance.id", "host-a");
const BOB: (&str, &str) = ("group.instance.id", "host-b");

/// Starts a successor to `replaced` once `end` has dealt with it, and checks that `other` notices nothing.
fn replace(replaced: &str, instance: (&str, &str), other: &str, end: fn(&mut Group, &str)) -> Group {
    let mut group = Group::of_two(&[ANN], &[BOB]);
    let (mark, owned) = (group.history.mark(), group.history.owned(replaced));

    end(&mut group, replaced);
    group.join("successor", &[instance]);
    group.settle(&[other, "successor"]);

    assert_eq!(group.history.owned("successor"), owned);
    assert_eq!(group.history.revoked_since(mark, other), Partitions::new());
    group.cluster.expect_log(&["group 'billing'", "member 'successor'", "no rebalance"]);
    group
}

#[test]
fn a_leader_that_restarts_within_its_session_gets_its_partitions_back_without_a_rebalance() {
    replace("ann", ANN, "bob", Group::kill).finish();
}

#[test]
fn a_follower_that_restarts_within_its_session_gets_its_partitions_back_without_a_rebalance() {
    replace("bob", BOB, "ann", Group::close).finish();
}

#[test]
fn a_second_process_with_the_same_id_fences_the_first() {
    let mut group = replace("bob", BOB, "ann", |_, _| {});
    group.expect_error("bob", "FencedInstanceId");
}

#[test]
fn a_member_that_stays_away_past_its_session_is_rebalanced_out_and_in_again() {
    let mut group = Group::of_two(&[ANN], &[BOB, SHORT_SESSION]);
    group.kill("bob");
    group.settle(&["ann"]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob' (instance 'host-b')", "session expired"]);

    group.join("successor", &[BOB]);
    group.settle(&["ann", "successor"]);
    group.finish();
}
