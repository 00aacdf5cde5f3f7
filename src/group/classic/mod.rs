//! Classic groups: every member joins, the leader assigns, and every member syncs.

mod join;
mod rebalance;
mod session;
mod sync;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::join::{Join, Joined};
pub use self::session::Leaver;
pub use self::sync::{Sync, Synced};
use super::draft::Draft;
use super::embedded::{Assignment, CONSUMER, Subscription};
use super::{Change, Claim, Client, GroupError, Groups, Id, Lane, Membership, Record, Token, Who};
use crate::model::Step;

/// Each protocol's name and metadata, the most wanted first.
pub type Protocols = Vec<(Id, Bytes)>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Classic {
    pub generation: i32,
    pub phase: Phase,
    pub protocol_type: Option<Id>,
    pub protocol: Option<Id>,
    pub leader: Option<Id>,
    /// In the order in which they joined.
    pub members: IndexMap<Id, Arc<Member>>,
    /// When the group last became empty.
    pub emptied_ms: Option<i64>,
    #[serde(skip)]
    pub(super) round: Round,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Left by a join.
    #[default]
    Empty,
    /// Left once every member has joined, or the slow ones have been dropped.
    Preparing,
    /// Left by the leader's sync, or by anything that leaves `Stable`.
    Completing,
    /// Left when a member comes, goes or changes.
    Stable,
}

/// What a restart forgets about the rebalance under way, or the last one.
#[derive(Clone, Default)]
pub(super) struct Round {
    /// Member ids that were given out, and that nobody has joined with yet.
    promised: BTreeSet<Id>,
    /// Set while a new group waits for more members.
    gathering: Option<Gathering>,
    /// The member whose join came last.
    latest: Option<Who>,
    /// Whether members are giving up partitions that nobody has been assigned.
    expects_second: bool,
    /// Whether members that have nothing to give up may wait in their sync for the second round.
    holds_syncs: bool,
    /// Whether a generation has passed without an assignment since the last that had one.
    has_skipped_assigning: bool,
}

#[derive(Clone, Copy)]
struct Gathering {
    ends_at: Instant,
    has_newcomers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub id: Id,
    pub instance: Option<Id>,
    pub client: Client,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    pub protocols: Protocols,
    pub assignment: Bytes,
    #[serde(skip)]
    pub(super) attendance: Attendance,
}

/// A member's part in the current round.
#[derive(Clone, Default)]
pub(super) struct Attendance {
    pub joining: Option<Token>,
    /// With whether its client can be made to wait for a second round.
    pub syncing: Option<(Token, bool)>,
    pub owes_sync: bool,
    /// Whether its latest assignment takes away partitions that it kept while joining.
    pub must_revoke: bool,
    pub joined_at: Option<Instant>,
}

impl Member {
    pub fn who(&self) -> Who {
        Who { member_id: self.id.clone(), client_id: self.client.id.clone(), instance_id: self.instance.clone() }
    }

    pub fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols.iter().find(|(name, _)| **name == *protocol).map(|(_, metadata)| metadata)
    }
}

impl Classic {
    pub fn is_of_consumers(&self) -> bool {
        self.protocol_type.as_deref() == Some(CONSUMER)
    }

    /// As Kafka describes it. A cooperative member may still be working on an earlier one.
    pub fn assignment_of(&self, member: &Member) -> Bytes {
        if self.round.has_skipped_assigning { Bytes::new() } else { member.assignment.clone() }
    }

    /// The topics that the members read, unless they are not consumers.
    pub fn topics(&self) -> Option<BTreeSet<Id>> {
        let topics = self.members.values().flat_map(|member| self.subscription(&member.protocols).topics);
        self.is_of_consumers().then(|| topics.collect())
    }

    /// Empty unless the members are consumers. Their protocols differ only in the assignors' own data.
    pub(super) fn subscription(&self, protocols: &Protocols) -> Subscription {
        let first = protocols.first().filter(|_| self.is_of_consumers());
        first.and_then(|(_, metadata)| Subscription::read(metadata)).unwrap_or_default()
    }

    /// Empty unless the members are consumers.
    pub(super) fn lanes(&self, member: &Member) -> BTreeSet<Lane> {
        let assignment = self.is_of_consumers().then(|| Assignment::read(&member.assignment));
        assignment.flatten().map(|assignment| assignment.lanes).unwrap_or_default()
    }

    fn with_instance(&self, instance: &str) -> Option<&Arc<Member>> {
        self.members.values().find(|member| member.instance.as_deref() == Some(instance))
    }

    pub(super) fn member(&self, id: &str, instance: Option<&str>) -> Result<&Arc<Member>, GroupError> {
        match (self.members.get(id), instance) {
            (Some(member), _) if instance.is_none() || member.instance.as_deref() == instance => Ok(member),
            (_, Some(instance)) if self.with_instance(instance).is_some() => Err(GroupError::FencedInstance),
            _ => Err(GroupError::UnknownMember),
        }
    }

    /// The member, if it is in this generation.
    pub(super) fn check(&self, claim: Claim<'_>) -> Result<&Arc<Member>, GroupError> {
        let member = self.member(claim.member, claim.instance)?;
        if claim.generation == self.generation { Ok(member) } else { Err(GroupError::IllegalGeneration) }
    }
}

impl Draft<'_, Classic> {
    fn member_mut(&mut self, id: &str) -> &mut Member {
        Arc::make_mut(self.state.to_mut().members.get_mut(id).expect("the caller has found the member"))
    }

    /// Notes a request from a member: its session runs again, and this is its connection.
    pub fn heard_from(&mut self, member: &Member, connection: crate::model::ConnectionId) {
        self.renew_session(&member.id, member.session_timeout_ms);
        if member.instance.is_none() {
            self.seen(&member.id, connection);
        }
    }

    pub fn finish(mut self) -> Step<Groups> {
        if let Cow::Borrowed(_) = self.state {
            return self.step;
        }
        self.complete_if_all_joined();
        let (id, state) = (self.id, self.state.into_owned());
        let mut step = self.step.and(self.groups.schedule_expiry(self.context));
        if self.is_durable {
            step = step.record(Record::Classic(id.clone(), state.clone()));
        }
        step.change(Change::Membership(id, Membership::Classic(state)))
    }
}
