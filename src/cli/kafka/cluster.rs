use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::Broker;
use crate::cli::output::{join, print, printable};
use crate::client::{Client, api_name};

#[derive(Subcommand)]
pub enum Cluster {
    /// Show the cluster's id
    ClusterId {
        #[command(flatten)]
        broker: Broker,
        /// A file of client properties
        #[arg(short, long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
}

impl Cluster {
    pub fn run(self) -> Result<()> {
        let Self::ClusterId { mut broker, config } = self;
        broker.command_config = broker.command_config.or(config);
        let id = broker.client()?.cluster_id()?.unwrap_or_default();
        print(format_args!("Cluster ID: {}", printable(&id)))
    }
}

pub fn api_versions(client: &mut Client) -> Result<()> {
    for (id, address) in client.nodes()? {
        // Health checks run this where the advertised address is out of reach, and Kafka's tool succeeds there too.
        let mut served = match client.served_by(&address) {
            Ok(served) => served,
            Err(error) => {
                print(format_args!("{address} (id: {id} rack: null isFenced: false) -> ERROR: {error}"))?;
                continue;
            }
        };
        served.sort_by_key(|api| api.api_key);
        let lines = served.iter().map(|api| {
            let (key, oldest, newest) = (api.api_key, api.min_version, api.max_version);
            let name = api_name(key);
            let range = if oldest == newest { newest.to_string() } else { format!("{oldest} to {newest}") };
            format!("\t{name}({key}): {range} [usable: {newest}]")
        });
        print(format_args!("{address} (id: {id} rack: null isFenced: false) -> (\n{}\n)", join(lines, ",\n")))?;
    }
    Ok(())
}
