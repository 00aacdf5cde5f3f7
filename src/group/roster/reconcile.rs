//! Moving one member towards its target, so that nothing ever has two owners.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Beat, Member, Roster, Unit};
use crate::group::draft::Draft;
use crate::group::{Claim, Commit, Committer, Context, GroupError, Happening, Id, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has not heard of the group's latest epoch.
    Behind,
    /// It has been told to give something up, and keeps its epoch until it has.
    Revoking,
    /// Some of its target is still held by others.
    Awaiting,
    Settled,
}

impl Member {
    /// The previous epoch is accepted from a member whose last answer was lost, if it holds nothing that it should not.
    pub(super) fn check_epoch(&self, beat: &Beat) -> Result<(), GroupError> {
        let holds_only_its_own = |owned: &BTreeSet<Unit>| owned.iter().all(|unit| self.assigned.contains_key(unit));
        let is_harmless = beat.kind == Kind::Share || beat.owned.as_ref().is_some_and(holds_only_its_own);
        if beat.epoch == self.epoch || (beat.epoch == self.previous_epoch && beat.epoch < self.epoch && is_harmless) {
            return Ok(());
        }
        Err(GroupError::FencedEpoch { claimed: beat.epoch, current: self.epoch })
    }

    pub(in crate::group) fn check_exact_epoch(&self, claimed: i32) -> Result<(), GroupError> {
        match self.profile.classic {
            _ if claimed == self.epoch => Ok(()),
            Some(_) => Err(GroupError::IllegalGeneration),
            None => Err(GroupError::StaleEpoch { claimed, current: self.epoch }),
        }
    }

    /// The epoch since which it has held `unit`.
    fn holds(&self, unit: &Unit) -> Option<i32> {
        self.assigned.get(unit).or(self.revoking.get(unit)).copied()
    }

    /// Whether this member stands in the way of giving `unit` to `taker`.
    fn blocks(&self, unit: &Unit, taker: &Member) -> bool {
        // Two threads of one process would share the task's state folder, whatever their roles.
        let is_sibling = || self.profile.streams.process == taker.profile.streams.process;
        match unit {
            Unit::Partition(_) => self.holds(unit).is_some(),
            Unit::Active(task) => {
                self.holds(unit).is_some() || (is_sibling() && self.holds(&Unit::Standby(task.clone())).is_some())
            }
            Unit::Standby(task) => {
                is_sibling() && (self.holds(unit).is_some() || self.holds(&Unit::Active(task.clone())).is_some())
            }
        }
    }
}

impl Roster {
    pub(in crate::group) fn standing(&self, member: &Member) -> Standing {
        let is_current = self.head.epoch == self.head.target_epoch;
        // One that is away hears of nothing, but holds nobody up as long as its target is what it has.
        let has_heard =
            member.epoch == self.head.epoch || (member.is_away() && member.assigned.keys().eq(&*member.target));
        match () {
            () if !member.revoking.is_empty() => Standing::Revoking,
            () if !(is_current && has_heard) => Standing::Behind,
            () if member.assigned.len() < member.target.len() => Standing::Awaiting,
            () => Standing::Settled,
        }
    }

    /// What `member` lacks of its target that nobody else holds.
    pub(super) fn free_for(&self, member: &Member) -> Vec<Unit> {
        let mut free: Vec<_> =
            member.target.iter().filter(|unit| !member.assigned.contains_key(unit)).cloned().collect();
        // A member that has reached the target's epoch holds nothing beyond its own target.
        let laggards =
            self.members.values().filter(|other| other.epoch != self.head.target_epoch && other.id != member.id);
        for other in laggards.filter(|_| self.head.kind != Kind::Share) {
            free.retain(|unit| !other.blocks(unit, member));
        }
        free
    }

    /// An older epoch will do for a partition that the member has held ever since, as nobody else can have had it.
    pub(in crate::group) fn check_commit(
        &self,
        claim: Claim<'_>,
        committer: Committer,
        commits: &[Commit<'_>],
        context: Context<'_>,
    ) -> Result<(), GroupError> {
        let member = self.member(claim.member)?;
        let is_classic = member.profile.classic.is_some();
        if matches!(committer, Committer::Consumer { knows_epochs: false, .. }) && !is_classic {
            return Err(GroupError::CommitTooOld);
        }
        let is_still_held = |commit: &Commit<'_>| {
            let unit = match &self.topology {
                None => Unit::Partition(commit.partition),
                Some(topology) => Unit::Active(
                    topology.task_for(&context.topics.name(commit.partition.topic)?, commit.partition.partition)?,
                ),
            };
            member.holds(&unit).filter(|since| (*since..member.epoch).contains(&claim.generation))
        };
        member.check_exact_epoch(claim.generation).or_else(|error| {
            if !is_classic && commits.iter().all(|commit| is_still_held(commit).is_some()) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}

impl Draft<'_, Roster> {
    /// Takes the member one step further, given what it says that it owns. Returns whether its assignment changed.
    pub(super) fn reconcile(&mut self, id: &Id, owned: Option<&BTreeSet<Unit>>) -> bool {
        let (member, epoch) = (Arc::clone(&self.state.members[id]), self.state.head.target_epoch);
        let is_share = self.state.head.kind == Kind::Share;
        let may_own = |units: &BTreeMap<Unit, i32>| {
            !is_share && !units.is_empty() && owned.is_none_or(|owned| units.keys().any(|unit| owned.contains(unit)))
        };
        let is_there = member.epoch == epoch && member.revoking.is_empty();
        // Advancing before the client lets go would give a partition two owners.
        if may_own(&member.revoking) || (is_there && member.assigned.len() == member.target.len()) {
            return false;
        }

        let (mut assigned, surplus): (BTreeMap<_, _>, _) =
            member.assigned.clone().into_iter().partition(|(unit, _)| member.target.contains(unit));
        let (next_epoch, revoking) = if may_own(&surplus) {
            (member.epoch, surplus)
        } else {
            assigned.extend(self.state.free_for(&member).into_iter().map(|unit| (unit, epoch)));
            (epoch, BTreeMap::new())
        };
        let has_moved = !assigned.keys().eq(member.assigned.keys());
        if is_there && !has_moved {
            return false;
        }
        // A static member's successor has no epoch of its own yet, and at epoch 0 each heartbeat would be a join.
        let next_epoch = next_epoch.max(1);
        self.expect_progress(&member, !revoking.is_empty());
        let next = self.member_mut(id);
        if next_epoch != next.epoch {
            next.previous_epoch = std::mem::replace(&mut next.epoch, next_epoch);
        }
        (next.assigned, next.revoking) = (assigned, revoking);
        if has_moved || !member.revoking.is_empty() {
            self.tell(Happening::Holds(member.who(), self.state.members[id].lanes(self.context.topics)));
        }
        has_moved
    }
}
