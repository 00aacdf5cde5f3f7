//! Cleanup on demand has had its consequences by the time it returns.

use super::admin::Task;
use super::*;
use crate::broker::{CleanupError, TopicRef};
use crate::model::TopicId;
use crate::partition::topic_folder;

fn write(node: &Node, model: &mut Model, batch_count: u64) {
    let mut producer = producer::IdempotentProducer::default();
    for seed in 0..batch_count {
        producer.plan(model, &mut Rng::with_seed(seed));
        assert!(producer.carry_out(node, model));
    }
}

#[test]
fn advances_add_up_and_reach_partitions_that_are_not_open() {
    let (disk, mut model) = (Lossy::new(0), Model::default());
    let node = Node::start(&disk).unwrap();
    assert!(Task::Create(STREAM).attempt(&node, &mut model));
    let stream = model.first_place(STREAM).unwrap();
    write(&node, &mut model, 10);
    let first_end = model.logs[&stream].high_watermark;
    drop(node);

    let node = Node::start(&disk).unwrap();
    Task::AdvanceRetention.attempt(&node, &mut model);
    write(&node, &mut model, 10);
    assert_eq!(audit::log_start(&node, stream), Some(0));
    Task::AdvanceRetention.attempt(&node, &mut model);
    assert_eq!(audit::log_start(&node, stream), Some(first_end));
    Task::AdvanceRetention.attempt(&node, &mut model);
    assert_eq!(disk.mount().list(&topic_folder(TopicId(stream.id)).join("0")).unwrap(), ["checkpoint"]);
}

#[test]
fn compacting_now_leaves_each_key_once_and_needs_a_compacted_topic() {
    let (disk, mut model) = (Lossy::new(0), Model::default());
    let node = Node::start(&disk).unwrap();
    assert!(Task::Create(TABLE).attempt(&node, &mut model));
    write(&node, &mut model, 20);
    Task::Compact.attempt(&node, &mut model);
    let records = audit::consume(&node, model.first_place(TABLE).unwrap()).committed;
    let keys: std::collections::BTreeSet<_> = records.values().map(|text| key_of(text)).collect();
    assert_eq!(keys.len(), records.len(), "{records:?}");

    assert!(Task::Create(STREAM).attempt(&node, &mut model));
    let stream = node.broker.topic(&TopicRef::Name(STREAM.into())).unwrap();
    assert!(matches!(node.run(node.broker.compact_now(&stream)), Some(Err(CleanupError::NotCompacted(_)))));
}
