//! JoinGroup.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::{Attendance, Classic, Member, Phase, Protocols};
use crate::group::draft::Draft;
use crate::group::{
    Caller, Cause, Context, Effect, Event, GroupError, Groups, Happening, Id, Kind, Membership, Token, Who, check_id,
};
use crate::model::{Quoted, Step};

/// Leaves a member id far below the longest string that a response can hold.
const MAX_ID_PREFIX_BYTES: usize = 1_000;

#[derive(Clone, Debug)]
pub struct Join {
    pub group: Id,
    /// Empty for a new member.
    pub member: Id,
    pub instance: Option<Id>,
    pub caller: Caller,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    pub protocol_type: Id,
    pub protocols: Protocols,
    pub reason: Option<Id>,
    /// Whether a new dynamic member is first told its id, and then joins with it.
    pub asks_for_id: bool,
    /// Whether a leader can be told to leave the assignment as it is.
    pub can_skip_assignment: bool,
    /// Whether it joins before it knows its topics' partitions, and so could assign none as a new group's leader.
    pub learns_topics_late: bool,
    /// The random part of a new member's id.
    pub nonce: Uuid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Joined {
    pub member: Id,
    pub generation: i32,
    pub protocol_type: Option<Id>,
    pub protocol: Option<Id>,
    pub leader: Option<Id>,
    /// For the leader, each member with its metadata.
    pub members: Vec<(Who, Bytes)>,
    pub skip_assignment: bool,
}

impl Join {
    /// The id that the member has, or else a new one.
    pub(in crate::group) fn member_id(&self) -> Id {
        if !self.member.is_empty() {
            return self.member.clone();
        }
        let prefix = self.instance.as_ref().unwrap_or(&self.caller.client.id);
        format!("{}-{}", &prefix[..prefix.floor_char_boundary(MAX_ID_PREFIX_BYTES)], self.nonce).into()
    }

    pub(in crate::group) fn needs_id_first(&self) -> bool {
        self.member.is_empty() && self.instance.is_none() && self.asks_for_id
    }

    /// Checks that the member has a protocol in common with all `others`.
    pub(in crate::group) fn check_protocols<'a>(
        &self,
        protocol_type: Option<&str>,
        others: impl Iterator<Item = &'a Protocols> + Clone,
    ) -> Result<(), GroupError> {
        let is_shared = |name: &Id| others.clone().all(|protocols| protocols.iter().any(|(other, _)| other == name));
        let names = |protocols: &Protocols| {
            Vec::from_iter(protocols.iter().map(|(name, _)| Quoted(name).to_string())).join(", ")
        };
        let cause = match protocol_type {
            _ if self.protocol_type.is_empty() || self.protocols.is_empty() => "it names no protocol".into(),
            Some(theirs) if *theirs != *self.protocol_type => {
                format!("its protocol type is {}, and the group's is {}", Quoted(&self.protocol_type), Quoted(theirs))
            }
            _ if self.protocols.iter().any(|(name, _)| is_shared(name)) => return Ok(()),
            _ => {
                let lacks = |protocols: &&Protocols| !protocols.iter().any(|(name, _)| *name == self.protocols[0].0);
                let (own, theirs) = (names(&self.protocols), others.clone().find(lacks).map(names).unwrap_or_default());
                let mixed = own.contains("cooperative") != theirs.contains("cooperative");
                format!(
                    "it offers the assignors {own}, and the group uses {theirs}. {}Give every member the same \
                     partition.assignment.strategy",
                    if mixed { "Its eager and cooperative assignors cannot be mixed. " } else { "" }
                )
            }
        };
        Err(GroupError::InconsistentProtocol(cause))
    }
}

impl Groups {
    /// The answer comes as an effect that bears `token`, in this step or a later one.
    pub fn join(&self, join: &Join, token: Token, context: Context<'_>) -> Step<Self> {
        self.try_join(join, token, context).unwrap_or_else(|error| {
            let mut step = Step::default();
            if matches!(
                error,
                GroupError::InconsistentProtocol(_) | GroupError::SessionTimeout { .. } | GroupError::Full(_)
            ) {
                let client_id = join.caller.client.id.clone();
                let who = Who { member_id: join.member.clone(), client_id, instance_id: join.instance.clone() };
                step =
                    step.event(Event { group: join.group.clone(), happening: Happening::Refused(who, error.clone()) });
            }
            step.effect(Effect::Joined(token, Err(error)))
        })
    }

    fn try_join(&self, join: &Join, token: Token, context: Context<'_>) -> Result<Step<Self>, GroupError> {
        check_id(&join.group)?;
        let (least, most) =
            (context.settings.group_min_session_timeout_ms, context.settings.group_max_session_timeout_ms);
        if !(least..=most).contains(&join.session_timeout_ms) {
            return Err(GroupError::SessionTimeout { asked: join.session_timeout_ms, least, most });
        }
        let state = match self.membership(&join.group) {
            Ok(Membership::Classic(classic)) => Cow::Borrowed(classic),
            Ok(Membership::Roster(roster)) if roster.head.kind == Kind::Consumer && !roster.members.is_empty() => {
                return Draft::of(self, &join.group, roster, context).join_as_classic(join, token);
            }
            Ok(Membership::Roster(roster)) if roster.head.kind == Kind::Share || !roster.members.is_empty() => {
                let cause =
                    format!("it is a classic member, and this is a {} group. Use another group.id", roster.head.kind);
                return Err(GroupError::InconsistentProtocol(cause));
            }
            _ if !join.member.is_empty() => return Err(GroupError::UnknownMember),
            _ => Cow::Owned(Classic::default()),
        };
        let mut draft = Draft::new(self, &join.group, state, context);
        draft.is_durable = matches!(self.membership(&join.group), Ok(Membership::Roster(_)));
        draft.join(join, token)?;
        Ok(draft.finish())
    }
}

impl Draft<'_, Classic> {
    fn join(&mut self, join: &Join, token: Token) -> Result<(), GroupError> {
        let id = join.member_id();
        if join.instance.is_none() {
            self.seen(&id, join.caller.connection);
        }
        // A restarted application must not be refused on account of its predecessor.
        self.drop_gone_members();
        let predecessor = join.instance.as_ref().filter(|_| join.member.is_empty());
        let predecessor = predecessor.and_then(|instance| self.state.with_instance(instance)).cloned();

        let limit = self.context.settings.group_max_size;
        if predecessor.is_none() && !self.state.members.contains_key(&id) && self.state.members.len() >= limit as usize
        {
            return Err(GroupError::Full(limit));
        }
        let protocol_type = self.state.protocol_type.as_deref().filter(|_| self.state.phase != Phase::Empty);
        join.check_protocols(protocol_type, self.state.members.values().map(|member| &member.protocols))?;

        if let Some(predecessor) = predecessor {
            self.replace(&predecessor, &id, join, token);
        } else if join.needs_id_first() {
            self.state.to_mut().round.promised.insert(id.clone());
            self.renew_session(&id, join.session_timeout_ms);
            self.keep_gathering();
            self.step.effects.push(Effect::Joined(token, Err(GroupError::MemberIdRequired(id))));
        } else if join.member.is_empty() || self.state.round.promised.contains(&id) {
            self.add(id, join, token);
        } else {
            let member = Arc::clone(self.state.member(&id, join.instance.as_deref())?);
            self.rejoin(&member, join, token);
        }
        if join.learns_topics_late {
            self.gather_to_the_end();
        }
        Ok(())
    }

    fn add(&mut self, id: Id, join: &Join, token: Token) {
        let member = Member {
            id: id.clone(),
            instance: join.instance.clone(),
            client: join.caller.client.clone(),
            session_timeout_ms: join.session_timeout_ms,
            rebalance_timeout_ms: join.rebalance_timeout_ms,
            protocols: Vec::new(),
            assignment: Bytes::new(),
            attendance: Attendance::default(),
        };
        self.tell(Happening::Triggered(Cause::Joined, Some(member.who())));
        let state = self.state.to_mut();
        state.round.promised.remove(&id);
        state.protocol_type = Some(join.protocol_type.clone());
        state.members.insert(id.clone(), Arc::new(member));
        self.keep_gathering();
        self.wait_in_join(&id, join, token);
    }

    fn rejoin(&mut self, member: &Member, join: &Join, token: Token) {
        let is_unchanged = member.protocols == join.protocols;
        let is_leader = self.state.leader.as_ref() == Some(&member.id);
        match self.state.phase {
            // It has missed its answer. The leader of a stable group may have seen a reason to assign again.
            Phase::Completing | Phase::Stable if is_unchanged && !(is_leader && self.state.phase == Phase::Stable) => {
                self.step.effects.push(Effect::Joined(token, Ok(self.state.joined(&member.id))));
                self.heard_from(member, join.caller.connection);
                return;
            }
            _ => {}
        }
        let is_resubscribed =
            self.state.subscription(&member.protocols).topics != self.state.subscription(&join.protocols).topics;
        let cause = match &join.reason {
            _ if is_resubscribed => Some(Cause::SubscriptionChanged),
            _ if self.state.phase == Phase::Preparing => None,
            _ if member.attendance.must_revoke => Some(Cause::Revoked),
            Some(reason) if reason.contains("metadata has changed") => Some(Cause::PartitionsChanged(None)),
            reason => Some(Cause::Rejoined(reason.clone().filter(|reason| !reason.is_empty()))),
        };
        if let Some(cause) = cause {
            self.tell(Happening::Triggered(cause, Some(member.who())));
        }
        self.wait_in_join(&member.id, join, token);
    }

    /// Puts a restarted static member in its predecessor's place.
    fn replace(&mut self, old: &Member, id: &Id, join: &Join, token: Token) {
        self.dismiss(old, &GroupError::FencedInstance);
        let state = self.state.to_mut();
        let former_leader = state.leader.clone();
        if former_leader.as_ref() == Some(&old.id) {
            state.leader = Some(id.clone());
        }
        let (place, ..) = state.members.shift_remove_full(&old.id).expect("it was found by its instance id");
        let member = Member { id: id.clone(), attendance: Attendance::default(), ..old.clone() };
        state.members.shift_insert(place, id.clone(), Arc::new(member));
        self.update(id, join);

        let member = Arc::clone(&self.state.members[id]);
        if self.state.phase != Phase::Stable || self.state.vote() != self.state.protocol {
            self.tell(Happening::Triggered(Cause::Joined, Some(member.who())));
            return self.wait_in_join(id, join, token);
        }
        let mut joined = self.state.joined(id);
        if join.can_skip_assignment {
            joined.skip_assignment = !joined.members.is_empty();
        } else {
            // Taking itself for a follower is the only way for an older client not to assign.
            (joined.leader, joined.members) = (former_leader, Vec::new());
        }
        self.is_durable = true;
        self.step.effects.push(Effect::Joined(token, Ok(joined)));
        self.heard_from(&member, join.caller.connection);
        self.tell(Happening::Returned(member.who()));
    }

    fn update(&mut self, id: &Id, join: &Join) {
        let now = self.context.now.instant;
        let member = self.member_mut(id);
        member.client = join.caller.client.clone();
        (member.session_timeout_ms, member.rebalance_timeout_ms) = (join.session_timeout_ms, join.rebalance_timeout_ms);
        member.protocols = join.protocols.clone();
        member.attendance.joined_at = Some(now);
    }

    fn wait_in_join(&mut self, id: &Id, join: &Join, token: Token) {
        self.update(id, join);
        self.prepare_rebalance();
        if let Some(superseded) = self.member_mut(id).attendance.joining.replace(token) {
            self.step.effects.push(Effect::Joined(superseded, Err(GroupError::RebalanceInProgress)));
        }
        let member = &self.state.members[id];
        // An eager member has given up everything by now, and a cooperative one says what it keeps.
        let kept = &self.state.subscription(&member.protocols).owned & &self.state.lanes(member);
        let who = member.who();
        self.state.to_mut().round.latest = Some(who.clone());
        self.tell(Happening::Holds(who, kept));
    }
}

impl Classic {
    /// The answer to a member's join in this generation.
    pub(super) fn joined(&self, id: &Id) -> Joined {
        let protocol = self.protocol.as_deref().unwrap_or_default();
        let members = self.members.values().filter(|_| self.leader.as_ref() == Some(id));
        Joined {
            member: id.clone(),
            generation: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            members: members
                .map(|member| (member.who(), member.metadata(protocol).cloned().unwrap_or_default()))
                .collect(),
            skip_assignment: false,
        }
    }
}
