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
    #[error("replication factor {0} is not possible with one broker: use 1, or -1 for the default")]
    ReplicationFactor(i32),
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
