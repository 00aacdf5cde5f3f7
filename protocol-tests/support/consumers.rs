//! Members of groups whose assignments the broker computes: consumer groups here, and what share and streams groups
//! have in common with them.

use std::collections::BTreeSet;

use kafka_protocol::messages::consumer_group_describe_response::DescribedGroup;
use kafka_protocol::messages::consumer_group_heartbeat_request::TopicPartitions;

use super::*;

/// A topic id and a partition number.
pub type Partition = (Uuid, i32);

/// A member that does what each reply tells it to, but only heartbeats when the test says so.
pub trait Heartbeater {
    type Unit: Ord + std::fmt::Debug;

    /// Joins, or renews the session and confirms what it owns.
    fn beat(&mut self) -> Result<(), ResponseError>;
    fn owned(&self) -> &BTreeSet<Self::Unit>;
    /// Whether the broker has nothing more to hand out or take back.
    fn is_group_settled(&mut self) -> bool;
}

/// Heartbeats in turn until the group is settled with `unit_count` partitions or tasks, none ever with two owners.
#[track_caller]
pub fn settle<H: Heartbeater, const N: usize>(mut members: [&mut H; N], unit_count: usize) {
    wait_until("the group has settled", || {
        let mut owned_count = 0;
        for index in 0..N {
            assert_eq!(members[index].beat(), Ok(()));
            let owned = Vec::from_iter(members.iter().flat_map(|member| member.owned()));
            owned_count = owned.len();
            assert_eq!(BTreeSet::from_iter(&owned).len(), owned_count, "two owners: {owned:?}");
        }
        owned_count == unit_count && members[0].is_group_settled()
    });
}

/// A member of a consumer group, on a connection of its own.
pub struct Consumer {
    pub client: Client,
    /// What a join sends. It holds the group id and the member id.
    pub join: ConsumerGroupHeartbeatRequest,
    pub epoch: i32,
    pub owned: BTreeSet<Partition>,
}

impl Consumer {
    pub fn new(broker: &Broker, group: &GroupId, topics: &[&Topic]) -> Self {
        let join = ConsumerGroupHeartbeatRequest::default()
            .with_group_id(group.clone())
            .with_member_id(unique("member"))
            .with_rebalance_timeout_ms(FOREVER_MS)
            .with_subscribed_topic_names(Some(topics.iter().map(|topic| topic.name.clone()).collect()))
            .with_topic_partitions(Some(Vec::new()));
        Self { client: broker.client(), join, epoch: 0, owned: BTreeSet::new() }
    }

    /// The only member of a new group, owning all of a new topic.
    #[track_caller]
    pub fn alone(broker: &Broker, partition_count: i32) -> (Self, Topic) {
        let topic = broker.client().create_topic(partition_count);
        let mut consumer = Self::new(broker, &unique("group"), &[&topic]);
        settle([&mut consumer], partition_count as usize);
        (consumer, topic)
    }

    pub fn instance(mut self, instance_id: &str) -> Self {
        self.join.instance_id = Some(text(instance_id));
        self
    }

    pub fn group(&self) -> GroupId {
        self.join.group_id.clone()
    }

    /// A heartbeat that says only who sends it.
    pub fn bare_request(&self, epoch: i32) -> ConsumerGroupHeartbeatRequest {
        ConsumerGroupHeartbeatRequest::default()
            .with_group_id(self.group())
            .with_member_id(self.join.member_id.clone())
            .with_instance_id(self.join.instance_id.clone())
            .with_member_epoch(epoch)
    }

    pub fn owned_list(&self) -> Option<Vec<TopicPartitions>> {
        let owned = Vec::from_iter(&self.owned);
        let topics = owned.chunk_by(|left, right| left.0 == right.0).map(|run| {
            TopicPartitions::default()
                .with_topic_id(run[0].0)
                .with_partitions(run.iter().map(|owned| owned.1).collect())
        });
        Some(topics.collect())
    }

    /// Takes on the epoch and the assignment of the reply.
    pub fn send(
        &mut self,
        request: &ConsumerGroupHeartbeatRequest,
    ) -> Result<ConsumerGroupHeartbeatResponse, ResponseError> {
        let reply = self.client.call(1, request);
        status(reply.error_code)?;
        self.epoch = reply.member_epoch;
        if let Some(assignment) = &reply.assignment {
            let topics = assignment.topic_partitions.iter();
            self.owned =
                topics.flat_map(|topic| topic.partitions.iter().map(|&index| (topic.topic_id, index))).collect();
        }
        Ok(reply)
    }

    /// Epoch -1 leaves for good, and -2 for a while.
    pub fn leave(&mut self, epoch: i32) -> Result<(), ResponseError> {
        self.send(&self.bare_request(epoch)).map(|reply| assert_eq!(reply.member_epoch, epoch))
    }

    pub fn commit_request(&self, topic: &Topic, partition: i32, epoch: i32) -> OffsetCommitRequest {
        let request = commit_request(&self.group(), topic, partition, 7);
        request.with_member_id(self.join.member_id.clone()).with_generation_id_or_member_epoch(epoch)
    }

    /// Commits offset 7.
    pub fn commit(&mut self, topic: &Topic, partition: i32, epoch: i32) -> Result<(), ResponseError> {
        self.client.commit(&self.commit_request(topic, partition, epoch))
    }

    pub fn describe(&mut self) -> DescribedGroup {
        self.client.describe_consumer_group(&self.group())
    }
}

impl Heartbeater for Consumer {
    type Unit = Partition;

    fn beat(&mut self) -> Result<(), ResponseError> {
        let request = match self.epoch {
            0 => self.join.clone(),
            epoch => self.bare_request(epoch).with_topic_partitions(self.owned_list()),
        };
        self.send(&request).map(drop)
    }

    fn owned(&self) -> &BTreeSet<Partition> {
        &self.owned
    }

    fn is_group_settled(&mut self) -> bool {
        self.describe().group_state == *"Stable"
    }
}

impl Client {
    pub fn describe_consumer_group(&mut self, group: &GroupId) -> DescribedGroup {
        self.call(1, &ConsumerGroupDescribeRequest::default().with_group_ids(vec![group.clone()])).groups.remove(0)
    }
}
