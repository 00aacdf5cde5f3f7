//! The topics that a load writes to: making them ready, and keeping their configs from harming the records.

use std::collections::BTreeMap;

use super::{LoadError, LoadOptions};
use crate::client::producer::LaneId;
use crate::client::{Client, Config, ConfigChange, NewTopic, Resource, TopicInfo, now_ms};
use crate::model::Quoted;
use crate::topic::Partitioner;

/// Configs that would replace or refuse a record's timestamp, and the values that let it through.
const LENIENT: [(&str, &str); 3] = [
    ("message.timestamp.type", "CreateTime"),
    ("message.timestamp.before.max.ms", "9223372036854775807"),
    ("message.timestamp.after.max.ms", "9223372036854775807"),
];

/// What to do about records that are older than their topic's `retention.ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OldRecords {
    /// Set the topic's retention.ms to -1
    Keep,
    /// Give them the present time
    Restamp,
    /// Load them as they are, for the broker to delete
    Expire,
}

pub struct Target {
    pub info: TopicInfo,
    pub configs: Vec<Config>,
    pub partitioner: Partitioner,
    pub lanes: Vec<Option<LaneId>>,
    /// Whether this load created it. Nobody else's configs are changed unasked.
    created: bool,
    /// Records from before this time would be deleted.
    oldest_kept_ms: i64,
    /// What undoes the lenient configs.
    restore: Vec<ConfigChange>,
}

/// Checks the topics that exist, then creates the others. A refusal comes before any change.
pub fn prepare(
    client: &mut Client,
    wanted: BTreeMap<String, NewTopic>,
    options: &LoadOptions,
    notes: &mut Vec<String>,
) -> Result<Vec<Target>, LoadError> {
    let mut missing = wanted;
    let existing = client.existing_topics(&missing.keys().map(String::as_str).collect::<Vec<_>>())?;
    if !options.append {
        let partitions: Vec<_> = existing.iter().flat_map(TopicInfo::each_partition).collect();
        if let Some((partition, _)) = client.bounds(&partitions)?.into_iter().find(|(_, bounds)| !bounds.is_empty()) {
            return Err(LoadError::NotEmpty(partition.topic));
        }
    }
    let mut targets = Vec::new();
    for info in existing {
        let target = Target::new(client, info, false)?;
        target.compare(&missing.remove(&target.info.name).unwrap_or_default(), notes)?;
        targets.push(target);
    }

    let replication_factor = options.replication_factor;
    let mut missing: Vec<_> = missing.into_values().map(|topic| NewTopic { replication_factor, ..topic }).collect();
    client.create_topics(&missing, true)?;
    let held_back: Vec<_> = missing.iter_mut().map(relax).collect();
    client.create_topics(&missing, false)?;
    let created = client.topics(&missing.iter().map(|topic| topic.name.as_str()).collect::<Vec<_>>())?;
    for (info, restore) in created.into_iter().zip(held_back) {
        targets.push(Target { restore, ..Target::new(client, info, true)? });
    }
    let stamps =
        |target: &&Target| Config::value_in(&target.configs, "message.timestamp.type") == Some("LogAppendTime");
    for target in targets.iter().filter(stamps) {
        notes.push(format!("{} uses LogAppendTime, so the broker replaces the timestamps", target.resource()));
    }
    Ok(targets)
}

/// Makes a topic's own timestamp configs lenient, and returns what undoes that.
fn relax(topic: &mut NewTopic) -> Vec<ConfigChange> {
    let swap = |(key, lenient): (&str, &str)| {
        let value = topic.configs.get_mut(key)?;
        Some((key.into(), Some(std::mem::replace(value, lenient.into()))))
    };
    LENIENT.into_iter().filter_map(swap).collect()
}

impl Target {
    fn new(client: &mut Client, info: TopicInfo, created: bool) -> Result<Self, LoadError> {
        let configs = client.configs(&Resource::Topic(info.name.clone()))?;
        let deletes = Config::value_in(&configs, "cleanup.policy").is_some_and(|policy| policy.contains("delete"));
        let retention_ms = Config::value_in(&configs, "retention.ms").and_then(|value| value.parse::<i64>().ok());
        let oldest_kept_ms = retention_ms.filter(|limit| deletes && *limit >= 0).map_or(0, |limit| now_ms() - limit);
        let lanes = vec![None; info.partitions.len()];
        Ok(Self {
            info,
            configs,
            partitioner: Partitioner::default(),
            lanes,
            created,
            oldest_kept_ms,
            restore: Vec::new(),
        })
    }

    fn resource(&self) -> Resource {
        Resource::Topic(self.info.name.clone())
    }

    /// Holds a topic that was there before against its line in the dump.
    pub fn compare(&self, declared: &NewTopic, notes: &mut Vec<String>) -> Result<(), LoadError> {
        let (name, existing) = (Quoted(&self.info.name), self.info.partition_count());
        let needed = declared.partitions.unwrap_or(existing);
        if needed > existing {
            return Err(LoadError::TooFewPartitions { topic: self.info.name.clone(), existing, needed });
        } else if needed < existing {
            notes.push(format!(
                "topic {name} has {existing} partitions, not {needed}, so new records' keys will map differently"
            ));
        }
        let differs = |(key, value): &(&String, &String)| Config::value_in(&self.configs, key) != Some(value);
        let kept: Vec<_> = declared.configs.iter().filter(differs).map(|(key, _)| Quoted(key).to_string()).collect();
        if !kept.is_empty() {
            notes.push(format!("topic {name} already existed, and keeps its own {}", kept.join(", ")));
        }
        Ok(())
    }

    /// Returns the timestamp to store for the record on `line`, once the topic is set to take it and to keep it.
    pub fn admit(
        &mut self,
        client: &mut Client,
        (line, timestamp): (u64, i64),
        choice: Option<OldRecords>,
        notes: &mut Vec<String>,
    ) -> Result<i64, LoadError> {
        // A record without a timestamp ages from when it is written.
        if !(0..self.oldest_kept_ms).contains(&timestamp) {
            return Ok(timestamp);
        }
        match choice.or(self.created.then_some(OldRecords::Keep)) {
            None => return Err(LoadError::TooOld { line, topic: self.info.name.clone() }),
            Some(OldRecords::Restamp) => return Ok(now_ms()),
            Some(OldRecords::Expire) => {}
            Some(OldRecords::Keep) => {
                client.alter_configs(&self.resource(), &[("retention.ms".into(), Some("-1".into()))])?;
                notes.push(format!(
                    "{} now has retention.ms=-1, since its old records would have been deleted",
                    self.resource()
                ));
            }
        }
        self.oldest_kept_ms = 0;
        Ok(timestamp)
    }

    /// Gives a created topic the timestamp configs that were held back.
    pub fn restore(&self, client: &mut Client) -> Result<(), LoadError> {
        Ok(client.alter_configs(&self.resource(), &self.restore)?)
    }
}
