//! The flags that describe a broker, and starting one from them. `serve`, `run` and the library all come here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::protection::{Certificates, Protection};
use super::ready::Ready;
use super::seed::{self, Seed};
use super::values::key_value;
use crate::broker::Broker;
use crate::config::{Endpoint, Settings, Sources, WantedTopic};
use crate::model::Quoted;
use crate::server::{Http, Options, Server, StartError, Storage};
use crate::topic::{NewTopic, Placement};

pub const DEFAULT_DATA_DIR: &str = "./ottla-data";
const WANTED_OPEN_FILES: u64 = 1 << 16;
const MAX_NODES: i64 = 32;

#[derive(Args)]
#[group(skip)]
pub struct Launch {
    /// Read the KAFKA_* variables of the Apache, Confluent, Bitnami and wurstmeister images
    #[arg(long)]
    kafka_env: bool,

    /// Where to listen; port 0 picks a free one [default: localhost:9092]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Endpoint>,

    /// Where to serve the console, the JSON API and metrics [default: localhost:8092, or a free port]
    #[arg(long, value_name = "HOST:PORT|off")]
    http: Option<Http>,

    /// Where to keep data [default: ./ottla-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// Keep nothing after exit
    #[arg(long, conflicts_with = "data_dir")]
    ephemeral: bool,

    /// Acknowledge writes without syncing: they survive a killed process, but not a power loss
    #[arg(long)]
    no_sync: bool,

    /// Keep Kafka's own waits and refusals
    #[arg(long)]
    strict: bool,

    /// Make sure that a topic exists; may be repeated
    #[arg(long = "topic", value_name = "NAME[:PARTITIONS]", value_parser = parse_topic)]
    topics: Vec<(String, Option<i32>)>,

    /// Set one of Kafka's broker properties; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = key_value)]
    properties: Vec<(String, String)>,

    /// Present this many nodes, over one store, to exercise a client's failover
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=MAX_NODES))]
    brokers: u8,

    /// Fill a broker that has no topics from a dump, before any client is served
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,

    /// Allow faults, stopping nodes, moving the clock, reset and snapshots
    #[arg(long)]
    test_controls: bool,

    #[command(flatten)]
    protection: Protection,
}

fn parse_topic(text: &str) -> Result<(String, Option<i32>), &'static str> {
    let Some((name, count)) = text.split_once(':') else { return Ok((text.into(), None)) };
    let count = count.parse().ok().filter(|count| *count > 0);
    Ok((name.into(), Some(count.ok_or("the partition count must be a whole number from 1, as in orders:6")?)))
}

/// A broker that is serving.
pub struct Launched {
    pub broker: Arc<Broker>,
    pub ready: Ready,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<Result<(), StartError>>,
    _certificates: Option<Certificates>,
}

impl Launched {
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        Ok(self.serving.await??)
    }
}

impl Launch {
    /// A broker of one test's own: on a free port, with test controls, and leaving nothing unless it is given a folder.
    pub fn for_a_test(mut self) -> Self {
        self.listen.get_or_insert(Endpoint { host: "localhost".into(), port: 0 });
        Self { ephemeral: self.data_dir.is_none(), test_controls: true, ..self }
    }

    /// `file` is one of Kafka's properties files.
    pub async fn start(self, file: Option<&Path>) -> Result<Launched> {
        let sources = self.sources(file)?;
        let mut settings = sources.settings()?;
        (settings.strict, settings.extra_nodes, settings.test_controls) =
            (self.strict, self.brokers - 1, self.test_controls);
        let storage = self.storage(&settings);
        let mut listeners = settings.client_listeners(self.listen.clone())?;
        let folder = if let Storage::Folder { path, .. } = &storage { Some(path.as_path()) } else { None };
        let (mut policy, certificates) = self.protection.apply(&settings, &sources, &mut listeners, folder)?;
        let seed = self.load.as_deref().map(|path| Seed::open(path, &mut policy)).transpose()?;

        let ignored: Vec<_> = sources.without_effect().into_iter().map(|key| key.escape_debug().to_string()).collect();
        if !ignored.is_empty() {
            tracing::info!("these settings have no effect here: {}", ignored.join(", "));
        }
        // Shells start with a soft limit as low as 256. If it stays, fewer clients are let in at a time.
        _ = rlimit::increase_nofile_limit(WANTED_OPEN_FILES);
        let (http, cluster_id) = (self.http.clone().unwrap_or_default(), sources.cluster_id);
        let server = Server::open(Options { listeners, http, storage: storage.clone(), settings, policy, cluster_id })?;
        let broker = Arc::clone(&server.broker);
        let prepared = async {
            let authority = certificates.as_ref().map(Certificates::save).transpose()?;
            let wanted = self.wanted_topics(sources.topics);
            seed::fill(&server, seed, &wanted).await?;
            self.create_topics(&broker, wanted).await?;
            anyhow::Ok(Ready::of(&server, &storage, authority.as_deref()))
        };
        let ready = prepared.await;
        let (stop, stopped) = oneshot::channel();
        let serving = tokio::spawn(server.serve(stopped));
        match ready {
            Ok(ready) => Ok(Launched { broker, ready, stop, serving, _certificates: certificates }),
            Err(error) => {
                // Inside a test program, the ports and the folder's lock would otherwise outlive the failure.
                drop(stop);
                _ = serving.await;
                Err(error)
            }
        }
    }

    /// Flags override variables, which override the file.
    fn sources(&self, file: Option<&Path>) -> Result<Sources> {
        let mut sources = Sources::default();
        if let Some(file) = file {
            sources.add_file(file)?;
        }
        if self.kafka_env {
            let text = |text: OsString| text.to_string_lossy().into_owned();
            sources.add_environment(std::env::vars_os().map(|(name, value)| (text(name), text(value))))?;
        }
        self.properties.iter().try_for_each(|(key, value)| sources.add_flag(key, value))?;
        Ok(sources)
    }

    /// Each with the partition count that was asked for. Those of `--topic` come first.
    fn wanted_topics(&self, from_environment: Vec<WantedTopic>) -> Vec<(NewTopic, Option<i32>)> {
        let flagged = self.topics.iter().map(|(name, partitions)| (name.clone(), *partitions, None));
        let from_environment =
            from_environment.into_iter().map(|wanted| (wanted.name, wanted.partitions, wanted.cleanup_policy));
        let wanted = flagged.chain(from_environment).map(|(name, partitions, cleanup_policy)| {
            let configs = cleanup_policy.into_iter().map(|policy| ("cleanup.policy".into(), Some(policy))).collect();
            (NewTopic { name, placement: Placement::partitions(partitions.unwrap_or(-1)), configs }, partitions)
        });
        wanted.collect()
    }

    /// A topic from the environment is left as it is if it exists, where `--topic` adds missing partitions.
    async fn create_topics(&self, broker: &Arc<Broker>, wanted: Vec<(NewTopic, Option<i32>)>) -> Result<()> {
        let mut topics = Vec::<NewTopic>::new();
        for (place, (new, partitions)) in wanted.into_iter().enumerate() {
            let failed = || format!("cannot create topic {}", Quoted(&new.name));
            if place < self.topics.len() {
                broker.ensure_topic(&new.name, partitions).await.with_context(failed)?;
            } else if broker.topic_named(&new.name).is_err() {
                broker.create_topic(&new, false).await.with_context(failed)?;
            }
            if topics.iter().all(|earlier| earlier.name != new.name) {
                topics.push(new);
            }
        }
        broker.keep_across_resets(topics);
        Ok(())
    }

    fn storage(&self, settings: &Settings) -> Storage {
        if self.ephemeral {
            return Storage::Ephemeral;
        }
        let path = self.data_dir.clone().or_else(|| settings.data_dir()).unwrap_or(DEFAULT_DATA_DIR.into());
        Storage::Folder { path, sync: !self.no_sync }
    }
}
