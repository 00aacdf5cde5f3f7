//! What the cluster says of its nodes and topics, and which node serves what.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{BrokerId, FindCoordinatorRequest, MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::Request;
use serde::Serialize;

use super::error::check;
use super::{Client, ClientError, Partition, Result, text};
use crate::config::Endpoint;
use crate::model::{Quoted, TopicId};

#[derive(Clone, Debug)]
pub struct TopicInfo {
    pub name: String,
    pub id: TopicId,
    pub internal: bool,
    /// In order of their indexes, from 0.
    pub partitions: Vec<PartitionInfo>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PartitionInfo {
    pub partition: i32,
    pub leader: Option<i32>,
    pub replicas: Vec<i32>,
    pub in_sync: Vec<i32>,
}

impl TopicInfo {
    fn read(topic: MetadataResponseTopic) -> Result<Self> {
        let name = topic.name.unwrap_or_default().to_string();
        if topic.error_code == ResponseError::UnknownTopicOrPartition.code() {
            return Err(ClientError::NoTopic(name));
        }
        check(topic.error_code, &None, format_args!("look up topic {}", Quoted(&name)))?;
        let numbers = |nodes: Vec<BrokerId>| nodes.into_iter().map(|node| node.0).collect();
        let partitions = topic.partitions.into_iter().map(|partition| PartitionInfo {
            partition: partition.partition_index,
            leader: Some(partition.leader_id.0).filter(|leader| *leader >= 0),
            replicas: numbers(partition.replica_nodes),
            in_sync: numbers(partition.isr_nodes),
        });
        let mut partitions: Vec<_> = partitions.collect();
        partitions.sort_by_key(|partition| partition.partition);
        Ok(Self { name, id: TopicId(topic.topic_id), internal: topic.is_internal, partitions })
    }

    pub fn partition_count(&self) -> i32 {
        self.partitions.len() as i32
    }

    pub fn replication_factor(&self) -> usize {
        self.partitions.first().map_or(0, |partition| partition.replicas.len())
    }

    pub fn each_partition(&self) -> impl Iterator<Item = Partition> {
        (0..self.partition_count()).map(|index| Partition::new(&self.name, index))
    }

    /// The partitions with these indexes, or all of them for none.
    pub fn select(&self, indexes: &[i32]) -> Result<Vec<Partition>> {
        match indexes.iter().find(|index| !(0..self.partition_count()).contains(index)) {
            Some(index) => Err(ClientError::NoPartition(Partition::new(&self.name, *index))),
            None => {
                Ok(self.each_partition().filter(|one| indexes.is_empty() || indexes.contains(&one.index)).collect())
            }
        }
    }
}

/// A leader's address, and the entries for its partitions.
type Led<'a, T> = (Endpoint, Vec<(&'a Partition, T)>);

impl Client {
    pub(super) fn metadata(&mut self, names: Option<&[&str]>, create: bool) -> Result<MetadataResponse> {
        let entry = |name: &&str| MetadataRequestTopic::default().with_name(Some(text(name)));
        let topics = names.map(|names| BTreeSet::from_iter(names).into_iter().map(entry).collect());
        let request = MetadataRequest::default().with_topics(topics).with_allow_auto_topic_creation(create);
        let reply = self.call_any(&request)?;
        if reply.brokers.is_empty() {
            return Err(ClientError::refused(
                "find a live node",
                ResponseError::LeaderNotAvailable,
                Some("none is up"),
            ));
        }
        self.nodes = reply.brokers.iter().map(|node| (node.node_id.0, endpoint(&node.host, node.port))).collect();
        Ok(reply)
    }

    /// One attempt to describe topics. Each has its own outcome.
    pub(super) fn look_up(&mut self, names: Option<&[&str]>, create: bool) -> Result<Vec<Result<TopicInfo>>> {
        let topics: Vec<_> = self.metadata(names, create)?.topics.into_iter().map(TopicInfo::read).collect();
        for topic in topics.iter().flatten() {
            let leaders = topic.partitions.iter().map(|partition| partition.leader.unwrap_or(-1));
            self.leaders.insert(topic.name.clone(), leaders.collect());
        }
        Ok(topics)
    }

    pub fn cluster_id(&mut self) -> Result<Option<String>> {
        Ok(self.retry(|client| client.metadata(Some(&[]), false))?.cluster_id.map(|id| id.to_string()))
    }

    /// The live nodes by id.
    pub fn nodes(&mut self) -> Result<BTreeMap<i32, Endpoint>> {
        self.retry(|client| client.metadata(Some(&[]), false))?;
        Ok(self.nodes.clone())
    }

    /// Every topic, in order of name.
    pub fn all_topics(&mut self) -> Result<Vec<TopicInfo>> {
        self.sorted_topics(None, |_| true)
    }

    /// The named topics in order of name, which must all exist.
    pub fn topics(&mut self, names: &[&str]) -> Result<Vec<TopicInfo>> {
        self.sorted_topics(Some(names), |_| true)
    }

    /// Those of the named topics that exist.
    pub fn existing_topics(&mut self, names: &[&str]) -> Result<Vec<TopicInfo>> {
        self.sorted_topics(Some(names), |topic| !matches!(topic, Err(ClientError::NoTopic(_))))
    }

    pub fn topic(&mut self, name: &str) -> Result<TopicInfo> {
        super::error::only(self.topics(&[name])?, "Metadata")
    }

    fn sorted_topics(
        &mut self,
        names: Option<&[&str]>,
        keep: fn(&Result<TopicInfo>) -> bool,
    ) -> Result<Vec<TopicInfo>> {
        let mut topics: Vec<_> =
            self.retry(|client| client.look_up(names, false)?.into_iter().filter(keep).collect())?;
        topics.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(topics)
    }

    /// Sorts entries by the address of their partition's leader.
    pub(super) fn by_leader<'a, T>(
        &mut self,
        entries: impl IntoIterator<Item = (&'a Partition, T)>,
    ) -> Result<Vec<Led<'a, T>>> {
        let entries: Vec<_> = entries.into_iter().collect();
        // A topic may have gained partitions since it was looked up.
        let is_unknown =
            |it: &&Partition| self.leaders.get(&it.topic).is_none_or(|known| known.len() <= it.index as usize);
        let unknown = entries.iter().map(|(partition, _)| *partition).filter(is_unknown);
        let unknown: Vec<_> = unknown.map(|partition| partition.topic.as_str()).collect();
        if !unknown.is_empty() {
            self.look_up(Some(&unknown), false)?.into_iter().try_for_each(|topic| topic.map(drop))?;
        }
        let mut nodes = BTreeMap::new();
        for (partition, entry) in entries {
            let leader = self.leaders.get(&partition.topic).and_then(|leaders| leaders.get(partition.index as usize));
            let leader = leader.ok_or_else(|| ClientError::NoPartition(partition.clone()))?;
            let Some(address) = self.nodes.get(leader) else {
                return Err(ClientError::refused(
                    format_args!("reach {partition}"),
                    ResponseError::LeaderNotAvailable,
                    None,
                ));
            };
            nodes.entry(*leader).or_insert_with(|| (address.clone(), Vec::new())).1.push((partition, entry));
        }
        Ok(nodes.into_values().collect())
    }

    pub(super) fn coordinator(&mut self, group: &str) -> Result<Endpoint> {
        if let Some(address) = self.coordinators.get(group) {
            return Ok(address.clone());
        }
        let reply = self.call_any(&FindCoordinatorRequest::default().with_key(text(group)))?;
        check(reply.error_code, &reply.error_message, format_args!("find the coordinator of group {}", Quoted(group)))?;
        Ok(self.coordinators.entry(group.into()).or_insert(endpoint(&reply.host, reply.port)).clone())
    }

    /// The id and address of a group's coordinator.
    pub fn coordinator_node(&mut self, group: &str) -> Result<(i32, Endpoint)> {
        let address = self.retry(|client| client.coordinator(group))?;
        let id = self.nodes()?.into_iter().find(|(_, node)| *node == address).map_or(-1, |(id, _)| id);
        Ok((id, address))
    }

    pub(super) fn call_coordinator<R: Request>(&mut self, group: &str, request: &R) -> Result<R::Response> {
        let address = self.coordinator(group)?;
        self.call(&address, request)
    }
}

fn endpoint(host: &str, port: i32) -> Endpoint {
    Endpoint { host: host.replace(char::is_control, ""), port: port as u16 }
}
