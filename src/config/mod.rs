//! Settings of the broker, topics and groups, under Kafka's names.
//!
//! Values are kept as the text that people gave, checked against a table, and read into typed structs.

mod alter;
mod describe;
mod dynamic;
mod error;
mod field;
mod group;
mod listeners;
mod property;
#[cfg(test)]
pub mod reference;
mod security;
mod settings;
mod sources;
mod table;
mod tables;
mod topic;

use std::collections::BTreeMap;

pub use alter::{Alteration, Edit, topic_difference};
pub use describe::{Described, HTTP_PORT_KEY, Source};
pub use dynamic::{Configs, Reconfigured, Scope};
pub use error::ConfigError;
pub use field::{CompressionType, OffsetReset, TimestampType};
pub use listeners::{Endpoint, ListenerConfig, Protocol};
pub use property::Kind;
pub use security::ListenerSettings;
pub use sources::{Sources, WantedTopic, read_properties, read_text};
pub use tables::{GroupConfig, Settings, TopicConfig};

/// The values set on one resource, by property name.
pub type Overrides = BTreeMap<String, String>;

#[cfg(test)]
pub fn overrides(pairs: &[(&str, &str)]) -> Overrides {
    pairs.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect()
}
