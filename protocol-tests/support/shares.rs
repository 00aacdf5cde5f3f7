//! Steps of a story that concern share groups.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::describe_share_group_offsets_request::{
    DescribeShareGroupOffsetsRequestGroup, DescribeShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::share_acknowledge_request::{
    AcknowledgePartition, AcknowledgeTopic, AcknowledgementBatch,
};
use kafka_protocol::messages::share_fetch_request::{FetchPartition, FetchTopic};

use super::*;

pub const GAP: i8 = 0;
pub const ACCEPT: i8 = 1;
pub const RELEASE: i8 = 2;
pub const REJECT: i8 = 3;
pub const RENEW: i8 = 4;

/// Offsets, and one type for all of them or one for each.
pub type Acknowledgement<'a> = (RangeInclusive<i64>, &'a [i8]);

/// Each acquired offset with its delivery count.
pub fn deliveries(reply: &ShareFetchResponse) -> Vec<(i64, i16)> {
    let partitions = reply.responses.iter().flat_map(|topic| &topic.partitions);
    let ranges = partitions.flat_map(|partition| &partition.acquired_records);
    ranges
        .flat_map(|range| (range.first_offset..=range.last_offset).map(|offset| (offset, range.delivery_count)))
        .collect()
}

/// Each of `offsets` with the same delivery count.
pub fn delivered(offsets: RangeInclusive<i64>, delivery_count: i16) -> Vec<(i64, i16)> {
    offsets.map(|offset| (offset, delivery_count)).collect()
}

/// A member of a share group that reads partition 0 of one topic, on a connection of its own.
pub struct Sharer {
    pub client: Client,
    pub group: GroupId,
    pub id: StrBytes,
    pub topic: Topic,
    pub epoch: i32,
    pub assigned: BTreeSet<Partition>,
    /// What the next request of the session must carry.
    pub session_epoch: i32,
}

impl Sharer {
    pub fn new(broker: &Broker, group: &GroupId, topic: &Topic) -> Self {
        let (client, group, topic) = (broker.client(), group.clone(), topic.clone());
        let id = text(&Uuid::new_v4().simple().to_string()[..21]);
        Self { client, group, id, topic, epoch: 0, assigned: BTreeSet::new(), session_epoch: 0 }
    }

    /// The first member of a new group that reads a new topic from its start.
    #[track_caller]
    pub fn start(broker: &Broker, configs: &[(&str, &str)]) -> Self {
        let mut client = broker.client();
        let (group, topic) = (unique("group"), client.create_topic(1));
        client.configure_group(&group, &[("share.auto.offset.reset", "earliest")]);
        client.configure_group(&group, configs);
        Self::new(broker, &group, &topic).joined()
    }

    /// Another member of the same group.
    #[track_caller]
    pub fn colleague(&self, broker: &Broker) -> Self {
        Self::new(broker, &self.group, &self.topic).joined()
    }

    #[track_caller]
    pub fn joined(mut self) -> Self {
        wait_until("the member has a partition", || self.beat().is_ok() && !self.assigned.is_empty());
        self
    }

    pub fn heartbeat_request(&self, epoch: i32) -> ShareGroupHeartbeatRequest {
        ShareGroupHeartbeatRequest::default()
            .with_group_id(self.group.clone())
            .with_member_id(self.id.clone())
            .with_member_epoch(epoch)
            .with_subscribed_topic_names((epoch == 0).then(|| vec![self.topic.name.clone()]))
    }

    pub fn beat(&mut self) -> Result<(), ResponseError> {
        let reply = self.client.call(1, &self.heartbeat_request(self.epoch));
        status(reply.error_code)?;
        self.epoch = reply.member_epoch;
        if let Some(assignment) = &reply.assignment {
            let topics = assignment.topic_partitions.iter();
            self.assigned =
                topics.flat_map(|topic| topic.partitions.iter().map(|&index| (topic.topic_id, index))).collect();
        }
        Ok(())
    }

    /// Closes the session, if there is one, and leaves the group.
    #[track_caller]
    pub fn leave(mut self) {
        if self.session_epoch > 0 {
            self.client.call(2, &self.acknowledge_request(&[]).with_share_session_epoch(-1));
        }
        assert_eq!(status(self.client.call(1, &self.heartbeat_request(-1)).error_code), Ok(()));
    }

    /// Writes one batch of `count` records, each with its offset in the batch as its value.
    #[track_caller]
    pub fn produce(&mut self, count: usize) {
        self.client.produce(&self.topic, 0, &Batch::of((0..count).map(|index| index.to_string()))).unwrap();
    }

    /// The session's next fetch, which does not wait.
    pub fn fetch_request(&self, acknowledgements: &[Acknowledgement]) -> ShareFetchRequest {
        let batches = acknowledgements.iter().map(|(offsets, types)| {
            share_fetch_request::AcknowledgementBatch::default()
                .with_first_offset(*offsets.start())
                .with_last_offset(*offsets.end())
                .with_acknowledge_types(types.to_vec())
        });
        let partition = FetchPartition::default().with_acknowledgement_batches(batches.collect());
        ShareFetchRequest::default()
            .with_group_id(Some(self.group.clone()))
            .with_member_id(Some(self.id.clone()))
            .with_share_session_epoch(self.session_epoch)
            .with_min_bytes(1)
            .with_max_records(500)
            .with_batch_size(500)
            .with_topics(vec![FetchTopic::default().with_topic_id(self.topic.id).with_partitions(vec![partition])])
    }

    pub fn fetch(&mut self, request: &ShareFetchRequest) -> Result<ShareFetchResponse, ResponseError> {
        let reply = self.client.call(2, request);
        status(reply.error_code)?;
        self.session_epoch += 1;
        Ok(reply)
    }

    /// Fetches, with `shape` applied to the request, until something is acquired.
    #[track_caller]
    pub fn acquire_with(&mut self, shape: impl Fn(ShareFetchRequest) -> ShareFetchRequest) -> ShareFetchResponse {
        let mut reply = ShareFetchResponse::default();
        wait_until("a record is acquired", || {
            reply = self.fetch(&shape(self.fetch_request(&[]).with_max_wait_ms(500))).unwrap();
            !deliveries(&reply).is_empty()
        });
        reply
    }

    #[track_caller]
    pub fn acquire(&mut self) -> Vec<(i64, i16)> {
        deliveries(&self.acquire_with(|request| request))
    }

    /// What one brief fetch acquires.
    #[track_caller]
    pub fn poll(&mut self) -> Vec<(i64, i16)> {
        deliveries(&self.fetch(&self.fetch_request(&[]).with_max_wait_ms(50)).unwrap())
    }

    pub fn acknowledge_request(&self, acknowledgements: &[Acknowledgement]) -> ShareAcknowledgeRequest {
        let batches = acknowledgements.iter().map(|(offsets, types)| {
            AcknowledgementBatch::default()
                .with_first_offset(*offsets.start())
                .with_last_offset(*offsets.end())
                .with_acknowledge_types(types.to_vec())
        });
        let partition = AcknowledgePartition::default().with_acknowledgement_batches(batches.collect());
        ShareAcknowledgeRequest::default()
            .with_group_id(Some(self.group.clone()))
            .with_member_id(Some(self.id.clone()))
            .with_share_session_epoch(self.session_epoch)
            .with_is_renew_ack(acknowledgements.iter().any(|(_, types)| types.contains(&RENEW)))
            .with_topics(vec![
                AcknowledgeTopic::default().with_topic_id(self.topic.id).with_partitions(vec![partition]),
            ])
    }

    /// The outcome for the partition. The session must accept the request.
    #[track_caller]
    pub fn acknowledge(&mut self, acknowledgements: &[Acknowledgement]) -> Result<(), ResponseError> {
        let reply = self.client.call(2, &self.acknowledge_request(acknowledgements));
        assert_eq!(status(reply.error_code), Ok(()));
        self.session_epoch += 1;
        status(reply.responses[0].partitions[0].error_code)
    }
}

pub fn alter_share_offset_request(group: &GroupId, topic: &Topic, offset: i64) -> AlterShareGroupOffsetsRequest {
    let partitions = vec![AlterShareGroupOffsetsRequestPartition::default().with_start_offset(offset)];
    let topic = AlterShareGroupOffsetsRequestTopic::default().with_topic_name(topic.name.clone());
    AlterShareGroupOffsetsRequest::default()
        .with_group_id(group.clone())
        .with_topics(vec![topic.with_partitions(partitions)])
}

pub fn delete_share_offsets_request(group: &GroupId, topic: &Topic) -> DeleteShareGroupOffsetsRequest {
    let topic = delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic::default()
        .with_topic_name(topic.name.clone());
    DeleteShareGroupOffsetsRequest::default().with_group_id(group.clone()).with_topics(vec![topic])
}

pub fn share_offsets_request(group: &GroupId, topic: &Topic) -> DescribeShareGroupOffsetsRequest {
    let topic = DescribeShareGroupOffsetsRequestTopic::default().with_topic_name(topic.name.clone());
    let group = DescribeShareGroupOffsetsRequestGroup::default().with_group_id(group.clone());
    DescribeShareGroupOffsetsRequest::default()
        .with_groups(vec![group.with_topics(Some(vec![topic.with_partitions(vec![0])]))])
}

/// These concern partition 0.
impl Client {
    /// The start offset and the lag.
    #[track_caller]
    pub fn share_progress(&mut self, group: &GroupId, topic: &Topic) -> (i64, i64) {
        let found =
            self.call(1, &share_offsets_request(group, topic)).groups.remove(0).topics.remove(0).partitions.remove(0);
        assert_eq!(status(found.error_code), Ok(()));
        (found.start_offset, found.lag)
    }

    pub fn alter_share_offset(&mut self, group: &GroupId, topic: &Topic, offset: i64) -> Result<(), ResponseError> {
        let (exists, mut outcome) = (self.list_offset(topic, 0, LATEST).is_ok(), Ok(()));
        self.settle("the coordinator knows a topic that exists", |client| {
            let reply = client.call(0, &alter_share_offset_request(group, topic, offset));
            outcome = status(reply.error_code).and_then(|()| status(reply.responses[0].partitions[0].error_code));
            !exists || outcome != Err(UnknownTopicOrPartition)
        });
        outcome
    }

    pub fn delete_share_offsets(&mut self, group: &GroupId, topic: &Topic) -> Result<(), ResponseError> {
        let reply = self.call(0, &delete_share_offsets_request(group, topic));
        status(reply.error_code).and_then(|()| status(reply.responses[0].error_code))
    }

    pub fn describe_share_group(&mut self, group: &GroupId) -> share_group_describe_response::DescribedGroup {
        self.call(1, &ShareGroupDescribeRequest::default().with_group_ids(vec![group.clone()])).groups.remove(0)
    }
}
