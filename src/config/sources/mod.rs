//! Where start settings come from: a properties file, the variables of Kafka's images, and flags.

mod environment;
mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::file::{read_properties, read_text};
use super::listeners::parse_list;
use super::settings::broker_property;
use super::{ConfigError, Settings};

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, std::io::Error),
    /// The first field says where the value came from.
    #[error("{0}: {1}")]
    At(String, String),
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// A topic that must exist once the broker has started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedTopic {
    pub name: String,
    pub partitions: Option<i32>,
    pub cleanup_policy: Option<String>,
}

struct Given {
    text: String,
    origin: String,
}

/// What is added later replaces what was added before.
#[derive(Default)]
pub struct Sources {
    given: BTreeMap<String, Given>,
    host_addresses: Vec<std::net::IpAddr>,
    pub cluster_id: Option<String>,
    pub jaas_file: Option<PathBuf>,
    /// Names with their passwords, for the listeners that use SASL.
    pub users: Vec<(String, String)>,
    pub topics: Vec<WantedTopic>,
}

impl Sources {
    pub fn add_file(&mut self, path: &Path) -> Result<(), SourceError> {
        for (key, text, line) in file::read_lines(path)? {
            self.set(key, text, format!("{}, line {line}", path.display()));
        }
        // Whoever advertises an address means it to be reached, so Kafka's default of every interface applies.
        if let Some(Given { origin, .. }) = self.given.get("advertised.listeners")
            && self.get("listeners").is_none()
        {
            self.set("listeners", "PLAINTEXT://:9092", origin.clone());
        }
        Ok(())
    }

    /// Unlike a file or a variable, which may be meant for another vendor's broker, a flag must name a known key.
    pub fn add_flag(&mut self, key: &str, text: &str) -> Result<(), SourceError> {
        broker_property(key)?;
        self.set(key, text, "--set");
        Ok(())
    }

    pub fn settings(&self) -> Result<Settings, SourceError> {
        let mut known = Vec::new();
        for (key, Given { text, origin }) in &self.given {
            let Ok(property) = broker_property(key) else { continue };
            // ZooKeeper's way of asking for any id.
            if key != "broker.id" || text.trim() != "-1" {
                property.check(text).map_err(|error| SourceError::At(origin.clone(), error.to_string()))?;
                known.push((key, text));
            }
        }
        let settings = Settings::from_pairs(known).map_err(|error| self.locate(error))?;
        Ok(Settings { host_addresses: self.host_addresses.clone(), ..settings })
    }

    /// Adds to an error where its property was set.
    fn locate(&self, error: ConfigError) -> SourceError {
        match &error {
            ConfigError::BadValue { name, .. } if let Some(given) = self.given.get(*name) => {
                SourceError::At(given.origin.clone(), error.to_string())
            }
            _ => error.into(),
        }
    }

    /// The keys that change nothing here, in order of name. What looks like no property is not shown, since it may be
    /// a piece of a secret whose line was not continued.
    pub fn without_effect(&self) -> Vec<&str> {
        let is_name =
            |key: &str| key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'));
        let ignored = self.given.keys().filter(|key| !super::settings::has_effect(key) || self.is_for_no_listener(key));
        let mut shown: Vec<_> =
            ignored.map(|key| if is_name(key) { key } else { "(a line that is no property)" }).collect();
        shown.dedup();
        shown
    }

    /// Whether a key has a prefix that no listener looks under, as when a variable's underscores are taken for dots.
    fn is_for_no_listener(&self, key: &str) -> bool {
        let Some((listener, _)) = key.strip_prefix("listener.name.").and_then(|rest| rest.split_once('.')) else {
            return false;
        };
        let lists = ["listeners", "advertised.listeners"].into_iter().filter_map(|name| self.get(name));
        let names = Vec::from_iter(lists.flat_map(|list| parse_list(list).unwrap_or_default()).map(|(name, _)| name));
        !names.is_empty() && names.iter().all(|name| name.to_ascii_lowercase() != listener)
    }

    fn set(&mut self, key: impl Into<String>, text: impl Into<String>, origin: impl Into<String>) {
        self.given.insert(key.into(), Given { text: text.into(), origin: origin.into() });
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.given.get(key).map(|given| given.text.trim())
    }
}
