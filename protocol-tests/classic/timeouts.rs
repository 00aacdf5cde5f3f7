//! Only the timer under test is short, and no member has to be quick to outlive it.

use super::*;

const SHORT_MS: i32 = 300;

#[test]
fn a_silent_member_is_removed_after_its_session() {
    let broker = Broker::hasty();
    let [mut leader, mut silent] = stable_group(&broker);
    silent.join.session_timeout_ms = SHORT_MS;
    leader.send_join();
    silent.wait_for_rebalance();
    silent.join();
    assert_eq!(leader.receive_join().members.len(), 2);

    leader.wait_for_rebalance();
    assert_eq!(leader.join().members.len(), 1);
    assert_eq!(silent.heartbeat(), Err(UnknownMemberId));
}

#[test]
fn a_member_that_waits_in_a_join_outlives_its_session() {
    let broker = Broker::hasty();
    let [mut patient, mut slow] = stable_group(&broker);
    patient.join.session_timeout_ms = SHORT_MS;
    patient.send_join();
    slow.wait_for_rebalance();

    let mut yardstick = Member::new(&broker, &unique("group"));
    yardstick.join.session_timeout_ms = 2 * SHORT_MS;
    yardstick.join();
    broker.client().wait_for_group(&yardstick.group(), "Empty", 0);

    slow.join();
    assert_eq!(patient.receive_join().members.len(), 2);
}

#[test]
fn an_id_that_is_never_used_stops_holding_up_a_rebalance_after_its_session() {
    let broker = Broker::hasty();
    let [mut member] = stable_group(&broker);
    let mut idler = Member::new(&broker, &member.group());
    idler.join.session_timeout_ms = SHORT_MS;
    idler.join.member_id = idler.client.call(9, &idler.join).member_id;

    assert_eq!(member.join().members.len(), 1);
    assert_eq!(try_join(&mut idler), Err(UnknownMemberId));
}

#[test]
fn the_rebalance_timeout_drops_absent_dynamic_members_and_keeps_static_ones() {
    let broker = Broker::start();
    let group = unique("group");
    let mut members = [(); 3].map(|()| Member::new(&broker, &group));
    members[2].join.group_instance_id = Some(text("fixed"));
    // The longest timeout counts, so the leader keeps the group patient until it lowers its own.
    members[1..].iter_mut().for_each(|member| member.join.rebalance_timeout_ms = SHORT_MS);
    let [mut leader, mut dynamic, fixed] = stable(members);
    leader.join.rebalance_timeout_ms = SHORT_MS;

    let ids = Vec::from_iter(leader.join().members.into_iter().map(|member| member.member_id));
    assert!(ids.len() == 2 && ids.contains(&fixed.id()), "{ids:?}");
    assert_eq!(dynamic.heartbeat(), Err(UnknownMemberId));
}

#[test]
fn a_member_that_never_syncs_is_dropped_after_the_rebalance_timeout() {
    let broker = Broker::start();
    let mut member = Member::new(&broker, &unique("group"));
    member.join.rebalance_timeout_ms = SHORT_MS;
    member.join();
    wait_until("the member is dropped, though it heartbeats", || member.heartbeat() == Err(UnknownMemberId));
}
