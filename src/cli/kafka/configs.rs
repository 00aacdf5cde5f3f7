use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args};

use super::entities::{Entities, Entity};
use super::{Broker, quotas};
use crate::cli::output::{join, print, printable};
use crate::cli::values::key_value;
use crate::client::{Client, Config, ConfigChange, Resource};
use crate::security::{EntityKind, Wanted};

/// The protocol's config sources, by their numbers.
const SOURCES: [&str; 9] = [
    "UNKNOWN",
    "DYNAMIC_TOPIC_CONFIG",
    "DYNAMIC_BROKER_CONFIG",
    "DYNAMIC_DEFAULT_BROKER_CONFIG",
    "STATIC_BROKER_CONFIG",
    "DEFAULT_CONFIG",
    "DYNAMIC_BROKER_LOGGER_CONFIG",
    "DYNAMIC_CLIENT_METRICS_CONFIG",
    "DYNAMIC_GROUP_CONFIG",
];

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true))]
#[command(group = ArgGroup::new("change").multiple(true).conflicts_with("describe"))]
pub struct Configs {
    #[arg(long, group = "action")]
    describe: bool,
    #[arg(long, group = "action", requires = "change")]
    alter: bool,
    /// Include inherited configs
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    entities: Entities,
    /// KEY=VALUE,KEY=[A,B]; for a user, SCRAM-SHA-256=[password=SECRET]
    #[arg(long, group = "change", value_name = "CONFIGS")]
    add_config: Vec<String>,
    #[arg(long, group = "change", value_name = "KEYS", value_delimiter = ',')]
    delete_config: Vec<String>,
    #[command(flatten)]
    broker: Broker,
}

impl Configs {
    pub fn run(self) -> Result<()> {
        let entities = &self.entities.0;
        if self.alter && entities.iter().any(|(_, wanted)| matches!(wanted, Wanted::Any)) {
            bail!("--alter needs --entity-name or --entity-default for each --entity-type");
        }
        let client = &mut self.broker.client()?;
        let payers = entities.iter().map(|(entity, wanted)| match entity {
            Entity::Users => Some((EntityKind::User, wanted.clone())),
            Entity::Clients => Some((EntityKind::ClientId, wanted.clone())),
            Entity::Ips => Some((EntityKind::Ip, wanted.clone())),
            _ => None,
        });
        match payers.collect::<Option<Vec<_>>>() {
            Some(payers) if self.alter => return quotas::alter(client, &payers, &self.changes()?),
            Some(payers) => return quotas::describe(client, &payers),
            None => {}
        }
        let resources = match &entities[..] {
            [(Entity::Topics, Wanted::Named(name))] => vec![Resource::Topic(client.topic(name)?.name)],
            [(Entity::Topics, Wanted::Any)] => {
                client.all_topics()?.into_iter().map(|topic| Resource::Topic(topic.name)).collect()
            }
            [(Entity::Groups, Wanted::Named(name))] => vec![Resource::Group(name.clone())],
            [(Entity::Groups, Wanted::Any)] => {
                client.groups()?.into_iter().map(|group| Resource::Group(group.name)).collect()
            }
            [(Entity::Brokers, Wanted::Named(id))] => {
                vec![Resource::Broker(Some(id.parse().context("a broker's name is its id")?))]
            }
            [(Entity::Brokers, Wanted::Default)] => vec![Resource::Broker(None)],
            [(Entity::Brokers, Wanted::Any)] => {
                client.nodes()?.into_keys().map(Some).chain([None]).map(Resource::Broker).collect()
            }
            [_] => bail!("topics and groups have no --entity-default"),
            _ => bail!("only users and clients can be given together"),
        };
        resources.iter().try_for_each(|resource| self.apply(client, resource))
    }

    fn changes(&self) -> Result<Vec<ConfigChange>> {
        let added = self.add_config.iter().map(|list| pairs(list)).collect::<Result<Vec<_>>>()?;
        let added = added.into_iter().flatten().map(|(key, value)| (key, Some(value)));
        Ok(added.chain(self.delete_config.iter().map(|key| (key.trim().into(), None))).collect())
    }

    fn apply(&self, client: &mut Client, resource: &Resource) -> Result<()> {
        let name = resource.name();
        let subject = match resource {
            Resource::Topic(_) => Some(format!("topic {}", printable(&name))),
            Resource::Group(_) => Some(format!("group {}", printable(&name))),
            Resource::Broker(node) => node.map(|node| format!("broker {node}")),
        };
        if self.alter {
            client.alter_configs(resource, &self.changes()?)?;
            return match subject {
                Some(subject) => print(format_args!("Completed updating config for {subject}.")),
                None => print("Completed updating default config for brokers in the cluster."),
            };
        }
        let configs = client.configs(resource)?;
        match subject {
            Some(subject) => {
                print(format_args!("{} configs for {subject} are:", if self.all { "All" } else { "Dynamic" }))?
            }
            None => print("Default configs for brokers in the cluster are:")?,
        }
        configs.iter().filter(|config| self.all || config.own).try_for_each(|config| print(printable(&line(config))))
    }
}

fn line(Config { name, value, sensitive, synonyms, .. }: &Config) -> String {
    let shown = |value: &Option<String>| value.clone().unwrap_or("null".into());
    let synonyms = synonyms.iter().map(|(source, name, value)| {
        format!("{}:{name}={}", SOURCES.get(*source as usize).unwrap_or(&SOURCES[0]), shown(value))
    });
    format!("  {name}={} sensitive={sensitive} synonyms={{{}}}", shown(value), join(synonyms, ", "))
}

/// Reads `a=1,b=[2,3]`. An error does not repeat the text, which may hold a password.
pub(super) fn pairs(list: &str) -> Result<Vec<(String, String)>> {
    let mut depth = 0;
    let entries = list.split(|character| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        character == ',' && depth == 0
    });
    let pair = |entry| {
        let (key, value) = key_value(entry).ok().context("each config must be KEY=VALUE, with a list in [brackets]")?;
        let unbracketed = value.strip_prefix('[').and_then(|value| value.strip_suffix(']'));
        Ok((key, unbracketed.unwrap_or(&value).to_owned()))
    };
    entries.map(pair).collect()
}
