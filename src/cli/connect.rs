//! The options by which every command finds its broker.

use anyhow::Result;
use clap::Args;

use crate::client::{Client, Options};
use crate::config::Endpoint;

const DEFAULT_PORT: u16 = 9092;

#[derive(Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct Connect {
    /// The broker's address, or several with commas between them
    #[arg(short, long, global = true, value_name = "HOST:PORT", default_value = "localhost:9092")]
    #[arg(value_delimiter = ',', value_parser = parse_address)]
    pub bootstrap_server: Vec<Endpoint>,
}

impl Connect {
    pub fn options(&self) -> Result<Options> {
        Ok(Options::new(self.bootstrap_server.clone()))
    }

    pub fn client(&self) -> Result<Client> {
        Ok(Client::connect(self.options()?)?)
    }
}

/// Also takes what other clients take: a host alone, or a listener's `PLAINTEXT://` in front.
pub fn parse_address(text: &str) -> Result<Endpoint> {
    let address = text.split_once("://").map_or(text, |(_, address)| address).trim();
    let lacks_port = !address.contains(':') || address.ends_with(']');
    Ok(if lacks_port { format!("{address}:{DEFAULT_PORT}").parse()? } else { address.parse()? })
}
