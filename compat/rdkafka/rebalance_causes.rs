//! Each cause of a rebalance moves the partitions, loses no record, and is named in the log.

use crate::application::Order;
use crate::group::{Group, PARTITION_COUNT, SHORT_SESSION, TOPIC};
use crate::process::Kind;

#[test]
fn members_that_join_and_leave_are_given_and_relieved_of_partitions() {
    let mut group = Group::of_two(&[], &[]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "joined"]);

    group.close("bob");
    group.settle(&["ann"]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "left"]);
    group.finish();
}

#[test]
fn a_crashed_member_loses_its_partitions_when_its_session_ends() {
    let mut group = Group::of_two(&[], &[SHORT_SESSION]);
    group.kill("bob");
    group.settle(&["ann"]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "session expired"]);
    group.finish();
}

#[test]
fn a_frozen_member_loses_its_partitions_when_its_session_ends() {
    let mut group = Group::of_two(&[], &[SHORT_SESSION]);
    group.member("bob").freeze();
    group.settle(&["ann"]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "session expired"]);
    group.finish();
}

#[test]
fn a_member_that_stops_polling_loses_its_partitions_until_it_polls_again() {
    let mut group = Group::of_two(&[], &[SHORT_SESSION, ("max.poll.interval.ms", SHORT_SESSION.1)]);
    group.stall("bob");
    group.settle(&["ann"]);
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "poll timeout", "inferred"]);

    group.member("bob").order(Order::Resume);
    group.expect_error("bob", "PollExceeded");
    group.settle(&["ann", "bob"]);
    group.finish();
}

#[test]
fn a_changed_subscription_is_assigned() {
    let mut group = Group::of_two(&[], &[]);
    group.cluster.create_topic("refunds", 1);
    group.member("bob").order(Order::Subscribe(vec!["refunds".to_owned()]));
    group.settle(&["ann"]);
    group.history.wait_until("bob has the other topic", |history| {
        history.owned("bob").iter().map(|partition| &partition.topic).eq(["refunds"])
    });
    group.cluster.expect_log(&["group 'billing'", "member 'bob'", "changed its subscription"]);
    group.finish();
}

/// On Kafka this waits for the leader's next metadata refresh, which by default is five minutes away.
#[test]
fn added_partitions_are_assigned() {
    let refresh = [("topic.metadata.refresh.interval.ms", "1000")];
    let on_kafka = Kind::under_test() == Kind::Kafka;
    let mut group = Group::of_two(if on_kafka { &refresh } else { &[] }, &[]);
    group.cluster.grow_topic(TOPIC, PARTITION_COUNT + 2);
    group.wait_until_shared(&["ann", "bob"], PARTITION_COUNT + 2);
    group.cluster.expect_log(&["group 'billing'", "the partitions of topic 'orders' changed"]);
    group.finish();
}
