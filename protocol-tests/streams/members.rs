//! What a member says about itself.

use kafka_protocol::messages::streams_group_heartbeat_request::{Endpoint, KeyValue};

use super::*;

#[test]
fn a_member_with_an_older_topology_is_admitted_and_told_so() {
    let broker = Broker::start();
    let (group, topic) = (unique("group"), broker.client().create_topic(1));
    let mut current = Streamer::new(&broker, &group, vec![subtopology("0", &[&topic])]);
    current.join.topology.as_mut().unwrap().epoch = 1;
    settle([&mut current], 1);

    let mut stale = Streamer::new(&broker, &group, vec![subtopology("older", &[&topic])]);
    stale.beat().unwrap();
    assert_eq!((stale.statuses, &current.statuses), (vec![STALE_TOPOLOGY], &vec![]));
    let mut epochs = Vec::from_iter(current.describe().members.iter().map(|member| member.topology_epoch));
    epochs.sort();
    assert_eq!(epochs, [0, 1]);
}

#[test]
fn a_join_without_an_endpoint_withdraws_the_old_one() {
    let broker = Broker::start();
    let (mut member, _) = Streamer::alone(&broker, 1);
    let (bare, first_epoch) = (member.join.clone(), member.describe().group_epoch);
    member.send(&bare.clone().with_user_endpoint(Some(Endpoint::default().with_host(text("host"))))).unwrap();
    member.send(&bare).unwrap();
    let described = member.describe();
    assert_eq!((described.group_epoch, &described.members[0].user_endpoint), (first_epoch + 2, &None));
}

#[test]
fn a_member_is_told_of_the_rack_tags_that_it_lacks() {
    let broker = Broker::start();
    let (mut member, _) = Streamer::alone(&broker, 1);
    member.client.configure_group(&member.group(), &[("streams.rack.aware.assignment.tags", "zone")]);
    wait_until("the tag is missed", || member.beat().is_ok() && member.statuses == [MISSING_CLIENT_TAGS]);
    let zone = KeyValue::default().with_key(text("zone")).with_value(text("a"));
    member.send(&member.bare_request(member.epoch).with_client_tags(Some(vec![zone]))).unwrap();
    assert!(!member.statuses.contains(&MISSING_CLIENT_TAGS));
}

#[test]
fn a_task_that_the_topology_lacks_is_refused() {
    let broker = Broker::start();
    let (mut member, _) = Streamer::alone(&broker, 1);
    for (subtopology, partition) in [("0", 1), ("0", -1), ("other", 0)] {
        member.active = [(text(subtopology), partition)].into();
        assert_eq!(member.beat(), Err(InvalidRequest));
    }
}

#[test]
fn the_first_join_may_ask_for_a_shutdown() {
    let broker = Broker::start();
    let topic = broker.client().create_topic(1);
    let mut member = Streamer::new(&broker, &unique("group"), vec![subtopology("0", &[&topic])]);
    member.send(&member.join.clone().with_shutdown_application(true)).unwrap();
    assert!(member.statuses.contains(&SHUTDOWN_APPLICATION));
    member.beat().unwrap();
    assert_eq!(member.statuses.contains(&SHUTDOWN_APPLICATION), broker.differs(differences::SHUTDOWN_REQUESTS));
}

#[test]
fn a_member_that_lacks_its_tasks_may_be_told_them_again() {
    let broker = Broker::start();
    let (mut member, _) = Streamer::alone(&broker, 1);
    member.active.clear();
    member.beat().unwrap();
    assert_eq!(member.active.len() == 1, broker.differs(differences::TASKS_ARE_REPEATED));
}
