//! Committed offsets, and those that wait for a transaction.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::classic::Phase;
use super::draft::Draft;
use super::{Claim, Context, Decision, GroupError, Groups, Id, Kind, Membership, Record};
use crate::model::{ConnectionId, Outcome, Step, TopicId, TopicPartition};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: Box<str>,
    pub committed_ms: i64,
    /// Set if an old client chose how long the offset is kept.
    pub expires_ms: Option<i64>,
    /// Orders the group's commits, since one in a transaction must not undo a later one when it takes effect.
    serial: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Commit<'a> {
    pub partition: TopicPartition,
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: &'a str,
    pub retention_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Committer {
    Consumer { connection: ConnectionId, knows_epochs: bool },
    Transaction { producer_id: i64 },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fetched {
    pub committed: Option<Committed>,
    /// Whether an open transaction may still change it.
    pub is_pending: bool,
}

type ByPartition = BTreeMap<TopicPartition, Committed>;

#[derive(Default)]
pub struct Offsets {
    pub committed: ByPartition,
    /// By producer id.
    pending: BTreeMap<i64, ByPartition>,
    last_serial: u64,
}

impl Offsets {
    pub fn store(&mut self, producer_id: Option<i64>, offsets: Vec<(TopicPartition, Committed)>) {
        self.last_serial = offsets.iter().map(|(_, committed)| committed.serial).fold(self.last_serial, u64::max);
        match producer_id {
            Some(producer_id) => self.pending.entry(producer_id).or_default().extend(offsets),
            None => self.committed.extend(offsets),
        }
    }

    pub fn remove(&mut self, partitions: &[TopicPartition]) {
        for offsets in self.pending.values_mut().chain([&mut self.committed]) {
            partitions.iter().for_each(|partition| _ = offsets.remove(partition));
        }
    }

    pub fn snapshot(&self, id: &Id) -> impl Iterator<Item = Record> {
        let all = self
            .pending
            .iter()
            .map(|(producer_id, offsets)| (Some(*producer_id), offsets))
            .chain([(None, &self.committed)]);
        all.map(|(producer_id, offsets)| {
            Record::Committed(id.clone(), producer_id, offsets.clone().into_iter().collect())
        })
    }

    pub fn is_pending(&self, partition: &TopicPartition) -> bool {
        self.pending.values().any(|offsets| offsets.contains_key(partition))
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }
}

impl Groups {
    pub fn commit(
        &self,
        claim: Claim<'_>,
        committer: Committer,
        commits: &[Commit<'_>],
        context: Context<'_>,
    ) -> Decision {
        // Unlike the other requests, a commit may name the group with no id.
        if claim.group.len() > i16::MAX as usize {
            return Err(GroupError::InvalidId);
        }
        let step = self.check_committer(claim, committer, commits, context)?;
        if commits.is_empty() {
            return Ok(step);
        }
        let (now_ms, group) = (context.now.wall_ms, self.groups.get(claim.group));
        let serial = group.map_or(0, |group| group.offsets.last_serial) + 1;
        let offsets = commits.iter().map(|&Commit { partition, offset, leader_epoch, metadata, retention_ms }| {
            let expires_ms = retention_ms.map(|retention_ms| now_ms.saturating_add(retention_ms));
            (
                partition,
                Committed { offset, leader_epoch, metadata: metadata.into(), committed_ms: now_ms, expires_ms, serial },
            )
        });
        let producer_id = match committer {
            Committer::Consumer { .. } => None,
            Committer::Transaction { producer_id } => Some(producer_id),
        };
        let record = Record::Committed(self.intern(claim.group), producer_id, offsets.collect());
        Ok(step.record(record).and(self.schedule_expiry(context)))
    }

    fn check_committer(
        &self,
        claim: Claim<'_>,
        committer: Committer,
        commits: &[Commit<'_>],
        context: Context<'_>,
    ) -> Decision {
        let membership = match self.membership(claim.group) {
            Err(_) if claim.generation < 0 => return Ok(Step::default()),
            found => found?,
        };
        let is_outsider = claim.generation < 0 && claim.member.is_empty() && claim.instance.is_none();
        match (membership, committer) {
            (Membership::Roster(roster), _) if roster.head.kind == Kind::Share => {
                Err(membership.wrong_kind(claim.group))
            }
            _ if claim.generation < 0 && membership.is_empty() => Ok(Step::default()),
            (_, Committer::Transaction { .. }) if is_outsider => Ok(Step::default()),
            (Membership::Roster(roster), _) => {
                roster.check_commit(claim, committer, commits, context).map(|()| Step::default())
            }
            (Membership::Classic(classic), Committer::Transaction { .. }) => {
                classic.check(claim).map(|_| Step::default())
            }
            (Membership::Classic(classic), Committer::Consumer { connection, .. }) => {
                let member = classic.check(claim)?;
                if classic.phase == Phase::Completing {
                    return Err(GroupError::RebalanceInProgress);
                }
                let mut draft = Draft::of(self, claim.group, classic, context);
                draft.heard_from(member, connection);
                Ok(draft.finish())
            }
        }
    }

    /// The offsets of `partitions`, or all that the group has. A member of a roster may name itself and its epoch.
    pub fn fetch_offsets(
        &self,
        claim: Claim<'_>,
        partitions: Option<&[TopicPartition]>,
    ) -> Result<BTreeMap<TopicPartition, Fetched>, GroupError> {
        let Some(group) = self.groups.get(claim.group) else { return Ok(BTreeMap::new()) };
        if let Membership::Roster(roster) = &group.membership
            && (!claim.member.is_empty() || claim.generation >= 0)
        {
            roster.member(claim.member)?.check_exact_epoch(claim.generation)?;
        }
        let offsets = &group.offsets;
        let fetch = |partition: &TopicPartition| {
            (
                *partition,
                Fetched {
                    committed: offsets.committed.get(partition).cloned(),
                    is_pending: offsets.is_pending(partition),
                },
            )
        };
        Ok(match partitions {
            Some(partitions) => partitions.iter().map(fetch).collect(),
            None => offsets.committed.keys().map(fetch).collect(),
        })
    }

    /// Replies with the partitions that keep their offsets, as members are subscribed to their topics.
    pub fn delete_offsets(
        &self,
        id: &str,
        partitions: &[TopicPartition],
        context: Context<'_>,
    ) -> Decision<BTreeSet<TopicPartition>> {
        super::check_id(id)?;
        let membership = self.membership(id)?;
        if membership.kind() == Kind::Share {
            return Err(membership.wrong_kind(id));
        }
        let is_read = membership.readership().ok_or(GroupError::NotEmpty)?;
        let (kept, deleted): (Vec<_>, Vec<_>) = partitions
            .iter()
            .partition(|partition| context.topics.name(partition.topic).is_some_and(|name| is_read(&name)));
        let step = Step::reply(kept.into_iter().collect()).record(Record::OffsetsDeleted(self.intern(id), deleted));
        Ok(step.and(self.schedule_expiry(context)))
    }

    /// Makes a producer's pending offsets count, or drops them.
    pub fn end_transaction(&mut self, producer_id: i64, outcome: Outcome) {
        for id in self.pending.remove(&producer_id).unwrap_or_default() {
            let Some(offsets) = self.groups.get_mut(&id).map(|group| &mut group.offsets) else { continue };
            for (partition, pending) in offsets.pending.remove(&producer_id).unwrap_or_default() {
                let is_newest =
                    offsets.committed.get(&partition).is_none_or(|committed| committed.serial < pending.serial);
                if outcome == Outcome::Commit && is_newest {
                    offsets.committed.insert(partition, pending);
                }
            }
        }
    }

    pub fn forget_topic(&mut self, topic: TopicId) {
        let range = TopicPartition { topic, partition: 0 }..=TopicPartition { topic, partition: i32::MAX };
        for Offsets { committed, pending, .. } in self.groups.values_mut().map(|group| &mut group.offsets) {
            for offsets in pending.values_mut().chain([&mut *committed]) {
                offsets.extract_if(range.clone(), |_, _| true).for_each(drop);
            }
        }
    }
}
