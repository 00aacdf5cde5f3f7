//! Where the broker lives: its addresses, from Kafka's `NAME://host:port` lists, and its data folder.

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use super::property::items;
use super::{ConfigError, Settings};
use crate::model::Quoted;

pub(super) const DEFAULT_PORT: u16 = 9092;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is not of the form HOST:PORT, such as localhost:9092", Quoted(.0))]
pub struct AddressError(String);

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
        parsed.ok_or_else(|| AddressError(text.into()))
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

impl Endpoint {
    pub fn is_every_interface(&self) -> bool {
        self.host.is_empty() || self.host.parse().is_ok_and(|address: IpAddr| address.is_unspecified())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Protocol {
    pub tls: bool,
    pub sasl: bool,
}

impl Protocol {
    const ALL: [Self; 4] = [
        Self { tls: false, sasl: false },
        Self { tls: true, sasl: false },
        Self { tls: false, sasl: true },
        Self { tls: true, sasl: true },
    ];

    pub fn name(self) -> &'static str {
        ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"][usize::from(self.tls) + 2 * usize::from(self.sasl)]
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenerConfig {
    /// In capitals.
    pub name: String,
    pub protocol: Protocol,
    pub bind: Endpoint,
}

impl Settings {
    /// The data folder that Kafka's properties name, if they name one. Of several, the first holds everything.
    pub fn data_dir(&self) -> Option<PathBuf> {
        let folders = self.log_dirs.as_deref().or(self.is_set("log.dir").then_some(&self.log_dir))?;
        items(folders).next().map(PathBuf::from)
    }

    /// The listeners for clients, of which there is at least one. `first` replaces the first one's address.
    pub fn client_listeners(&self, first: Option<Endpoint>) -> Result<Vec<ListenerConfig>, ConfigError> {
        let advertised = self.for_clients("advertised.listeners")?;
        let mut bound = self.for_clients("listeners")?;
        // Kafka's default is every interface, which is no default for a broker without authentication.
        if bound.is_empty() {
            let name = advertised.first().map_or("PLAINTEXT", |(name, _)| name).into();
            bound.push((name, Endpoint { host: "localhost".into(), port: DEFAULT_PORT }));
        }
        if let Some(first) = first {
            bound[0].1 = first;
        }
        if let Some((stray, _)) = advertised.iter().find(|(name, _)| bound.iter().all(|(other, _)| other != name)) {
            return Err(
                self.refuse("advertised.listeners", format!("only names that listeners has, unlike {}", Quoted(stray)))
            );
        }
        let listener =
            |(name, bind): (String, _)| Ok(ListenerConfig { protocol: self.protocol_of(&name)?, name, bind });
        bound.into_iter().map(listener).collect()
    }

    /// The address that a listener's clients are to be told, if one is set.
    pub fn advertised(&self, listener: &str) -> Option<Endpoint> {
        let advertised = parse_list(self.advertised_listeners.as_deref()?).ok()?;
        advertised.into_iter().find(|(name, _)| name == listener).map(|(_, address)| address)
    }

    /// The host to tell a client of a listener that advertises none and is open on every interface.
    pub fn host_reached(&self, local: IpAddr, peer: IpAddr) -> String {
        if self.host_addresses.contains(&peer) { "localhost".into() } else { local.to_string() }
    }

    /// The entries of a list that somebody set, without the controllers, which are never opened.
    fn for_clients(&self, key: &'static str) -> Result<Vec<(String, Endpoint)>, ConfigError> {
        let mut entries = parse_list(self.layers.get(key).unwrap_or_default())
            .map_err(|_| self.refuse(key, "a list of NAME://HOST:PORT, such as PLAINTEXT://:9092".into()))?;
        let controllers = self.controller_listener_names.as_deref().unwrap_or("CONTROLLER");
        entries.retain(|(name, _)| !items(controllers).any(|controller| controller.eq_ignore_ascii_case(name)));
        if entries.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len() < entries.len() {
            return Err(self.refuse(key, "a different name for each listener".into()));
        }
        Ok(entries)
    }

    fn protocol_of(&self, listener: &str) -> Result<Protocol, ConfigError> {
        let mut map = items(&self.listener_security_protocol_map).filter_map(|entry| entry.split_once(':'));
        let mapped = map.find(|(name, _)| name.trim().eq_ignore_ascii_case(listener));
        Protocol::named(mapped.map_or(listener, |(_, protocol)| protocol.trim())).ok_or_else(|| {
            let expected =
                format!("a list that maps {} to PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", Quoted(listener));
            self.refuse("listener.security.protocol.map", expected)
        })
    }

    fn refuse(&self, name: &'static str, expected: String) -> ConfigError {
        ConfigError::BadValue { name, value: self.text(name).unwrap_or_default().into(), expected }
    }
}

pub(super) fn parse_list(list: &str) -> Result<Vec<(String, Endpoint)>, AddressError> {
    let parse = |entry: &str| {
        let (name, address) = entry.split_once("://").ok_or_else(|| AddressError(entry.into()))?;
        Ok((name.to_ascii_uppercase(), address.parse()?))
    };
    items(list).map(parse).collect()
}
