//! The flags by which `kafka-configs` is told what to configure.

use clap::error::ErrorKind;
use clap::{ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, ValueEnum};

use crate::security::Wanted;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Entity {
    Topics,
    Brokers,
    Groups,
    Users,
    Clients,
    Ips,
}

#[derive(Args)]
#[command(group = ArgGroup::new("entity").required(true).multiple(true))]
struct Flags {
    /// Given twice for the quotas of a user with a client id
    #[arg(long, group = "entity")]
    entity_type: Vec<Entity>,
    #[arg(long)]
    entity_name: Vec<String>,
    /// The defaults for all brokers, users, clients or addresses
    #[arg(long, action = ArgAction::Append, num_args = 0, default_missing_value = "")]
    entity_default: Vec<String>,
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
    #[arg(long, group = "entity")]
    user_defaults: bool,
    #[arg(long, group = "entity")]
    client: Option<String>,
    #[arg(long, group = "entity")]
    client_defaults: bool,
    #[arg(long, group = "entity")]
    ip: Option<String>,
    #[arg(long, group = "entity")]
    ip_defaults: bool,
}

/// At least one. Names and defaults go with the types in the order in which they were typed.
pub struct Entities(pub Vec<(Entity, Wanted)>);

impl FromArgMatches for Entities {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        use Entity::*;
        let flags = Flags::from_arg_matches(matches)?;
        let places = |flag| matches.indices_of(flag).into_iter().flatten();
        let mut names: Vec<_> = places("entity_name").zip(flags.entity_name.into_iter().map(Wanted::Named)).collect();
        names.extend(places("entity_default").map(|place| (place, Wanted::Default)));
        names.sort_by_key(|(place, _)| *place);
        if names.len() > flags.entity_type.len() {
            return Err(clap::Error::raw(ErrorKind::TooManyValues, "each name or default needs its own --entity-type"));
        }
        let names = names.into_iter().map(|(_, name)| name).chain(std::iter::repeat_with(|| Wanted::Any));
        let named = [
            (Clients, flags.client),
            (Users, flags.user),
            (Topics, flags.topic),
            (Brokers, flags.node),
            (Ips, flags.ip),
            (Groups, flags.group),
        ];
        let named = named.into_iter().filter_map(|(entity, name)| Some((entity, Wanted::Named(name?))));
        let defaults = [
            (Clients, flags.client_defaults),
            (Users, flags.user_defaults),
            (Brokers, flags.broker_defaults),
            (Ips, flags.ip_defaults),
        ];
        let defaults =
            defaults.into_iter().filter_map(|(entity, is_given)| is_given.then_some((entity, Wanted::Default)));
        Ok(Self(flags.entity_type.into_iter().zip(names).chain(named).chain(defaults).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|entities| *self = entities)
    }
}

impl Args for Entities {
    fn augment_args(command: Command) -> Command {
        Flags::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Flags::augment_args_for_update(command)
    }
}
