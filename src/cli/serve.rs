use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::logging;
use crate::config::{Endpoint, Settings};
use crate::model::Quoted;
use crate::server::{self, Options, Server, Storage};

const DEFAULT_DATA_DIR: &str = "./ottla-data";

#[derive(Args)]
#[command(after_help = "Examples:
  ottla
  ottla --ephemeral --listen localhost:0 --topic orders:6
  ottla --set num.partitions=3 --set auto.create.topics.enable=false")]
pub struct Serve {
    /// Where to listen; port 0 picks a free one [default: localhost:9092]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Endpoint>,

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
    pub fn run(self) -> Result<()> {
        let mut settings = Settings::from_pairs(self.properties.clone())?;
        settings.strict = self.strict;
        let storage = self.storage(&settings);
        let data = describe(&storage);
        let listeners = settings.client_listeners(self.listen)?;

        logging::start();
        let ignored: Vec<_> = settings.without_effect().into_iter().map(|key| key.escape_debug().to_string()).collect();
        if !ignored.is_empty() {
            tracing::info!("these settings have no effect here: {}", ignored.join(", "));
        }
        let options = Options { listeners, storage, settings };
        server::runtime()?.block_on(async {
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            let server = Server::open(options)?;
            for (name, partitions) in &self.topics {
                let ensured = server.broker.ensure_topic(name, *partitions).await;
                ensured.with_context(|| format!("cannot create topic {}", Quoted(name)))?;
            }
            announce(&server, &data);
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

fn announce(server: &Server, data: &str) {
    let addresses: String = server.addresses().map(|address| format!("  address  {address}\n")).collect();
    let lines = format!("Ottla {} is ready\n  data     {data}\n{addresses}", env!("CARGO_PKG_VERSION"));
    // Nobody has to be reading.
    _ = std::io::stdout().write_all(lines.as_bytes());
}
