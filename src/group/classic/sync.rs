//! SyncGroup.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;

use super::{Classic, Member, Phase};
use crate::group::draft::Draft;
use crate::group::{
    Claim, Context, Decision, Effect, GroupError, Groups, Happening, Id, Membership, Timer, Token, check_id,
};
use crate::model::ConnectionId;

/// Revoking takes a poll and a commit, so a second round that has not begun by now is worth no more delay.
const SECOND_ROUND_WAIT_MS: i32 = 500;

pub struct Sync<'a> {
    pub claim: Claim<'a>,
    pub connection: ConnectionId,
    pub protocol_type: Option<&'a str>,
    pub protocol: Option<&'a str>,
    /// From the leader, each member's assignment.
    pub assignments: HashMap<&'a str, Bytes>,
    /// Whether the client keeps its partitions, and joins at once, when its sync is answered with a new rebalance.
    pub can_wait_for_second_round: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Synced {
    pub protocol_type: Option<Id>,
    pub protocol: Option<Id>,
    pub assignment: Bytes,
}

impl Sync<'_> {
    pub(in crate::group) fn check_protocol(
        &self,
        protocol_type: Option<&str>,
        protocol: Option<&str>,
    ) -> Result<(), GroupError> {
        let differs =
            |given: Option<&str>, known: Option<&str>| given.zip(known).is_some_and(|(given, known)| given != known);
        if differs(self.protocol_type, protocol_type) || differs(self.protocol, protocol) {
            return Err(GroupError::InconsistentProtocol("it syncs with another protocol than the group chose".into()));
        }
        Ok(())
    }
}

impl Groups {
    /// The answer comes as an effect that bears `token`, in this step or a later one.
    pub fn sync(&self, sync: &Sync<'_>, token: Token, context: Context<'_>) -> Decision {
        check_id(sync.claim.group)?;
        let classic = match self.membership(sync.claim.group).map_err(|_| GroupError::UnknownMember)? {
            Membership::Classic(classic) => classic,
            Membership::Roster(roster) => {
                return Draft::of(self, sync.claim.group, roster, context).sync_as_classic(sync, token);
            }
        };
        let member = classic.check(sync.claim)?;
        sync.check_protocol(classic.protocol_type.as_deref(), classic.protocol.as_deref())?;
        if classic.phase == Phase::Preparing {
            return Err(GroupError::RebalanceInProgress);
        }

        let mut draft = Draft::of(self, sync.claim.group, classic, context);
        draft.heard_from(member, sync.connection);
        let attendance = &mut draft.member_mut(&member.id).attendance;
        attendance.owes_sync = false;
        if let Some((superseded, _)) = attendance.syncing.replace((token, sync.can_wait_for_second_round)) {
            draft.step.effects.push(Effect::Synced(superseded, Err(GroupError::RebalanceInProgress)));
        }
        if classic.phase == Phase::Completing && classic.leader.as_ref() == Some(&member.id) {
            draft.assign(member, &sync.assignments);
        }
        draft.release_syncs();
        Ok(draft.finish())
    }
}

impl Draft<'_, Classic> {
    fn assign(&mut self, leader: &Member, assignments: &HashMap<&str, Bytes>) {
        let (mut assigned, mut revoked) = (BTreeSet::new(), BTreeSet::new());
        for id in Vec::from_iter(self.state.members.keys().cloned()) {
            // A copy, since the original would pin the leader's whole request.
            self.member_mut(&id).assignment =
                assignments.get(&*id).map(|bytes| Bytes::copy_from_slice(bytes)).unwrap_or_default();
            let member = Arc::clone(&self.state.members[&id]);
            let (kept, lanes) = (self.state.subscription(&member.protocols).owned, self.state.lanes(&member));
            self.member_mut(&id).attendance.must_revoke = !kept.is_subset(&lanes);
            revoked.extend(&kept - &lanes);
            assigned.extend(lanes.iter().cloned());
            // A cooperative member goes on with what it must revoke until it has heard, and joins again after that.
            self.tell(Happening::Holds(member.who(), &lanes | &kept));
        }
        let state = self.state.to_mut();
        (state.phase, state.round.has_skipped_assigning) = (Phase::Stable, false);
        state.round.expects_second = !revoked.is_subset(&assigned);
        state.round.holds_syncs = state.round.expects_second;
        if state.round.holds_syncs {
            self.set_timer(Timer::SecondRound(self.id.clone()), Some(self.context.now.after_ms(SECOND_ROUND_WAIT_MS)));
        }
        self.is_durable = true;
        self.tell_settled(Some(leader.who()));
        self.stir(self.state.topics().unwrap_or_default());
    }

    pub(super) fn stop_holding_syncs(&mut self) {
        if self.state.round.holds_syncs {
            self.state.to_mut().round.holds_syncs = false;
            self.release_syncs();
        }
    }

    /// Gives members their assignments once there are any.
    ///
    /// A member with nothing to revoke would hear of the second round only at its first heartbeat, a whole interval
    /// after its sync. If it can, it waits in the sync instead, and hears at once.
    fn release_syncs(&mut self) {
        if self.state.phase != Phase::Stable {
            return;
        }
        let Classic { protocol_type, protocol, round, .. } = &*self.state;
        let (protocol_type, protocol, holds) = (protocol_type.clone(), protocol.clone(), round.holds_syncs);
        self.answer_syncs(|member| {
            let waits = holds
                && !member.attendance.must_revoke
                && member.attendance.syncing.is_some_and(|(_, can_wait)| can_wait);
            let assignment = member.assignment.clone();
            (!waits)
                .then(|| Ok(Synced { protocol_type: protocol_type.clone(), protocol: protocol.clone(), assignment }))
        });
        if !self.state.members.values().any(|member| member.attendance.owes_sync) {
            self.set_timer(Timer::Phase(self.id.clone()), None);
        }
    }

    /// Answers each waiting sync for which `answer` has one.
    pub(super) fn answer_syncs(&mut self, answer: impl Fn(&Member) -> Option<Result<Synced, GroupError>>) {
        let waiting = self.state.members.values().filter(|member| member.attendance.syncing.is_some());
        for member in Vec::from_iter(waiting.cloned()) {
            if let Some(answer) = answer(&member)
                && let Some((token, _)) = self.member_mut(&member.id).attendance.syncing.take()
            {
                self.step.effects.push(Effect::Synced(token, answer));
                self.renew_session(&member.id, member.session_timeout_ms);
            }
        }
    }
}
