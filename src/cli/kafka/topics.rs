use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, value_parser};

use super::{Broker, subscription};
use crate::cli::output::{join, print, printable};
use crate::cli::topics::create;
use crate::cli::values::key_value;
use crate::client::{Client, NewTopic, Resource, TopicInfo};

#[derive(Args)]
#[command(args_override_self = true, group = ArgGroup::new("action").required(true))]
pub struct Topics {
    #[arg(long, group = "action")]
    list: bool,
    #[arg(long, group = "action")]
    describe: bool,
    #[arg(long, group = "action", requires = "topic")]
    create: bool,
    #[arg(long, group = "action", requires_all = ["topic", "partitions"])]
    alter: bool,
    #[arg(long, group = "action", requires = "topic", conflicts_with_all = ["partitions", "replication_factor"])]
    delete: bool,
    /// A name, or except with --create a regular expression
    #[arg(long)]
    topic: Option<String>,
    #[arg(long, value_parser = value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    #[arg(long, conflicts_with = "alter", value_parser = value_parser!(i16).range(1..))]
    replication_factor: Option<i16>,
    #[arg(long, conflicts_with_all = ["list", "describe", "alter", "delete"], value_name = "KEY=VALUE", value_parser = key_value)]
    config: Vec<(String, String)>,
    #[arg(long)]
    if_not_exists: bool,
    #[arg(long)]
    if_exists: bool,
    #[arg(long)]
    exclude_internal: bool,
    #[command(flatten)]
    broker: Broker,
}

impl Topics {
    pub fn run(self) -> Result<()> {
        let client = &mut self.broker.client()?;
        let outcome = if self.create { self.create(client) } else { self.for_matches(client) };
        // Scripts look for this line, which Kafka's tool prints on stdout.
        outcome.inspect_err(|error| _ = print(format_args!("Error while executing topic command : {}", reason(error))))
    }

    fn create(&self, client: &mut Client) -> Result<()> {
        let Self { partitions, replication_factor, .. } = *self;
        let (name, configs) = (self.topic.clone().unwrap_or_default(), self.config.iter().cloned().collect());
        let is_new = create(client, NewTopic { name: name.clone(), partitions, replication_factor, configs }, true)?;
        match (is_new, self.if_not_exists) {
            (true, _) => print(format_args!("Created topic {name}.")),
            (false, true) => Ok(()),
            (false, false) => bail!("Topic '{name}' already exists."),
        }
    }

    fn for_matches(&self, client: &mut Client) -> Result<()> {
        let typed = self.topic.as_deref().unwrap_or(".*");
        let pattern = typed.replace(',', "|").replace(' ', "");
        let pattern = subscription::pattern(pattern.trim_matches(['"', '\'']));
        let pattern = pattern.context("--topic is not a regular expression")?;
        let mut topics = client.all_topics()?;
        topics.retain(|topic| pattern.is_match(&topic.name) && !(topic.internal && self.exclude_internal));
        if self.list {
            return print(join(topics.iter().map(|topic| printable(&topic.name)), "\n"));
        }
        if topics.is_empty() && self.topic.is_some() && !self.if_exists {
            bail!("Topic '{}' does not exist as expected", printable(typed));
        }
        topics.iter().try_for_each(|topic| match self.partitions {
            Some(count) if self.alter => Ok(client.grow_topic(&topic.name, count)?),
            _ if self.delete => Ok(client.delete_topic(topic)?),
            _ => describe(client, topic),
        })
    }
}

fn reason(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(crate::client::ClientError::Refused { reason, .. }) => reason.clone(),
        _ => error.to_string(),
    }
}

fn describe(client: &mut Client, topic: &TopicInfo) -> Result<()> {
    let (name, id, count, replicas) =
        (printable(&topic.name), topic.id, topic.partition_count(), topic.replication_factor());
    let configs = client.configs(&Resource::Topic(topic.name.clone()))?.into_iter().filter(|config| !config.is_default);
    let configs = join(configs.map(|config| format!("{}={}", config.name, config.value.unwrap_or_default())), ",");
    let configs = printable(&configs);
    print(format_args!(
        "Topic: {name}\tTopicId: {id}\tPartitionCount: {count}\tReplicationFactor: {replicas}\tConfigs: {configs}"
    ))?;
    topic.partitions.iter().try_for_each(|info| {
        let (index, leader) = (info.partition, info.leader.map_or("none".into(), |leader| leader.to_string()));
        let (replicas, in_sync) = (join(&info.replicas, ","), join(&info.in_sync, ","));
        print(format_args!(
            "\tTopic: {name}\tPartition: {index}\tLeader: {leader}\tReplicas: {replicas}\tIsr: {in_sync}\tElr: \tLastKnownElr: "
        ))
    })
}
