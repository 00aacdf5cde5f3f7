//! A restore that is cut short at any operation leaves the old state or the new.

use super::Node;
use crate::batch::{Builder, Codec, Record};
use crate::config::Settings;
use crate::disk::Lossy;
use crate::model::Isolation;

fn start(lossy: &Lossy) -> Node {
    let mut settings = Settings::default();
    settings.test_controls = true;
    Node::start_with(lossy, settings).unwrap()
}

/// Adds a record to each of a topic's two partitions.
async fn write(node: &Node, topic: &str) {
    node.broker.ensure_topic(topic, Some(2)).await.unwrap();
    let topic = node.broker.topic_named(topic).unwrap();
    for partition in 0..2 {
        let mut batch = Builder::default();
        batch.append(Record { timestamp: -1, ..Record::default() });
        let written =
            node.broker.produce(node.broker.destination(&topic, partition).unwrap(), batch.finish(Codec::None)).await;
        node.broker.acknowledge(written.unwrap()).await.unwrap();
    }
}

/// Each topic, with how many records can be read from each partition.
async fn contents(node: &Node) -> String {
    let described = node.broker.topics().into_iter().map(|topic| {
        let readable = |partition| {
            let found = topic.find_offset(partition, crate::broker::OffsetQuery::Latest, Isolation::ReadCommitted);
            found.unwrap().unwrap().0.offset
        };
        format!("{} {:?};", topic.spec.name, [0, 1].map(readable))
    });
    described.collect()
}

#[test]
fn a_power_cut_during_a_restore_leaves_the_old_state_or_the_new() {
    const OLD: &str = "later [1, 1];orders [2, 2];";
    const NEW: &str = "orders [1, 1];";
    for operations in 0.. {
        let lossy = Lossy::new(operations as u64);
        let node = start(&lossy);
        let controls = node.broker.controls().unwrap();
        node.run(async {
            write(&node, "orders").await;
            controls.save_snapshot("seeded").await.unwrap();
            write(&node, "orders").await;
            write(&node, "later").await;
        });

        lossy.stop_after(operations);
        let is_restored = node.run(controls.restore_snapshot("seeded")).is_some_and(|outcome| outcome.is_ok());
        drop((controls, node));
        lossy.cut_power();
        let node = start(&lossy);
        let found = node.run(contents(&node)).unwrap();
        assert!(found == NEW || (found == OLD && !is_restored), "{found} after {operations} operations");
        if is_restored {
            return assert!(operations > 10, "the cuts fell within the restore");
        }
    }
}
