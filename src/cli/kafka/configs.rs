use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, ValueEnum};

use super::Broker;
use crate::cli::output::{join, print, printable};
use crate::cli::values::key_value;
use crate::client::{Client, Config, ConfigChange, Resource};
use crate::model::Quoted;
use crate::security::scram::{Hash, MIN_ITERATIONS};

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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Entity {
    Topics,
    Brokers,
    Groups,
    Users,
}

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true), group = ArgGroup::new("entity").required(true))]
#[command(group = ArgGroup::new("change").multiple(true).conflicts_with("describe"))]
pub struct Configs {
    #[arg(long, group = "action")]
    describe: bool,
    #[arg(long, group = "action", requires = "change")]
    alter: bool,
    /// Include inherited configs
    #[arg(long)]
    all: bool,
    #[arg(long, group = "entity")]
    entity_type: Option<Entity>,
    #[arg(long)]
    entity_name: Option<String>,
    /// The defaults for all brokers
    #[arg(long, conflicts_with = "entity_name")]
    entity_default: bool,
    #[arg(long, group = "entity")]
    topic: Option<String>,
    #[arg(long = "broker", group = "entity", value_name = "ID")]
    node: Option<String>,
    #[arg(long, group = "entity")]
    broker_defaults: bool,
    #[arg(long, group = "entity")]
    group: Option<String>,
    #[arg(long, group = "entity")]
    user: Option<String>,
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
        let named = [
            (Entity::Topics, &self.topic),
            (Entity::Brokers, &self.node),
            (Entity::Groups, &self.group),
            (Entity::Users, &self.user),
        ];
        let named = named.into_iter().find(|(_, name)| name.is_some());
        let (entity, name) = named.unwrap_or((self.entity_type.unwrap_or(Entity::Brokers), &self.entity_name));
        let is_default = self.entity_default || self.broker_defaults;
        let client = &mut self.broker.client()?;
        let resources = match (entity, name.clone()) {
            (Entity::Brokers, None) if is_default => vec![Resource::Broker(None)],
            _ if is_default => bail!("--entity-default is supported only for brokers"),
            (Entity::Users, Some(user)) if self.alter => return alter_user(client, &user, &self.changes()?),
            (_, None) if self.alter => bail!("--alter needs --entity-name"),
            (Entity::Users, user) => return describe_users(client, user.as_deref()),
            (Entity::Topics, Some(name)) => vec![Resource::Topic(client.topic(&name)?.name)],
            (Entity::Groups, Some(name)) => vec![Resource::Group(name)],
            (Entity::Brokers, Some(id)) => {
                vec![Resource::Broker(Some(id.parse().context("a broker's name is its id")?))]
            }
            (Entity::Topics, None) => {
                client.all_topics()?.into_iter().map(|topic| Resource::Topic(topic.name)).collect()
            }
            (Entity::Groups, None) => client.groups()?.into_iter().map(|group| Resource::Group(group.name)).collect(),
            (Entity::Brokers, None) => {
                client.nodes()?.into_keys().map(Some).chain([None]).map(Resource::Broker).collect()
            }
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
fn pairs(list: &str) -> Result<Vec<(String, String)>> {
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

fn alter_user(client: &mut Client, user: &str, changes: &[ConfigChange]) -> Result<()> {
    // A broker takes one change for each user in a request.
    for (key, value) in changes {
        let hash = Hash::ALL.into_iter().find(|hash| hash.mechanism() == key);
        let hash =
            hash.with_context(|| format!("only SCRAM credentials are supported for users, not {}", Quoted(key)))?;
        let Some(value) = value else {
            client.delete_credential(user, hash)?;
            continue;
        };
        let settings = pairs(value)?;
        let setting = |wanted: &str| settings.iter().find(|(key, _)| key == wanted).map(|(_, value)| value);
        let iterations = setting("iterations").map_or(Ok(MIN_ITERATIONS), |count| count.parse());
        let password = setting("password").context("a credential is given as SCRAM-SHA-256=[password=SECRET]")?;
        client.set_credential(user, hash, password, iterations.context("iterations must be a number")?)?;
    }
    print(format_args!("Completed updating config for user {}.", printable(user)))
}

fn describe_users(client: &mut Client, only: Option<&str>) -> Result<()> {
    client.credentials()?.iter().filter(|(user, _)| only.is_none_or(|only| only == *user)).try_for_each(
        |(user, held)| {
            let held = held.iter().map(|(hash, iterations)| format!("{}=iterations={iterations}", hash.mechanism()));
            print(format_args!(
                "SCRAM credential configs for user-principal '{}' are {}",
                printable(user),
                join(held, ", ")
            ))
        },
    )
}
