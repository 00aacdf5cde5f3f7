//! Groups that the broker assigns: consumer, share and streams groups.
//!
//! Any change to the members or their topics raises the group's epoch. The next heartbeat computes a target for every
//! member, and each then moves towards its own: it gives up what it must, and takes what nobody holds any longer.

mod bridge;
mod heartbeat;
mod members;
mod reconcile;
mod target;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use self::heartbeat::{Beat, Heard, JOIN_EPOCH, STEP_OUT_EPOCH};
pub(super) use self::reconcile::Standing;
use super::classic::Protocols;
use super::draft::Draft;
use super::streams::{Layout, StreamsProfile, Task, Topology};
use super::{
    Change, Client, Directory, GroupError, Groups, Happening, Id, Kind, Lane, Membership, Record, TASK_PREFIX, Who,
};
use crate::model::{Pattern, Step, TopicPartition};

/// Something that is assigned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Unit {
    Partition(TopicPartition),
    Active(Task),
    Standby(Task),
}

#[derive(Clone)]
pub struct Roster {
    pub head: Head,
    pub members: BTreeMap<Id, Arc<Member>>,
    pub topology: Option<Arc<Topology>>,
    /// The topology as the topics now allow it.
    pub layout: Arc<Layout>,
    /// No target is computed before this, where Kafka's delays apply.
    pub(super) not_before: Option<Instant>,
    /// Whether a rebalance has been announced and has not settled.
    is_unsettled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub kind: Kind,
    pub epoch: i32,
    /// The epoch for which the members' targets were computed.
    pub target_epoch: i32,
    pub assignor: Option<Id>,
    /// A checksum of the subscribed topics' ids and sizes.
    topics_checksum: u64,
    /// Rises whenever the answer to "which endpoint has which partitions" changes.
    pub(super) endpoints_epoch: i32,
    pub(super) standby_count: i32,
    /// The member that asked a Streams application to shut down.
    pub(super) shutdown_by: Option<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub id: Id,
    pub epoch: i32,
    previous_epoch: i32,
    pub profile: Arc<Profile>,
    pub target: Arc<BTreeSet<Unit>>,
    /// What it has been told to work on, each with the epoch since which it has.
    pub assigned: BTreeMap<Unit, i32>,
    /// What it has been told to give up, and has not yet let go of.
    pub revoking: BTreeMap<Unit, i32>,
    #[serde(skip)]
    joined_at: Option<Instant>,
    /// Whether a classic member's time to join again is running.
    #[serde(skip)]
    is_summoned: bool,
}

/// What a member has said about itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub client: Client,
    pub instance: Option<Id>,
    pub rack: Option<Id>,
    pub rebalance_timeout_ms: i32,
    pub topics: BTreeSet<Id>,
    pub pattern: Option<Pattern>,
    pub assignor: Option<Id>,
    /// Set for a member of a consumer group that still speaks the classic protocol.
    pub classic: Option<ClassicSeat>,
    pub streams: StreamsProfile,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ClassicSeat {
    session_timeout_ms: i32,
    protocols: Protocols,
}

/// The difference between two states of a roster.
#[derive(Clone, Serialize, Deserialize)]
pub struct RosterRecord {
    head: Head,
    topology: Option<Arc<Topology>>,
    saved: Vec<Arc<Member>>,
    removed: Vec<Id>,
}

impl RosterRecord {
    pub(super) fn between(before: Option<&Roster>, after: &Roster) -> Self {
        let is_new = |member: &&Arc<Member>| {
            before.and_then(|before| before.members.get(&member.id)).is_none_or(|old| !Arc::ptr_eq(old, member))
        };
        let removed =
            before.into_iter().flat_map(|before| before.members.keys()).filter(|id| !after.members.contains_key(*id));
        Self {
            head: after.head.clone(),
            topology: after.topology.clone().filter(|_| before.is_none_or(|before| before.topology.is_none())),
            saved: after.members.values().filter(is_new).cloned().collect(),
            removed: removed.cloned().collect(),
        }
    }

    pub(super) fn apply(self, membership: &mut Membership) {
        match membership {
            Membership::Roster(roster) if roster.head.kind == self.head.kind => {
                roster.head = self.head;
                roster.topology = self.topology.or(roster.topology.take());
                self.removed.iter().for_each(|id| _ = roster.members.remove(id));
                roster.members.extend(self.saved.into_iter().map(|member| (member.id.clone(), member)));
            }
            _ => {
                *membership = Membership::Roster(Roster::new(self.head.kind));
                self.apply(membership);
            }
        }
    }
}

impl Roster {
    /// Epoch 0 means "joining", so a group starts above it.
    pub(super) fn new(kind: Kind) -> Self {
        let head = Head {
            kind,
            epoch: 1,
            target_epoch: 1,
            assignor: None,
            topics_checksum: 0,
            endpoints_epoch: 0,
            standby_count: 0,
            shutdown_by: None,
        };
        let (members, layout) = Default::default();
        Self { head, members, topology: None, layout, not_before: None, is_unsettled: false }
    }

    pub fn state(&self) -> &'static str {
        match self.head.kind {
            _ if self.members.is_empty() => "Empty",
            Kind::Share => "Stable",
            Kind::Streams if self.layout.obstacle.is_some() => "NotReady",
            _ if self.head.epoch > self.head.target_epoch => "Assigning",
            _ if self.members.values().any(|member| member.is_away() || self.standing(member) != Standing::Settled) => {
                "Reconciling"
            }
            _ => "Stable",
        }
    }

    pub(super) fn member(&self, id: &str) -> Result<&Arc<Member>, GroupError> {
        self.members.get(id).ok_or(GroupError::UnknownMember)
    }

    fn with_instance(&self, instance: &str) -> Option<&Arc<Member>> {
        self.members.values().find(|member| member.profile.instance.as_deref() == Some(instance))
    }

    /// The member, provided that any instance id that it gives is its own.
    fn identified(&self, id: &str, instance: Option<&str>) -> Result<&Arc<Member>, GroupError> {
        match (self.members.get(id), instance) {
            (Some(member), _) if instance.is_none() || member.profile.instance.as_deref() == instance => Ok(member),
            (_, Some(instance)) if self.with_instance(instance).is_some() => Err(GroupError::FencedInstance),
            _ => Err(GroupError::UnknownMember),
        }
    }

    /// Whether the topic bears on the group's assignment.
    pub(super) fn reads(&self, name: &str) -> bool {
        let subscribes = |profile: &Profile| {
            profile.topics.contains(name) || profile.pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
        };
        match &self.topology {
            Some(topology) => !self.members.is_empty() && topology.topics().any(|topic| topic == name),
            None => self.members.values().any(|member| subscribes(&member.profile)),
        }
    }

    /// The names that a member subscribes to, whether or not they exist.
    pub(super) fn topics_of(&self, member: &Member, directory: &dyn Directory) -> BTreeSet<Id> {
        let Profile { topics, pattern, client, .. } = &*member.profile;
        let inputs = self
            .topology
            .iter()
            .flat_map(|topology| topology.subtopologies.values())
            .flat_map(|part| part.input_topics());
        let matched = pattern.iter().flat_map(|pattern| directory.matching(pattern, client));
        topics.iter().cloned().chain(matched).chain(inputs.map(Id::from)).collect()
    }
}

impl Member {
    fn new(id: Id, profile: Profile) -> Self {
        let (target, assigned, revoking) = Default::default();
        let profile = Arc::new(profile);
        Self {
            id,
            epoch: 0,
            previous_epoch: 0,
            profile,
            target,
            assigned,
            revoking,
            joined_at: None,
            is_summoned: false,
        }
    }

    pub fn who(&self) -> Who {
        let Profile { client, instance, .. } = &*self.profile;
        Who { member_id: self.id.clone(), client_id: client.id.clone(), instance_id: instance.clone() }
    }

    /// Whether it is a static member that has stopped, and is expected back.
    pub fn is_away(&self) -> bool {
        self.epoch == STEP_OUT_EPOCH
    }

    /// All that it may still be working on, standby tasks aside.
    pub(super) fn lanes(&self, directory: &dyn Directory) -> BTreeSet<Lane> {
        self.assigned.keys().chain(self.revoking.keys()).filter_map(|unit| unit.lane(directory)).collect()
    }
}

impl Profile {
    fn new(client: Client) -> Self {
        let (topics, streams) = Default::default();
        Self {
            client,
            instance: None,
            rack: None,
            rebalance_timeout_ms: -1,
            topics,
            pattern: None,
            assignor: None,
            classic: None,
            streams,
        }
    }
}

impl Unit {
    fn lane(&self, directory: &dyn Directory) -> Option<Lane> {
        match self {
            Self::Partition(id) => Some((directory.name(id.topic)?, id.partition)),
            Self::Active(task) => Some((format!("{TASK_PREFIX}{}", task.subtopology).into(), task.partition)),
            Self::Standby(_) => None,
        }
    }
}

impl Draft<'_, Roster> {
    fn member_mut(&mut self, id: &str) -> &mut Member {
        Arc::make_mut(self.state.to_mut().members.get_mut(id).expect("the caller has found the member"))
    }

    pub fn finish(mut self) -> Step<Groups> {
        if let Cow::Borrowed(_) = self.state {
            return self.step;
        }
        if self.may_downgrade() {
            return self.downgrade().finish();
        }
        let before = match self.groups.membership(&self.id) {
            Ok(Membership::Roster(before)) if before.head.kind == self.state.head.kind => Some(before),
            _ => None,
        };
        let mut record = RosterRecord::between(before, &self.state);
        self.note_endpoints(before, &record);
        record.head = self.state.head.clone();
        self.announce_if_settled(record.saved.last().filter(|_| record.saved.len() == 1).map(|member| member.who()));

        let is_same = before.is_some_and(|before| before.head == record.head)
            && record.saved.is_empty()
            && record.removed.is_empty();
        let mut step = self.step.and(self.groups.schedule_expiry(self.context));
        step.records.extend((!is_same).then(|| Record::Roster(self.id.clone(), record)));
        step.change(Change::Membership(self.id, Membership::Roster(self.state.into_owned())))
    }

    fn announce_if_settled(&mut self, last: Option<Who>) {
        let Roster { head, members, is_unsettled, .. } = &*self.state;
        let is_settled = members.values().all(|member| self.state.standing(member) == Standing::Settled);
        if *is_unsettled && is_settled {
            let (kind, generation, member_count, assignor) =
                (head.kind, head.epoch, members.len(), head.assignor.clone());
            self.tell(Happening::Settled { kind, generation, member_count, assignor, last, continues: false });
            self.stir(self.subscribed_topics().into_keys().collect());
        } else {
            // Classic members may be waiting in a heartbeat for their turn.
            self.stir(BTreeSet::new());
        }
        self.state.to_mut().is_unsettled = !is_settled;
    }

    fn note_endpoints(&mut self, before: Option<&Roster>, record: &RosterRecord) {
        let served = |roster: Option<&Roster>, id: &Id| {
            let member = roster?.members.get(id)?;
            Some((member.profile.streams.endpoint.clone()?, Vec::from_iter(member.assigned.keys().cloned())))
        };
        let mut changed = record.saved.iter().map(|member| &member.id).chain(&record.removed);
        if changed.any(|id| served(before, id) != served(Some(&self.state), id)) {
            self.state.to_mut().head.endpoints_epoch += 1;
        }
    }
}
