//! Clients that cannot get through: to the address that they are told, or in the protocol that a port speaks.

use std::net::IpAddr;

use super::{Finding, Kind};
use crate::config::Endpoint;
use crate::model::Quoted;

/// A client that can connect asks once or twice, and at once gets to work.
const ASKS: u32 = 3;
const ASKING_MS: i64 = 1_000;
const PATIENCE_MS: i64 = 3_000;

/// How often a client has asked where a topic or a coordinator is.
#[derive(Clone, Debug)]
pub struct Asking {
    pub told: Endpoint,
    pub count: u32,
    pub first_ms: i64,
    pub last_ms: i64,
}

/// For a client that has done nothing but ask.
pub fn unreached(client_id: &str, host: IpAddr, asking: &Asking, now_ms: i64) -> Option<Finding> {
    let Asking { told, count, first_ms, last_ms } = asking;
    let is_recent = now_ms - last_ms < super::MEMORY_MS;
    if *count < ASKS || last_ms - first_ms < ASKING_MS || now_ms - first_ms < PATIENCE_MS || !is_recent {
        return None;
    }
    let evidence = format!(
        "Client {} at {host} fetched metadata {count} times in {} s and was told to go to {told}, but has not come \
         back to read or write. It probably cannot reach that address.",
        Quoted(client_id),
        1 + (last_ms - first_ms) / 1000,
    );
    let fix = "Set advertised.listeners (KAFKA_ADVERTISED_LISTENERS) to the host and port that the client has in \
               bootstrap.servers. Clients inside and outside a container network need a listener each.";
    Some(Finding::new(Kind::UnreachedAddress, format_args!("{host} {client_id}"), evidence, fix).by(client_id))
}

/// What a client sent to a port that expects something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stray {
    Tls,
    Http,
    PlainText,
}

pub fn wrong_protocol(host: IpAddr, port: u16, stray: Stray, http_port: Option<u16>) -> Finding {
    let (sent, expected, fix) = match (stray, http_port) {
        (Stray::Tls, _) => {
            ("TLS", "plain", "Set its security.protocol to PLAINTEXT, or start Ottla with --tls.".into())
        }
        (Stray::PlainText, _) => ("plain text", "TLS", "Set its security.protocol to SSL or SASL_SSL.".into()),
        (Stray::Http, Some(http)) => {
            ("HTTP", "plain", format!("The console, /healthz and /metrics are on port {http}."))
        }
        (Stray::Http, None) => {
            ("HTTP", "plain", "For the console and /healthz, start Ottla with --http HOST:PORT.".into())
        }
    };
    let evidence = format!("A client at {host} sent {sent} to port {port}, which is a {expected} Kafka port.");
    Finding::new(Kind::WrongProtocol, format_args!("{host} {port} {sent}"), evidence, fix)
}
