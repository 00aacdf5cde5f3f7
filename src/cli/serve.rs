use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::logging;
use super::protection::{Certificates, Protection, client_settings};
use crate::broker::Broker;
use crate::config::{Endpoint, ListenerConfig, Protocol, Settings, Sources, WantedTopic};
use crate::model::Quoted;
use crate::server::{self, Http, Options, Server, Storage};
use crate::topic::{NewTopic, Placement};

pub const DEFAULT_DATA_DIR: &str = "./ottla-data";
const WANTED_OPEN_FILES: u64 = 1 << 16;

#[derive(Args)]
#[group(skip)]
#[command(after_help = "Examples:
  ottla
  ottla --ephemeral --listen localhost:0 --topic orders:6
  ottla --set num.partitions=3 --set auto.create.topics.enable=false
  ottla serve server.properties
  ottla --tls --user alice:secret")]
pub struct Serve {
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
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_property)]
    properties: Vec<(String, String)>,

    #[command(flatten)]
    protection: Protection,
}

fn parse_topic(text: &str) -> Result<(String, Option<i32>), &'static str> {
    let Some((name, count)) = text.split_once(':') else { return Ok((text.into(), None)) };
    let count = count.parse().ok().filter(|count| *count > 0);
    Ok((name.into(), Some(count.ok_or("the partition count must be a whole number from 1, as in orders:6")?)))
}

fn parse_property(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("a property needs a value, as in num.partitions=3")?;
    Ok((key.trim().into(), value.trim().into()))
}

impl Serve {
    /// `file` is one of Kafka's properties files.
    pub fn run(self, file: Option<&Path>) -> Result<()> {
        let sources = self.sources(file)?;
        let mut settings = sources.settings()?;
        settings.strict = self.strict;
        let storage = self.storage(&settings);
        let data = describe(&storage);
        let mut listeners = settings.client_listeners(self.listen.clone())?;
        let folder = if let Storage::Folder { path, .. } = &storage { Some(path.as_path()) } else { None };
        let (policy, certificates) = self.protection.apply(&settings, &sources, &mut listeners, folder)?;

        logging::start();
        let ignored: Vec<_> = sources.without_effect().into_iter().map(|key| key.escape_debug().to_string()).collect();
        if !ignored.is_empty() {
            tracing::info!("these settings have no effect here: {}", ignored.join(", "));
        }
        // Shells start with a soft limit as low as 256. If it stays, fewer clients are let in at a time.
        _ = rlimit::increase_nofile_limit(WANTED_OPEN_FILES);
        let http = self.http.clone().unwrap_or_default();
        let options = Options { listeners, http, storage, settings, policy, cluster_id: sources.cluster_id };
        server::runtime()?.block_on(async {
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            let server = Server::open(options)?;
            let authority = certificates.as_ref().map(Certificates::save).transpose()?;
            self.create_topics(&server.broker, sources.topics).await?;
            announce(&server, &data, authority.as_deref());
            let stop = async {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
            };
            server.serve(stop).await?;
            tracing::info!("stopped");
            Ok(())
        })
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

    /// A topic from the environment is left as it is if it exists, where `--topic` adds missing partitions.
    async fn create_topics(&self, broker: &Arc<Broker>, from_environment: Vec<WantedTopic>) -> Result<()> {
        let failed = |name| format!("cannot create topic {}", Quoted(name));
        for (name, partitions) in &self.topics {
            broker.ensure_topic(name, *partitions).await.with_context(|| failed(name))?;
        }
        for WantedTopic { name, partitions, cleanup_policy } in &from_environment {
            let partition_count = partitions.unwrap_or(-1);
            let placement = Placement { partition_count, replication_factor: -1, assignments: Vec::new() };
            let configs = cleanup_policy.iter().map(|policy| ("cleanup.policy".into(), Some(policy.clone()))).collect();
            if broker.topic_named(name).is_err() {
                let new = NewTopic { name: name.clone(), placement, configs };
                broker.create_topic(&new, false).await.with_context(|| failed(name))?;
            }
        }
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

fn describe(storage: &Storage) -> String {
    match storage {
        Storage::Folder { path, sync: true } => format!("{} (every write is synced)", path.display()),
        Storage::Folder { path, sync: false } => format!("{} (writes are not synced)", path.display()),
        Storage::Ephemeral => "ephemeral (nothing is kept after exit)".into(),
    }
}

fn announce(server: &Server, data: &str, authority: Option<&Path>) {
    let mut lines = format!("Ottla {} is ready\n  data     {data}\n", env!("CARGO_PKG_VERSION"));
    if let Some(address) = server.http_address() {
        let host = if address.is_every_interface() { "localhost".into() } else { address.host.clone() };
        lines += &format!("  console  http://{}\n", Endpoint { host, port: address.port });
    }
    for ListenerConfig { name, protocol, bind } in server.listeners() {
        let is_usual = name == "PLAINTEXT" && *protocol == Protocol::default();
        let note = if is_usual { String::new() } else { format!("  (listener {name}, {})", protocol.name()) };
        lines += &format!("  address  {bind}{note}\n");
    }
    lines += &client_settings(server.listeners(), server.broker.policy(), authority);
    // Nobody has to be reading.
    _ = std::io::stdout().write_all(lines.as_bytes());
}
