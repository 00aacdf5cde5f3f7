//! Classic members in a consumer group, and turning a live group from one protocol to the other.
//!
//! Such a member's generation is its epoch. It hears of a change as "rebalance in progress", says what it owns when it
//! joins again, and gets the broker's assignment from its sync.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;

use super::{ClassicSeat, Member, Profile, Roster, Standing, Unit};
use crate::group::classic::{self, Classic, Join, Joined, Leaver, Phase, Sync, Synced};
use crate::group::draft::Draft;
use crate::group::embedded::{Assignment, CONSUMER, Subscription};
use crate::group::{
    Cause, Claim, Client, Context, Decision, Directory, Effect, GroupError, Id, Kind, Lane, Timer, Token,
};
use crate::model::{ConnectionId, TopicPartition};

impl Member {
    /// The name and metadata of a classic member's first protocol.
    fn protocol(&self) -> Option<&(Id, Bytes)> {
        self.profile.classic.as_ref()?.protocols.first()
    }

    fn classic_assignment(&self, directory: &dyn Directory) -> Bytes {
        let version =
            self.protocol().and_then(|(_, metadata)| Subscription::read(metadata)).map_or(0, |read| read.version);
        Assignment::write(&self.assigned.keys().filter_map(|unit| unit.lane(directory)).collect(), version)
    }
}

impl Profile {
    /// Also gives what the member says that it owns.
    fn of_classic(
        client: &Client,
        seat: ClassicSeat,
        instance: Option<Id>,
        rebalance_timeout_ms: i32,
    ) -> Option<(Self, BTreeSet<Lane>)> {
        let Subscription { topics, rack, owned, .. } = Subscription::read(&seat.protocols.first()?.1)?;
        Some((
            Self { instance, rack, rebalance_timeout_ms, topics, classic: Some(seat), ..Self::new(client.clone()) },
            owned,
        ))
    }
}

fn units(lanes: &BTreeSet<Lane>, directory: &dyn Directory) -> BTreeSet<Unit> {
    let unit = |(name, partition): &Lane| {
        Some(Unit::Partition(TopicPartition { topic: directory.find(name)?.0, partition: *partition }))
    };
    lanes.iter().filter_map(unit).collect()
}

fn allows(direction: &str, context: Context<'_>) -> bool {
    [direction, "bidirectional"]
        .iter()
        .any(|policy| policy.eq_ignore_ascii_case(&context.settings.group_consumer_migration_policy))
}

impl<'a> Draft<'a, Classic> {
    /// Makes a consumer group of a live classic one. Its members keep what they have.
    pub(super) fn upgrade(mut self) -> Result<Draft<'a, Roster>, GroupError> {
        if !allows("upgrade", self.context) {
            return Err(GroupError::CannotMigrate("group.consumer.migration.policy forbids it"));
        }
        if !self.state.is_of_consumers() {
            return Err(GroupError::CannotMigrate("its members are not consumers"));
        }
        let mut roster = Roster::new(Kind::Consumer);
        let epoch = self.state.generation;
        (roster.head.epoch, roster.head.target_epoch) = (epoch, epoch);
        for old in self.state.members.values() {
            let seat = ClassicSeat { session_timeout_ms: old.session_timeout_ms, protocols: old.protocols.clone() };
            let profile = Profile::of_classic(&old.client, seat, old.instance.clone(), old.rebalance_timeout_ms);
            let assignment = Assignment::read(&old.assignment).filter(|assignment| !assignment.has_user_data);
            let ((profile, _), assignment) =
                profile.zip(assignment).ok_or(GroupError::CannotMigrate("it uses a custom assignor"))?;
            let target = Arc::new(units(&assignment.lanes, self.context.topics));
            let assigned = target.iter().map(|unit| (unit.clone(), epoch)).collect();
            let member =
                Member { epoch, previous_epoch: epoch, target, assigned, ..Member::new(old.id.clone(), profile) };
            roster.members.insert(old.id.clone(), Arc::new(member));
            let (joining, syncing) = (old.attendance.joining, old.attendance.syncing);
            self.step.effects.extend(joining.map(|token| Effect::Joined(token, Err(GroupError::RebalanceInProgress))));
            self.step
                .effects
                .extend(syncing.map(|(token, _)| Effect::Synced(token, Err(GroupError::RebalanceInProgress))));
        }
        roster.members.values().for_each(|member| {
            self.renew_session(&member.id, member.profile.classic.as_ref().map_or(0, |seat| seat.session_timeout_ms));
        });
        self.set_timer(Timer::Phase(self.id.clone()), None);
        Ok(self.turn_into(roster))
    }
}

impl<'a> Draft<'a, Roster> {
    pub(super) fn may_downgrade(&self) -> bool {
        let members = &self.state.members;
        !members.is_empty()
            && members.values().all(|member| member.profile.classic.is_some())
            && members.len() <= self.context.settings.group_max_size as usize
            && allows("downgrade", self.context)
    }

    /// Makes a classic group of one whose members all are, and has them elect a leader.
    pub(super) fn downgrade(mut self) -> Draft<'a, Classic> {
        // The departure that led here has raised the group's epoch, which the members have not heard of.
        let (generation, protocol_type) = (self.state.head.target_epoch, Some(CONSUMER.into()));
        let mut classic = Classic { generation, phase: Phase::Stable, protocol_type, ..Classic::default() };
        for old in Vec::from_iter(self.state.members.values().cloned()) {
            let Profile { client, instance, rebalance_timeout_ms, classic: Some(seat), .. } =
                Profile::clone(&old.profile)
            else {
                continue;
            };
            let member = classic::Member {
                id: old.id.clone(),
                instance,
                client,
                session_timeout_ms: seat.session_timeout_ms,
                rebalance_timeout_ms,
                protocols: seat.protocols,
                assignment: old.classic_assignment(self.context.topics),
                attendance: Default::default(),
            };
            classic.members.insert(old.id.clone(), Arc::new(member));
            self.expect_progress(&old, false);
        }
        classic.protocol = classic.vote();
        let mut draft = self.turn_into(classic);
        draft.rebalance(Cause::ProtocolChanged);
        draft
    }

    pub(in crate::group) fn join_as_classic(mut self, join: &Join, token: Token) -> Decision {
        let seats = self.state.members.values().filter_map(|member| member.profile.classic.as_ref());
        join.check_protocols(Some(CONSUMER), seats.map(|seat| &seat.protocols))?;
        let id = join.member_id();
        if join.needs_id_first() {
            return Err(GroupError::MemberIdRequired(id));
        }
        if !join.member.is_empty() && join.instance.is_some() {
            self.state.identified(&id, join.instance.as_deref())?;
        }
        let seat = ClassicSeat { session_timeout_ms: join.session_timeout_ms, protocols: join.protocols.clone() };
        let (profile, owned) =
            Profile::of_classic(&join.caller.client, seat, join.instance.clone(), join.rebalance_timeout_ms)
                .ok_or(GroupError::InconsistentProtocol("its metadata is not a consumer's subscription".into()))?;
        if join.instance.is_none() {
            self.seen(&id, join.caller.connection);
        }
        self.admit(&id, profile)?;
        self.update_targets(&self.config());
        self.reconcile(&id, Some(&units(&owned, self.context.topics)));
        self.member_mut(&id).is_summoned = false;

        let member = Arc::clone(&self.state.members[&id]);
        self.renew_session(&id, join.session_timeout_ms);
        self.expect_progress(&member, true);
        let joined = Joined {
            member: id,
            generation: member.epoch,
            protocol_type: Some(CONSUMER.into()),
            protocol: member.protocol().map(|(name, _)| name.clone()),
            leader: None,
            members: Vec::new(),
            skip_assignment: false,
        };
        Ok(self.finish().effect(Effect::Joined(token, Ok(joined))))
    }

    pub(in crate::group) fn sync_as_classic(mut self, sync: &Sync<'_>, token: Token) -> Decision {
        let member = self.hear_classic(sync.claim, sync.connection)?;
        let protocol = member.protocol().map(|(name, _)| name.clone());
        sync.check_protocol(Some(CONSUMER), protocol.as_deref())?;
        if member.revoking.is_empty() && member.epoch < self.state.head.target_epoch {
            return Err(GroupError::RebalanceInProgress);
        }
        self.expect_progress(&member, !member.revoking.is_empty());
        let assignment = member.classic_assignment(self.context.topics);
        Ok(self
            .finish()
            .effect(Effect::Synced(token, Ok(Synced { protocol_type: Some(CONSUMER.into()), protocol, assignment }))))
    }

    pub(in crate::group) fn heartbeat_as_classic(
        mut self,
        claim: Claim<'_>,
        connection: ConnectionId,
    ) -> Decision<Option<i32>> {
        let member = self.hear_classic(claim, connection)?;
        let must_join = match self.state.standing(&member) {
            Standing::Behind | Standing::Revoking => true,
            Standing::Awaiting => member.assigned.len() + self.state.free_for(&member).len() == member.target.len(),
            Standing::Settled => false,
        };
        if must_join && !member.is_summoned {
            self.member_mut(&member.id).is_summoned = true;
            self.expect_progress(&member, true);
        }
        let session_timeout_ms = member.profile.classic.as_ref().map(|seat| seat.session_timeout_ms);
        Ok(self.finish().map(|()| session_timeout_ms.filter(|_| !must_join)))
    }

    pub(in crate::group) fn leave_as_classic(&mut self, leaver: &Leaver<'_>) -> Result<(), GroupError> {
        let (member, cause) = match leaver.instance {
            Some(instance) if leaver.member.is_empty() => {
                (self.state.with_instance(instance).ok_or(GroupError::UnknownMember)?, Cause::Evicted)
            }
            _ => (self.state.identified(leaver.member, leaver.instance)?, Cause::Left(leaver.reason.map(Id::from))),
        };
        self.remove(&member.id.clone(), cause);
        Ok(())
    }

    fn hear_classic(&mut self, claim: Claim<'_>, connection: ConnectionId) -> Result<Arc<Member>, GroupError> {
        let member = Arc::clone(self.state.identified(claim.member, claim.instance)?);
        let seat = member.profile.classic.as_ref().ok_or(GroupError::UnknownMember)?;
        member.check_exact_epoch(claim.generation)?;
        self.renew_session(&member.id, seat.session_timeout_ms);
        if member.profile.instance.is_none() {
            self.seen(&member.id, connection);
        }
        Ok(member)
    }
}
