//! A working copy of one group's membership, with all that has been decided about it so far.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Instant;

use super::{Cause, Change, Context, Effect, Event, Groups, Happening, Id, Timer, Wait, Who, presence};
use crate::model::{ConnectionId, Step};

/// How long a member that left without a reason has to stay connected for that to count as a poll timeout.
const SUSPICION_MS: i32 = 1_000;

pub struct Draft<'a, State: Clone> {
    pub groups: &'a Groups,
    pub context: Context<'a>,
    pub id: Id,
    /// Copied at the first change, so that a heartbeat that changes nothing costs nothing.
    pub state: Cow<'a, State>,
    /// Whether a classic group has reached a state that a restart must find. A roster journals every change.
    pub is_durable: bool,
    pub step: Step<Groups>,
}

/// A member that says that it is leaving.
pub struct Departure<'a> {
    pub who: Who,
    pub reason: Option<&'a str>,
    pub connection: ConnectionId,
    pub joined_at: Option<Instant>,
    pub poll_interval_ms: i32,
}

impl<'a, State: Clone> Draft<'a, State> {
    pub fn of(groups: &'a Groups, id: &str, state: &'a State, context: Context<'a>) -> Self {
        Self::new(groups, id, Cow::Borrowed(state), context)
    }

    pub fn new(groups: &'a Groups, id: &str, state: Cow<'a, State>, context: Context<'a>) -> Self {
        Self { groups, context, id: groups.intern(id), state, is_durable: false, step: Step::default() }
    }

    /// Goes on with the group under another protocol.
    pub fn turn_into<Next: Clone>(self, state: Next) -> Draft<'a, Next> {
        let Self { groups, context, id, step, .. } = self;
        Draft { groups, context, id, state: Cow::Owned(state), is_durable: true, step }
    }

    pub fn tell(&mut self, happening: Happening) {
        self.step.events.push(Event { group: self.id.clone(), happening });
    }

    pub fn set_timer(&mut self, timer: Timer, deadline: Option<Instant>) {
        self.step.timers.push((timer, deadline));
    }

    pub fn stir(&mut self, topics: BTreeSet<Id>) {
        if !self.context.settings.strict {
            self.step.effects.push(Effect::Stirred(self.id.clone(), topics));
        }
    }

    pub fn renew_session(&mut self, member: &Id, timeout_ms: i32) {
        self.set_timer(Timer::Session(self.id.clone(), member.clone()), Some(self.context.now.after_ms(timeout_ms)));
    }

    /// Notes the connection that carried a dynamic member's latest request.
    pub fn seen(&mut self, member: &Id, connection: ConnectionId) {
        let key = (self.id.clone(), member.clone());
        if !self.context.settings.strict && !self.groups.presence.is_on(&key, connection) {
            self.step.changes.push(Change::Presence(presence::Change::Seen(key, connection)));
        }
    }

    /// Those of the group's members that are gone, other than the one that is asking.
    pub fn gone_members(&self) -> Vec<Id> {
        let is_back = |member: &Id| {
            let mut changes = self.step.changes.iter();
            changes.any(
                |change| matches!(change, Change::Presence(presence::Change::Seen((_, seen), _)) if seen == member),
            )
        };
        self.groups.presence.gone(&self.id).filter(|member| !is_back(member)).cloned().collect()
    }

    /// Drops all that is kept about a member outside its group.
    pub fn forget(&mut self, member: &Id) {
        self.set_timer(Timer::Session(self.id.clone(), member.clone()), None);
        self.step.changes.push(Change::Presence(presence::Change::Forgotten((self.id.clone(), member.clone()))));
    }

    pub fn tell_removal(&mut self, who: Who, cause: Cause, session_timeout_ms: i32) {
        let is_gone = cause == Cause::Gone;
        self.tell(Happening::Triggered(cause, Some(who.clone())));
        self.tell(Happening::Holds(who, BTreeSet::new()));
        if is_gone {
            self.tell(Happening::Spared(Wait::SessionTimeout, session_timeout_ms.into()));
        }
    }

    /// Works out why a member leaves. One that gives no reason, when it could have missed a poll, is watched: a closing
    /// consumer closes its connection at once, and a stalled one keeps it.
    pub fn cause_of(&mut self, departure: Departure<'_>) -> Cause {
        let Departure { who, reason, connection, joined_at, poll_interval_ms: interval_ms } = departure;
        let could_have_stalled =
            |joined: Instant| (self.context.now.instant - joined).as_millis() as i64 >= interval_ms.into();
        match reason.filter(|reason| !reason.is_empty()) {
            Some(reason) if reason.contains("poll timeout") => Cause::PollTimeout { interval_ms, inferred: false },
            None if interval_ms > 0 && joined_at.is_some_and(could_have_stalled) => {
                let suspect = presence::Suspect { group: self.id.clone(), who, interval_ms };
                self.step.changes.push(Change::Presence(presence::Change::Suspected(connection, Some(suspect))));
                self.set_timer(Timer::Suspicion(connection), Some(self.context.now.after_ms(SUSPICION_MS)));
                Cause::PollTimeout { interval_ms, inferred: true }
            }
            reason => Cause::Left(reason.map(Id::from)),
        }
    }
}
