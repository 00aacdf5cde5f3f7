//! The topics that the console consumer reads: one by name, or all that match a pattern, as they appear.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::Regex;

use crate::client::{Client, Config, Partition, Resource, TopicInfo};

const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Subscription {
    pattern: Option<Regex>,
    last_search: Option<Instant>,
    /// The `message.timestamp.type` of each topic, which the client's records do not carry.
    timestamp_types: BTreeMap<String, String>,
}

/// A pattern has to match a whole name.
pub fn pattern(text: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!("^(?:{text})$"))
}

impl Subscription {
    pub fn new(pattern: Option<Regex>) -> Self {
        Self { pattern, ..Self::default() }
    }

    pub fn add(&mut self, client: &mut Client, topic: &str) {
        let configs = client.configs(&Resource::Topic(topic.into())).unwrap_or_default();
        let timestamp_type = Config::value_in(&configs, "message.timestamp.type").unwrap_or("CreateTime");
        self.timestamp_types.insert(topic.into(), timestamp_type.into());
    }

    /// Adds the topics that match and are new, if it is time to look, and gives their partitions.
    pub fn search(&mut self, client: &mut Client) -> Result<Vec<Partition>> {
        let is_due = self.last_search.is_none_or(|last| last.elapsed() >= SEARCH_INTERVAL);
        let Some(pattern) = self.pattern.as_ref().filter(|_| is_due) else { return Ok(Vec::new()) };
        let mut topics = client.all_topics()?;
        topics.retain(|it| !it.internal && pattern.is_match(&it.name) && !self.timestamp_types.contains_key(&it.name));
        topics.iter().for_each(|topic| self.add(client, &topic.name));
        self.last_search = Some(Instant::now());
        Ok(topics.iter().flat_map(TopicInfo::each_partition).collect())
    }

    pub fn topics(&self) -> BTreeSet<String> {
        self.timestamp_types.keys().cloned().collect()
    }

    pub fn timestamp_type(&self, topic: &str) -> &str {
        self.timestamp_types.get(topic).map_or("CreateTime", String::as_str)
    }
}
