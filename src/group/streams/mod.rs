//! What a streams group adds to a roster: a topology, tasks, statuses and endpoints.

mod layout;
mod tasks;
mod topology;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::layout::Layout;
pub use self::topology::{InternalTopic, Subtopology, Topology, TopologyError};
use super::draft::Draft;
use super::roster::{Beat, JOIN_EPOCH, Profile, Roster, Unit};
use super::{Cause, GroupError, Id, Kind};
use crate::config::GroupConfig;
use crate::model::Quoted;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Task {
    pub subtopology: Id,
    pub partition: i32,
}

/// A host and a port, where a process answers interactive queries.
pub type Endpoint = (Id, u16);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamsProfile {
    /// Of the topology that it joined with, which may be older than the group's.
    pub topology_epoch: i32,
    pub process: Id,
    pub endpoint: Option<Endpoint>,
    pub tags: BTreeMap<Id, Id>,
    pub task_offsets: Vec<(Task, i64)>,
    pub task_end_offsets: Vec<(Task, i64)>,
}

/// A part that is `None` has not changed since the member's last heartbeat.
#[derive(Clone, Debug, Default)]
pub struct StreamsBeat {
    pub topology: Option<Arc<Topology>>,
    pub process: Option<Id>,
    pub endpoint: Option<Endpoint>,
    pub tags: Option<BTreeMap<Id, Id>>,
    pub task_offsets: Option<Vec<(Task, i64)>>,
    pub task_end_offsets: Option<Vec<(Task, i64)>>,
    /// The one that the member last heard of.
    pub endpoints_epoch: i32,
    pub shuts_down: bool,
}

#[derive(Clone, Debug, Default)]
pub struct StreamsNews {
    pub statuses: Vec<Status>,
    /// The internal topics to create, each with its partition count.
    pub missing_topics: Vec<(String, InternalTopic)>,
    pub endpoints_epoch: i32,
    /// Set if the member's are out of date.
    pub endpoints: Option<BTreeMap<Endpoint, Served>>,
    pub task_offset_interval_ms: i32,
    pub acceptable_recovery_lag: i64,
}

/// The input partitions of an endpoint's tasks, by topic.
#[derive(Clone, Debug, Default)]
pub struct Served {
    pub active: BTreeMap<String, Vec<i32>>,
    pub standby: BTreeMap<String, Vec<i32>>,
}

/// Why members have no tasks, or should stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    StaleTopology { own_epoch: i32, group_epoch: i32 },
    MissingSourceTopics(BTreeSet<String>),
    IncorrectlyPartitionedTopics(String),
    MissingInternalTopics(BTreeSet<String>),
    ShutdownApplication(Id),
    AssignmentDelayed,
    MissingClientTags(BTreeSet<String>),
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(|name| Quoted(name).to_string())).join(", ");
        match self {
            Self::StaleTopology { own_epoch, group_epoch } => {
                write!(formatter, "the member's topology has epoch {own_epoch}, and the group's has {group_epoch}")
            }
            Self::MissingClientTags(names) => {
                write!(formatter, "streams.rack.aware.assignment.tags needs client.tag settings for {}", list(names))
            }
            Self::MissingSourceTopics(names) => {
                write!(formatter, "source topics are missing, so create them: {}", list(names))
            }
            Self::IncorrectlyPartitionedTopics(detail) => formatter.write_str(detail),
            Self::MissingInternalTopics(names) => {
                write!(formatter, "internal topics are being created: {}", list(names))
            }
            Self::ShutdownApplication(member) => {
                write!(formatter, "member {} asked the application to shut down", Quoted(member))
            }
            Self::AssignmentDelayed => {
                formatter.write_str("the group is waiting for more members before it assigns tasks")
            }
        }
    }
}

impl StreamsBeat {
    pub(super) fn has_profile(&self) -> bool {
        self.process.is_some()
            || self.endpoint.is_some()
            || self.tags.is_some()
            || self.task_offsets.is_some()
            || self.task_end_offsets.is_some()
    }

    pub(super) fn revise(&self, old: &StreamsProfile) -> StreamsProfile {
        StreamsProfile {
            topology_epoch: self.topology.as_ref().map_or(old.topology_epoch, |topology| topology.epoch),
            process: self.process.as_ref().unwrap_or(&old.process).clone(),
            // A join, which alone has a topology, says all there is to say about the endpoint.
            endpoint: self.endpoint.clone().or(old.endpoint.clone().filter(|_| self.topology.is_none())),
            tags: self.tags.as_ref().unwrap_or(&old.tags).clone(),
            task_offsets: self.task_offsets.as_ref().unwrap_or(&old.task_offsets).clone(),
            task_end_offsets: self.task_end_offsets.as_ref().unwrap_or(&old.task_end_offsets).clone(),
        }
    }
}

impl Profile {
    /// Whether a Streams member has changed enough for a new assignment. A static one comes back as another client.
    pub(super) fn needs_other_tasks_than(&self, old: &Self) -> bool {
        let placement = |profile: &Self| {
            let StreamsProfile { topology_epoch, process, tags, .. } = profile.streams.clone();
            (topology_epoch, process, tags, profile.rack.clone())
        };
        let contact = |profile: &Self| (profile.client.clone(), profile.streams.endpoint.clone());
        placement(self) != placement(old)
            || self.instance.is_none()
                && (contact(self), self.rebalance_timeout_ms) != (contact(old), old.rebalance_timeout_ms)
    }
}

impl Draft<'_, Roster> {
    /// The first member's topology becomes the group's for good.
    pub(super) fn adopt_topology(&mut self, beat: &StreamsBeat) -> Result<(), GroupError> {
        let Some(topology) = &beat.topology else { return Ok(()) };
        topology.check_changelogs()?;
        match &self.state.topology {
            None => {
                topology.check_inputs()?;
                self.state.to_mut().topology = Some(Arc::clone(topology));
            }
            Some(known) if known == topology || known.epoch > topology.epoch => {}
            Some(_) => {
                return Err(GroupError::Invalid(
                    "its topology is not the group's; delete the group, or use a new application.id",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn check_tasks(&self, beat: &Beat) -> Result<(), GroupError> {
        let Layout { obstacle, task_counts, .. } = &*self.state.layout;
        let exists = |unit: &Unit| match unit {
            Unit::Active(task) | Unit::Standby(task) => {
                task_counts.get(&task.subtopology).is_some_and(|count| (0..*count).contains(&task.partition))
            }
            Unit::Partition(_) => true,
        };
        if obstacle.is_none() && !beat.owned.iter().flatten().all(exists) {
            return Err(GroupError::Invalid("it lists a task that is not in the group's topology"));
        }
        Ok(())
    }

    pub(super) fn note_streams_requests(&mut self, beat: &Beat, config: &GroupConfig) {
        if beat.streams.shuts_down && self.state.head.shutdown_by.is_none() {
            self.state.to_mut().head.shutdown_by = Some(beat.member.clone());
        }
        if beat.kind == Kind::Streams && self.state.head.standby_count != config.streams_num_standby_replicas {
            let head = &mut self.state.to_mut().head;
            head.standby_count = config.streams_num_standby_replicas;
            if head.epoch == head.target_epoch {
                self.rebalance(Cause::SettingsChanged, None);
            }
        }
    }

    pub(super) fn streams_news(&self, beat: &Beat, config: &GroupConfig) -> StreamsNews {
        let Roster { head, topology: Some(topology), layout, not_before, .. } = &*self.state else {
            return StreamsNews::default();
        };
        let is_delayed = head.epoch > head.target_epoch && not_before.is_some();
        let delay = is_delayed.then_some(Status::AssignmentDelayed);
        let is_missing =
            |name: &str| matches!(&layout.obstacle, Some(Status::MissingInternalTopics(names)) if names.contains(name));
        let missing = topology.internal_topics().filter(|(name, _)| is_missing(name)).map(|(name, topic)| {
            (name.to_owned(), InternalTopic { partition_count: layout.topic_sizes.get(name).copied(), ..topic.clone() })
        });
        let is_outdated = beat.epoch == JOIN_EPOCH || beat.streams.endpoints_epoch != head.endpoints_epoch;
        let StreamsProfile { topology_epoch: own_epoch, ref tags, .. } =
            self.state.members[&beat.member].profile.streams;
        let lacking = config.streams_rack_aware_assignment_tags.iter().filter(|tag| !tags.contains_key(tag.as_str()));
        let statuses = [
            (own_epoch < topology.epoch).then_some(Status::StaleTopology { own_epoch, group_epoch: topology.epoch }),
            layout.obstacle.clone(),
            delay,
            head.shutdown_by.clone().map(Status::ShutdownApplication),
            Some(BTreeSet::from_iter(lacking.cloned())).filter(|all| !all.is_empty()).map(Status::MissingClientTags),
        ];
        StreamsNews {
            statuses: statuses.into_iter().flatten().collect(),
            missing_topics: missing.collect(),
            endpoints_epoch: head.endpoints_epoch,
            endpoints: is_outdated.then(|| self.state.endpoints(topology)),
            task_offset_interval_ms: config.streams_task_offset_interval_ms,
            acceptable_recovery_lag: config.streams_acceptable_recovery_lag,
        }
    }
}

impl Roster {
    fn endpoints(&self, topology: &Topology) -> BTreeMap<Endpoint, Served> {
        let mut endpoints = BTreeMap::<_, Served>::new();
        for member in self.members.values() {
            let Some(endpoint) = &member.profile.streams.endpoint else { continue };
            let served = endpoints.entry(endpoint.clone()).or_default();
            for unit in member.assigned.keys() {
                let (task, partitions) = match unit {
                    Unit::Active(task) => (task, &mut served.active),
                    Unit::Standby(task) => (task, &mut served.standby),
                    Unit::Partition(_) => continue,
                };
                let inputs =
                    topology.subtopologies.get(&task.subtopology).into_iter().flat_map(Subtopology::input_topics);
                for topic in inputs
                    .filter(|topic| self.layout.topic_sizes.get(*topic).is_some_and(|size| task.partition < *size))
                {
                    partitions.entry(topic.to_owned()).or_default().push(task.partition);
                }
            }
        }
        endpoints
    }
}
