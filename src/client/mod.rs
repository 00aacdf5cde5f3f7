//! A small blocking Kafka client. It speaks only the wire protocol, so it serves Ottla and Apache Kafka alike.
//!
//! It needs no threads: requests are pipelined by sending several before reading their replies.

mod assignor;
mod cluster;
mod configs;
mod connection;
pub mod dump;
mod error;
mod group_offsets;
mod groups;
mod http;
mod lines;
mod login;
mod membership;
mod metadata;
mod offsets;
mod options;
mod producer;
mod quotas;
mod reader;
mod topics;
mod users;
mod versions;

use std::collections::BTreeMap;
use std::fmt;

pub use cluster::Client;
pub use configs::{Config, ConfigChange, Resource};
pub use error::{ClientError, Result};
pub use group_offsets::{Commit, Commits, Progress};
pub use groups::{Group, GroupKind, GroupListing, Member};
pub use http::http_agent;
use kafka_protocol::protocol::StrBytes;
pub use lines::{Chunks, decoded, lines};
pub use login::Login;
pub use membership::Membership;
pub use metadata::{PartitionInfo, TopicInfo};
pub use offsets::{Offsets, Position};
pub use options::{Options, PROPERTIES, Properties, property};
pub use producer::Producer;
pub use quotas::QuotaPart;
pub use reader::Reader;
pub use topics::NewTopic;
pub use versions::name as api_name;

use crate::model::Quoted;

/// A partition as clients name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Partition {
    pub topic: String,
    #[serde(rename = "partition")]
    pub index: i32,
}

impl Partition {
    pub fn new(topic: &str, index: i32) -> Self {
        Self { topic: topic.into(), index }
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "partition {} of topic {}", self.index, Quoted(&self.topic))
    }
}

/// Any of the protocol's string types.
fn text<T: From<StrBytes>>(value: &str) -> T {
    StrBytes::from_string(value.to_owned()).into()
}

/// Nests entries for partitions under their topics, as requests want them.
fn by_topic<'a, Entry, Topic>(
    entries: impl IntoIterator<Item = (&'a Partition, Entry)>,
    topic: impl Fn(kafka_protocol::messages::TopicName, Vec<Entry>) -> Topic,
) -> Vec<Topic> {
    let mut topics: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
    for (partition, entry) in entries {
        topics.entry(&partition.topic).or_default().push(entry);
    }
    topics.into_iter().map(|(name, entries)| topic(text(name), entries)).collect()
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
