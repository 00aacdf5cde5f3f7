//! The one request by which a member joins, stays, learns its assignment and leaves.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Member, Profile, Roster, Unit};
use crate::config::GroupConfig;
use crate::group::draft::{Departure, Draft};
use crate::group::streams::{StreamsBeat, StreamsNews};
use crate::group::{
    Caller, Context, Decision, GroupError, Groups, Happening, Id, Kind, Membership, Timer, Wait, check_id,
};
use crate::model::Pattern;

pub const JOIN_EPOCH: i32 = 0;
/// A static member leaves with this, and keeps its assignment for its successor.
pub const STEP_OUT_EPOCH: i32 = -2;

/// These heartbeats cannot be held, since the next one carries the member's answer, so they are made frequent instead.
const UNSETTLED_INTERVAL_MS: i32 = 10;
const SETTLED_INTERVAL_MS: i32 = 100;
/// The intervals grow with each so many members, which bounds the requests that one group makes.
const MEMBERS_PER_INTERVAL: usize = 25;

/// A part that is `None` has not changed since the member's last heartbeat.
#[derive(Clone, Debug)]
pub struct Beat {
    pub kind: Kind,
    pub group: Id,
    pub member: Id,
    pub epoch: i32,
    pub caller: Caller,
    pub instance: Option<Id>,
    pub rack: Option<Id>,
    pub rebalance_timeout_ms: Option<i32>,
    pub topics: Option<BTreeSet<Id>>,
    pub pattern: Option<Option<Pattern>>,
    pub assignor: Option<Id>,
    /// What it is working on.
    pub owned: Option<BTreeSet<Unit>>,
    pub streams: StreamsBeat,
}

#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub epoch: i32,
    pub interval_ms: i32,
    /// Set if the member may not know it.
    pub assignment: Option<Vec<Unit>>,
    pub streams: StreamsNews,
}

impl Beat {
    /// A heartbeat that says nothing new.
    pub fn new(kind: Kind, group: &str, member: &str, epoch: i32, caller: Caller) -> Self {
        let (instance, rack, rebalance_timeout_ms, topics, pattern, assignor, owned, streams) = Default::default();
        let (group, member) = (group.into(), member.into());
        Self {
            kind,
            group,
            member,
            epoch,
            caller,
            instance,
            rack,
            rebalance_timeout_ms,
            topics,
            pattern,
            assignor,
            owned,
            streams,
        }
    }

    fn check(&self, context: Context<'_>) -> Result<(), GroupError> {
        let is_blank = |text: &str| text.trim().is_empty();
        let (is_join, is_share) = (self.epoch == JOIN_EPOCH, self.kind == Kind::Share);
        let fault = if is_blank(&self.group) || is_blank(&self.member) {
            "it needs a group id and a member id"
        } else if [&self.instance, &self.rack].into_iter().flatten().any(|text| is_blank(text)) {
            "an instance id or a rack may be null, but not empty"
        } else if self.epoch < STEP_OUT_EPOCH || (self.epoch == STEP_OUT_EPOCH && self.instance.is_none()) {
            "an epoch below -1 is only for a static member, which steps out with -2"
        } else if is_join && !is_share && self.rebalance_timeout_ms.is_none() {
            "a join needs a rebalance timeout"
        } else if is_join && !is_share && self.owned.as_ref().is_none_or(|owned| !owned.is_empty()) {
            "a join must say that it owns nothing, with an empty list"
        } else if is_join
            && self.kind != Kind::Streams
            && self.pattern.is_none()
            && self.topics.as_ref().is_none_or(|topics| is_share && topics.is_empty())
        {
            "a join needs a subscription"
        } else if self.kind == Kind::Streams && is_join != self.streams.topology.is_some() {
            "a join, and only a join, carries the topology"
        } else {
            return self.check_offered(context);
        };
        Err(GroupError::Invalid(fault))
    }

    fn check_offered(&self, context: Context<'_>) -> Result<(), GroupError> {
        check_id(&self.group)?;
        let settings = context.settings;
        if self.kind != Kind::Share && !settings.group_coordinator_rebalance_protocols.contains(&self.kind.to_string())
        {
            return Err(GroupError::Disabled(self.kind));
        }
        let offered = || super::target::offered_assignors(settings);
        match &self.assignor {
            Some(name) if !offered().any(|offered| *offered == **name) => Err(GroupError::UnknownAssignor {
                name: name.to_string(),
                offered: Vec::from_iter(offered()).join(", "),
            }),
            _ => Ok(()),
        }
    }

    /// Whether it repeats everything, as a client does after any error.
    fn is_full(&self) -> bool {
        let is_subscribed = self.topics.is_some() || self.pattern.is_some();
        match self.kind {
            Kind::Share => is_subscribed,
            Kind::Streams => self.owned.is_some(),
            _ => is_subscribed && self.rebalance_timeout_ms.is_some() && self.owned.is_some(),
        }
    }

    /// The member's profile with this heartbeat's news, if there are any.
    fn revise(&self, old: &Profile) -> Option<Profile> {
        let is_news = self.is_full()
            || self.topics.is_some()
            || self.pattern.is_some()
            || self.assignor.is_some()
            || self.rack.is_some();
        if !(is_news || self.epoch == JOIN_EPOCH || self.rebalance_timeout_ms.is_some() || self.streams.has_profile()) {
            return None;
        }
        let new = Profile {
            client: self.caller.client.clone(),
            instance: self.instance.clone().or(old.instance.clone()),
            rack: self.rack.clone().or(old.rack.clone()),
            rebalance_timeout_ms: self.rebalance_timeout_ms.unwrap_or(old.rebalance_timeout_ms),
            topics: self.topics.as_ref().unwrap_or(&old.topics).clone(),
            pattern: self.pattern.as_ref().unwrap_or(&old.pattern).clone(),
            assignor: self.assignor.clone().or(old.assignor.clone()),
            classic: None,
            streams: self.streams.revise(&old.streams),
        };
        (new != *old).then_some(new)
    }
}

impl Groups {
    pub fn beat(&self, beat: &Beat, context: Context<'_>) -> Decision<Heard> {
        beat.check(context)?;
        let new = || Draft::new(self, &beat.group, Cow::Owned(Roster::new(beat.kind)), context);
        let mut draft = match self.membership(&beat.group) {
            Ok(Membership::Roster(roster)) if roster.head.kind == beat.kind => {
                Draft::of(self, &beat.group, roster, context)
            }
            // Kafka's "no such group" is fatal to clients, where this makes them join a broker that was wiped.
            Err(_) if beat.epoch != JOIN_EPOCH => return Err(GroupError::UnknownMember),
            Err(_) => new(),
            Ok(other) if beat.epoch != JOIN_EPOCH => return Err(other.wrong_kind(&beat.group)),
            Ok(other @ Membership::Classic(_)) if other.is_empty() && beat.kind != Kind::Share => new(),
            Ok(Membership::Classic(classic)) if beat.kind == Kind::Consumer => {
                Draft::of(self, &beat.group, classic, context).upgrade()?
            }
            Ok(other) => return Err(other.wrong_kind(&beat.group)),
        };
        let heard = if beat.epoch < 0 { draft.leave(beat)? } else { draft.beat(beat)? };
        Ok(draft.finish().map(|()| heard))
    }
}

impl Draft<'_, Roster> {
    fn beat(&mut self, beat: &Beat) -> Result<Heard, GroupError> {
        let (id, config) = (&beat.member, self.config());
        if beat.instance.is_none() && self.state.members.get(id).is_none_or(|member| member.profile.instance.is_none())
        {
            self.seen(id, beat.caller.connection);
        }
        if beat.epoch == JOIN_EPOCH {
            self.adopt_topology(&beat.streams)?;
            // What a member that starts over leaves out stays as it was.
            let predecessor = || self.state.with_instance(beat.instance.as_ref()?);
            let known = self.state.members.get(id).or_else(predecessor).map(|member| Profile::clone(&member.profile));
            let known = known.unwrap_or_else(|| Profile::new(beat.caller.client.clone()));
            let profile = beat.revise(&known).unwrap_or(known);
            self.admit(id, profile)?;
        } else {
            let member = self.state.identified(id, beat.instance.as_deref())?;
            member.check_epoch(beat)?;
            if let Some(profile) = beat.revise(&member.profile) {
                self.revise(id, profile);
            }
        }
        self.check_tasks(beat)?;
        self.note_streams_requests(beat, &config);
        self.update_targets(&config);
        let has_moved = self.reconcile(id, beat.owned.as_ref());

        let member = Arc::clone(&self.state.members[id]);
        self.renew_session(id, self.session_timeout_ms(&member, &config));
        let interval_ms = self.interval_ms(&config);
        if has_moved && interval_ms < timings(beat.kind, &config).1 {
            self.tell(Happening::Spared(Wait::NextHeartbeat, timings(beat.kind, &config).1.into()));
        }
        // A Streams member lists its tasks often, so only a list that is wrong suggests that an answer was lost.
        let is_up_to_date = || beat.owned.as_ref().is_some_and(|owned| owned.iter().eq(member.assigned.keys()));
        let may_not_know = beat.is_full() && !(beat.kind == Kind::Streams && is_up_to_date());
        let must_tell = has_moved || beat.epoch == JOIN_EPOCH || may_not_know;
        Ok(Heard {
            epoch: member.epoch,
            interval_ms,
            assignment: must_tell.then(|| member.assigned.keys().cloned().collect()),
            streams: self.streams_news(beat, &config),
        })
    }

    fn leave(&mut self, beat: &Beat) -> Result<Heard, GroupError> {
        let member = Arc::clone(self.state.identified(&beat.member, beat.instance.as_deref())?);
        self.note_streams_requests(beat, &self.config());
        if beat.epoch == STEP_OUT_EPOCH {
            self.set_timer(Timer::Straggler(self.id.clone(), member.id.clone()), None);
            let member = self.member_mut(&beat.member);
            member.epoch = STEP_OUT_EPOCH;
            member.revoking.clear();
        } else {
            let (joined_at, poll_interval_ms) = (member.joined_at, member.profile.rebalance_timeout_ms);
            let connection = beat.caller.connection;
            let cause =
                self.cause_of(Departure { who: member.who(), reason: None, connection, joined_at, poll_interval_ms });
            self.remove(&member.id, cause);
        }
        Ok(Heard { epoch: beat.epoch, ..Heard::default() })
    }

    pub(super) fn config(&self) -> GroupConfig {
        self.context.configs.group_config(self.context.settings, &self.id)
    }

    pub(super) fn session_timeout_ms(&self, member: &Member, config: &GroupConfig) -> i32 {
        member.profile.classic.as_ref().map_or(timings(self.state.head.kind, config).0, |seat| seat.session_timeout_ms)
    }

    /// Whether somebody set this group config, which lacks its prefix, for the group or for the broker.
    pub(super) fn is_chosen(&self, suffix: &str) -> bool {
        let name = format!("group.{}.{suffix}", self.state.head.kind);
        self.context.settings.is_set(&name)
            || self.context.configs.group_overrides(&self.id).contains_key(&name["group.".len()..])
    }

    fn interval_ms(&self, config: &GroupConfig) -> i32 {
        let Roster { head, members, is_unsettled, layout, .. } = &*self.state;
        let kafkas_ms = timings(head.kind, config).1;
        if self.context.settings.strict || self.is_chosen("heartbeat.interval.ms") {
            return kafkas_ms;
        }
        let is_busy = *is_unsettled || layout.awaits_internal_topics();
        let quick_ms = if is_busy { UNSETTLED_INTERVAL_MS } else { SETTLED_INTERVAL_MS };
        kafkas_ms.min(quick_ms * members.len().div_ceil(MEMBERS_PER_INTERVAL) as i32)
    }
}

/// The session timeout and Kafka's heartbeat interval.
fn timings(kind: Kind, config: &GroupConfig) -> (i32, i32) {
    match kind {
        Kind::Share => (config.share_session_timeout_ms, config.share_heartbeat_interval_ms),
        Kind::Streams => (config.streams_session_timeout_ms, config.streams_heartbeat_interval_ms),
        Kind::Consumer | Kind::Classic => (config.consumer_session_timeout_ms, config.consumer_heartbeat_interval_ms),
    }
}
