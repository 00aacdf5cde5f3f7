//! Groups of all four kinds, seen in one shape.

use bytes::{Buf, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::streams_group_describe_response::{Subtopology, TaskIds};
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, ConsumerProtocolAssignment, DeleteGroupsRequest, DescribeGroupsRequest,
    ListGroupsRequest, ShareGroupDescribeRequest, StreamsGroupDescribeRequest,
};
use kafka_protocol::protocol::{Decodable, StrBytes};
use serde::Serialize;

use super::error::{check, only};
use super::{Client, ClientError, Partition, Result, text};
use crate::config::Endpoint;
use crate::model::Quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GroupKind {
    Classic,
    Consumer,
    Share,
    Streams,
}

impl GroupKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Consumer => "consumer",
            Self::Share => "share",
            Self::Streams => "streams",
        }
    }
}

#[derive(Clone, Debug)]
pub struct GroupListing {
    pub name: String,
    pub kind: GroupKind,
    /// Empty for a group that only commits offsets; `connect` and the like for groups that do not consume.
    pub protocol_type: String,
    pub state: String,
}

impl From<ListedGroup> for GroupListing {
    fn from(group: ListedGroup) -> Self {
        let mut kinds = [GroupKind::Consumer, GroupKind::Share, GroupKind::Streams].into_iter();
        Self {
            name: group.group_id.to_string(),
            kind: kinds.find(|kind| group.group_type.eq_ignore_ascii_case(kind.name())).unwrap_or(GroupKind::Classic),
            protocol_type: group.protocol_type.to_string(),
            state: group.group_state.to_string(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: GroupKind,
    pub state: String,
    pub assignor: String,
    pub members: Vec<Member>,
    /// Of a group on the consumer protocol: its own epoch, and that of its target assignment.
    #[serde(skip)]
    pub epochs: Option<(i32, i32)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Member {
    pub member_id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: Vec<Partition>,
    /// Of a member on the consumer protocol: its epoch, and the assignment that it is moving to.
    #[serde(skip)]
    pub reconciling: Option<(i32, Vec<Partition>)>,
}

impl Member {
    fn new(
        [id, client_id, host]: [StrBytes; 3],
        instance_id: Option<StrBytes>,
        mut assignment: Vec<Partition>,
    ) -> Self {
        assignment.sort();
        Self {
            member_id: id.to_string(),
            instance_id: instance_id.map(|id| id.to_string()),
            client_id: client_id.to_string(),
            host: host.to_string(),
            assignment,
            reconciling: None,
        }
    }
}

/// A group's state, assignor, members and epochs.
type Description = (StrBytes, StrBytes, Vec<Member>, Option<(i32, i32)>);

impl Client {
    /// Every group, in order of name.
    pub fn groups(&mut self) -> Result<Vec<GroupListing>> {
        let mut groups = self.retry(|client| {
            let mut groups = Vec::new();
            for address in client.nodes()?.values() {
                groups.extend(client.groups_at(address)?);
            }
            Ok(groups)
        })?;
        groups.sort_by(|one, other| one.name.cmp(&other.name));
        groups.dedup_by(|one, other| one.name == other.name);
        Ok(groups)
    }

    fn groups_at(&mut self, address: &Endpoint) -> Result<Vec<GroupListing>> {
        let reply = self.call(address, &ListGroupsRequest::default())?;
        check(reply.error_code, &None, "list groups")?;
        Ok(reply.groups.into_iter().map(GroupListing::from).collect())
    }

    pub fn group(&mut self, name: &str) -> Result<Group> {
        // Only a listing tells a group's kind, and with it the request that describes it.
        let listed = self.retry(|client| client.coordinator(name).and_then(|address| client.groups_at(&address)))?;
        let listing = listed.into_iter().find(|group| group.name == name);
        self.describe_group(&listing.ok_or_else(|| ClientError::NoGroup(name.into()))?)
    }

    pub fn describe_group(&mut self, listing: &GroupListing) -> Result<Group> {
        let describe = match listing.kind {
            GroupKind::Classic => Self::describe_classic,
            GroupKind::Consumer => Self::describe_consumer,
            GroupKind::Share => Self::describe_share,
            GroupKind::Streams => Self::describe_streams,
        };
        let (state, assignor, mut members, epochs) = self.retry(|client| describe(client, &listing.name))?;
        members.sort_by(|one, other| (&one.client_id, &one.member_id).cmp(&(&other.client_id, &other.member_id)));
        let (state, assignor) = (state.to_string(), assignor.to_string());
        Ok(Group { name: listing.name.clone(), kind: listing.kind, state, assignor, members, epochs })
    }

    fn describe_classic(&mut self, name: &str) -> Result<Description> {
        let request = DescribeGroupsRequest::default().with_groups(vec![text(name)]);
        let group = only(self.call_coordinator(name, &request)?.groups, "DescribeGroups")?;
        check_group(group.error_code, &group.error_message, "describe", name)?;
        let consumes = group.protocol_type.as_str() == "consumer";
        let members = group.members.into_iter().map(|member| {
            let assignment = consumes.then(|| classic_assignment(member.member_assignment)).flatten();
            let names = [member.member_id, member.client_id, member.client_host];
            Member::new(names, member.group_instance_id, assignment.unwrap_or_default())
        });
        Ok((group.group_state, group.protocol_data, members.collect(), None))
    }

    fn describe_consumer(&mut self, name: &str) -> Result<Description> {
        let request = ConsumerGroupDescribeRequest::default().with_group_ids(vec![text(name)]);
        let group = only(self.call_coordinator(name, &request)?.groups, "ConsumerGroupDescribe")?;
        check_group(group.error_code, &group.error_message, "describe", name)?;
        let members = group.members.into_iter().map(|member| {
            let [assignment, target] = [member.assignment, member.target_assignment].map(|assignment| {
                let topics = assignment.topic_partitions.iter();
                topics.flat_map(|topic| spread(&topic.topic_name, &topic.partitions)).collect()
            });
            let names = [member.member_id, member.client_id, member.client_host];
            Member {
                reconciling: Some((member.member_epoch, target)),
                ..Member::new(names, member.instance_id, assignment)
            }
        });
        let epochs = Some((group.group_epoch, group.assignment_epoch));
        Ok((group.group_state, group.assignor_name, members.collect(), epochs))
    }

    fn describe_share(&mut self, name: &str) -> Result<Description> {
        let request = ShareGroupDescribeRequest::default().with_group_ids(vec![text(name)]);
        let group = only(self.call_coordinator(name, &request)?.groups, "ShareGroupDescribe")?;
        check_group(group.error_code, &group.error_message, "describe", name)?;
        let members = group.members.into_iter().map(|member| {
            let topics = member.assignment.topic_partitions.iter();
            let assignment = topics.flat_map(|topic| spread(&topic.topic_name, &topic.partitions)).collect();
            Member::new([member.member_id, member.client_id, member.client_host], None, assignment)
        });
        Ok((group.group_state, group.assignor_name, members.collect(), None))
    }

    fn describe_streams(&mut self, name: &str) -> Result<Description> {
        let request = StreamsGroupDescribeRequest::default().with_group_ids(vec![text(name)]);
        let group = only(self.call_coordinator(name, &request)?.groups, "StreamsGroupDescribe")?;
        check_group(group.error_code, &group.error_message, "describe", name)?;
        let subtopologies = group.topology.and_then(|topology| topology.subtopologies).unwrap_or_default();
        let members = group.members.into_iter().map(|member| {
            let tasks = member.assignment.active_tasks.iter();
            let assignment = tasks.flat_map(|tasks| task_inputs(tasks, &subtopologies)).collect();
            Member::new([member.member_id, member.client_id, member.client_host], member.instance_id, assignment)
        });
        Ok((group.group_state, group.assignor_name.unwrap_or_default(), members.collect(), None))
    }

    pub fn delete_group(&mut self, name: &str) -> Result<()> {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![text(name)]);
        self.retry(|client| {
            let result = only(client.call_coordinator(name, &request)?.results, "DeleteGroups")?;
            check_group(result.error_code, &result.error_message, "delete", name)
        })
    }
}

pub(super) fn check_group(code: i16, message: &Option<StrBytes>, verb: &str, name: &str) -> Result<()> {
    match ResponseError::try_from_code(code) {
        Some(ResponseError::GroupIdNotFound) => Err(ClientError::NoGroup(name.into())),
        Some(ResponseError::NonEmptyGroup | ResponseError::UnknownMemberId | ResponseError::RebalanceInProgress) => {
            Err(ClientError::GroupInUse(name.into()))
        }
        _ => check(code, message, format_args!("{verb} group {}", Quoted(name))),
    }
}

fn spread(topic: &str, indexes: &[i32]) -> impl Iterator<Item = Partition> {
    indexes.iter().map(move |index| Partition::new(topic, *index))
}

/// The partitions in a classic consumer's assignment. Every version of it starts as version 0 does.
fn classic_assignment(mut bytes: Bytes) -> Option<Vec<Partition>> {
    let _version = bytes.try_get_i16().ok()?;
    let topics = ConsumerProtocolAssignment::decode(&mut bytes, 0).ok()?.assigned_partitions;
    Some(topics.iter().flat_map(|topic| spread(&topic.topic, &topic.partitions)).collect())
}

/// A task reads the partition of its own number in each of its subtopology's source topics.
fn task_inputs(tasks: &TaskIds, subtopologies: &[Subtopology]) -> Vec<Partition> {
    let own = subtopologies.iter().filter(|subtopology| subtopology.subtopology_id == tasks.subtopology_id);
    let topics = own
        .flat_map(|own| own.source_topics.iter().chain(own.repartition_source_topics.iter().map(|topic| &topic.name)));
    topics.flat_map(|topic| spread(topic, &tasks.partitions)).collect()
}
