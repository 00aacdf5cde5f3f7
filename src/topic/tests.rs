use uuid::Uuid;

use super::*;
use crate::config::{Alteration, ConfigError, Edit, Settings};
use crate::model::{Machine, Step, TopicPartition};

#[derive(Default)]
struct Scenario {
    topics: Topics,
    settings: Settings,
    log: Vec<String>,
}

type Outcome = Result<Arc<Topic>, TopicError>;

impl Scenario {
    fn commit<R>(&mut self, step: Step<Topics, R>) -> R {
        step.records.into_iter().for_each(|record| self.topics.apply(record));
        self.log.extend(step.events.iter().map(Event::to_string));
        step.reply
    }

    fn run(
        &mut self,
        decide: impl FnOnce(&Topics, &Settings) -> Result<Step<Topics, Arc<Topic>>, TopicError>,
    ) -> Outcome {
        decide(&self.topics, &self.settings).map(|step| self.commit(step))
    }

    fn place(&mut self, name: &str, placement: Placement) -> Outcome {
        let new = NewTopic { name: name.into(), placement, configs: Vec::new() };
        self.run(|topics, settings| topics.create(&new, TopicId(Uuid::new_v4()), settings))
    }

    fn create(&mut self, name: &str, partition_count: i32) -> Outcome {
        self.place(name, Placement::partitions(partition_count))
    }

    fn ensure(&mut self, name: &str, partition_count: Option<i32>) -> Outcome {
        self.run(|topics, settings| topics.ensure(name, partition_count, TopicId(Uuid::new_v4()), settings))
    }

    fn grow(&mut self, name: &str, partition_count: i32) -> Outcome {
        self.run(|topics, settings| topics.grow(name, partition_count, None, settings))
    }

    fn set(&mut self, name: &str, config: &str, text: &str) -> Outcome {
        let alteration = Alteration { resets_others: false, edits: vec![(config.into(), Edit::Set(text.into()))] };
        self.run(|topics, settings| topics.reconfigure(name, &alteration, settings))
    }

    fn delete(&mut self, id: TopicId) -> Outcome {
        self.run(|topics, _| topics.delete(id))
    }

    fn move_log_start(&mut self, id: TopicPartition, offset: i64) {
        self.commit(self.topics.move_log_start(id, offset));
    }

    fn restart(&mut self) {
        let journal = postcard::to_stdvec(&std::mem::take(&mut self.topics).snapshot()).unwrap();
        let records: Vec<Record> = postcard::from_bytes(&journal).unwrap();
        records.into_iter().for_each(|record| self.topics.apply(record));
    }
}

#[test]
fn a_topic_keeps_every_change_across_a_restart() {
    let mut scenario = Scenario::default();
    let id = scenario.create("orders", 1).unwrap().id;
    scenario.grow("orders", 3).unwrap();
    let latest = scenario.set("orders", "retention.ms", "1000").unwrap();
    let last_partition = TopicPartition { topic: id, partition: 2 };
    scenario.move_log_start(last_partition, 7);

    scenario.restart();
    assert_eq!(scenario.topics.by_id(id), Some(&latest));
    assert_eq!((latest.partition_count, latest.overrides["retention.ms"].as_str()), (3, "1000"));
    assert_eq!(scenario.topics.log_start(last_partition), 7);
}

#[test]
fn each_change_is_told_once_and_a_repeat_is_not_a_change() {
    let mut scenario = Scenario::default();
    for _ in 0..2 {
        scenario.ensure("orders", None).unwrap();
        scenario.ensure("orders", Some(4)).unwrap();
        scenario.set("orders", "retention.ms", "1000").unwrap();
    }
    assert_eq!(scenario.log.len(), 3);
    assert_eq!(scenario.ensure("orders", Some(2)).unwrap().partition_count, 4);
}

#[test]
fn a_topic_made_again_starts_afresh() {
    let mut scenario = Scenario::default();
    let first = TopicPartition { topic: scenario.create("a.b", 1).unwrap().id, partition: 0 };
    scenario.move_log_start(first, 5);
    scenario.delete(first.topic).unwrap();
    scenario.move_log_start(first, 6);
    assert!(scenario.topics.snapshot().is_empty());

    assert_ne!(scenario.create("a.b", 1).unwrap().id, first.topic);
    assert_eq!(scenario.delete(first.topic), Err(TopicError::UnknownId(first.topic)));
}

#[test]
fn a_log_start_only_moves_forward() {
    let mut scenario = Scenario::default();
    let id = TopicPartition { topic: scenario.create("orders", 1).unwrap().id, partition: 0 };
    scenario.move_log_start(id, 5);
    scenario.move_log_start(id, 3);
    assert_eq!(scenario.topics.log_start(id), 5);
}

#[test]
fn names_follow_kafkas_rules() {
    let mut scenario = Scenario::default();
    for name in ["", ".", "..", "a b", "a/b", "é", &"a".repeat(250)] {
        assert!(matches!(scenario.create(name, 1), Err(TopicError::IllegalName { .. })), "{name}");
    }
    for name in ["...", "a.b", "A.b", "a-b", &"a".repeat(249)] {
        scenario.create(name, 1).unwrap();
    }
    assert!(matches!(scenario.create("a.b", 1), Err(TopicError::Exists(_))));
    assert!(matches!(scenario.create("a_b", 1), Err(TopicError::Collision { .. })));
}

#[test]
fn three_replicas_are_refused_only_when_strict() {
    let mut scenario = Scenario::default();
    let three = Placement { replication_factor: 3, ..Placement::partitions(1) };
    scenario.place("lenient", three.clone()).unwrap();
    scenario.settings.strict = true;
    assert_eq!(scenario.place("strict", three), Err(TopicError::ReplicationFactor { asked: 3, nodes: 1 }));
}

#[test]
fn replicas_assigned_by_hand_must_cover_each_partition_with_this_node() {
    let place = |assignments: &[(i32, i32)]| {
        let assignments = assignments.iter().map(|&(partition, broker)| (partition, vec![broker])).collect();
        Scenario::default().place("orders", Placement { partition_count: -1, replication_factor: -1, assignments })
    };
    assert_eq!(place(&[(1, 1), (0, 1)]).unwrap().partition_count, 2);
    for assignments in [[(0, 1), (0, 1)], [(0, 1), (2, 1)], [(0, 1), (1, 2)]] {
        assert!(matches!(place(&assignments), Err(TopicError::Assignment(_))));
    }
}

#[test]
fn partitions_stop_at_the_limit_until_a_topic_is_deleted() {
    let mut scenario = Scenario::default();
    let large = scenario.create("large", MAX_PARTITIONS - 1).unwrap();
    scenario.create("small", 1).unwrap();
    assert!(matches!(scenario.grow("small", 2), Err(TopicError::TooManyPartitions { .. })));
    assert!(matches!(scenario.create("huge", i32::MAX), Err(TopicError::TooManyPartitions { .. })));

    scenario.delete(large.id).unwrap();
    scenario.grow("small", 2).unwrap();
    assert_eq!(scenario.grow("small", 2), Err(TopicError::NoGrowth { current: 2, asked: 2 }));
}

#[test]
fn a_bad_config_is_reported_before_a_missing_topic() {
    let mut scenario = Scenario::default();
    assert!(matches!(
        scenario.set("absent", "retention.ms", "x"),
        Err(TopicError::Config(ConfigError::BadValue { .. }))
    ));
    assert!(matches!(scenario.set("absent", "retention.ms", "1"), Err(TopicError::UnknownName(_))));
}

#[test]
fn the_offsets_topic_looks_like_kafkas() {
    let topic = Scenario::default().ensure(OFFSETS_TOPIC, None).unwrap();
    assert!(topic.is_internal());
    assert_eq!((topic.partition_count, topic.overrides["cleanup.policy"].as_str()), (50, "compact"));
}
