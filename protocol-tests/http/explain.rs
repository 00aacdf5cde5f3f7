//! `ottla groups explain`.

use super::*;

fn rebalances(site: &Site) -> Value {
    let output = ottla(&site.broker, &["groups", "explain", "billing", "--json"]);
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["rebalances"].take()
}

fn moves(rebalance: &Value) -> [Value; 3] {
    ["partition", "from", "to"].map(|field| each(&rebalance["moved"], field))
}

#[test]
fn an_eager_rebalance_says_whom_it_waits_for_and_then_what_it_stopped() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_named_topic("orders", 3, &[]);
    let mut first = sole_member(&site, "first", &topic, &[0, 1, 2]);
    let mut second = site.member("second", &topic);
    second.send_join();
    first.wait_for_rebalance();
    let stuck = ottla(&site.broker, &["groups", "explain", "billing"]).stdout;
    assert_holds(stuck, &["waiting  for member 'first'", "to join again", "Kafka would have waited up to 3.0 s"]);

    first.send_join();
    assign(&topic, [(&mut first, &[0, 1]), (&mut second, &[2])]);
    second.leave().unwrap();
    first.send_join();
    assign(&topic, [(&mut first, &[0, 1, 2])]);
    let all = rebalances(&site);
    assert_eq!(each(&all, "cause"), json!(["joined", "joined", "left"]));
    assert_eq!(each(&all, "client_id"), json!(["first", "second", "second"]));
    assert_eq!(moves(&all[1]), [json!([2]), json!(["first"]), json!(["second"])]);
    assert_eq!((&all[1]["paused"], &all[1]["phases"][0]["waited_for"]), (&json!(2), &json!("first")));
    assert!(all[1]["duration_ms"].as_i64() >= all[1]["moved"][0]["unowned_ms"].as_i64().or(Some(i64::MAX)));
}

fn join_keeping(member: &mut Member, topic: &Topic, partitions: &[i32]) {
    let owned = consumer_protocol_subscription::TopicPartition::default().with_topic(topic.name.clone());
    let subscription = ConsumerProtocolSubscription::default().with_topics(vec![topic.name.0.clone()]);
    let subscription = subscription.with_owned_partitions(vec![owned.with_partitions(partitions.into())]);
    member.join.protocols = vec![protocol("cooperative-sticky", with_version(1, &subscription))];
    member.send_join();
}

#[test]
fn the_two_rounds_of_a_cooperative_rebalance_are_one_entry_that_stops_only_what_moves() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(3);
    let [mut first, mut second] = ["first", "second"].map(|name| site.member(name, &topic));
    join_keeping(&mut first, &topic, &[]);
    assign(&topic, [(&mut first, &[0, 1, 2])]);
    join_keeping(&mut second, &topic, &[]);
    first.wait_for_rebalance();
    join_keeping(&mut first, &topic, &[0, 1, 2]);
    assign(&topic, [(&mut first, &[0, 1]), (&mut second, &[])]);
    join_keeping(&mut first, &topic, &[0, 1]);
    second.wait_for_rebalance();
    join_keeping(&mut second, &topic, &[]);
    assign(&topic, [(&mut first, &[0, 1]), (&mut second, &[2])]);

    let all = rebalances(&site);
    assert_eq!((each(&all, "cause"), &all[1]["paused"]), (json!(["joined", "joined"]), &json!(0)));
    assert_eq!(each(&all[1]["phases"], "name"), json!(["join", "sync", "join", "sync"]));
    assert_eq!(moves(&all[1]), [json!([2]), json!(["first"]), json!(["second"])]);
    let spans = each(&site.get("/api/groups/billing/timeline")["lanes"], "spans");
    assert_eq!([0, 1, 2].map(|lane| spans[lane].as_array().unwrap().len()), [1, 1, 2]);
}

#[test]
fn the_consumer_protocol_is_explained_too() {
    let site = Site::start(&[]);
    let mut client = site.broker.client();
    let topic = client.create_topic(2);
    let [mut first, mut second] = [(); 2].map(|()| Consumer::new(&site.broker, &text("billing"), &[&topic]));
    settle([&mut first], 2);
    settle([&mut first, &mut second], 2);
    client.grow_topic(&topic, 4).unwrap();
    settle([&mut first, &mut second], 4);
    let all = rebalances(&site);
    assert_eq!(each(&all, "cause"), json!(["joined", "joined", "partitions-changed"]));
    assert_eq!([0, 1, 2].map(|place| all[place]["moved"].as_array().unwrap().len()), [2, 1, 2]);
    let for_people = ottla(&site.broker, &["groups", "explain", "billing"]).stdout;
    assert_holds(for_people, &[":0,1 from nobody to 'protocol-tests'", "from member 'protocol-tests' (id ..."]);
}

/// For each lane of the timeline, its spans' owners, and whether each still lasts.
fn owners(site: &Site) -> Vec<Vec<(u64, bool)>> {
    let spans = each(&site.get("/api/groups/billing/timeline")["lanes"], "spans");
    let lane =
        |spans: &Value| spans.as_array().unwrap().iter().map(|it| (it[0].as_u64().unwrap(), it[2].is_null())).collect();
    let mut lanes: Vec<_> = spans.as_array().unwrap().iter().map(lane).collect();
    lanes.sort();
    lanes
}

#[test]
fn a_streams_groups_tasks_are_explained_and_drawn() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(2);
    let [mut first, mut second] = ["first", "second"].map(|name| {
        let mut member = Streamer::new(&site.broker, &text("billing"), vec![subtopology("0", &[&topic])]);
        member.client.client_id = Some(text(name));
        member
    });
    settle([&mut first], 2);
    second.beat().unwrap();
    assert_holds(
        ottla(&site.broker, &["groups", "explain", "billing"]).stdout,
        &["streams group", "waiting  for member 'first'"],
    );
    settle([&mut first, &mut second], 2);
    second.send(&second.bare_request(-1)).unwrap();
    settle([&mut first], 2);

    let all = rebalances(&site);
    assert_eq!(each(&all, "cause"), json!(["joined", "joined", "left"]));
    assert_eq!(each(&all, "client_id"), json!(["first", "second", "second"]));
    assert_eq!(moves(&all[1])[1..], [json!(["first"]), json!(["second"])]);
    assert_eq!(moves(&all[2])[1..], [json!(["second"]), json!(["first"])]);
    assert_eq!(owners(&site), [vec![(0, false), (1, false), (0, true)], vec![(0, true)]]);
}

#[test]
fn a_share_groups_partition_can_have_two_owners_at_once() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    let join = |name| {
        let mut member = Sharer::new(&site.broker, &text("billing"), &topic);
        member.client.client_id = Some(text(name));
        member.joined()
    };
    let (mut first, mut second) = (join("first"), join("second"));
    let wait_until_stable = |member: &mut Sharer| {
        wait_until("the rebalance has ended", || {
            member.beat().unwrap();
            !each(&rebalances(&site), "duration_ms").as_array().unwrap().contains(&Value::Null)
        });
    };
    wait_until_stable(&mut first);
    assert_eq!(owners(&site), [[(0, true), (1, true)]]);
    first.leave();
    wait_until_stable(&mut second);

    let all = rebalances(&site);
    assert_eq!(each(&all, "cause"), json!(["joined", "joined", "left"]));
    assert_eq!(each(&all, "client_id"), json!(["first", "second", "first"]));
    assert_eq!(moves(&all[1]), [json!([0]), json!([null]), json!(["second"])]);
    assert_eq!(moves(&all[2]), [json!([0]), json!(["first"]), json!([null])]);
    assert_eq!(each(&all, "paused"), json!([0, 0, 0]));
    assert_eq!(owners(&site), [[(0, false), (1, true)]]);
}

#[test]
fn a_static_members_return_is_shown_and_an_unknown_group_is_missing() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    assert_eq!(ottla(&site.broker, &["groups", "explain", "a/b c"]).status.code(), Some(4));
    let mut member = site.member("worker", &topic).instance("one");
    member.send_join();
    assign(&topic, [(&mut member, &[0])]);
    site.member("worker", &topic).instance("one").join();
    assert_eq!(each(&rebalances(&site), "cause"), json!(["joined", "static-return"]));
}

#[test]
fn a_changed_subscription_and_an_expired_session_are_named() {
    let site = Site::start(&["--test-controls"]);
    let [old, new] = [(); 2].map(|()| site.broker.client().create_topic(1));
    let mut member = sole_member(&site, "worker", &old, &[0]).subscribed_to(&new);
    member.send_join();
    assign(&new, [(&mut member, &[0])]);
    site.call("POST", "/api/clock/advance", &json!({ "clock": "sessions", "duration_ms": FOREVER_MS }).to_string());
    member.client.wait_for_group(&text("billing"), "Empty", 0);
    assert_eq!(each(&rebalances(&site), "cause"), json!(["joined", "subscription-changed", "session-expired"]));
}
