//! Access control lists: their parts, their filters, and an index by resource.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::{Identity, Operation, Resource, ResourceKind};
use crate::model::{Quoted, ShellWord};

const WILDCARD: &str = "*";
const EVERY_USER: &str = "User:*";

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PatternKind {
    Literal = 3,
    Prefixed = 4,
}

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Permission {
    Deny = 2,
    Allow = 3,
}

/// The resources that an ACL is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern {
    pub resource: ResourceKind,
    pub kind: PatternKind,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub principal: String,
    pub host: String,
    pub operation: Operation,
    pub permission: Permission,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Acl {
    pub pattern: Pattern,
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AclError {
    #[error("no authorizer is configured. Start the broker with authorizer.class.name={}", super::authorizer::STANDARD)]
    NoAuthorizer,
    #[error("an ACL needs the name of a resource, or * for all")]
    EmptyName,
    #[error("the cluster's resource name is kafka-cluster, not {}", Quoted(.0))]
    ClusterName(String),
    #[error("the principal {} needs its type, as in User:alice", Quoted(.0))]
    Principal(String),
    #[error("the host {} is not an address range such as 10.0.0.0/8", Quoted(.0))]
    HostRange(String),
}

impl Acl {
    pub(super) fn check(&self) -> Result<(), AclError> {
        let Self { pattern, entry } = self;
        if pattern.resource == ResourceKind::Cluster && pattern.name != Resource::CLUSTER.name {
            Err(AclError::ClusterName(pattern.name.clone()))
        } else if pattern.name.is_empty() {
            Err(AclError::EmptyName)
        } else if !entry.principal.contains(':') {
            Err(AclError::Principal(entry.principal.clone()))
        } else if entry.host.contains('/') && entry.host.parse::<ipnet::IpNet>().is_err() {
            Err(AclError::HostRange(entry.host.clone()))
        } else {
            Ok(())
        }
    }
}

/// As the options of `kafka-acls` that add or remove it.
impl fmt::Display for Acl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pattern, entry } = self;
        let verb = if entry.permission == Permission::Allow { "allow" } else { "deny" };
        write!(formatter, "--{verb}-principal {}", ShellWord(&entry.principal))?;
        if entry.host != WILDCARD {
            write!(formatter, " --{verb}-host {}", ShellWord(&entry.host))?;
        }
        write!(formatter, " --operation {:?}", entry.operation)?;
        let option = match pattern.resource {
            ResourceKind::Cluster => return formatter.write_str(" --cluster"),
            ResourceKind::Topic => "topic",
            ResourceKind::Group => "group",
            ResourceKind::TransactionalId => "transactional-id",
            ResourceKind::DelegationToken => "delegation-token",
            ResourceKind::User => "user-principal",
        };
        let prefixed = if pattern.kind == PatternKind::Prefixed { " --resource-pattern-type prefixed" } else { "" };
        write!(formatter, " --{option} {}{prefixed}", ShellWord(&pattern.name))
    }
}

impl Entry {
    /// Whether this entry speaks about `identity` doing `operation`. Only an allowance implies further operations.
    pub(super) fn applies(&self, identity: &Identity, operation: Operation) -> bool {
        use Operation::*;
        let implied = matches!(
            (operation, self.operation),
            (Describe, Read | Write | Delete | Alter) | (DescribeConfigs, AlterConfigs)
        );
        (self.operation == All || self.operation == operation || (implied && self.permission == Permission::Allow))
            && (self.principal == EVERY_USER || self.principal == *identity.principal)
            && self.covers_host(identity.host)
    }

    fn covers_host(&self, host: IpAddr) -> bool {
        self.host == WILDCARD
            || self.host.parse() == Ok(host)
            || self.host.parse::<ipnet::IpNet>().is_ok_and(|range| range.contains(&host))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum NameFilter {
    /// ACLs of either kind that have exactly the name.
    Any,
    Only(PatternKind),
    /// All ACLs that bear on a resource of that name.
    Match,
}

/// `None` matches anything.
#[derive(Clone, Debug)]
pub struct AclFilter {
    pub resource: Option<ResourceKind>,
    pub name: Option<String>,
    pub name_filter: NameFilter,
    pub principal: Option<String>,
    pub host: Option<String>,
    pub operation: Option<Operation>,
    pub permission: Option<Permission>,
}

impl AclFilter {
    fn matches_pattern(&self, resource: ResourceKind, kind: PatternKind, name: &str) -> bool {
        let name_matches = self.name.as_deref().is_none_or(|wanted| match (self.name_filter, kind) {
            (NameFilter::Match, PatternKind::Literal) => name == wanted || name == WILDCARD,
            (NameFilter::Match, PatternKind::Prefixed) => wanted.starts_with(name),
            _ => name == wanted,
        });
        let kind_matches = !matches!(self.name_filter, NameFilter::Only(wanted) if wanted != kind);
        self.resource.is_none_or(|wanted| wanted == resource) && name_matches && kind_matches
    }

    fn matches_entry(&self, entry: &Entry) -> bool {
        self.principal.as_ref().is_none_or(|wanted| *wanted == entry.principal)
            && self.host.as_ref().is_none_or(|wanted| *wanted == entry.host)
            && self.operation.is_none_or(|wanted| wanted == entry.operation)
            && self.permission.is_none_or(|wanted| wanted == entry.permission)
    }
}

type ByName = BTreeMap<String, BTreeSet<Entry>>;

/// A pattern's kind and name, with its entries, of which there is at least one.
pub(super) type Rules<'a> = (PatternKind, &'a str, &'a BTreeSet<Entry>);

#[derive(Clone, Default)]
pub struct Acls(BTreeMap<(ResourceKind, PatternKind), ByName>);

impl Acls {
    pub(super) fn insert(&mut self, Acl { pattern, entry }: Acl) {
        self.0.entry((pattern.resource, pattern.kind)).or_default().entry(pattern.name).or_default().insert(entry);
    }

    pub(super) fn remove(&mut self, Acl { pattern, entry }: &Acl) {
        let by_name = self.0.entry((pattern.resource, pattern.kind)).or_default();
        if by_name.get_mut(&pattern.name).is_some_and(|entries| entries.remove(entry) && entries.is_empty()) {
            by_name.remove(&pattern.name);
        }
    }

    pub(super) fn contains(&self, Acl { pattern, entry }: &Acl) -> bool {
        let entries = self.0.get(&(pattern.resource, pattern.kind)).and_then(|by_name| by_name.get(&pattern.name));
        entries.is_some_and(|entries| entries.contains(entry))
    }

    /// In order of pattern. No filter matches all.
    pub fn matching(&self, filter: Option<&AclFilter>) -> Vec<Acl> {
        let mut found = Vec::new();
        for (&(resource, kind), by_name) in &self.0 {
            for (name, entries) in by_name {
                if filter.is_none_or(|filter| filter.matches_pattern(resource, kind, name)) {
                    let entries = entries.iter().filter(|entry| filter.is_none_or(|it| it.matches_entry(entry)));
                    let pattern = || Pattern { resource, kind, name: name.clone() };
                    found.extend(entries.map(|entry| Acl { pattern: pattern(), entry: entry.clone() }));
                }
            }
        }
        found
    }

    pub(super) fn of_kind(&self, resource: ResourceKind) -> impl Iterator<Item = Rules<'_>> {
        let kinds = self.0.range((resource, PatternKind::Literal)..=(resource, PatternKind::Prefixed));
        kinds.flat_map(|((_, kind), by_name)| by_name.iter().map(|(name, entries)| (*kind, name.as_str(), entries)))
    }

    /// The patterns that cover `resource`, found without looking at the others.
    pub(super) fn covering<'a>(&'a self, resource: Resource<'a>) -> impl Iterator<Item = Rules<'a>> {
        let [literal, prefixed] =
            [PatternKind::Literal, PatternKind::Prefixed].map(|kind| self.0.get(&(resource.kind, kind)));
        let literal = [resource.name, WILDCARD].into_iter().filter_map(move |name| literal?.get_key_value(name));
        let prefixed = prefixed.into_iter().flat_map(move |by_name| prefixes_of(by_name, resource.name));
        let rules = |kind| move |(name, entries): (&'a String, _)| (kind, name.as_str(), entries);
        literal.map(rules(PatternKind::Literal)).chain(prefixed.map(rules(PatternKind::Prefixed)))
    }
}

/// The keys that `name` starts with, longest first. Each look either finds one or rules out a longer run of them.
fn prefixes_of<'a>(by_name: &'a ByName, mut name: &'a str) -> impl Iterator<Item = (&'a String, &'a BTreeSet<Entry>)> {
    std::iter::from_fn(move || {
        loop {
            let (key, entries) = by_name.range::<str, _>((Bound::Unbounded, Bound::Included(name))).next_back()?;
            let shared = name.bytes().zip(key.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
            // No key is empty.
            name = &name[..name.floor_char_boundary(shared.min(key.len() - 1))];
            if shared == key.len() {
                return Some((key, entries));
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_index_finds_exactly_the_prefixes(keys in prop::collection::vec("[aéè]{1,4}", 0..30), name in "[aéè]{0,5}") {
            let by_name: ByName = keys.into_iter().map(|key| (key, BTreeSet::new())).collect();
            let expected: Vec<_> = by_name.keys().rev().filter(|key| name.starts_with(*key)).collect();
            prop_assert_eq!(prefixes_of(&by_name, &name).map(|(key, _)| key).collect::<Vec<_>>(), expected);
        }
    }
}
