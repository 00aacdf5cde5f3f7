//! The SCRAM credentials that were set through the admin API.

use std::collections::BTreeMap;

use super::scram::{Credential, Hash, MAX_ITERATIONS, MIN_ITERATIONS};

/// By user name. A user has at least one.
pub type Credentials = BTreeMap<String, BTreeMap<Hash, Credential>>;

pub struct CredentialEdit {
    pub user: String,
    pub hash: Hash,
    /// `None` deletes it.
    pub credential: Option<Credential>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CredentialError {
    #[error("the user name must not be empty")]
    EmptyName,
    #[error("the iterations must be from {MIN_ITERATIONS} to {MAX_ITERATIONS}")]
    Iterations,
    #[error("the user has no such SCRAM credential")]
    NotFound,
}

impl CredentialEdit {
    pub(super) fn check(&self, credentials: &Credentials) -> Result<(), CredentialError> {
        let exists = credentials.get(&self.user).is_some_and(|known| known.contains_key(&self.hash));
        match &self.credential {
            _ if self.user.is_empty() => Err(CredentialError::EmptyName),
            Some(new) if !(MIN_ITERATIONS..=MAX_ITERATIONS).contains(&new.iterations) => {
                Err(CredentialError::Iterations)
            }
            None if !exists => Err(CredentialError::NotFound),
            _ => Ok(()),
        }
    }
}
