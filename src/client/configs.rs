//! Reading and changing the configs of topics, brokers and groups.

use std::fmt;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::{DescribeConfigsRequest, IncrementalAlterConfigsRequest};
use kafka_protocol::protocol::Request;

use super::error::{check, only};
use super::topics::not_shown;
use super::{Client, Result, text};
use crate::config::Endpoint;
use crate::model::Quoted;

const DEFAULT_SOURCE: i8 = 5;

#[derive(Clone, Debug)]
pub enum Resource {
    Topic(String),
    /// One node, or the default for all of them.
    Broker(Option<i32>),
    Group(String),
}

impl Resource {
    fn kind(&self) -> i8 {
        match self {
            Self::Topic(_) => 2,
            Self::Broker(_) => 4,
            Self::Group(_) => 32,
        }
    }

    /// The config source that marks a value as set on this very resource.
    fn own_source(&self) -> i8 {
        match self {
            Self::Topic(_) => 1,
            Self::Broker(Some(_)) => 2,
            Self::Broker(None) => 3,
            Self::Group(_) => 8,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Topic(name) | Self::Group(name) => name.clone(),
            Self::Broker(node) => node.map(|node| node.to_string()).unwrap_or_default(),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topic(name) => write!(formatter, "topic {}", Quoted(name)),
            Self::Group(name) => write!(formatter, "group {}", Quoted(name)),
            Self::Broker(Some(node)) => write!(formatter, "broker {node}"),
            Self::Broker(None) => formatter.write_str("all brokers"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    pub value: Option<String>,
    /// Whether it is set on the resource itself, rather than inherited.
    pub own: bool,
    /// Whether nobody has set it anywhere.
    pub is_default: bool,
    pub sensitive: bool,
    /// The settings that could give it its value, strongest first: source, name and value.
    pub synonyms: Vec<(i8, String, Option<String>)>,
}

impl Config {
    pub fn is(&self, value: &str) -> bool {
        self.value.as_deref() == Some(value)
    }

    pub fn value_in<'a>(configs: &'a [Self], name: &str) -> Option<&'a str> {
        configs.iter().find(|config| config.name == name)?.value.as_deref()
    }
}

/// A key and its new value, or `None` to inherit one again.
pub type ConfigChange = (String, Option<String>);

impl Client {
    /// All of a resource's configs, in order of name.
    pub fn configs(&mut self, resource: &Resource) -> Result<Vec<Config>> {
        self.retry(|client| client.describe_configs(resource))
    }

    fn describe_configs(&mut self, resource: &Resource) -> Result<Vec<Config>> {
        let entry = DescribeConfigsResource::default()
            .with_resource_type(resource.kind())
            .with_resource_name(text(&resource.name()))
            .with_configuration_keys(None);
        let request = DescribeConfigsRequest::default().with_resources(vec![entry]).with_include_synonyms(true);
        let result = only(self.call_about(resource, &request)?.results, "DescribeConfigs")?;
        check(result.error_code, &result.error_message, format_args!("read the configs of {resource}"))?;
        let configs = result.configs.into_iter().map(|config| Config {
            name: config.name.to_string(),
            value: config.value.map(|value| value.to_string()),
            own: config.config_source == resource.own_source(),
            is_default: config.config_source == DEFAULT_SOURCE,
            sensitive: config.is_sensitive,
            synonyms: (config.synonyms.into_iter())
                .map(|synonym| (synonym.source, synonym.name.to_string(), synonym.value.map(|value| value.to_string())))
                .collect(),
        });
        let mut configs: Vec<_> = configs.collect();
        configs.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(configs)
    }

    /// Asks for a broker config by name alone. Gives the address that was asked, and the value if it has one.
    pub fn hidden_config(&mut self, name: &str) -> Result<(Endpoint, Option<String>)> {
        let entry = DescribeConfigsResource::default()
            .with_resource_type(Resource::Broker(None).kind())
            .with_configuration_keys(Some(vec![text(name)]));
        let address = self.any_node()?;
        let results = self.call(&address, &DescribeConfigsRequest::default().with_resources(vec![entry]))?.results;
        let value = only(results, "DescribeConfigs")?.configs.into_iter().find_map(|config| config.value);
        Ok((address, value.map(|value| value.to_string())))
    }

    /// Makes all the changes or none.
    pub fn alter_configs(&mut self, resource: &Resource, changes: &[ConfigChange]) -> Result<()> {
        const SET: i8 = 0;
        const DELETE: i8 = 1;
        if changes.is_empty() {
            return Ok(());
        }
        let configs = changes.iter().map(|(key, value)| {
            let config = AlterableConfig::default().with_name(text(key)).with_value(value.as_deref().map(text));
            config.with_config_operation(if value.is_some() { SET } else { DELETE })
        });
        let entry = AlterConfigsResource::default()
            .with_resource_type(resource.kind())
            .with_resource_name(text(&resource.name()))
            .with_configs(configs.collect());
        let request = IncrementalAlterConfigsRequest::default().with_resources(vec![entry]);
        self.retry(|client| {
            let result = only(client.call_about(resource, &request)?.responses, "IncrementalAlterConfigs")?;
            check(result.error_code, &result.error_message, format_args!("change the configs of {resource}"))
        })?;
        // The broker may spell a value its own way, so this waits only for keys to be set or unset.
        self.retry(|client| {
            let Ok(configs) = client.describe_configs(resource) else { return Ok(()) };
            let lags = |(key, value): &ConfigChange| {
                configs.iter().any(|config| config.name == *key && config.own != value.is_some())
            };
            if changes.iter().any(lags) { Err(not_shown(resource)) } else { Ok(()) }
        })
    }

    /// Only a node itself knows its own configs.
    fn call_about<R: Request>(&mut self, resource: &Resource, request: &R) -> Result<R::Response> {
        let Resource::Broker(Some(node)) = resource else { return self.call_any(request) };
        match self.nodes()?.get(node) {
            Some(address) => self.call(address, request),
            None => self.call_any(request),
        }
    }
}
