//! Starting a rebalance, and ending its join phase.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Classic, Gathering, Member, Phase};
use crate::group::draft::Draft;
use crate::group::{Cause, Effect, GroupError, Happening, Id, Kind, Timer, Wait};

/// Enough for members that were started together to share a generation.
const QUICK_DELAY_MS: i64 = 20;
const MAX_QUICK_DELAY_MS: i64 = 200;
/// How often a client refreshes its metadata by default.
const METADATA_MAX_AGE_MS: i64 = 300_000;

impl Classic {
    /// Each member votes for its first choice among the protocols that all have. A tie goes to the oldest member's.
    pub(in crate::group) fn vote(&self) -> Option<Id> {
        let (_, oldest) = self.members.first()?;
        let shared = oldest
            .protocols
            .iter()
            .filter(|(name, _)| self.members.values().all(|member| member.metadata(name).is_some()));
        let mut votes: HashMap<_, usize> = shared.map(|(name, _)| (name, 0)).collect();
        for member in self.members.values() {
            let choice = member.protocols.iter().find(|(name, _)| votes.contains_key(name))?;
            votes.entry(&choice.0).and_modify(|count| *count += 1);
        }
        oldest.protocols.iter().rev().map(|(name, _)| name).max_by_key(|name| votes.get(name)).cloned()
    }

    fn rebalance_timeout_ms(&self) -> i32 {
        self.members.values().map(|member| member.rebalance_timeout_ms).max().unwrap_or(0)
    }
}

impl Draft<'_, Classic> {
    pub fn rebalance(&mut self, cause: Cause) {
        if self.state.phase != Phase::Empty {
            self.tell(Happening::Triggered(cause, None));
            self.prepare_rebalance();
        }
    }

    pub fn topic_grew(&mut self, topic: &Id) {
        self.rebalance(Cause::PartitionsChanged(Some(topic.clone())));
        self.tell(Happening::Spared(Wait::MetadataRefresh, METADATA_MAX_AGE_MS));
    }

    /// Asks every member to join, unless that has been done.
    pub(super) fn prepare_rebalance(&mut self) {
        let phase = std::mem::replace(&mut self.state.to_mut().phase, Phase::Preparing);
        if phase == Phase::Preparing {
            return;
        }
        self.state.to_mut().round.has_skipped_assigning |= phase == Phase::Completing;
        self.answer_syncs(|_| Some(Err(GroupError::RebalanceInProgress)));
        self.drop_gone_members();
        self.stir(self.state.topics().unwrap_or_default());

        let (now, timeout_ms) = (self.context.now, self.state.rebalance_timeout_ms());
        if phase != Phase::Empty {
            self.set_timer(Timer::Phase(self.id.clone()), Some(now.after_ms(timeout_ms)));
            if self.state.members.is_empty() {
                // Promised ids alone give no rebalance timeout, so nothing waits for them.
                self.complete_join();
            }
            return;
        }
        let (delay_ms, most_ms) = self
            .kafkas_delay_ms()
            .map_or((QUICK_DELAY_MS, MAX_QUICK_DELAY_MS), |delay_ms| (delay_ms, timeout_ms.into()));
        self.state.to_mut().round.gathering = Some(Gathering { ends_at: now.after_ms(most_ms), has_newcomers: false });
        self.set_timer(Timer::Phase(self.id.clone()), Some(now.after_ms(delay_ms)));
        if self.kafkas_delay_ms().is_none() {
            self.tell(Happening::Spared(
                Wait::InitialDelay,
                self.context.settings.group_initial_rebalance_delay_ms.into(),
            ));
        }
    }

    fn kafkas_delay_ms(&self) -> Option<i64> {
        let settings = self.context.settings;
        settings.needless_wait_ms("group.initial.rebalance.delay.ms", settings.group_initial_rebalance_delay_ms)
    }

    /// A newcomer makes a new group wait a little longer for more.
    pub(super) fn keep_gathering(&mut self) {
        let Some(Gathering { ends_at, .. }) = self.state.round.gathering else { return };
        if self.kafkas_delay_ms().is_some() {
            self.state.to_mut().round.gathering = Some(Gathering { ends_at, has_newcomers: true });
        } else {
            self.set_timer(Timer::Phase(self.id.clone()), Some(ends_at.min(self.context.now.after_ms(QUICK_DELAY_MS))));
        }
    }

    /// Makes a new group's short wait as long as it may be.
    pub(super) fn gather_to_the_end(&mut self) {
        if let (Some(Gathering { ends_at, .. }), None) = (self.state.round.gathering, self.kafkas_delay_ms()) {
            self.set_timer(Timer::Phase(self.id.clone()), Some(ends_at));
        }
    }

    pub(super) fn complete_if_all_joined(&mut self) {
        let Classic { phase, round, members, .. } = &*self.state;
        let is_waiting =
            !round.promised.is_empty() || members.values().any(|member| member.attendance.joining.is_none());
        if *phase == Phase::Preparing && !is_waiting && (round.gathering.is_none() || members.is_empty()) {
            self.complete_join();
        }
    }

    pub(super) fn end_phase(&mut self) {
        let now = self.context.now;
        if let (Some(Gathering { ends_at, has_newcomers: true }), Some(delay_ms)) =
            (self.state.round.gathering, self.kafkas_delay_ms())
            && ends_at > now.instant
        {
            self.state.to_mut().round.gathering = Some(Gathering { ends_at, has_newcomers: false });
            return self.set_timer(Timer::Phase(self.id.clone()), Some(ends_at.min(now.after_ms(delay_ms))));
        }
        let was_joining = self.state.phase == Phase::Preparing;
        let is_late = |member: &&Arc<Member>| match was_joining {
            true => member.attendance.joining.is_none() && member.instance.is_none(),
            false => member.attendance.owes_sync,
        };
        let late: Vec<_> = self.state.members.values().filter(is_late).map(|member| member.id.clone()).collect();
        let timeout_ms = self.state.rebalance_timeout_ms();
        late.iter().for_each(|id| self.remove(id, Cause::RebalanceTimeout { timeout_ms }));
        if was_joining {
            self.complete_join();
        }
    }

    /// Starts the next generation with those who have joined, and the static members who have not.
    fn complete_join(&mut self) {
        let (now, timer) = (self.context.now, Timer::Phase(self.id.clone()));
        let deadline = now.after_ms(self.state.rebalance_timeout_ms().max(1));
        self.set_timer(timer, (!self.state.members.is_empty()).then_some(deadline));
        let state = self.state.to_mut();
        let has_joined = |id: &&Id| state.members.get(*id).is_some_and(|member| member.attendance.joining.is_some());
        let leader = state.leader.iter().chain(state.members.keys()).find(has_joined).cloned();
        if leader.is_none() && !state.members.is_empty() {
            // Only absent static members are left. One will come back, or their sessions will end.
            return;
        }
        (state.generation, state.leader, state.protocol) = (state.generation + 1, leader, state.vote());
        (state.round.gathering, state.round.expects_second, state.round.holds_syncs) = (None, false, false);
        let latest = state.round.latest.take();
        if state.members.is_empty() {
            (state.phase, state.emptied_ms) = (Phase::Empty, Some(now.wall_ms));
            self.is_durable = true;
            return self.tell_settled(None);
        }
        state.phase = Phase::Completing;
        for member in Vec::from_iter(self.state.members.values().cloned()) {
            let attendance = &mut self.member_mut(&member.id).attendance;
            attendance.owes_sync = attendance.joining.is_some();
            if let Some(token) = attendance.joining.take() {
                self.step.effects.push(Effect::Joined(token, Ok(self.state.joined(&member.id))));
                self.renew_session(&member.id, member.session_timeout_ms);
            }
        }
        self.tell(Happening::Gathered(latest));
    }

    pub(super) fn tell_settled(&mut self, last: Option<crate::group::Who>) {
        let Classic { generation, members, protocol, round, .. } = &*self.state;
        let (generation, member_count, assignor, continues) =
            (*generation, members.len(), protocol.clone(), round.expects_second);
        self.tell(Happening::Settled { kind: Kind::Classic, generation, member_count, assignor, last, continues });
    }
}
