//! The configs of the broker and of groups that were changed while running. A topic's are part of the topic.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::alter::{Alteration, difference};
use super::property::{Kind, Update};
use super::security::READ_AT_START;
use super::settings::{Layers, broker_property};
use super::tables::{BROKER, GROUP};
use super::{ConfigError, GroupConfig, Overrides, Settings};
use crate::model::{Machine, Quoted, Step};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The default of every node.
    Cluster,
    Node,
    /// The group need not exist.
    Group(String),
}

#[derive(Default)]
pub struct Configs {
    cluster: Overrides,
    node: Overrides,
    groups: BTreeMap<String, Overrides>,
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    Replaced(Scope, Overrides),
}

pub struct Reconfigured {
    scope: Scope,
    difference: String,
}

impl fmt::Display for Reconfigured {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scope {
            Scope::Cluster => write!(formatter, "cluster defaults changed: {}", self.difference),
            Scope::Node => write!(formatter, "broker reconfigured: {}", self.difference),
            Scope::Group(id) => write!(formatter, "group {} reconfigured: {}", Quoted(id), self.difference),
        }
    }
}

impl Configs {
    /// The settings in force in a broker that was started with `start`.
    pub fn settings(&self, start: &Settings) -> Settings {
        layered(start, &self.cluster, &self.node)
    }

    pub fn group_config(&self, settings: &Settings, group_id: &str) -> GroupConfig {
        GroupConfig::resolve(settings, self.group_overrides(group_id))
    }

    pub fn group_overrides(&self, group_id: &str) -> &Overrides {
        static NONE: Overrides = Overrides::new();
        self.groups.get(group_id).unwrap_or(&NONE)
    }

    pub fn configured_groups(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(String::as_str)
    }

    pub fn alter(&self, scope: Scope, alteration: &Alteration, start: &Settings) -> Result<Step<Self>, ConfigError> {
        let (table, current) = match &scope {
            Scope::Cluster => (&BROKER, &self.cluster),
            Scope::Node => (&BROKER, &self.node),
            Scope::Group(id) => (&GROUP, self.group_overrides(id)),
        };
        let mut next = alteration.apply(table, current)?;
        let step = match &scope {
            Scope::Cluster => put_in_force(&scope, &next, layered(start, &next, &self.node))?,
            Scope::Node => put_in_force(&scope, &next, layered(start, &self.cluster, &next))?,
            Scope::Group(_) => GroupConfig::validate(&self.settings(start), &next).map(|()| Step::default())?,
        };
        if !matches!(scope, Scope::Group(_)) {
            // Nothing reads or shows these values, so the data folder need not hold what may be a password.
            let is_secret =
                |key: &str| broker_property(key).ok().is_none_or(|property| property.kind == Kind::Password);
            next.iter_mut().filter(|(key, _)| is_secret(key)).for_each(|(_, text)| *text = "hidden".into());
        }
        let Some(difference) = difference(table, current, &next) else { return Ok(Step::default()) };
        Ok(step.record(Record::Replaced(scope.clone(), next)).event(Reconfigured { scope, difference }))
    }
}

fn layered(start: &Settings, cluster: &Overrides, node: &Overrides) -> Settings {
    let layers = Layers { node: node.clone(), cluster: cluster.clone(), start: start.layers.start.clone() };
    Settings {
        strict: start.strict,
        host_addresses: start.host_addresses.clone(),
        extra_nodes: start.extra_nodes,
        test_controls: start.test_controls,
        ..Settings::from_layers(layers)
    }
}

fn put_in_force(scope: &Scope, overrides: &Overrides, settings: Settings) -> Result<Step<Configs>, ConfigError> {
    for (key, text) in overrides {
        // Kafka keeps keys that it does not know, for its plug-ins.
        let Ok(property) = broker_property(key) else { continue };
        let is_for_listener = key != property.name;
        let shapes_listeners = property.name.starts_with("listener");
        let fix = match property.update {
            Update::ReadOnly if !is_for_listener => "set it when starting the broker",
            _ if shapes_listeners || READ_AT_START.contains(&property.name) => "set it when starting the broker",
            Update::PerNode | Update::ReadOnly if *scope == Scope::Cluster => "set it for one broker, by its id",
            _ => {
                property.check(text)?;
                if property.kind == Kind::List && !property.has_each_item_once(text) {
                    return Err(property.refuse(text, "each item once"));
                }
                continue;
            }
        };
        return Err(ConfigError::NotDynamic { name: key.clone(), fix });
    }
    settings.check()?;
    Ok(Step::default().effect(settings))
}

impl Machine for Configs {
    type Record = Record;
    type Change = Infallible;
    type Timer = Infallible;
    /// The settings to put in force.
    type Effect = Settings;
    type Event = Reconfigured;

    fn apply(&mut self, Record::Replaced(scope, overrides): Record) {
        match scope {
            Scope::Cluster => self.cluster = overrides,
            Scope::Node => self.node = overrides,
            Scope::Group(id) if overrides.is_empty() => drop(self.groups.remove(&id)),
            Scope::Group(id) => drop(self.groups.insert(id, overrides)),
        }
    }

    fn change(&mut self, change: Infallible) {
        match change {}
    }

    fn snapshot(&self) -> Vec<Record> {
        let broker = [(Scope::Cluster, &self.cluster), (Scope::Node, &self.node)];
        let groups = self.groups.iter().map(|(id, overrides)| (Scope::Group(id.clone()), overrides));
        broker.into_iter().chain(groups).map(|(scope, overrides)| Record::Replaced(scope, overrides.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Edit, TopicConfig};

    fn alter(configs: &mut Configs, scope: Scope, name: &str, edit: Edit) -> Result<(), ConfigError> {
        let alteration = Alteration { resets_others: false, edits: vec![(name.into(), edit)] };
        let step = configs.alter(scope, &alteration, &Settings::default())?;
        step.records.into_iter().for_each(|record| configs.apply(record));
        Ok(())
    }

    fn restarted(configs: &Configs) -> Configs {
        let mut restarted = Configs::default();
        configs.snapshot().into_iter().for_each(|record| restarted.apply(record));
        restarted
    }

    #[test]
    fn the_node_beats_the_cluster_which_beats_the_start() {
        let start = Settings::from_pairs([("log.retention.ms", "1")]).unwrap();
        let retention_ms = |configs: &Configs| {
            TopicConfig::resolve(&restarted(configs).settings(&start), &Overrides::new()).retention_ms
        };
        let mut configs = Configs::default();

        alter(&mut configs, Scope::Node, "log.retention.ms", Edit::Set("3".into())).unwrap();
        alter(&mut configs, Scope::Cluster, "log.retention.ms", Edit::Set("2".into())).unwrap();
        assert_eq!(retention_ms(&configs), 3);

        alter(&mut configs, Scope::Node, "log.retention.ms", Edit::Delete).unwrap();
        assert_eq!(retention_ms(&configs), 2);

        alter(&mut configs, Scope::Cluster, "log.retention.ms", Edit::Delete).unwrap();
        assert_eq!(retention_ms(&configs), 1);
    }

    #[test]
    fn only_dynamic_properties_change_while_running() {
        let set = |scope, name, text: &str| alter(&mut Configs::default(), scope, name, Edit::Set(text.into()));
        assert!(matches!(set(Scope::Node, "num.partitions", "2"), Err(ConfigError::NotDynamic { .. })));
        assert!(matches!(set(Scope::Cluster, "ssl.protocol", "TLSv1.2"), Err(ConfigError::NotDynamic { .. })));
        assert!(matches!(set(Scope::Node, "message.max.bytes", "-1"), Err(ConfigError::BadValue { .. })));
        assert!(matches!(set(Scope::Node, "log.cleanup.policy", "delete,delete"), Err(ConfigError::BadValue { .. })));
        assert_eq!(set(Scope::Node, "ssl.protocol", "TLSv1.2"), Ok(()));
    }

    #[test]
    fn a_value_that_may_be_a_password_is_not_stored() {
        let mut configs = Configs::default();
        alter(&mut configs, Scope::Node, "plugin.token", Edit::Set("secret".into())).unwrap();
        assert_eq!(restarted(&configs).node, [("plugin.token".into(), "hidden".into())].into());
    }

    #[test]
    fn a_group_keeps_its_configs_until_the_last_is_deleted() {
        let (mut configs, billing) = (Configs::default(), Scope::Group("billing".into()));
        alter(&mut configs, billing.clone(), "consumer.session.timeout.ms", Edit::Set("50000".into())).unwrap();
        let config = restarted(&configs).group_config(&Settings::default(), "billing");
        assert_eq!(config.consumer_session_timeout_ms, 50000);

        alter(&mut configs, billing, "consumer.session.timeout.ms", Edit::Delete).unwrap();
        assert_eq!(configs.configured_groups().count(), 0);
    }
}
