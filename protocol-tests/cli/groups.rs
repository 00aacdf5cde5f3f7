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
