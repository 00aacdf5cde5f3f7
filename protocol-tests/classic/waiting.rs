//! Waits that Ottla cuts short, and that `--strict` keeps. Where a wait must end, its timer is too long to be the cause.

use std::time::{Duration, Instant};

use super::*;

/// Long enough for a test to act within on a loaded machine, and short enough to sit out.
const BRIEF_MS: i32 = 500;

/// A fetch of an empty partition that waits for as long as the broker should, if it is to be cut short, or else briefly.
fn send_idle_fetch(client: &mut Client, topic: &Topic, is_cut_short: bool) -> Instant {
    let sent = Instant::now();
    client
        .send(12, &fetch_request(topic, &[(0, 0)]).with_max_wait_ms(if is_cut_short { FOREVER_MS } else { BRIEF_MS }));
    sent
}

/// Timers tick in whole milliseconds.
fn has_waited(since: Instant, duration_ms: i32) -> bool {
    since.elapsed() >= Duration::from_millis(duration_ms as u64 - 5)
}

#[test]
fn a_first_rebalance_waits_three_seconds_only_on_a_strict_broker() {
    for broker in Broker::in_each_mode_with_default_timing() {
        let time_a_join = || {
            let start = Instant::now();
            Member::new(&broker, &unique("group")).join();
            has_waited(start, 3_000)
        };
        match broker.differs(differences::FIRST_REBALANCE) {
            true => wait_until("a first join is quick", || !time_a_join()),
            false => assert!(time_a_join()),
        }
    }
}

#[test]
fn an_initial_delay_that_the_user_set_is_honoured() {
    let broker = Broker::with(CUSTOMISED);
    let start = Instant::now();
    Member::new(&broker, &unique("group")).join();
    assert!(has_waited(start, 400));
}

#[test]
fn a_heartbeat_is_held_for_a_client_that_allows_it_until_a_rebalance_starts() {
    for broker in Broker::in_each_mode() {
        for (software, allows_it) in [("librdkafka", true), ("apache-kafka-java", true), ("sarama", false)] {
            let is_held = allows_it && broker.differs(differences::HELD_HEARTBEATS);
            // A hold ends by itself after some seconds, so a stalled machine can make one attempt miss.
            wait_until("the heartbeat is answered as expected", || {
                let [mut member, mut leaver] = stable_group(&broker);
                member.client.call(3, &api_versions_request(software));
                member.client.send(4, &member.heartbeat_request());
                if !is_held {
                    let start = Instant::now();
                    return member.client.receive::<HeartbeatRequest>().error_code == 0 && !has_waited(start, 2_000);
                }
                leaver.client.idle(50);
                let was_waiting = member.client.is_waiting();
                leaver.leave().unwrap();
                was_waiting
                    && status(member.client.receive::<HeartbeatRequest>().error_code) == Err(RebalanceInProgress)
            });
        }
    }
}

#[test]
fn a_held_heartbeat_makes_way_for_the_next_request() {
    let broker = Broker::start();
    let [mut member] = stable_group(&broker);
    member.client.call(3, &api_versions_request("librdkafka"));
    wait_until("both are answered at once", || {
        let start = Instant::now();
        member.client.send(4, &member.heartbeat_request());
        member.client.send(12, &metadata_request(&[]));
        assert_eq!(status(member.client.receive::<HeartbeatRequest>().error_code), Ok(()));
        member.client.receive::<MetadataRequest>();
        !has_waited(start, 2_000)
    });
}

#[test]
fn a_heartbeat_is_not_held_against_a_member_that_closes_without_leaving() {
    let broker = Broker::start();
    let is_answered_soon = |member: &mut Member, meanwhile: &dyn Fn()| {
        member.client.call(3, &api_versions_request("apache-kafka-java"));
        let start = Instant::now();
        member.client.send(4, &member.heartbeat_request());
        meanwhile();
        member.client.receive::<HeartbeatRequest>().error_code == 0 && !has_waited(start, 2_000)
    };
    wait_until("a static member is answered", || {
        let [mut member] = stable([Member::new(&broker, &unique("group")).instance("static")]);
        is_answered_soon(&mut member, &|| {})
    });
    wait_until("a Streams thread is answered once its producer has closed", || {
        let [mut member] = stable_group(&broker);
        member.client.client_id = Some(text("app-StreamThread-1-consumer"));
        is_answered_soon(&mut member, &|| {
            let mut producer = broker.client();
            producer.client_id = Some(text("app-StreamThread-1-producer"));
            producer.call(12, &metadata_request(&[]));
        })
    });
}

#[test]
fn a_restarted_application_does_not_wait_for_its_dead_predecessor() {
    for broker in Broker::in_each_mode() {
        let [dead] = stable_group(&broker);
        let (group, mut client) = (dead.group(), broker.client());
        drop(dead);
        client.idle(BRIEF_MS);
        assert_eq!(client.describe_group(&group).members.len(), 1, "a closed connection is not a leave");

        let mut restarted = Member::new(&broker, &group);
        if broker.differs(differences::GONE_MEMBERS) {
            assert_eq!(restarted.join().members.len(), 1);
        } else {
            restarted.send_join();
            client.wait_for_group(&group, "PreparingRebalance", 2);
        }
    }
}

#[test]
fn a_static_member_keeps_its_place_without_a_connection() {
    let broker = Broker::start();
    let [absent] = stable([Member::new(&broker, &unique("group")).instance("absent")]);
    let (group, mut client) = (absent.group(), broker.client());
    drop(absent);
    let mut newcomer = Member::new(&broker, &group);
    newcomer.send_join();
    client.wait_for_group(&group, "PreparingRebalance", 2);
    client.idle(BRIEF_MS);
    assert!(newcomer.client.is_waiting());
}

#[test]
fn a_waiting_fetch_makes_way_for_another_kind_of_request() {
    for broker in Broker::in_each_mode() {
        let mut client = broker.client();
        let (topic, is_cut_short) = (client.create_topic(1), broker.differs(differences::EARLY_FETCH_REPLY));
        let sent = send_idle_fetch(&mut client, &topic, is_cut_short);
        client.send(12, &metadata_request(&[]));
        assert_eq!(status(client.receive::<FetchRequest>().error_code), Ok(()));
        assert!(is_cut_short || has_waited(sent, BRIEF_MS));
    }
}

#[test]
fn a_fetch_waits_only_briefly_while_sarama_is_committing() {
    for broker in Broker::in_each_mode() {
        let mut client = broker.client();
        let (topic, is_cut_short) = (client.create_topic(1), broker.differs(differences::EARLY_FETCH_REPLY));
        client.call(3, &api_versions_request("sarama"));
        let is_early = |client: &mut Client| {
            let sent = send_idle_fetch(client, &topic, false);
            client.receive::<FetchRequest>();
            !has_waited(sent, BRIEF_MS)
        };
        assert!(!is_early(&mut client));
        wait_until("a fetch after a commit is answered as expected", || {
            client.commit(&commit_request(&unique("group"), &topic, 0, 0)).unwrap();
            is_early(&mut client) == is_cut_short
        });
    }
}

#[test]
fn a_waiting_fetch_ends_when_a_group_that_reads_its_topic_rebalances() {
    for broker in Broker::in_each_mode() {
        let mut client = broker.client();
        let (topic, is_cut_short) = (client.create_topic(1), broker.differs(differences::EARLY_FETCH_REPLY));
        let [mut member] = stable([Member::new(&broker, &unique("group")).subscribed_to(&topic)]);
        let sent = send_idle_fetch(&mut client, &topic, is_cut_short);
        // The fetch may reach the broker after the first rebalance.
        wait_until("the fetch is answered", || {
            member.join();
            member.sync(&[]).unwrap();
            !client.is_waiting()
        });
        assert!(is_cut_short || has_waited(sent, BRIEF_MS));
    }
}

#[test]
fn added_partitions_start_a_rebalance_in_the_groups_that_read_the_topic() {
    for broker in Broker::in_each_mode() {
        let mut client = broker.client();
        let topic = client.create_topic(1);
        let [mut reader] = stable([Member::new(&broker, &unique("group")).subscribed_to(&topic)]);
        let [mut bystander] = stable_group(&broker);
        client.grow_topic(&topic, 2).unwrap();
        let rebalances = broker.differs(differences::REBALANCE_ON_NEW_PARTITIONS);
        assert_eq!(reader.heartbeat(), if rebalances { Err(RebalanceInProgress) } else { Ok(()) });
        assert_eq!(bystander.heartbeat(), Ok(()));
    }
}
