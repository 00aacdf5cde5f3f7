//! The group coordinator: who is in each group, what they are assigned, and the offsets that they commit.
//!
//! A classic group elects a leader who assigns. In consumer, share and streams groups the broker assigns, and all three
//! are one [`Roster`]. A transition works on a [`draft::Draft`] of one group, which becomes its step.

mod admin;
mod assignor;
pub mod classic;
mod draft;
pub mod embedded;
mod error;
mod event;
mod expiry;
pub mod explain;
mod offsets;
mod presence;
pub mod roster;
pub mod streams;
#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::classic::{Classic, Joined, Synced};
use self::draft::Draft;
pub use self::error::GroupError;
pub use self::event::{Cause, Event, Happening, Wait, Who};
use self::offsets::Offsets;
pub use self::offsets::{Commit, Committed, Committer, Fetched};
use self::presence::Presence;
use self::roster::{Roster, RosterRecord};
pub use self::view::{GroupView, MemberView, Waiting};
use crate::config::{Configs, Settings};
use crate::model::{ConnectionId, Machine, Now, Pattern, Step, TopicId, TopicPartition};

/// The id of a group or a member, or the name of a topic.
pub type Id = Arc<str>;

/// A partition by its topic's name, or a task by its subtopology's.
pub type Lane = (Id, i32);

/// Starts the name in a task's lane. No topic's name has a space.
pub const TASK_PREFIX: &str = "task ";

type Decision<Reply = ()> = Result<Step<Groups, Reply>, GroupError>;

/// The topics that exist.
pub trait Directory {
    /// A topic's id and partition count.
    fn find(&self, name: &str) -> Option<(TopicId, i32)>;
    fn name(&self, id: TopicId) -> Option<Id>;
    /// The names that match, of those that `client` may know of.
    fn matching(&self, pattern: &Pattern, client: &Client) -> Vec<Id>;
}

/// What a transition may consult besides the groups.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub configs: &'a Configs,
    pub topics: &'a dyn Directory,
    pub now: Now,
    /// How far the wall clock has leapt forward, in sleep or otherwise. That time makes no offset older.
    pub leap_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: Id,
    pub host: std::net::IpAddr,
    pub principal: Id,
}

/// Who a request comes from.
#[derive(Clone, Debug)]
pub struct Caller {
    pub client: Client,
    pub connection: ConnectionId,
}

/// Who a request says that it is, and in which generation or epoch.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub group: &'a str,
    pub member: &'a str,
    pub instance: Option<&'a str>,
    pub generation: i32,
}

impl<'a> Claim<'a> {
    /// Somebody who is not a member, such as an admin tool.
    pub fn outsider(group: &'a str) -> Self {
        Self { group, member: "", instance: None, generation: -1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Classic,
    Consumer,
    Share,
    Streams,
}

#[derive(Clone)]
pub enum Membership {
    Classic(Classic),
    Roster(Roster),
}

#[derive(Default)]
pub struct Groups {
    groups: BTreeMap<Id, Group>,
    /// The groups in which each producer has offsets pending.
    pending: HashMap<i64, BTreeSet<Id>>,
    presence: Presence,
    /// When the expiry timer will fire, if it is armed.
    expiry_due_ms: Option<i64>,
}

struct Group {
    membership: Membership,
    offsets: Offsets,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Record {
    Classic(Id, Classic),
    Roster(Id, RosterRecord),
    /// Offsets that count now, or that wait for the transaction of a producer id.
    Committed(Id, Option<i64>, Vec<(TopicPartition, Committed)>),
    OffsetsDeleted(Id, Vec<TopicPartition>),
    Deleted(Id),
}

pub enum Change {
    /// Holds all that the step's record does, and what is volatile too.
    Membership(Id, Membership),
    Presence(presence::Change),
    ExpiryDue(Option<i64>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// A member, or a member id that was given out, has been silent for its session timeout.
    Session(Id, Id),
    /// A phase of a classic group's rebalance has run out of time.
    Phase(Id),
    /// The second round of a cooperative rebalance has not started as soon as it usually does.
    SecondRound(Id),
    /// A member of a roster has not done its part of a rebalance.
    Straggler(Id, Id),
    /// A closed connection's members have not come back on another.
    Grace(ConnectionId),
    /// A member that left without a reason has kept its connection.
    Suspicion(ConnectionId),
    Expiry,
}

/// Stands for a request that is waiting for its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub u64);

#[derive(Debug)]
pub enum Effect {
    Joined(Token, Result<Joined, GroupError>),
    Synced(Token, Result<Synced, GroupError>),
    /// The group's held heartbeats may have news, and fetches from these topics should not keep its members waiting.
    Stirred(Id, BTreeSet<Id>),
}

impl Machine for Groups {
    type Record = Record;
    type Change = Change;
    type Timer = Timer;
    type Effect = Effect;
    type Event = Event;

    fn apply(&mut self, record: Record) {
        match record {
            Record::Classic(id, classic) => self.entry(id).membership = Membership::Classic(classic),
            Record::Roster(id, record) => record.apply(&mut self.entry(id).membership),
            Record::Committed(id, producer_id, offsets) => {
                if let Some(producer_id) = producer_id {
                    self.pending.entry(producer_id).or_default().insert(Arc::clone(&id));
                }
                self.entry(id).offsets.store(producer_id, offsets);
            }
            Record::OffsetsDeleted(id, partitions) => self.entry(id).offsets.remove(&partitions),
            Record::Deleted(id) => _ = self.groups.remove(&id),
        }
    }

    fn change(&mut self, change: Change) {
        match change {
            Change::Membership(id, membership) => self.entry(id).membership = membership,
            Change::Presence(change) => self.presence.change(change),
            Change::ExpiryDue(due_ms) => self.expiry_due_ms = due_ms,
        }
    }

    fn snapshot(&self) -> Vec<Record> {
        let mut records = Vec::new();
        for (id, group) in &self.groups {
            records.push(match &group.membership {
                Membership::Classic(classic) => Record::Classic(Arc::clone(id), classic.clone()),
                Membership::Roster(roster) => Record::Roster(Arc::clone(id), RosterRecord::between(None, roster)),
            });
            records.extend(group.offsets.snapshot(id));
        }
        records
    }
}

impl Groups {
    pub fn membership(&self, id: &str) -> Result<&Membership, GroupError> {
        self.groups.get(id).map(|group| &group.membership).ok_or_else(|| GroupError::NotFound(id.into()))
    }

    pub fn on_timer(&self, timer: &Timer, context: Context<'_>) -> Step<Self> {
        let (id, member) = match timer {
            Timer::Grace(connection) => return self.end_grace(*connection, context),
            Timer::Suspicion(connection) => return self.confirm_suspicion(*connection),
            Timer::Expiry => return self.expire(context),
            Timer::Session(id, member) | Timer::Straggler(id, member) => (id, Some(member)),
            Timer::Phase(id) | Timer::SecondRound(id) => (id, None),
        };
        self.edit(
            id,
            context,
            |classic| classic.on_timer(timer),
            |roster| member.map_or((), |id| roster.on_timer(timer, id)),
        )
    }

    /// Arms every timer after the journal is replayed, and finishes what a restart interrupted.
    pub fn resume(&self, context: Context<'_>) -> Step<Self> {
        self.edit_all(|_| true, context, Draft::<Classic>::resume, Draft::<Roster>::resume)
    }

    /// Tells the groups that read a topic that it has been created, has `grown`, or has been deleted.
    pub fn topic_changed(&self, name: &Id, grown: bool, context: Context<'_>) -> Step<Self> {
        let reads = |membership: &Membership| match membership {
            Membership::Classic(classic) => {
                grown && !context.settings.strict && classic.topics().is_some_and(|all| all.contains(name))
            }
            Membership::Roster(roster) => roster.reads(name),
        };
        self.edit_all(reads, context, |classic| classic.topic_grew(name), |roster| roster.notice_topics(Some(name)))
    }

    /// Runs whichever of the two edits fits the group, if it exists.
    fn edit<'a>(
        &'a self,
        id: &str,
        context: Context<'a>,
        classic: impl FnOnce(&mut Draft<'a, Classic>),
        roster: impl FnOnce(&mut Draft<'a, Roster>),
    ) -> Step<Self> {
        match self.membership(id) {
            Ok(Membership::Classic(state)) => {
                let mut draft = Draft::of(self, id, state, context);
                classic(&mut draft);
                draft.finish()
            }
            Ok(Membership::Roster(state)) => {
                let mut draft = Draft::of(self, id, state, context);
                roster(&mut draft);
                draft.finish()
            }
            Err(_) => Step::default(),
        }
    }

    fn edit_all<'a>(
        &'a self,
        is_chosen: impl Fn(&Membership) -> bool,
        context: Context<'a>,
        classic: impl Fn(&mut Draft<'a, Classic>),
        roster: impl Fn(&mut Draft<'a, Roster>),
    ) -> Step<Self> {
        let chosen = self.groups.iter().filter(|(_, group)| is_chosen(&group.membership));
        chosen.map(|(id, _)| self.edit(id, context, &classic, &roster)).fold(Step::default(), Step::and)
    }

    /// A group that only has offsets is an empty classic one.
    fn entry(&mut self, id: Id) -> &mut Group {
        let new = || Group { membership: Membership::Classic(Classic::default()), offsets: Offsets::default() };
        self.groups.entry(id).or_insert_with(new)
    }

    /// The stored copy of a group's id, or a new one.
    fn intern(&self, id: &str) -> Id {
        self.groups.get_key_value(id).map_or_else(|| id.into(), |(id, _)| Arc::clone(id))
    }
}

/// Older request versions could not name a longer id, nor their responses list it.
fn check_id(id: &str) -> Result<(), GroupError> {
    if (1..=i16::MAX as usize).contains(&id.len()) { Ok(()) } else { Err(GroupError::InvalidId) }
}
