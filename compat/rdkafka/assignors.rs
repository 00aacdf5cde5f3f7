//! What eager and cooperative members give up in a rebalance.

use crate::application::Order;
use crate::group::Group;
use crate::history::{Event, Partitions};

const STRATEGY: &str = "partition.assignment.strategy";
const COOPERATIVE: &[(&str, &str)] = &[(STRATEGY, "cooperative-sticky")];

/// Gives the distance between the two partitions that each of three members ends with.
fn rebalance_eagerly(strategy: &str) -> [i32; 3] {
    let settings = [(STRATEGY, strategy)];
    let mut group = Group::of_two(&settings, &settings);
    let before = ["ann", "bob"].map(|name| (name, group.history.owned(name)));
    let mark = group.history.mark();

    group.join("cat", &settings);
    group.settle(&["ann", "bob", "cat"]);

    let events = &group.history.events[mark..];
    let first_assignment = events.iter().position(|(_, event)| matches!(event, Event::Assigned(_))).unwrap();
    for (name, owned) in before {
        let gave_up_everything = (name.to_owned(), Event::Revoked(owned));
        assert!(events[..first_assignment].contains(&gave_up_everything), "{name} kept partitions: {events:?}");
    }
    let shares = ["ann", "bob", "cat"].map(|name| group.history.owned(name));
    group.finish();
    shares.map(|share| share.last().unwrap().index - share.first().unwrap().index)
}

#[test]
fn range_members_give_up_everything_and_get_neighbouring_partitions() {
    assert_eq!(rebalance_eagerly("range"), [1; 3]);
}

#[test]
fn round_robin_members_give_up_everything_and_get_every_third_partition() {
    assert_eq!(rebalance_eagerly("roundrobin"), [3; 3]);
}

#[test]
fn a_cooperative_join_moves_two_partitions_while_the_other_four_are_consumed() {
    let mut group = Group::of_two(COOPERATIVE, COOPERATIVE);
    let mark = group.history.mark();

    // Bob cannot let go of a partition while he does not poll, which holds the rebalance open.
    group.stall("bob");
    group.join("cat", COOPERATIVE);
    group.history.wait_until("ann has let go of a partition", |history| history.owned("ann").len() == 2);
    let midway = group.history.mark();
    group.history.wait_until("ann consumes mid-rebalance", |history| {
        history.consumed_since(midway, "ann") == history.owned("ann")
    });
    group.member("bob").order(Order::Resume);
    group.settle(&["ann", "bob", "cat"]);

    let moved = Partitions::from_iter(["ann", "bob"].iter().flat_map(|name| group.history.revoked_since(mark, name)));
    assert_eq!(moved, group.history.owned("cat"));
    group.finish();
}

#[test]
fn a_cooperative_member_is_refused_by_an_eager_group_which_carries_on() {
    let mut group = Group::of_two(&[], &[]);
    let mark = group.history.mark();

    group.join("cat", COOPERATIVE);
    group.expect_error("cat", "Inconsistent group protocol");
    group.cluster.expect_log(&[
        "group 'billing'",
        "refused client 'cat'",
        "eager and cooperative assignors cannot be mixed",
    ]);

    group.settle(&["ann", "bob"]);
    assert_eq!(group.history.revoked_since(mark, "ann"), Partitions::new());
    group.finish();
}
