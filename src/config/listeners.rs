//! Where the broker lives: its addresses, from Kafka's `NAME://host:port` lists, and its data folder.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::Settings;
use super::property::items;
use crate::model::Quoted;

const DEFAULT_PORT: u16 = 9092;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not of the form {form}", Quoted(.text))]
pub struct AddressError {
    text: String,
    form: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    /// Empty means every interface. An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
}

impl FromStr for Endpoint {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let parsed = text.trim().rsplit_once(':').and_then(|(host, port)| {
            let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
            let legal = host.chars().all(|character| character.is_ascii_alphanumeric() || ".-_:%".contains(character));
            legal.then_some(Self { host: host.into(), port: port.parse().ok()? })
        });
        parsed.ok_or_else(|| AddressError { text: text.into(), form: "HOST:PORT, such as localhost:9092" })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.as_str() {
            "" => write!(formatter, "0.0.0.0:{}", self.port),
            host if host.contains(':') => write!(formatter, "[{host}]:{}", self.port),
            host => write!(formatter, "{host}:{}", self.port),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenerConfig {
    pub bind: Endpoint,
    pub advertised: Option<Endpoint>,
}

impl Settings {
    /// The data folder that Kafka's properties name, if they name one. Of several, the first holds everything.
    pub fn data_dir(&self) -> Option<PathBuf> {
        let folders = self.log_dirs.as_deref().or(self.is_set("log.dir").then_some(&self.log_dir))?;
        items(folders).next().map(PathBuf::from)
    }

    /// The listeners for clients, of which there is at least one. `first` replaces the first one's address.
    pub fn client_listeners(&self, first: Option<Endpoint>) -> Result<Vec<ListenerConfig>, AddressError> {
        let for_clients = |list: &str| -> Result<Vec<_>, AddressError> {
            let controllers = self.controller_listener_names.as_deref().unwrap_or_default();
            let is_controller = |name: &str| items(controllers).any(|controller| controller.eq_ignore_ascii_case(name));
            Ok(parse_list(list)?.into_iter().filter(|(name, _)| !is_controller(name)).collect())
        };
        let advertised = for_clients(self.advertised_listeners.as_deref().unwrap_or_default())?;
        // Kafka's default is every interface, which is no default for a broker without authentication.
        let mut bound = if self.is_set("listeners") { for_clients(&self.listeners)? } else { Vec::new() };
        if bound.is_empty() {
            let name = advertised.first().map(|(name, _)| name.clone()).unwrap_or_default();
            bound.push((name, Endpoint { host: "localhost".into(), port: DEFAULT_PORT }));
        }
        if let Some(first) = first {
            bound[0].1 = first;
        }
        let listeners = bound.into_iter().map(|(name, bind)| {
            let told = advertised.iter().find(|(other, told)| *other == name && !told.host.is_empty());
            ListenerConfig { bind, advertised: told.map(|(_, told)| told.clone()) }
        });
        Ok(listeners.collect())
    }
}

fn parse_list(list: &str) -> Result<Vec<(String, Endpoint)>, AddressError> {
    let parse = |entry: &str| {
        let malformed = || AddressError { text: entry.into(), form: "NAME://HOST:PORT, such as PLAINTEXT://:9092" };
        let (name, address) = entry.split_once("://").ok_or_else(malformed)?;
        Ok((name.to_ascii_uppercase(), address.parse().map_err(|_| malformed())?))
    };
    items(list).map(parse).collect()
}
