//! The topics that a load writes to: making them ready, and keeping their configs from harming the records.

use std::collections::BTreeMap;

use super::limits::Limits;
use super::parse::RecordLine;
use super::survey::check_partition;
use super::{LoadError, LoadOptions};
use crate::batch::Codec;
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
const ANY_SIZE: (&str, &str) = ("max.message.bytes", "2147483647");
const RETENTION_MS: &str = "retention.ms";
const RETENTION_BYTES: &str = "retention.bytes";
const UNLIMITED: &str = "-1";

/// What to do about records that their topic's `retention.ms` or `retention.bytes` would delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OldRecords {
    /// Set the limit that would delete them to -1
    Keep,
    /// Give them the present time
    Restamp,
    /// Load them as they are, for the broker to delete
    Expire,
}

pub struct Target {
    pub info: TopicInfo,
    pub configs: Vec<Config>,
    partitioner: Partitioner,
    pub lanes: Vec<Option<LaneId>>,
    /// Whether this load created it. Nobody else's configs are changed unasked.
    created: bool,
    limits: Limits,
    /// The configs to set before the next record is sent.
    due: Vec<(&'static str, &'static str)>,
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
    let mut targets = Target::existing(client, &missing.keys().map(String::as_str).collect::<Vec<_>>(), options)?;
    for target in &targets {
        target.compare(&missing.remove(&target.info.name).unwrap_or_default(), notes)?;
        if target.limits.replaces_timestamps {
            notes.push(format!("{} uses LogAppendTime, so the broker replaces the timestamps", target.resource()));
        }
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
    /// Those of the named topics that exist.
    pub fn existing(client: &mut Client, names: &[&str], options: &LoadOptions) -> Result<Vec<Self>, LoadError> {
        let existing = client.existing_topics(names)?;
        if !options.append {
            let partitions: Vec<_> = existing.iter().flat_map(TopicInfo::each_partition).collect();
            if let Some((partition, _)) = client.bounds(&partitions)?.into_iter().find(|(_, bounds)| !bounds.is_empty())
            {
                return Err(LoadError::NotEmpty(partition.topic));
            }
        }
        existing.into_iter().map(|info| Self::new(client, info, false)).collect()
    }

    fn new(client: &mut Client, info: TopicInfo, created: bool) -> Result<Self, LoadError> {
        let configs = client.configs(&Resource::Topic(info.name.clone()))?;
        let (limits, lanes) = (Limits::new(&configs, info.partitions.len()), vec![None; info.partitions.len()]);
        let (partitioner, due, restore) = Default::default();
        Ok(Self { info, configs, partitioner, lanes, created, limits, due, restore })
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

    /// Gives the partition and the timestamp for the record on `line`. It changes nothing on the broker: what has to
    /// change for the topic to take the record and to keep it waits for [`Self::make_way`].
    pub fn place(
        &mut self,
        line: u64,
        record: &RecordLine<'_>,
        options: &LoadOptions,
    ) -> Result<(i32, i64), LoadError> {
        let count = self.info.partition_count();
        let index = record.partition.unwrap_or_else(|| self.partitioner.partition(record.key.as_deref(), count));
        check_partition(line, &self.info.name, index, count)?;
        let size_bytes = record.size_bytes();
        if self.limits.overflows(index, size_bytes) {
            match options.old_records {
                Some(OldRecords::Expire) => {}
                choice if self.created || choice == Some(OldRecords::Keep) => {
                    self.due.push((RETENTION_BYTES, UNLIMITED))
                }
                _ => return Err(LoadError::TooMuch { line, topic: self.info.name.clone() }),
            }
            self.limits.kept_bytes = u64::MAX;
        }
        if self.created && self.limits.may_be_too_large(size_bytes) {
            self.lift(&[ANY_SIZE]);
            self.limits.batch_bytes = u64::MAX;
        } else if options.codec == Codec::None && self.limits.is_too_large(size_bytes) {
            return Err(LoadError::Limited { line, topic: self.info.name.clone(), config: ANY_SIZE.0 });
        }
        let timestamp = record.timestamp.map(|given| self.date(line, given, options.old_records)).transpose()?;
        Ok((index, timestamp.unwrap_or_else(now_ms)))
    }

    fn date(&mut self, line: u64, timestamp: i64, choice: Option<OldRecords>) -> Result<i64, LoadError> {
        if self.limits.is_too_old(timestamp) {
            match choice.or(self.created.then_some(OldRecords::Keep)) {
                None => return Err(LoadError::TooOld { line, topic: self.info.name.clone() }),
                Some(OldRecords::Restamp) => return Ok(now_ms()),
                Some(OldRecords::Expire) => {}
                Some(OldRecords::Keep) => self.due.push((RETENTION_MS, UNLIMITED)),
            }
            self.limits.oldest_kept_ms = 0;
        }
        let refusing = self.limits.refusing(timestamp);
        if self.created && (refusing.is_some() || self.limits.replaces_timestamps) {
            self.lift(&LENIENT);
            (self.limits.replaces_timestamps, self.limits.skew_ms) = (false, (i64::MAX, i64::MAX));
        } else if let Some(config) = refusing {
            return Err(LoadError::Limited { line, topic: self.info.name.clone(), config });
        }
        Ok(timestamp)
    }

    /// Sets configs for as long as the load takes. One that was inherited is inherited again afterwards.
    fn lift(&mut self, lenient: &[(&'static str, &'static str)]) {
        for (key, value) in lenient {
            if self.restore.iter().all(|(held_back, _)| held_back != key) {
                let own = self.configs.iter().find(|config| config.name == *key && config.own);
                self.restore.push((key.to_string(), own.and_then(|config| config.value.clone())));
                self.due.push((key, value));
            }
        }
    }

    pub fn make_way(&mut self, client: &mut Client, notes: &mut Vec<String>) -> Result<(), LoadError> {
        if self.due.is_empty() {
            return Ok(());
        }
        let changes: Vec<_> = self.due.iter().map(|(key, value)| (key.to_string(), Some(value.to_string()))).collect();
        client.alter_configs(&self.resource(), &changes)?;
        for (key, _) in std::mem::take(&mut self.due).into_iter().filter(|(_, value)| *value == UNLIMITED) {
            notes.push(format!("{} now has {key}=-1, since its old records would have been deleted", self.resource()));
        }
        Ok(())
    }

    /// Gives a created topic the limits that were held back.
    pub fn restore(&self, client: &mut Client) -> Result<(), LoadError> {
        Ok(client.alter_configs(&self.resource(), &self.restore)?)
    }
}
