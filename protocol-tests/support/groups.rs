//! Steps of a story that concern classic groups and committed offsets.

use bytes::BufMut;
use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::protocol::Encodable;

use super::*;

/// A commit from outside the group.
pub fn commit_request(group: &GroupId, topic: &Topic, partition: i32, offset: i64) -> OffsetCommitRequest {
    let partition = OffsetCommitRequestPartition::default().with_partition_index(partition);
    let topic = OffsetCommitRequestTopic::default().with_name(topic.name.clone()).with_topic_id(topic.id);
    let topics = vec![topic.with_partitions(vec![partition.with_committed_offset(offset)])];
    OffsetCommitRequest::default().with_group_id(group.clone()).with_topics(topics)
}

/// In the layout of versions 1 to 7.
pub fn offset_fetch_request(group: &GroupId, topic: &Topic, partition: i32) -> OffsetFetchRequest {
    let topic = OffsetFetchRequestTopic::default().with_name(topic.name.clone());
    let topics = vec![topic.with_partition_indexes(vec![partition])];
    OffsetFetchRequest::default().with_group_id(group.clone()).with_topics(Some(topics))
}

pub fn offset_delete_request(group: &GroupId, topic: &Topic, partition: i32) -> OffsetDeleteRequest {
    use kafka_protocol::messages::offset_delete_request::{OffsetDeleteRequestPartition, OffsetDeleteRequestTopic};
    let partitions = vec![OffsetDeleteRequestPartition::default().with_partition_index(partition)];
    let topic = OffsetDeleteRequestTopic::default().with_name(topic.name.clone()).with_partitions(partitions);
    OffsetDeleteRequest::default().with_group_id(group.clone()).with_topics(vec![topic])
}

/// What a consumer of `topics` sends as its protocol's metadata.
pub fn subscription(topics: &[&Topic]) -> Bytes {
    let mut bytes = Vec::new();
    bytes.put_i16(0);
    let topics = topics.iter().map(|topic| topic.name.0.clone()).collect();
    ConsumerProtocolSubscription::default().with_topics(topics).encode(&mut bytes, 0).unwrap();
    bytes.into()
}

pub fn protocol(name: &str, metadata: Bytes) -> JoinGroupRequestProtocol {
    JoinGroupRequestProtocol::default().with_name(text(name)).with_metadata(metadata)
}

impl Client {
    /// Sends a commit of one partition.
    pub fn commit(&mut self, request: &OffsetCommitRequest) -> Result<(), ResponseError> {
        status(self.call(9, request).topics[0].partitions[0].error_code)
    }

    /// The committed offset, or -1.
    #[track_caller]
    pub fn committed(&mut self, group: &GroupId, topic: &Topic, partition: i32) -> i64 {
        let reply = self.call(7, &offset_fetch_request(group, topic, partition));
        assert_eq!(status(reply.error_code).and_then(|()| status(reply.topics[0].partitions[0].error_code)), Ok(()));
        reply.topics[0].partitions[0].committed_offset
    }

    /// Deletes the offset of partition 0.
    pub fn delete_offset(&mut self, group: &GroupId, topic: &Topic) -> Result<(), ResponseError> {
        let reply = self.call(0, &offset_delete_request(group, topic, 0));
        status(reply.error_code).and_then(|()| status(reply.topics[0].partitions[0].error_code))
    }

    pub fn delete_group(&mut self, group: &GroupId) -> Result<(), ResponseError> {
        status(
            self.call(2, &DeleteGroupsRequest::default().with_groups_names(vec![group.clone()])).results[0].error_code,
        )
    }

    /// The group's type and state, as ListGroups gives them.
    #[track_caller]
    pub fn listed_group(&mut self, group: &GroupId) -> [String; 2] {
        let groups = self.call(5, &ListGroupsRequest::default()).groups;
        let listed = groups.iter().find(|listed| listed.group_id == *group).expect("the group is listed");
        [listed.group_type.to_string(), listed.group_state.to_string()]
    }

    /// Sets the group's own configs, and returns once they are in force.
    #[track_caller]
    pub fn configure_group(&mut self, group: &GroupId, configs: &[(&str, &str)]) {
        configs.iter().for_each(|(key, value)| self.set_config(&Resource::group(group), key, value));
    }

    pub fn describe_group(&mut self, group: &GroupId) -> DescribedGroup {
        self.call(5, &DescribeGroupsRequest::default().with_groups(vec![group.clone()])).groups.remove(0)
    }

    #[track_caller]
    pub fn wait_for_group(&mut self, group: &GroupId, state: &str, member_count: usize) {
        wait_until(&format!("the group is {state} with {member_count} members"), || {
            let described = self.describe_group(group);
            described.group_state == *state && described.members.len() == member_count
        });
    }
}

/// A member of a classic group, on a connection of its own. It heartbeats only when told to.
pub struct Member {
    pub client: Client,
    /// What the next join sends. It holds the group id and the member id.
    pub join: JoinGroupRequest,
    pub join_version: i16,
    pub generation: i32,
}

impl Member {
    /// A consumer of no topics that has not joined yet. Its timeouts are too long to pass.
    pub fn new(broker: &Broker, group: &GroupId) -> Self {
        let join = JoinGroupRequest::default()
            .with_group_id(group.clone())
            .with_session_timeout_ms(FOREVER_MS)
            .with_rebalance_timeout_ms(FOREVER_MS)
            .with_protocol_type(text("consumer"))
            .with_protocols(vec![protocol("range", subscription(&[]))]);
        Self { client: broker.client(), join, join_version: 9, generation: -1 }
    }

    pub fn subscribed_to(mut self, topic: &Topic) -> Self {
        self.join.protocols = vec![protocol("range", subscription(&[topic]))];
        self
    }

    pub fn instance(mut self, instance_id: &str) -> Self {
        self.join.group_instance_id = Some(text(instance_id));
        self
    }

    pub fn id(&self) -> StrBytes {
        self.join.member_id.clone()
    }

    pub fn group(&self) -> GroupId {
        self.join.group_id.clone()
    }

    /// Sends the join that counts, after getting a member id if that takes a request of its own.
    #[track_caller]
    pub fn send_join(&mut self) {
        if self.join.member_id.is_empty() && self.join.group_instance_id.is_none() && self.join_version >= 4 {
            let reply = self.client.call(self.join_version, &self.join);
            assert_eq!(status(reply.error_code), Err(MemberIdRequired));
            self.join.member_id = reply.member_id;
        }
        self.client.send(self.join_version, &self.join);
    }

    #[track_caller]
    pub fn receive_join(&mut self) -> JoinGroupResponse {
        let reply = self.client.receive::<JoinGroupRequest>();
        if reply.error_code == 0 {
            self.join.member_id = reply.member_id.clone();
            self.generation = reply.generation_id;
        }
        reply
    }

    /// A join that must succeed, and that waits for no other member.
    #[track_caller]
    pub fn join(&mut self) -> JoinGroupResponse {
        self.send_join();
        let reply = self.receive_join();
        assert_eq!(status(reply.error_code), Ok(()));
        reply
    }

    /// Takes the assignment's bytes for each member id.
    pub fn sync_request(&self, assignments: &[(StrBytes, Bytes)]) -> SyncGroupRequest {
        let assignments = assignments.iter().cloned().map(|(member_id, assignment)| {
            SyncGroupRequestAssignment::default().with_member_id(member_id).with_assignment(assignment)
        });
        SyncGroupRequest::default()
            .with_group_id(self.group())
            .with_generation_id(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone())
            .with_assignments(assignments.collect())
    }

    pub fn send_sync(&mut self, assignments: &[(StrBytes, Bytes)]) {
        self.client.send(4, &self.sync_request(assignments));
    }

    pub fn receive_sync(&mut self) -> Result<Bytes, ResponseError> {
        let reply = self.client.receive::<SyncGroupRequest>();
        status(reply.error_code).map(|()| reply.assignment)
    }

    pub fn sync(&mut self, assignments: &[(StrBytes, Bytes)]) -> Result<Bytes, ResponseError> {
        self.send_sync(assignments);
        self.receive_sync()
    }

    pub fn heartbeat_request(&self) -> HeartbeatRequest {
        HeartbeatRequest::default()
            .with_group_id(self.group())
            .with_generation_id(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone())
    }

    pub fn heartbeat(&mut self) -> Result<(), ResponseError> {
        status(self.client.call(4, &self.heartbeat_request()).error_code)
    }

    #[track_caller]
    pub fn wait_for_rebalance(&mut self) {
        wait_until("a heartbeat tells of a rebalance", || self.heartbeat() == Err(RebalanceInProgress));
    }

    pub fn commit(&mut self, topic: &Topic, partition: i32, offset: i64) -> Result<(), ResponseError> {
        let request = commit_request(&self.group(), topic, partition, offset)
            .with_generation_id_or_member_epoch(self.generation)
            .with_member_id(self.id())
            .with_group_instance_id(self.join.group_instance_id.clone());
        self.client.commit(&request)
    }

    pub fn leave(&mut self) -> Result<(), ResponseError> {
        let request = LeaveGroupRequest::default().with_group_id(self.group()).with_member_id(self.id());
        status(self.client.call(2, &request).error_code)
    }
}

/// Lets the members join one by one, so that the first leads. The group ends in CompletingRebalance.
#[track_caller]
pub fn join_all<const N: usize>(mut members: [Member; N]) -> [Member; N] {
    for newest in 0..N {
        members[newest].send_join();
        for member in &mut members[..newest] {
            member.wait_for_rebalance();
        }
        members[..newest].iter_mut().for_each(Member::send_join);
        for member in &mut members[..=newest] {
            assert_eq!(status(member.receive_join().error_code), Ok(()));
        }
    }
    members
}

/// As `join_all`, but the group ends Stable, with each member's id as its assignment.
#[track_caller]
pub fn stable<const N: usize>(members: [Member; N]) -> [Member; N] {
    let mut members = join_all(members);
    let mut assignments: Vec<_> = members.iter().map(|member| (member.id(), member.id().into_bytes())).collect();
    for member in &mut members {
        assert_eq!(member.sync(&std::mem::take(&mut assignments)), Ok(member.id().into_bytes()));
    }
    members
}

/// A new Stable group of plain members.
#[track_caller]
pub fn stable_group<const N: usize>(broker: &Broker) -> [Member; N] {
    let group = unique("group");
    stable(std::array::from_fn(|_| Member::new(broker, &group)))
}
