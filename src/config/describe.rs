//! Every value in force on a resource, and where it comes from.

use super::property::{Kind, Property, Update};
use super::settings::broker_property;
use super::tables::{BROKER, GROUP, TOPIC};
use super::{Overrides, Settings, group};

/// Tells the command line where HTTP is. It is given only when asked for by name, so that lists stay as on Kafka.
pub const HTTP_PORT_KEY: &str = "ottla.http.port";

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Topic = 1,
    Node = 2,
    Cluster = 3,
    Start = 4,
    Default = 5,
    Group = 8,
}

#[derive(Clone, Debug)]
pub struct Described {
    pub name: String,
    /// `None` also for a secret.
    pub value: Option<String>,
    /// `None` for a key that Kafka does not know.
    pub kind: Option<Kind>,
    pub is_read_only: bool,
    /// Each place that has a value for it, the strongest first.
    pub synonyms: Vec<Synonym>,
}

#[derive(Clone, Debug)]
pub struct Synonym {
    pub name: String,
    pub value: Option<String>,
    pub source: Source,
}

impl Described {
    pub fn http_port(port: Option<u16>) -> Self {
        let value = Some(port.map_or("off".into(), |port| port.to_string()));
        Self { name: HTTP_PORT_KEY.into(), value, kind: Some(Kind::String), is_read_only: true, synonyms: Vec::new() }
    }

    pub fn source(&self) -> Source {
        self.synonyms.first().map_or(Source::Default, |synonym| synonym.source)
    }

    /// A key that nobody knows may well hold a secret.
    pub fn is_sensitive(&self) -> bool {
        self.kind.is_none_or(|kind| kind == Kind::Password)
    }

    fn new(name: &str, property: Option<&Property>, text: Option<&str>, synonyms: Vec<Synonym>) -> Self {
        let value = property.and_then(|property| Some(property.canonical(text.or(property.default)?)));
        let kind = property.map(|property| property.kind);
        let mut described = Self { name: name.into(), value, kind, is_read_only: false, synonyms };
        if described.is_sensitive() {
            described.value = None;
            described.synonyms.iter_mut().for_each(|synonym| synonym.value = None);
        }
        described
    }
}

impl Settings {
    pub fn describe_topic(&self, overrides: &Overrides) -> Vec<Described> {
        let value = |property: &Property| {
            overrides.get(property.name).cloned().or_else(|| property.inherited(|name| self.layers.get(name)))
        };
        self.describe_overrides(TOPIC.iter(), overrides, Source::Topic, value)
    }

    pub fn describe_group(&self, overrides: &Overrides) -> Vec<Described> {
        self.describe_overrides(GROUP.iter(), overrides, Source::Group, |property| {
            group::value(property, self, overrides)
        })
    }

    pub fn describe_node(&self) -> Vec<Described> {
        let mut names: Vec<&str> = BROKER.iter().filter(|row| !row.is_internal).map(|row| row.name).collect();
        names.extend(self.sources().into_iter().flat_map(|(_, layer)| layer.keys()).map(String::as_str));
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| self.describe_broker_key(name, self.layers.get(name))).collect()
    }

    /// Only what has been set for all nodes while running.
    pub fn describe_cluster(&self) -> Vec<Described> {
        self.layers.cluster.iter().map(|(name, text)| self.describe_broker_key(name, Some(text))).collect()
    }

    fn describe_overrides(
        &self,
        properties: impl Iterator<Item = &'static Property>,
        overrides: &Overrides,
        source: Source,
        value: impl Fn(&Property) -> Option<String>,
    ) -> Vec<Described> {
        let is_set = |property: &Property| {
            overrides.contains_key(property.name) || property.synonyms.iter().any(|name| self.is_set(name))
        };
        let shown = properties.filter(|property| !property.is_internal || is_set(property));
        let describe = |property: &Property| {
            let value = value(property);
            let own = overrides.contains_key(property.name).then(|| Synonym {
                name: property.name.into(),
                value: value.as_deref().map(|text| property.canonical(text)),
                source,
            });
            let inherited = property.synonyms.first().map(|first| self.synonyms(first, property.synonyms));
            let default = property.default.filter(|_| source == Source::Group && inherited.is_none());
            let default = default.map(|text| Synonym {
                name: property.name.into(),
                value: Some(text.into()),
                source: Source::Default,
            });
            let synonyms = own.into_iter().chain(inherited.into_iter().flatten()).chain(default).collect();
            Described::new(property.name, Some(property), value.as_deref(), synonyms)
        };
        shown.map(describe).collect()
    }

    fn describe_broker_key(&self, key: &str, text: Option<&str>) -> Described {
        let property = broker_property(key).ok();
        let in_other_units = TOPIC.iter().map(|row| row.synonyms).find(|family| family.contains(&key));
        let mut own = vec![key];
        own.extend(property.map(|property| property.name).filter(|name| *name != key));
        let described = Described::new(key, property, text, self.synonyms(key, in_other_units.unwrap_or(&own)));
        Described { is_read_only: property.is_none_or(|property| property.update == Update::ReadOnly), ..described }
    }

    /// As on Kafka, the list starts where `first` has a value, and is empty if it has none.
    fn synonyms(&self, first: &str, names: &[&str]) -> Vec<Synonym> {
        let synonym = |name: &str, text: &str, source| Synonym { name: name.into(), value: Some(text.into()), source };
        let mut synonyms = Vec::new();
        for (source, layer) in self.sources() {
            synonyms.extend(names.iter().filter_map(|name| Some(synonym(name, layer.get(*name)?, source))));
        }
        let default = |name: &&str| Some(synonym(name, BROKER.get(name)?.default?, Source::Default));
        synonyms.extend(names.iter().filter_map(default));
        synonyms.into_iter().skip_while(|synonym| synonym.name != first).collect()
    }

    fn sources(&self) -> [(Source, &Overrides); 3] {
        [
            (Source::Node, &self.layers.node),
            (Source::Cluster, &self.layers.cluster),
            (Source::Start, &self.layers.start),
        ]
    }
}
