//! Builds the broker's settings from what was given at the start and what was changed since.

use super::property::{Property, trim};
use super::security::READ_AT_START;
use super::tables::{BROKER, GROUP, TOPIC};
use super::{ConfigError, Overrides, Settings, TopicConfig};

/// The text that settings come from. Each layer hides those after it.
#[derive(Clone, Default)]
pub struct Layers {
    pub node: Overrides,
    pub cluster: Overrides,
    pub start: Overrides,
}

impl Layers {
    pub fn get(&self, name: &str) -> Option<&str> {
        [&self.node, &self.cluster, &self.start].into_iter().find_map(|layer| layer.get(name)).map(String::as_str)
    }
}

impl Settings {
    /// The settings to start with. Of two values for one key, the later counts.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self, ConfigError> {
        let start: Overrides = pairs.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        for (name, text) in &start {
            broker_property(name)?.check(text)?;
        }
        let settings = Self::from_layers(Layers { start, ..Layers::default() });
        settings.check()?;
        Ok(settings)
    }

    pub(super) fn from_layers(layers: Layers) -> Self {
        let given = |name: &str| layers.get(name);
        let read = Self::read(|property| given(property.name).map(str::to_owned).or_else(|| property.inherited(given)));
        Self { layers, ..read }
    }

    pub fn node_ids(&self) -> std::ops::Range<i32> {
        self.node_id..self.node_id.saturating_add(1 + i32::from(self.extra_nodes))
    }

    /// Kafka's value for a wait that protects nothing. It applies only under `--strict`, or if somebody chose it.
    pub fn needless_wait_ms(&self, name: &str, wait_ms: impl Into<i64>) -> Option<i64> {
        (self.strict || self.is_set(name)).then(|| wait_ms.into())
    }

    /// Whether somebody chose this property's value, even if they chose the default.
    pub fn is_set(&self, name: &str) -> bool {
        debug_assert!(BROKER.get(name).is_some(), "{name} is not a broker property");
        self.layers.get(name).is_some()
    }

    /// The text in force for any broker property.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.layers.get(name).or_else(|| BROKER.get(name)?.default).map(trim)
    }

    /// Checks the values against each other.
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        if self.node_id < 0 {
            return Err(BROKER.require("broker.id")?.refuse(&self.node_id.to_string(), "a whole number of at least 0"));
        }
        let topic_defaults = TopicConfig::resolve(self, &Overrides::new());
        if topic_defaults.retention_ms == 0 {
            return Err(BROKER.require("log.retention.ms")?.refuse("0", "at least 1, or -1 to keep records for ever"));
        }
        topic_defaults.check()?;
        self.client_listeners(None).map(drop)
    }
}

/// The property that a key sets, which may be for one listener: `listener.name.<listener>[.<mechanism>].<property>`.
pub fn broker_property(key: &str) -> Result<&'static Property, ConfigError> {
    let for_listener = key.strip_prefix("listener.name.").and_then(|rest| {
        let (_listener, name) = rest.split_once('.')?;
        BROKER.get(name).or_else(|| BROKER.get(name.split_once('.')?.1))
    });
    for_listener.map_or_else(|| BROKER.require(key), Ok)
}

/// Whether a broker property is read, either itself or on behalf of another property that is.
pub fn has_effect(name: &str) -> bool {
    let mut read = [&BROKER, &TOPIC, &GROUP].into_iter().flat_map(|table| table.read);
    broker_property(name).is_ok_and(|property| READ_AT_START.contains(&property.name))
        || BROKER.read.iter().any(|property| property.name == name)
        || read.any(|property| property.broker_names().any(|other| other == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(pairs: &[(&str, &str)]) -> String {
        Settings::from_pairs(pairs.iter().copied()).unwrap_err().to_string()
    }

    #[test]
    fn given_values_replace_kafkas_defaults() {
        let given = [("num.partitions", "2"), ("num.partitions", " 6"), ("broker.id", "7"), ("broker.rack", "a")];
        let settings = Settings::from_pairs(given).unwrap();
        assert_eq!((settings.num_partitions, settings.node_id, settings.broker_rack.as_deref()), (6, 7, Some("a")));
        assert_eq!(settings.group_initial_rebalance_delay_ms, 3000);
        assert!(settings.is_set("num.partitions") && !settings.is_set("group.initial.rebalance.delay.ms"));
    }

    #[test]
    fn a_refusal_names_the_key_the_value_and_the_fix() {
        assert_eq!(
            refusal(&[("num.partitons", "3")]),
            "'num.partitons' is not a broker property of Kafka 4.4. Did you mean num.partitions?"
        );
        assert_eq!(
            refusal(&[("num.partitions", "0")]),
            "num.partitions cannot be '0': use a whole number from 1 to 2147483647"
        );
    }
}
