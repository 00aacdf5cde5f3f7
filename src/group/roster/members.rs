//! Members coming, changing and going.

use std::sync::Arc;

use super::{JOIN_EPOCH, Member, Profile, Roster};
use crate::group::draft::Draft;
use crate::group::{Cause, GroupError, Happening, Id, Kind, Timer, Who};

impl Draft<'_, Roster> {
    /// Raises the group's epoch, so that the next heartbeat assigns again.
    pub fn rebalance(&mut self, cause: Cause, who: Option<Who>) {
        self.tell(Happening::Triggered(cause, who));
        self.raise_epoch();
    }

    fn raise_epoch(&mut self) {
        let state = self.state.to_mut();
        state.head.epoch += 1;
        if !std::mem::replace(&mut state.is_unsettled, true) {
            self.drop_gone_members();
        }
        self.read_topics();
    }

    /// Takes in a member that joins: a new one, one that starts over, or a static member's successor.
    pub(super) fn admit(&mut self, id: &Id, profile: Profile) -> Result<(), GroupError> {
        self.drop_gone_members();
        let predecessor = profile.instance.as_ref().and_then(|instance| self.state.with_instance(instance));
        match predecessor.filter(|old| old.id != *id || old.profile.classic.is_none()).cloned() {
            // A classic member has no way to step out.
            Some(old) if old.is_away() || old.profile.classic.is_some() || profile.classic.is_some() => {
                self.succeed(&old, id)
            }
            Some(_) => return Err(GroupError::UnreleasedInstance),
            None if self.state.members.contains_key(id) => {}
            None => return self.add(id, profile),
        }
        self.member_mut(id).joined_at = Some(self.context.now.instant);
        self.revise(id, profile);
        Ok(())
    }

    fn add(&mut self, id: &Id, profile: Profile) -> Result<(), GroupError> {
        let settings = self.context.settings;
        let limit = match self.state.head.kind {
            Kind::Share => settings.group_share_max_size,
            Kind::Streams => settings.group_streams_max_size,
            Kind::Consumer | Kind::Classic => settings.group_consumer_max_size,
        };
        if self.state.members.len() >= limit as usize {
            return Err(GroupError::Full(limit));
        }
        let member = Member { joined_at: Some(self.context.now.instant), ..Member::new(id.clone(), profile) };
        let (who, is_first) = (member.who(), self.state.members.is_empty());
        self.state.to_mut().members.insert(id.clone(), Arc::new(member));
        self.rebalance(Cause::Joined, Some(who));
        if is_first {
            self.delay_first_assignment();
        }
        Ok(())
    }

    fn succeed(&mut self, old: &Member, id: &Id) {
        self.discard(&old.id);
        let member = Member { id: id.clone(), epoch: JOIN_EPOCH, previous_epoch: JOIN_EPOCH, ..old.clone() };
        self.tell(Happening::Returned(member.who()));
        self.state.to_mut().members.insert(id.clone(), Arc::new(member));
    }

    pub(super) fn revise(&mut self, id: &Id, profile: Profile) {
        let assignor = self.favourite_assignor();
        let old = std::mem::replace(&mut self.member_mut(id).profile, Arc::new(profile));
        let member = &self.state.members[id];
        let new = &member.profile;
        let is_resubscribed =
            (&old.topics, &old.pattern, assignor) != (&new.topics, &new.pattern, self.favourite_assignor());
        if is_resubscribed || (self.state.head.kind == Kind::Streams && new.needs_other_tasks_than(&old)) {
            self.rebalance(Cause::SubscriptionChanged, Some(member.who()));
        }
    }

    pub fn remove(&mut self, id: &Id, cause: Cause) {
        let Some(member) = self.discard(id) else { return };
        self.tell_removal(member.who(), cause, self.session_timeout_ms(&member, &self.config()));
        self.raise_epoch();
        if self.state.members.is_empty() {
            let head = &mut self.state.to_mut().head;
            (head.shutdown_by, head.target_epoch) = (None, head.epoch);
        }
    }

    pub(super) fn discard(&mut self, id: &Id) -> Option<Arc<Member>> {
        self.forget(id);
        self.set_timer(Timer::Straggler(self.id.clone(), id.clone()), None);
        self.state.to_mut().members.remove(id)
    }

    fn drop_gone_members(&mut self) {
        self.gone_members().iter().for_each(|id| self.remove(id, Cause::Gone));
    }

    pub fn on_gone(&mut self, gone: &[Id]) {
        if self.state.is_unsettled {
            gone.iter().for_each(|id| self.remove(id, Cause::Gone));
        }
    }

    pub fn on_timer(&mut self, timer: &Timer, id: &Id) {
        let Some(member) = self.state.members.get(id) else { return };
        let cause = match timer {
            Timer::Straggler(..) => Cause::RebalanceTimeout { timeout_ms: member.profile.rebalance_timeout_ms },
            _ => Cause::SessionExpired { timeout_ms: self.session_timeout_ms(member, &self.config()) },
        };
        self.remove(id, cause);
    }

    /// Starts or stops the time in which a member has to do its part of a rebalance.
    pub(super) fn expect_progress(&mut self, member: &Member, expected: bool) {
        let deadline = expected.then(|| self.context.now.after_ms(member.profile.rebalance_timeout_ms));
        self.set_timer(Timer::Straggler(self.id.clone(), member.id.clone()), deadline);
    }

    pub fn resume(&mut self) {
        let config = self.config();
        for member in Vec::from_iter(self.state.members.values().cloned()) {
            self.renew_session(&member.id, self.session_timeout_ms(&member, &config));
            self.expect_progress(&member, !member.revoking.is_empty());
            self.tell(Happening::Holds(member.who(), member.lanes(self.context.topics)));
        }
        // The broker may have stopped between a topic's change and this group's hearing of it.
        self.notice_topics(None);
    }
}
