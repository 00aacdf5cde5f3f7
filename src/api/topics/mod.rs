//! Finding, creating, growing and deleting topics.

mod create_partitions;
mod create_topics;
mod delete_topics;
mod describe_topic_partitions;
mod encoded;
mod metadata;

use kafka_protocol::messages::BrokerId;

use crate::broker::LiveTopic;

/// A partition's nodes, as both ways of describing a topic give them.
struct Placed {
    leader: BrokerId,
    epoch: i32,
    replicas: Vec<BrokerId>,
    in_sync: Vec<BrokerId>,
    offline: Vec<BrokerId>,
}

impl Placed {
    fn of(topic: &LiveTopic, partition: i32) -> Self {
        let lead = topic.lead(partition);
        let replicas: Vec<_> = topic.replicas(partition).into_iter().map(BrokerId).collect();
        let (in_sync, offline) = replicas.iter().partition(|node| topic.nodes.is_live(node.0));
        Self { leader: BrokerId(lead.node.unwrap_or(-1)), epoch: lead.epoch, replicas, in_sync, offline }
    }
}

pub(super) fn node_ids(ids: &[BrokerId]) -> Vec<i32> {
    ids.iter().map(|id| id.0).collect()
}
