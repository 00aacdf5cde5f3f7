//! Kafka's own tools, which the program becomes when it is started under one of their names.
//!
//! Each translates the common flags onto Ottla's commands and prints what Kafka's tool prints, since scripts read that.
//! A flag that is not listed is an error.

mod cluster;
mod configs;
mod console_consumer;
mod console_producer;
mod consumer_groups;
mod entities;
mod interruption;
mod quotas;
mod subscription;
mod topics;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Parser};

use super::connect::{Address, Connect, parse_address};
use super::output::print;
use super::values::key_value;
use crate::client::{Client, Properties};
use crate::model::Quoted;

/// That of the tools whose flags and output these follow.
const KAFKA_VERSION: &str = "4.4.0";

#[derive(Parser)]
#[command(multicall = true)]
pub enum Tool {
    /// Create, list, describe, alter and delete topics
    #[command(name = "kafka-topics")]
    Topics(topics::Topics),
    /// Describe and alter the configs of topics, brokers and groups, quotas, and users' SCRAM credentials
    #[command(name = "kafka-configs")]
    Configs(configs::Configs),
    /// Write stdin's lines to a topic
    #[command(name = "kafka-console-producer")]
    ConsoleProducer(console_producer::ConsoleProducer),
    /// Print a topic's records
    #[command(name = "kafka-console-consumer")]
    ConsoleConsumer(console_consumer::ConsoleConsumer),
    /// List, describe, reset and delete consumer groups
    #[command(name = "kafka-consumer-groups")]
    ConsumerGroups(consumer_groups::ConsumerGroups),
    /// Show the API versions of each node
    #[command(name = "kafka-broker-api-versions")]
    BrokerApiVersions(Broker),
    /// Show the cluster's id
    #[command(name = "kafka-cluster", subcommand)]
    Cluster(cluster::Cluster),
    #[command(skip)]
    Version,
}

impl Tool {
    /// `None` if the program was not started under a tool's name.
    pub fn invoked() -> Option<Self> {
        let program = std::env::args_os().next()?;
        let name = Path::new(&program).file_stem()?.to_str()?;
        <Self as clap::Subcommand>::has_subcommand(name).then(|| {
            // Scripts ask this to choose their flags, and read Kafka's version from a line that holds nothing else.
            if std::env::args_os().any(|argument| argument == "--version") { Self::Version } else { Self::parse() }
        })
    }

    pub fn run(self) -> Result<()> {
        match self {
            Self::Topics(tool) => tool.run(),
            Self::Configs(tool) => tool.run(),
            Self::ConsoleProducer(tool) => tool.run(),
            Self::ConsoleConsumer(tool) => tool.run(),
            Self::ConsumerGroups(tool) => tool.run(),
            Self::BrokerApiVersions(broker) => cluster::api_versions(&mut broker.client()?),
            Self::Cluster(tool) => tool.run(),
            Self::Version => print(KAFKA_VERSION),
        }
    }
}

/// The flags by which Kafka's tools, old and new, find a broker.
#[derive(Args)]
pub struct Broker {
    /// The broker's address, or several with commas between them
    #[arg(short, long, alias = "broker-list", value_name = "HOST:PORT", required_unless_present = "zookeeper")]
    #[arg(value_delimiter = ',', value_parser = parse_address)]
    bootstrap_server: Vec<Address>,
    /// There is no ZooKeeper: this uses the broker at localhost:9092
    #[arg(long, value_name = "IGNORED")]
    zookeeper: Option<OsString>,
    /// A file of client properties
    #[arg(long, aliases = ["producer.config", "consumer.config"], value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// A client property
    #[arg(long, aliases = ["producer-property", "consumer-property"], value_name = "KEY=VALUE", value_parser = key_value)]
    command_property: Vec<(String, String)>,
}

impl Broker {
    /// The client, and all the properties, of which a tool may read more.
    fn open(&self) -> Result<(Client, Properties)> {
        let connect = Connect {
            bootstrap_server: self.bootstrap_server.clone(),
            command_config: self.command_config.clone(),
            properties: self.command_property.clone(),
        };
        Ok((connect.client()?, connect.properties()?))
    }

    fn client(&self) -> Result<Client> {
        Ok(self.open()?.0)
    }
}

/// The `--property` settings of a console tool. Each is taken out as it is understood.
struct Format(BTreeMap<String, String>);

impl Format {
    fn new(pairs: &[(String, String)]) -> Self {
        Self(pairs.iter().cloned().collect())
    }

    /// Unlike a config's value, a separator may be or hold a space.
    fn pair(text: &str) -> Result<(String, String), &'static str> {
        text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("it must be of the form KEY=VALUE")
    }

    fn text(&mut self, key: &str, default: &str) -> String {
        self.0.remove(key).unwrap_or(default.into())
    }

    fn flag(&mut self, key: &str, default: bool) -> bool {
        self.0.remove(key).map_or(default, |value| value.trim().eq_ignore_ascii_case("true"))
    }

    fn finish(self) -> Result<()> {
        self.0.keys().next().map_or(Ok(()), |key| bail!("the property {} is not supported", Quoted(key)))
    }
}
