//! Users whose passwords were given at the start.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use subtle::ConstantTimeEq;

use crate::security::scram::{Credential, Hash};

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub password: String,
}

struct Secret {
    password: String,
    /// Each takes milliseconds to make, so it waits for the first client that needs it.
    sha256: OnceLock<Credential>,
    sha512: OnceLock<Credential>,
}

#[derive(Clone, Default)]
pub struct Users(Arc<BTreeMap<String, Secret>>);

impl FromIterator<User> for Users {
    fn from_iter<I: IntoIterator<Item = User>>(users: I) -> Self {
        let secret = |password| Secret { password, sha256: OnceLock::new(), sha512: OnceLock::new() };
        Self(Arc::new(users.into_iter().map(|user| (user.name, secret(user.password))).collect()))
    }
}

impl Users {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn accepts(&self, user: &str, password: &str) -> bool {
        let is_right = |secret: &Secret| secret.password.as_bytes().ct_eq(password.as_bytes()).into();
        !password.is_empty() && self.0.get(user).is_some_and(is_right)
    }

    pub(super) fn credential(&self, user: &str, hash: Hash) -> Option<Credential> {
        let secret = self.0.get(user)?;
        let cell = if hash == Hash::Sha256 { &secret.sha256 } else { &secret.sha512 };
        Some(cell.get_or_init(|| Credential::from_password(hash, &secret.password)).clone())
    }
}
