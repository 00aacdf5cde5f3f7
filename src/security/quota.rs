//! Client quotas: whom they are for, and which one applies.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::Quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EntityKind {
    User,
    ClientId,
    Ip,
}

/// Each is an amount a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Quota {
    ProducedBytes,
    FetchedBytes,
    /// Hundredths of a second of a thread's time.
    RequestPercentage,
    /// Partitions created or deleted.
    Mutations,
    Connections,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum QuotaError {
    #[error("{} is not a type of quota entity: use user, client-id or ip", Quoted(.0))]
    UnknownKind(String),
    #[error("{} is not a quota of this entity", Quoted(.0))]
    UnknownKey(String),
    #[error("a quota is for a user, a client id or both, or else for an ip, with each named once and no name empty")]
    Shape,
    #[error("{} is not an IP address", Quoted(.0))]
    Address(String),
    #[error("{} is given twice", .0.name())]
    Repeated(Quota),
    #[error("{} cannot be {value}: use a {}number above 0", .quota.name(), if quota.is_whole() { "whole " } else { "" })]
    Value { quota: Quota, value: f64 },
}

impl EntityKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::ClientId => "client-id",
            Self::Ip => "ip",
        }
    }
}

impl FromStr for EntityKind {
    type Err = QuotaError;

    fn from_str(name: &str) -> Result<Self, QuotaError> {
        let known = [Self::User, Self::ClientId, Self::Ip].into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| QuotaError::UnknownKind(name.into()))
    }
}

impl Quota {
    pub fn name(self) -> &'static str {
        match self {
            Self::ProducedBytes => "producer_byte_rate",
            Self::FetchedBytes => "consumer_byte_rate",
            Self::RequestPercentage => "request_percentage",
            Self::Mutations => "controller_mutation_rate",
            Self::Connections => "connection_creation_rate",
        }
    }

    fn is_whole(self) -> bool {
        matches!(self, Self::ProducedBytes | Self::FetchedBytes | Self::Connections)
    }

    pub(super) fn check(self, value: f64) -> Result<(), QuotaError> {
        let greatest = if self == Self::Connections { i32::MAX.into() } else { i64::MAX as f64 };
        let is_valid =
            value > 0.0 && value.is_finite() && !(self.is_whole() && (value.fract() > 1e-6 || value > greatest));
        if is_valid { Ok(()) } else { Err(QuotaError::Value { quota: self, value }) }
    }
}

/// Whom a quota is for. A part without a name is the default, for all who have no quota of their own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Entity(Vec<(EntityKind, Option<String>)>);

impl Entity {
    pub fn new(mut parts: Vec<(EntityKind, Option<String>)>) -> Result<Self, QuotaError> {
        use EntityKind::*;
        parts.sort();
        let has_empty_name = parts.iter().any(|(_, name)| name.as_deref() == Some(""));
        match &mut parts[..] {
            _ if has_empty_name => return Err(QuotaError::Shape),
            // One spelling for each address, so that a client's finds it.
            [(Ip, Some(name))] => {
                *name = name.parse::<IpAddr>().map_err(|_| QuotaError::Address(name.clone()))?.to_string();
            }
            [_] | [(User, _), (ClientId, _)] => {}
            _ => return Err(QuotaError::Shape),
        }
        Ok(Self(parts))
    }

    pub fn parts(&self) -> &[(EntityKind, Option<String>)] {
        &self.0
    }

    pub(super) fn quota_named(&self, key: &str) -> Result<Quota, QuotaError> {
        use Quota::*;
        let possible: &[_] = match self.0[0].0 {
            EntityKind::Ip => &[Connections],
            _ => &[ProducedBytes, FetchedBytes, RequestPercentage, Mutations],
        };
        possible.iter().copied().find(|quota| quota.name() == key).ok_or_else(|| QuotaError::UnknownKey(key.into()))
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|(kind, name)| match name {
            Some(name) => format!("{} {}", kind.name(), Quoted(name)),
            None => format!("the default {}", kind.name()),
        });
        formatter.write_str(&parts.collect::<Vec<_>>().join(" with "))
    }
}

#[derive(Clone, Debug)]
pub enum Wanted {
    Named(String),
    Default,
    Any,
}

pub struct QuotaFilter {
    pub parts: BTreeMap<EntityKind, Wanted>,
    /// Leaves out entities that have further parts.
    pub strict: bool,
}

impl QuotaFilter {
    pub fn matches(&self, Entity(parts): &Entity) -> bool {
        let matches = |(kind, name): &&(EntityKind, Option<String>)| match self.parts.get(kind) {
            Some(Wanted::Named(wanted)) => name.as_ref() == Some(wanted),
            Some(Wanted::Default) => name.is_none(),
            Some(Wanted::Any) => true,
            None => false,
        };
        parts.iter().filter(matches).count() == self.parts.len() && (!self.strict || parts.len() == self.parts.len())
    }
}

/// An entity has at least one quota.
#[derive(Clone, Default)]
pub struct Quotas(pub BTreeMap<Entity, BTreeMap<Quota, f64>>);

impl Quotas {
    /// The most specific limit on a client, and who shares it: a default gives each name an allowance of its own.
    pub fn of_client(&self, quota: Quota, user: &str, client_id: &str) -> Option<(Entity, f64)> {
        let (user, client) = ((EntityKind::User, user), (EntityKind::ClientId, client_id));
        let for_user = |named| {
            (self.find(quota, &[(user, named), (client, true)]))
                .or_else(|| self.find(quota, &[(user, named), (client, false)]))
                .or_else(|| self.find(quota, &[(user, named)]))
        };
        for_user(true).or_else(|| for_user(false)).or_else(|| self.of_one(quota, client))
    }

    pub fn of_address(&self, address: IpAddr) -> Option<(Entity, f64)> {
        self.of_one(Quota::Connections, (EntityKind::Ip, &address.to_string()))
    }

    fn of_one(&self, quota: Quota, part: (EntityKind, &str)) -> Option<(Entity, f64)> {
        self.find(quota, &[(part, true)]).or_else(|| self.find(quota, &[(part, false)]))
    }

    /// Each part says whether to look under its name or under the default.
    fn find(&self, quota: Quota, parts: &[((EntityKind, &str), bool)]) -> Option<(Entity, f64)> {
        let entity = |all_named: bool| {
            Entity(
                parts.iter().map(|&((kind, name), named)| (kind, (named || all_named).then(|| name.into()))).collect(),
            )
        };
        let limit = *self.0.get(&entity(false))?.get(&quota)?;
        Some((entity(true), limit))
    }
}

#[cfg(test)]
mod tests {
    use super::EntityKind::{ClientId, User};
    use super::*;

    #[test]
    fn the_most_specific_quota_applies_in_kafkas_order() {
        let (ann, app) = (|| (User, Some("ann".to_owned())), || (ClientId, Some("app".to_owned())));
        let order = [
            vec![ann(), app()],
            vec![ann(), (ClientId, None)],
            vec![ann()],
            vec![(User, None), app()],
            vec![(User, None), (ClientId, None)],
            vec![(User, None)],
            vec![app()],
            vec![(ClientId, None)],
        ];
        let mut quotas = Quotas::default();
        for (rank, parts) in order.into_iter().enumerate().rev() {
            let kinds: Vec<_> = parts.iter().map(|(kind, _)| *kind).collect();
            quotas.0.insert(Entity::new(parts).unwrap(), [(Quota::ProducedBytes, rank as f64)].into());
            let sharers = kinds.into_iter().map(|kind| if kind == User { ann() } else { app() }).collect();
            assert_eq!(quotas.of_client(Quota::ProducedBytes, "ann", "app"), Some((Entity(sharers), rank as f64)));
        }
        assert_eq!(quotas.of_client(Quota::FetchedBytes, "ann", "app"), None);
    }
}
