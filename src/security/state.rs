//! What the admin APIs set and the journal keeps: ACLs, SCRAM credentials and quotas.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::acl::Acls;
use super::credentials::Credentials;
use super::quota::Quotas;
use super::scram::{Credential, Hash};
use super::{Acl, AclError, AclFilter, CredentialEdit, CredentialError, Entity, Quota, QuotaError};
use crate::model::{Machine, Quoted, Step};

#[derive(Clone, Default)]
pub struct Security {
    pub acls: Acls,
    pub credentials: Credentials,
    pub quotas: Quotas,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Record {
    AclAdded(Acl),
    AclRemoved(Acl),
    Credential(String, Hash, Option<Credential>),
    Quota(Entity, Quota, Option<f64>),
}

impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AclAdded(acl) => write!(formatter, "ACL added: {acl}"),
            Self::AclRemoved(acl) => write!(formatter, "ACL removed: {acl}"),
            Self::Credential(user, hash, credential) => {
                let verb = if credential.is_some() { "set" } else { "removed" };
                write!(formatter, "{} credential of user {} {verb}", hash.mechanism(), Quoted(user))
            }
            Self::Quota(entity, quota, Some(limit)) => write!(formatter, "{} of {entity} set to {limit}", quota.name()),
            Self::Quota(entity, quota, None) => write!(formatter, "{} of {entity} removed", quota.name()),
        }
    }
}

/// Each record is also an effect, which puts it in force once it is synced.
fn step<R>(reply: R, records: impl IntoIterator<Item = Record>) -> Step<Security, R> {
    records.into_iter().fold(Step::reply(reply), |step, record| step.record(record.clone()).effect(record))
}

impl Security {
    pub fn create_acl(&self, acl: Acl) -> Result<Step<Self>, AclError> {
        acl.check()?;
        Ok(step((), (!self.acls.contains(&acl)).then_some(Record::AclAdded(acl))))
    }

    /// Replies with what each filter matched. An ACL that two match is listed under both.
    pub fn delete_acls(&self, filters: &[AclFilter]) -> Step<Self, Vec<Vec<Acl>>> {
        let matched: Vec<_> = filters.iter().map(|filter| self.acls.matching(Some(filter))).collect();
        let distinct: BTreeSet<_> = matched.iter().flatten().cloned().collect();
        step(matched, distinct.into_iter().map(Record::AclRemoved))
    }

    pub fn edit_credential(&self, edit: CredentialEdit) -> Result<Step<Self>, CredentialError> {
        edit.check(&self.credentials)?;
        Ok(step((), [Record::Credential(edit.user, edit.hash, edit.credential)]))
    }

    /// A key without a limit is removed.
    pub fn alter_quotas(&self, entity: &Entity, edits: &[(&str, Option<f64>)]) -> Result<Step<Self>, QuotaError> {
        let mut limits = BTreeMap::new();
        for &(key, limit) in edits {
            let quota = match entity.quota_named(key) {
                Err(_) if limit.is_none() => continue,
                quota => quota?,
            };
            limit.map_or(Ok(()), |limit| quota.check(limit))?;
            if limits.insert(quota, limit).is_some() {
                return Err(QuotaError::Repeated(quota));
            }
        }
        let current = |quota| self.quotas.0.get(entity).and_then(|limits| limits.get(&quota)).copied();
        let changed = limits.into_iter().filter(|&(quota, limit)| current(quota) != limit);
        Ok(step((), changed.map(|(quota, limit)| Record::Quota(entity.clone(), quota, limit))))
    }
}

/// Sets or removes a value in a map of maps, leaving no inner map empty.
fn put<A: Ord + Clone, B: Ord, V>(outer: &mut BTreeMap<A, BTreeMap<B, V>>, first: A, second: B, value: Option<V>) {
    let inner = outer.entry(first.clone()).or_default();
    match value {
        Some(value) => inner.insert(second, value),
        None => inner.remove(&second),
    };
    if inner.is_empty() {
        outer.remove(&first);
    }
}

impl Machine for Security {
    type Record = Record;
    type Change = Infallible;
    type Timer = Infallible;
    type Effect = Record;
    type Event = Infallible;

    fn apply(&mut self, record: Record) {
        match record {
            Record::AclAdded(acl) => self.acls.insert(acl),
            Record::AclRemoved(acl) => self.acls.remove(&acl),
            Record::Credential(user, hash, credential) => put(&mut self.credentials, user, hash, credential),
            Record::Quota(entity, quota, limit) => put(&mut self.quotas.0, entity, quota, limit),
        }
    }

    fn change(&mut self, change: Infallible) {
        match change {}
    }

    fn snapshot(&self) -> Vec<Record> {
        let mut records: Vec<_> = self.acls.matching(None).into_iter().map(Record::AclAdded).collect();
        for (user, known) in &self.credentials {
            records.extend(known.iter().map(|(hash, it)| Record::Credential(user.clone(), *hash, Some(it.clone()))));
        }
        for (entity, limits) in &self.quotas.0 {
            records.extend(limits.iter().map(|(quota, limit)| Record::Quota(entity.clone(), *quota, Some(*limit))));
        }
        records
    }
}
