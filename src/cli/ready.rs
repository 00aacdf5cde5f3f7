//! What a broker says once it is ready: lines for people, or one line of JSON for a harness.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::join;
use super::protection::client_settings;
use crate::config::{Endpoint, ListenerConfig, Protocol};
use crate::server::{Server, Storage};

#[derive(Serialize)]
pub struct Ready {
    /// Every node of the first listener, with commas between them.
    pub bootstrap_servers: String,
    pub http: Option<String>,
    pub brokers: Vec<Node>,
    pub cluster_id: String,
    data_dir: Option<PathBuf>,
    pid: u32,
    #[serde(skip)]
    pub lines: String,
}

#[derive(Serialize)]
pub struct Node {
    pub id: i32,
    pub address: String,
}

impl Ready {
    /// `authority` is the certificate that `--tls` made.
    pub fn of(server: &Server, storage: &Storage, authority: Option<&Path>) -> Self {
        let (data_dir, data) = match storage {
            Storage::Folder { path, sync: true } => (Some(path), format!("{} (every write is synced)", path.display())),
            Storage::Folder { path, sync: false } => {
                (Some(path), format!("{} (writes are not synced)", path.display()))
            }
            Storage::Ephemeral => (None, "ephemeral (nothing is kept after exit)".into()),
        };
        let scheme = if server.broker.policy().serves_plain_http() { "http" } else { "https" };
        let http = server.http_address().map(|address| format!("{scheme}://{}", from_here(address)));
        let mut lines = format!("Ottla {} is ready\n  data     {data}\n", env!("CARGO_PKG_VERSION"));
        lines.extend(http.iter().map(|url| format!("  console  {url}\n")));
        for listener in server.listeners() {
            let ListenerConfig { name, protocol, .. } = &listener.config;
            let is_usual = name == "PLAINTEXT" && *protocol == Protocol::default();
            for (node, address) in &listener.nodes {
                let notes = [
                    (listener.nodes.len() > 1).then(|| format!("node {node}")),
                    (!is_usual).then(|| format!("listener {name}, {}", protocol.name())),
                ];
                let notes = join(notes.into_iter().flatten(), ", ");
                lines += &if notes.is_empty() {
                    format!("  address  {address}\n")
                } else {
                    format!("  address  {address}  ({notes})\n")
                };
            }
        }
        lines += &client_settings(
            server.listeners().iter().map(|listener| &listener.config),
            server.broker.policy(),
            authority,
        );

        let nodes = server.listeners()[0].nodes.iter();
        let brokers: Vec<_> =
            nodes.map(|(id, address)| Node { id: *id, address: from_here(address).to_string() }).collect();
        let (bootstrap_servers, cluster_id) =
            (join(brokers.iter().map(|node| &node.address), ","), server.broker.cluster_id().into());
        Self {
            bootstrap_servers,
            http,
            brokers,
            cluster_id,
            data_dir: data_dir.cloned(),
            pid: std::process::id(),
            lines,
        }
    }
}

/// How a client on this machine reaches a bound address.
fn from_here(bound: &Endpoint) -> Endpoint {
    Endpoint {
        host: if bound.is_every_interface() { "localhost".into() } else { bound.host.clone() },
        port: bound.port,
    }
}
