//! Committing, reading and deleting a group's offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::broker::state::State;
use crate::broker::{Broker, Connection, TopicRef};
use crate::group::{Claim, Commit, Committer, Fetched, GroupError, GroupView, Id, Kind};
use crate::model::{ConnectionId, TopicPartition};

/// How far a group is behind in one partition.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Lag {
    pub topic: Id,
    pub partition: i32,
    /// The committed offset, or a share group's start offset.
    pub offset: Option<i64>,
    pub end_offset: i64,
    pub lag: i64,
}

impl Broker {
    /// Commits now. The future ends when the offsets are durable.
    pub fn commit_offsets(
        self: &Arc<Self>,
        claim: Claim<'_>,
        connection: &Connection,
        knows_epochs: bool,
        mut commits: Vec<Commit<'_>>,
    ) -> impl Future<Output = Result<(), GroupError>> {
        let committer = Committer::Consumer { connection: connection.id, knows_epochs };
        self.decide(move |state, now| {
            connection.pace.lock().note_commit(now.instant);
            state.drop_deleted(&mut commits);
            self.in_groups(state, now, |groups, context| groups.commit(claim, committer, &commits, context))
        })
    }

    /// Moves the offsets of a group of any kind that has no members.
    pub async fn reset_offsets(
        self: &Arc<Self>,
        group: &str,
        offsets: &[(TopicPartition, i64)],
    ) -> Result<(), GroupError> {
        if self.read(|state| state.groups.is_share_group(group)).await {
            return self.set_share_offsets(group, offsets).await;
        }
        let commit =
            |&(partition, offset)| Commit { partition, offset, leader_epoch: -1, metadata: "", retention_ms: None };
        let mut commits: Vec<_> = offsets.iter().map(commit).collect();
        // Only members are tracked by their connections.
        let committer = Committer::Consumer { connection: ConnectionId(u64::MAX), knows_epochs: true };
        let committed = self.decide(|state, now| {
            if !state.groups.membership(group)?.is_empty() {
                return Err(GroupError::NotEmpty);
            }
            state.drop_deleted(&mut commits);
            self.in_groups(state, now, |groups, context| {
                groups.commit(Claim::outsider(group), committer, &commits, context)
            })
        });
        committed.await
    }

    pub async fn fetch_offsets(
        &self,
        claim: Claim<'_>,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<BTreeMap<TopicPartition, Fetched>, GroupError> {
        self.with_control(|control, _| control.state.groups.fetch_offsets(claim, partitions)).await
    }

    /// Gives the partitions that keep their offsets, as members are subscribed to their topics.
    pub async fn delete_offsets(
        self: &Arc<Self>,
        group: &str,
        partitions: &[TopicPartition],
    ) -> Result<BTreeSet<TopicPartition>, GroupError> {
        self.decide_group(|groups, context| groups.delete_offsets(group, partitions, context)).await
    }

    /// For each partition in which the group has an offset, by topic and partition.
    pub async fn group_lag(&self, group: &str) -> Vec<Lag> {
        let committed = self.fetch_offsets(Claim::outsider(group), None).await.unwrap_or_default();
        let committed = committed.into_iter().filter_map(|(id, fetched)| Some((id, fetched.committed?.offset, None)));
        let shared = self.read(|state| state.shares.progress(&group.into())).await;
        let shared = shared
            .into_iter()
            .filter(|(_, progress)| progress.start >= 0)
            .map(|(id, progress)| (id, progress.start, Some(progress)));
        let lags = committed.chain(shared).filter_map(|(id, offset, progress)| {
            let topic = self.topic(&TopicRef::Id(id.topic)).ok()?;
            let end_offset = topic.offsets(id.partition).ok()?.high_watermark;
            let lag = progress.map_or(end_offset.saturating_sub(offset), |progress| progress.lag(end_offset)).max(0);
            Some(Lag {
                topic: Arc::clone(&topic.spec.name),
                partition: id.partition,
                offset: Some(offset),
                end_offset,
                lag,
            })
        });
        let mut lags: Vec<_> = lags.collect();
        lags.sort_unstable_by(|first, second| (&first.topic, first.partition).cmp(&(&second.topic, second.partition)));
        lags
    }

    /// The same, followed by the partitions that members read and have no offset in. There, every record is lag.
    pub async fn lag_of_readers(&self, view: &GroupView) -> Vec<Lag> {
        let mut lags = self.group_lag(&view.id).await;
        let known: BTreeSet<_> = lags.iter().map(|lag| (Arc::clone(&lag.topic), lag.partition)).collect();
        // A share group takes its start offsets at its first fetch, by default at the end.
        let readers = view.members.iter().filter(|_| view.kind != Kind::Share);
        for name in BTreeSet::from_iter(readers.flat_map(|member| &member.topics)) {
            let Ok(topic) = self.topic_named(name) else { continue };
            let others = (0..topic.spec.partition_count).filter(|index| !known.contains(&(Arc::clone(name), *index)));
            lags.extend(others.filter_map(|partition| {
                let offsets = topic.offsets(partition).ok()?;
                let (end_offset, lag) = (offsets.high_watermark, offsets.high_watermark - offsets.log_start);
                Some(Lag { topic: Arc::clone(name), partition, offset: None, end_offset, lag })
            }));
        }
        lags
    }
}

impl State {
    /// A commit that races its topic's deletion counts as made just before it.
    pub(in crate::broker) fn drop_deleted(&self, commits: &mut Vec<Commit<'_>>) {
        commits.retain(|commit| self.topics.by_id(commit.partition.topic).is_some());
    }
}
