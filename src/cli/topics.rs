use std::collections::BTreeMap;

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand, value_parser};
use serde::Serialize;
use serde_json::json;

use super::connect::Connect;
use super::output::{Output, counted, join, or_dash, printable, table};
use super::values::key_value;
use crate::client::{Client, ConfigChange, NewTopic, PartitionInfo, Resource, TopicInfo};
use crate::model::Quoted;

#[derive(Args)]
#[command(after_help = "Examples:
  ottla topics list
  ottla topics create orders --partitions 6 --config retention.ms=3600000
  ottla topics describe orders --json
  ottla topics alter orders --partitions 12 --delete-config retention.ms
  ottla topics delete orders")]
pub struct Topics {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Subcommand)]
enum Action {
    /// List topics with their sizes
    List {
        /// Include internal topics
        #[arg(long)]
        all: bool,
    },
    /// Show a topic's partitions, offsets and own configs
    Describe {
        /// The topic's name
        topic: String,
        /// Include the configs that it inherits
        #[arg(long)]
        all: bool,
    },
    /// Create topics
    #[command(after_help = "Example:\n  ottla topics create orders --partitions 6 --config retention.ms=3600000")]
    Create {
        /// Their names
        #[arg(required = true, value_name = "TOPIC")]
        topics: Vec<String>,
        /// How many partitions [default: the broker's num.partitions]
        #[arg(short, long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
        partitions: Option<i32>,
        /// How many replicas [default: the broker's default.replication.factor]
        #[arg(short, long, value_name = "N", value_parser = value_parser!(i16).range(1..))]
        replication_factor: Option<i16>,
        /// Set a config; may be repeated
        #[arg(short, long = "config", value_name = "KEY=VALUE", value_parser = key_value)]
        configs: Vec<(String, String)>,
        /// Leave a topic that exists as it is
        #[arg(long)]
        if_not_exists: bool,
    },
    /// Add partitions to a topic, or change its configs
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Alter {
        /// The topic's name
        topic: String,
        /// The new partition count
        #[arg(short, long, value_name = "N", group = "change", value_parser = value_parser!(i32).range(1..))]
        partitions: Option<i32>,
        /// Set a config; may be repeated
        #[arg(short, long = "config", value_name = "KEY=VALUE", group = "change", value_parser = key_value)]
        configs: Vec<(String, String)>,
        /// Return a config to its default; may be repeated
        #[arg(long, value_name = "KEY", group = "change")]
        delete_config: Vec<String>,
    },
    /// Delete topics with their records
    Delete {
        /// Their names
        #[arg(required = true, value_name = "TOPIC")]
        topics: Vec<String>,
        /// Pass over a topic that does not exist
        #[arg(long)]
        if_exists: bool,
    },
}

#[derive(Serialize)]
struct Listed {
    name: String,
    partitions: i32,
    replication_factor: usize,
    /// The offsets between start and end, which compaction and transactions leave more of than records.
    records: i64,
    internal: bool,
}

#[derive(Serialize)]
struct Extent {
    #[serde(flatten)]
    info: PartitionInfo,
    start: i64,
    end: i64,
}

impl Topics {
    pub fn run(self) -> Result<()> {
        let (client, output) = (&mut self.connect.client()?, self.output);
        match self.action {
            Action::List { all } => list(client, output, all),
            Action::Describe { topic, all } => describe(client, output, &topic, all),
            Action::Create { topics, partitions, replication_factor, configs, if_not_exists } => {
                let like = NewTopic {
                    name: String::new(),
                    partitions,
                    replication_factor,
                    configs: configs.into_iter().collect(),
                };
                let mut created = Vec::new();
                for name in topics {
                    let is_new = create(client, NewTopic { name: name.clone(), ..like.clone() }, if_not_exists)?;
                    created.extend(is_new.then_some(name));
                }
                report(output, "created", "topic", &created)
            }
            Action::Alter { topic, partitions, configs, delete_config } => {
                let set = configs.into_iter().map(|(key, value)| (key, Some(value)));
                let changes: Vec<ConfigChange> = set.chain(delete_config.into_iter().map(|key| (key, None))).collect();
                let current = client.topic(&topic)?.partition_count();
                client.alter_configs(&Resource::Topic(topic.clone()), &changes)?;
                if let Some(count) = partitions.filter(|count| *count != current) {
                    client.grow_topic(&topic, count)?;
                }
                report(output, "altered", "topic", &[topic])
            }
            Action::Delete { topics, if_exists } => {
                let names: Vec<_> = topics.iter().map(String::as_str).collect();
                let topics = if if_exists { client.existing_topics(&names)? } else { client.topics(&names)? };
                topics.iter().try_for_each(|topic| client.delete_topic(topic))?;
                report(output, "deleted", "topic", &Vec::from_iter(topics.into_iter().map(|topic| topic.name)))
            }
        }
    }
}

/// Returns whether the topic is new.
pub fn create(client: &mut Client, topic: NewTopic, if_not_exists: bool) -> Result<bool> {
    match client.create_topics(&[topic], false) {
        Err(error) if if_not_exists && error.is_name_taken() => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

/// Says which things of one kind were changed.
pub fn report(output: Output, verb: &str, noun: &str, names: &[String]) -> Result<()> {
    output.print(&json!({ verb: names }), || match names {
        [] => format!("{verb} no {noun}"),
        _ => join(names.iter().map(|name| format!("{verb} {noun} {}", Quoted(name))), "\n"),
    })
}

fn list(client: &mut Client, output: Output, all: bool) -> Result<()> {
    let mut topics = client.all_topics()?;
    topics.retain(|topic| all || !topic.internal);
    let bounds = client.bounds_of_existing(topics.iter().flat_map(TopicInfo::each_partition).collect())?;
    topics.retain(|topic| topic.each_partition().all(|partition| bounds.contains_key(&partition)));
    let listed = Vec::from_iter(topics.into_iter().map(|topic| Listed {
        partitions: topic.partition_count(),
        replication_factor: topic.replication_factor(),
        records: topic.each_partition().map(|partition| bounds[&partition].end - bounds[&partition].start).sum(),
        internal: topic.internal,
        name: topic.name,
    }));
    let row = |topic: &Listed| {
        [
            topic.name.clone(),
            topic.partitions.to_string(),
            topic.replication_factor.to_string(),
            topic.records.to_string(),
        ]
    };
    output.print(&listed, || table(["TOPIC", "PARTITIONS", "REPLICAS", "RECORDS"], listed.iter().map(row)))
}

fn describe(client: &mut Client, output: Output, name: &str, all: bool) -> Result<()> {
    let topic = client.topic(name)?;
    let bounds = client.bounds(&topic.select(&[])?)?.into_values();
    let extents = topic.partitions.into_iter().zip(bounds).map(|(info, range)| Extent {
        info,
        start: range.start,
        end: range.end,
    });
    let extents: Vec<_> = extents.collect();
    let configs = client.configs(&Resource::Topic(name.into()))?.into_iter().filter(|config| all || config.own);
    let configs: BTreeMap<_, _> = configs.map(|config| (config.name, config.value)).collect();

    let value = json!({ "name": name, "id": topic.id.to_string(), "partitions": extents, "configs": configs });
    output.print(&value, || {
        let rows = extents.iter().map(|Extent { info, start, end }| {
            let (replicas, in_sync) = (join(&info.replicas, ","), join(&info.in_sync, ","));
            [info.partition.to_string(), or_dash(info.leader), replicas, in_sync, start.to_string(), end.to_string()]
        });
        let mut parts = vec![
            format!("{}: {}, id {}", printable(name), counted(extents.len(), "partition"), topic.id),
            table(["PARTITION", "LEADER", "REPLICAS", "IN SYNC", "START", "END"], rows),
        ];
        let rows = configs.iter().map(|(key, value)| [key.clone(), or_dash(value.as_ref())]);
        parts.extend((!configs.is_empty()).then(|| table(["CONFIG", "VALUE"], rows)));
        parts.join("\n\n")
    })
}
