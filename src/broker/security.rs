//! Listing and changing ACLs, SCRAM credentials and quotas.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Broker;
use crate::model::StorageError;
use crate::security::scram::Hash;
use crate::security::{
    Acl, AclError, AclFilter, CredentialEdit, CredentialError, Entity, Quota, QuotaError, QuotaFilter,
};

#[derive(Clone, Debug, thiserror::Error)]
pub enum SecurityError {
    #[error(transparent)]
    Acl(#[from] AclError),
    #[error(transparent)]
    Credential(#[from] CredentialError),
    #[error(transparent)]
    Quota(#[from] QuotaError),
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// The changes start at once, so that those of one request share a sync.
impl Broker {
    pub fn require_authorizer(&self) -> Result<(), SecurityError> {
        Ok(self.access.policy.authorizer.as_ref().map(drop).ok_or(AclError::NoAuthorizer)?)
    }

    pub fn acls(&self, filter: &AclFilter) -> Vec<Acl> {
        self.access.security.read().acls.matching(Some(filter))
    }

    pub fn create_acl(self: &Arc<Self>, acl: Acl) -> impl Future<Output = Result<(), SecurityError>> {
        self.decide(|state, _| Ok(state.security.create_acl(acl)?))
    }

    /// Gives what each filter matched.
    pub async fn delete_acls(self: &Arc<Self>, filters: &[AclFilter]) -> Result<Vec<Vec<Acl>>, SecurityError> {
        self.decide(|state, _| Ok(state.security.delete_acls(filters))).await
    }

    /// Each user's mechanisms, with their iterations.
    pub fn scram_users(&self) -> BTreeMap<String, Vec<(Hash, u32)>> {
        let security = self.access.security.read();
        let users = security.credentials.iter();
        users
            .map(|(user, known)| (user.clone(), known.iter().map(|(hash, it)| (*hash, it.iterations)).collect()))
            .collect()
    }

    pub fn edit_credential(self: &Arc<Self>, edit: CredentialEdit) -> impl Future<Output = Result<(), SecurityError>> {
        self.decide(|state, _| Ok(state.security.edit_credential(edit)?))
    }

    pub fn quotas(&self, filter: &QuotaFilter) -> Vec<(Entity, BTreeMap<Quota, f64>)> {
        let security = self.access.security.read();
        let matching = security.quotas.0.iter().filter(|(entity, _)| filter.matches(entity));
        matching.map(|(entity, limits)| (entity.clone(), limits.clone())).collect()
    }

    /// A key without a limit is removed.
    pub fn alter_quotas(
        self: &Arc<Self>,
        entity: Entity,
        edits: Vec<(&str, Option<f64>)>,
        validate_only: bool,
    ) -> impl Future<Output = Result<(), SecurityError>> {
        self.decide(move |state, _| Ok(state.security.alter_quotas(&entity, &edits)?.unless(validate_only)))
    }
}
