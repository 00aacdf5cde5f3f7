use std::ops::Range;
use std::sync::Arc;

use super::MAX_PARTITIONS;
use crate::config::ConfigError;
use crate::model::{Quoted, StorageError, TopicId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TopicError {
    #[error("{} cannot name a topic: {fix}", Quoted(name))]
    IllegalName { name: String, fix: &'static str },
    #[error(
        "{} is too like the topic {}, since Kafka does not tell '.' from '_' in metrics: choose another name",
        Quoted(name),
        Quoted(existing)
    )]
    Collision { name: String, existing: Arc<str> },
    #[error("{} is the name of Kafka's own metadata log: choose another name", Quoted(.0))]
    Reserved(String),
    #[error("topic {} already exists", Quoted(.0))]
    Exists(Arc<str>),
    #[error("topic {} does not exist", Quoted(.0))]
    UnknownName(String),
    #[error("no topic has the id {0}")]
    UnknownId(TopicId),
    #[error("a topic cannot have {0} partitions: ask for at least 1")]
    PartitionCount(i32),
    #[error("the topic has {current} partitions and can only gain more: ask for a total above {current}, not {asked}")]
    NoGrowth { current: i32, asked: i32 },
    #[error(
        "{added} more partitions would pass the broker's limit of {MAX_PARTITIONS}, with {existing} in use: \
         ask for fewer, or delete topics"
    )]
    TooManyPartitions { existing: i32, added: i32 },
    #[error("replication factor {asked} is not possible: use at least 1 and at most {nodes}, or -1 for the default")]
    ReplicationFactor { asked: i32, nodes: i32 },
    #[error("the reassignment would change the replication factor from {from} to {to}, which the request forbids")]
    FactorChange { from: usize, to: usize },
    #[error("there is no partition {partition}: the topic has {count}, numbered from 0")]
    UnknownPartition { partition: i32, count: i32 },
    #[error("there is no node {node}: the nodes are {} to {}", ids.start, ids.end - 1)]
    UnknownNode { node: i32, ids: Range<i32> },
    #[error("node {node} cannot lead the partition: choose one of its replicas {replicas:?} that is running")]
    CannotLead { node: i32, replicas: Vec<i32> },
    #[error("the partition already has the leader that this election would give it")]
    ElectionNotNeeded,
    #[error("the partition's preferred leader, node {0}, is stopped")]
    PreferredStopped(i32),
    #[error("every replica of the partition is stopped")]
    AllReplicasStopped,
    #[error("the partition is not being reassigned")]
    NoReassignment,
    #[error("with replicas assigned by hand, the partition count and the replication factor must both be -1")]
    CountedAndAssigned,
    #[error("{0}")]
    Assignment(String),
    #[error("topics cannot be deleted while delete.topic.enable is false")]
    DeletionDisabled,
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Storage(#[from] StorageError),
}
