//! Staying in a classic group, and the ways of leaving it.

use std::sync::Arc;

use super::{Classic, Member, Phase};
use crate::group::draft::{Departure, Draft};
use crate::group::{
    Cause, Claim, Context, Decision, Effect, GroupError, Groups, Happening, Id, Membership, Timer, check_id,
};
use crate::model::{ConnectionId, Step};

/// A member that a LeaveGroup names. An operator names a static one by its instance id alone.
#[derive(Clone, Copy, Debug)]
pub struct Leaver<'a> {
    pub member: &'a str,
    pub instance: Option<&'a str>,
    pub reason: Option<&'a str>,
}

impl Groups {
    /// Replies with the member's session timeout, or with `None` if it has to join again.
    pub fn heartbeat(&self, claim: Claim<'_>, connection: ConnectionId, context: Context<'_>) -> Decision<Option<i32>> {
        check_id(claim.group)?;
        match self.membership(claim.group).map_err(|_| GroupError::UnknownMember)? {
            Membership::Roster(roster) => {
                Draft::of(self, claim.group, roster, context).heartbeat_as_classic(claim, connection)
            }
            Membership::Classic(classic) => {
                let member = classic.check(claim)?;
                let mut draft = Draft::of(self, claim.group, classic, context);
                draft.heard_from(member, connection);
                Ok(draft.finish().map(|()| (classic.phase != Phase::Preparing).then_some(member.session_timeout_ms)))
            }
        }
    }

    /// Replies with the outcome for each of `leavers`.
    pub fn leave(
        &self,
        group: &str,
        leavers: &[Leaver<'_>],
        connection: ConnectionId,
        context: Context<'_>,
    ) -> Decision<Vec<Result<(), GroupError>>> {
        check_id(group)?;
        let mut outcomes = Vec::new();
        let step = match self.membership(group) {
            Err(_) => Step::default(),
            Ok(Membership::Classic(classic)) => {
                let mut draft = Draft::of(self, group, classic, context);
                outcomes.extend(leavers.iter().map(|leaver| draft.leave(leaver, connection)));
                draft.finish()
            }
            Ok(Membership::Roster(roster)) => {
                let mut draft = Draft::of(self, group, roster, context);
                outcomes.extend(leavers.iter().map(|leaver| draft.leave_as_classic(leaver)));
                draft.finish()
            }
        };
        outcomes.resize(leavers.len(), Err(GroupError::UnknownMember));
        Ok(step.map(|()| outcomes))
    }
}

impl Draft<'_, Classic> {
    fn leave(&mut self, leaver: &Leaver<'_>, connection: ConnectionId) -> Result<(), GroupError> {
        if let Some(promised) = self.state.round.promised.get(leaver.member).cloned() {
            self.remove(&promised, Cause::Left(None));
            self.rebalance(Cause::Left(leaver.reason.map(Id::from)));
            return Ok(());
        }
        let (member, cause) = match leaver.instance {
            Some(instance) if leaver.member.is_empty() => {
                (Arc::clone(self.state.with_instance(instance).ok_or(GroupError::UnknownMember)?), Cause::Evicted)
            }
            _ => {
                let member = Arc::clone(self.state.member(leaver.member, leaver.instance)?);
                let (joined_at, poll_interval_ms) = (member.attendance.joined_at, member.rebalance_timeout_ms);
                let departure =
                    Departure { who: member.who(), reason: leaver.reason, connection, joined_at, poll_interval_ms };
                (member, self.cause_of(departure))
            }
        };
        self.remove(&member.id, cause);
        Ok(())
    }

    /// Removes a member and rebalances the others, or takes back a member id that nobody joined with.
    pub fn remove(&mut self, id: &Id, cause: Cause) {
        let state = self.state.to_mut();
        if state.round.promised.remove(id) {
            self.forget(id);
        } else if let Some(member) = state.members.shift_remove(id) {
            self.dismiss(&member, &GroupError::UnknownMember);
            self.tell_removal(member.who(), cause, member.session_timeout_ms);
            self.prepare_rebalance();
        }
    }

    /// Ends a member id's session, and any request of it that is waiting.
    pub(super) fn dismiss(&mut self, member: &Member, error: &GroupError) {
        self.step.effects.extend(member.attendance.joining.map(|token| Effect::Joined(token, Err(error.clone()))));
        self.step.effects.extend(member.attendance.syncing.map(|(token, _)| Effect::Synced(token, Err(error.clone()))));
        self.forget(&member.id);
    }

    pub(super) fn drop_gone_members(&mut self) {
        self.gone_members().iter().for_each(|id| self.remove(id, Cause::Gone));
    }

    pub fn on_gone(&mut self, gone: &[Id]) {
        let is_rebalancing = matches!(self.state.phase, Phase::Preparing | Phase::Completing);
        for id in gone {
            if is_rebalancing || self.state.round.promised.contains(id) {
                self.remove(id, Cause::Gone);
            }
        }
    }

    pub fn on_timer(&mut self, timer: &Timer) {
        match timer {
            Timer::Phase(_) => self.end_phase(),
            Timer::SecondRound(_) => self.stop_holding_syncs(),
            Timer::Session(_, id) => match self.state.members.get(id) {
                // Its session starts again with its answer.
                Some(member) if member.attendance.joining.is_some() || member.attendance.syncing.is_some() => {}
                member => {
                    let timeout_ms = member.map_or(0, |member| member.session_timeout_ms);
                    self.remove(id, Cause::SessionExpired { timeout_ms });
                }
            },
            _ => {}
        }
    }

    pub fn resume(&mut self) {
        for member in Vec::from_iter(self.state.members.values().cloned()) {
            self.renew_session(&member.id, member.session_timeout_ms);
            self.tell(Happening::Holds(member.who(), self.state.lanes(&member)));
        }
        self.step.timers.extend(self.groups.schedule_expiry(self.context).timers);
        if matches!(self.state.phase, Phase::Preparing | Phase::Completing) {
            // The requests that were waiting are lost, so the round starts over.
            self.state.to_mut().phase = Phase::Stable;
            self.rebalance(Cause::BrokerRestarted);
        }
    }
}
