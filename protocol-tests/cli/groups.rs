use kafka_protocol::messages::consumer_protocol_assignment::TopicPartition;
use kafka_protocol::protocol::Encodable;
use serde_json::json;

use super::*;

/// A stable classic group whose one member owns the topic's partition 0.
pub fn classic_owner(broker: &Broker, group: &GroupId, topic: &Topic) -> Member {
    let [mut member] = join_all([Member::new(broker, group).subscribed_to(topic)]);
    let owned = TopicPartition::default().with_topic(topic.name.clone()).with_partitions(vec![0]);
    let mut assignment = vec![0, 3];
    ConsumerProtocolAssignment::default().with_assigned_partitions(vec![owned]).encode(&mut assignment, 3).unwrap();
    member.sync(&[(member.id(), assignment.into())]).unwrap();
    member
}

#[test]
fn a_classic_group_shows_its_members_and_lag_and_is_changed_only_when_empty() {
    let broker = Broker::start();
    let ((topic, name), group) = (topic(&broker, 1, &[]), self::name("billing"));
    pipe(&broker, &format!("produce {name}"), "1\n2\n3\n").ok();
    let mut member = classic_owner(&broker, &text(&group), &topic);
    member.commit(&topic, 0, 1).unwrap();

    let described = run(&broker, &format!("groups describe {group} --json")).json();
    assert_eq!([&described["type"], &described["state"]], ["classic", "Stable"]);
    assert_eq!(described["members"][0]["assignment"], json!([{"topic": name, "partition": 0}]));
    assert_eq!(described["offsets"], json!([{"topic": name, "partition": 0, "committed": 1, "end": 3, "lag": 2}]));
    let listed = run(&broker, "groups list").ok();
    let row = [group.as_str(), "classic", "Stable", "1", "2"];
    assert!(listed.lines().any(|line| line.split_whitespace().eq(row)), "{listed}");

    run(&broker, &format!("groups reset {group} --to start")).fails(1, &["has members"]);
    run(&broker, &format!("groups delete {group}")).fails(1, &["has members"]);
    member.leave().unwrap();
    run(&broker, &format!("groups delete {group}")).ok();
    for action in ["describe", "delete", "reset --to end"] {
        run(&broker, &format!("groups {action} {group}")).fails(4, &["does not exist"]);
    }
}

#[test]
fn a_reset_lands_within_each_partition() {
    let broker = Broker::start();
    let ((topic, name), group) = (topic(&broker, 2, &[("retention.ms", "-1")]), self::name("billing"));
    let batch = Batch::new((0..5).map(|second| Record::new("").at(second * 1000)));
    broker.client().produce(&topic, 0, &batch).unwrap();
    let reset = |options: &str| {
        run(&broker, &format!("groups reset {group} {options}")).ok();
        [0, 1].map(|partition| broker.client().committed(&text(&group), &topic, partition))
    };
    assert_eq!(reset(&format!("-t {name} -p 0 --to 3")), [3, -1]);
    assert_eq!(reset("--shift-by -1"), [2, -1]);
    assert_eq!(reset("--to end --dry-run"), [2, -1]);
    assert_eq!(reset("--to 99"), [5, 0]);
    assert_eq!(reset("--to 1970-01-01T00:00:00.5Z"), [1, 0]);
    assert_eq!(reset("--shift-by -99"), [0, 0]);
}

/// Checks the description of a group whose one member owns the one partition of `topic`.
#[track_caller]
fn assert_described(broker: &Broker, group: &str, kind: &str, topic: &Topic) {
    run(broker, &format!("wait -g {group} --members 1 --timeout 2m")).ok();
    let described = run(broker, &format!("groups describe {group} --json")).json();
    assert_eq!(described["type"], kind);
    assert_eq!(described["members"][0]["assignment"], json!([{"topic": topic.name.as_str(), "partition": 0}]));
    assert_eq!(described["lag"], 3);
    assert!(run(broker, "groups list --json").json().as_array().unwrap().contains(&described));
    run(broker, &format!("groups reset {group} -t {} --to 1", topic.name.as_str())).fails(1, &["has members"]);
}

#[track_caller]
fn assert_reset_and_deleted(broker: &Broker, group: &str, kind: &str, topic: &Topic) {
    run(broker, &format!("groups reset {group} -t {} --to 2", topic.name.as_str())).ok();
    let described = run(broker, &format!("groups describe {group} --json")).json();
    assert_eq!(
        [&described["type"], &described["offsets"][0]["committed"], &described["lag"]],
        [&json!(kind), &json!(2), &json!(1)]
    );
    run(broker, &format!("groups delete {group}")).ok();
    run(broker, &format!("groups describe {group}")).fails(4, &[]);
}

#[test]
fn a_consumer_group_is_described_reset_and_deleted() {
    let broker = Broker::start();
    let (mut member, topic) = Consumer::alone(&broker, 1);
    broker.client().produce(&topic, 0, &Batch::of(["1", "2", "3"])).unwrap();
    assert_described(&broker, &member.group(), "consumer", &topic);
    member.leave(-1).unwrap();
    assert_reset_and_deleted(&broker, &member.group(), "consumer", &topic);
}

#[test]
fn a_streams_group_is_described_reset_and_deleted() {
    let broker = Broker::start();
    let (mut member, topic) = Streamer::alone(&broker, 1);
    broker.client().produce(&topic, 0, &Batch::of(["1", "2", "3"])).unwrap();
    assert_described(&broker, &member.group(), "streams", &topic);
    member.send(&member.bare_request(-1)).unwrap();
    assert_reset_and_deleted(&broker, &member.group(), "streams", &topic);
}

#[test]
fn a_share_group_is_described_reset_deleted_and_loaded() {
    let broker = Broker::start();
    let mut member = Sharer::start(&broker, &[]);
    let (group, topic) = (member.group.to_string(), member.topic.clone());
    member.produce(3);
    assert_described(&broker, &group, "share", &topic);
    member.leave();
    run(&broker, &format!("groups reset {group} -t {} --to 1", topic.name.as_str())).ok();
    let dump = run(&broker, &format!("dump -t {}", topic.name.as_str())).ok();
    assert_reset_and_deleted(&broker, &group, "share", &topic);

    pipe(&broker, "load --append", dump).ok();
    assert_eq!(broker.client().share_progress(&text(&group), &topic).0, 4);
}
