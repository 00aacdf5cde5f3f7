//! Where a group stands in its partitions. A share group's start offsets take the place of committed ones.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::alter_share_group_offsets_request::{
    AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic,
};
use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic};
use kafka_protocol::messages::{
    AlterShareGroupOffsetsRequest, DescribeShareGroupOffsetsRequest, OffsetCommitRequest, OffsetFetchRequest,
};
use serde::Serialize;

use super::error::only;
use super::groups::check_group;
use super::{Client, Group, GroupKind, Partition, Result, by_topic, text};

const READ: &str = "read the offsets of";
const SET: &str = "set the offsets of";

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub offset: i64,
    pub metadata: String,
    /// A share group's own count, which leaves out records that were acknowledged out of order.
    pub lag: Option<i64>,
    /// As it was read. It is never written, since it means nothing in another log.
    pub leader_epoch: Option<i32>,
}

impl From<i64> for Commit {
    fn from(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }
}

pub type Commits = BTreeMap<Partition, Commit>;

#[derive(Clone, Debug, Serialize)]
pub struct Progress {
    #[serde(flatten)]
    pub partition: Partition,
    pub committed: Option<i64>,
    #[serde(skip)]
    pub leader_epoch: Option<i32>,
    pub end: i64,
    /// The offsets that lie ahead of the group: all of the partition's, if it has committed none.
    pub lag: i64,
}

impl Client {
    pub fn commits(&mut self, group: &str, kind: GroupKind) -> Result<Commits> {
        let read = if kind == GroupKind::Share { Self::share_offsets } else { Self::committed_offsets };
        let mut commits = self.retry(|client| read(client, group))?;
        commits.retain(|_, commit| commit.offset >= 0);
        Ok(commits)
    }

    fn committed_offsets(&mut self, group: &str) -> Result<Commits> {
        let request = OffsetFetchRequest::default().with_group_id(text(group)).with_topics(None);
        let reply = self.call_coordinator(group, &request)?;
        check_group(reply.error_code, &None, READ, group)?;
        let mut commits = Commits::new();
        for topic in reply.topics {
            for entry in topic.partitions {
                check_group(entry.error_code, &None, READ, group)?;
                let metadata = entry.metadata.unwrap_or_default().to_string();
                let leader_epoch = Some(entry.committed_leader_epoch).filter(|epoch| *epoch >= 0);
                let commit = Commit { metadata, leader_epoch, ..entry.committed_offset.into() };
                commits.insert(Partition::new(&topic.name, entry.partition_index), commit);
            }
        }
        Ok(commits)
    }

    fn share_offsets(&mut self, group: &str) -> Result<Commits> {
        let entry = DescribeShareGroupOffsetsRequestGroup::default().with_group_id(text(group)).with_topics(None);
        let request = DescribeShareGroupOffsetsRequest::default().with_groups(vec![entry]);
        let reply = only(self.call_coordinator(group, &request)?.groups, "DescribeShareGroupOffsets")?;
        check_group(reply.error_code, &reply.error_message, READ, group)?;
        let mut commits = Commits::new();
        for topic in reply.topics {
            for entry in topic.partitions {
                check_group(entry.error_code, &entry.error_message, READ, group)?;
                let commit = Commit { lag: (entry.lag >= 0).then_some(entry.lag), ..entry.start_offset.into() };
                commits.insert(Partition::new(&topic.topic_name, entry.partition_index), commit);
            }
        }
        Ok(commits)
    }

    /// Sets offsets from outside the group, which the broker allows only while it has no members.
    pub fn commit(&mut self, group: &str, kind: GroupKind, commits: &Commits) -> Result<()> {
        let write = if kind == GroupKind::Share { Self::alter_share_offsets } else { Self::commit_offsets };
        if commits.is_empty() { Ok(()) } else { self.retry(|client| write(client, group, commits)) }
    }

    fn commit_offsets(&mut self, group: &str, commits: &Commits) -> Result<()> {
        let request = commit_request(group, commits);
        let mut results = self.call_coordinator(group, &request)?.topics.into_iter().flat_map(|topic| topic.partitions);
        results.try_for_each(|result| check_group(result.error_code, &None, SET, group))
    }

    fn alter_share_offsets(&mut self, group: &str, commits: &Commits) -> Result<()> {
        let entries = commits.iter().map(|(partition, commit)| {
            let entry = AlterShareGroupOffsetsRequestPartition::default().with_partition_index(partition.index);
            (partition, entry.with_start_offset(commit.offset))
        });
        let topics = by_topic(entries, |name, list| {
            AlterShareGroupOffsetsRequestTopic::default().with_topic_name(name).with_partitions(list)
        });
        let request = AlterShareGroupOffsetsRequest::default().with_group_id(text(group)).with_topics(topics);
        let reply = self.call_coordinator(group, &request)?;
        check_group(reply.error_code, &reply.error_message, SET, group)?;
        let mut results = reply.responses.into_iter().flat_map(|topic| topic.partitions);
        results.try_for_each(|result| check_group(result.error_code, &result.error_message, SET, group))
    }

    /// The group's progress in each partition that it has an offset for or that one of its members owns.
    pub fn progress(&mut self, group: &Group) -> Result<Vec<Progress>> {
        let commits = self.commits(&group.name, group.kind)?;
        let owned = group.members.iter().flat_map(|member| &member.assignment);
        let partitions: BTreeSet<_> = commits.keys().chain(owned).collect();
        let names: Vec<_> = partitions.iter().map(|partition| partition.topic.as_str()).collect();
        let topics = self.existing_topics(&names)?;
        let existing = topics.iter().flat_map(|topic| topic.each_partition());
        let existing: Vec<_> = existing.filter(|partition| partitions.contains(partition)).collect();
        let progress = self.bounds_of_existing(existing)?.into_iter().map(|(partition, bounds)| {
            let commit = commits.get(&partition);
            let committed = commit.map(|commit| commit.offset);
            let ahead = (bounds.end - committed.unwrap_or(0).max(bounds.start)).max(0);
            Progress {
                lag: commit.and_then(|commit| commit.lag).unwrap_or(ahead),
                partition,
                committed,
                leader_epoch: commit.and_then(|commit| commit.leader_epoch),
                end: bounds.end,
            }
        });
        Ok(progress.collect())
    }
}

pub(super) fn commit_request(group: &str, commits: &Commits) -> OffsetCommitRequest {
    let entries = commits.iter().map(|(partition, commit)| {
        let entry = OffsetCommitRequestPartition::default().with_partition_index(partition.index);
        (partition, entry.with_committed_offset(commit.offset).with_committed_metadata(Some(text(&commit.metadata))))
    });
    let topics =
        by_topic(entries, |name, list| OffsetCommitRequestTopic::default().with_name(name).with_partitions(list));
    OffsetCommitRequest::default().with_group_id(text(group)).with_topics(topics)
}
