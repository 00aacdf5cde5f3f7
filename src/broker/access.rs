//! Decides who a client is and what it may do.
//!
//! Decisions read a copy of the security state that has its own lock, so they can be made under any other.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::control::{Control, Hosted};
use super::{Broker, clock};
use crate::model::{Machine, Now, Quoted, StorageError};
use crate::security::sasl::{Answer, SaslError, Session};
use crate::security::scram::{Credential, Hash};
use crate::security::{
    Acl, Denied, Entry, Identity, Operation, Pattern, PatternKind, Permission, Policy, Proof, Record, Resource,
    Security, Throttles, Unwelcome, Verdict, Visitor,
};

/// Clients retry what is refused, so a warning is not repeated within this time, and only so many are given.
const WARNING_PERIOD: Duration = Duration::from_secs(10);
const MAX_WARNINGS_PER_PERIOD: usize = 100;

pub struct Access {
    pub policy: Policy,
    /// What is synced, and so in force.
    pub security: RwLock<Security>,
    /// Spares every request a lock while there are none.
    pub has_quotas: AtomicBool,
    pub throttles: Mutex<Throttles>,
    /// The warnings given in this period, and when it began.
    warned: Mutex<(HashSet<String>, Instant)>,
}

impl Access {
    pub fn new(policy: Policy) -> Self {
        let (security, has_quotas, throttles) = Default::default();
        Self { policy, security, has_quotas, throttles, warned: Mutex::new((HashSet::new(), Instant::now())) }
    }

    fn publish(&self, change: impl FnOnce(&mut Security)) {
        let mut security = self.security.write();
        change(&mut security);
        self.has_quotas.store(!security.quotas.0.is_empty(), Ordering::Relaxed);
    }

    fn credential(&self, user: &str, hash: Hash) -> Option<Credential> {
        self.security.read().credentials.get(user)?.get(&hash).cloned()
    }
}

impl Broker {
    pub fn policy(&self) -> &Policy {
        &self.access.policy
    }

    /// Who an HTTP client is. Checking a password can take milliseconds of computing.
    pub fn identify(&self, visitor: &Visitor, proof: Option<&Proof>) -> Result<Identity, Unwelcome> {
        let stored = |user: &str, password: &str, hash| Some(self.access.credential(user, hash)?.is_of(hash, password));
        self.access.policy.identify(visitor, proof, stored, clock::now().wall_ms)
    }

    pub fn continue_login(&self, session: &mut Session, message: &[u8]) -> Result<Answer, SaslError> {
        session.receive(message, |user, hash| self.access.credential(user, hash), clock::now())
    }

    /// For choosing what to show, where a "no" is no fault of the client's. With no authorizer, all is allowed.
    pub fn allows(&self, identity: &Identity, operation: Operation, resource: Resource<'_>) -> bool {
        self.judge(identity, operation, resource) == Verdict::Allowed
    }

    /// Whether `operation` is allowed on some topic or other.
    pub fn allows_on_any_topic(&self, identity: &Identity, operation: Operation) -> bool {
        let authorizer = self.access.policy.authorizer.as_ref();
        authorizer.is_none_or(|it| it.allows_on_any_topic(&self.access.security.read().acls, identity, operation))
    }

    /// Logs a denial, with the change that would allow the request.
    pub fn authorize(&self, identity: &Identity, operation: Operation, resource: Resource<'_>) -> Result<(), Denied> {
        let Identity { principal, host } = identity;
        let remedy = match self.judge(identity, operation, resource) {
            Verdict::Allowed => return Ok(()),
            Verdict::DeniedBy(acl) => format!(". To allow it: kafka-acls --remove {acl}"),
            // A rule for this name would be one for every name.
            Verdict::NothingAllows if resource.name == "*" => String::new(),
            Verdict::NothingAllows => {
                let pattern =
                    Pattern { resource: resource.kind, kind: PatternKind::Literal, name: resource.name.into() };
                let (principal, host) = (principal.to_string(), "*".into());
                let entry = Entry { principal, host, operation, permission: Permission::Allow };
                format!(". To allow it: kafka-acls --add {}", Acl { pattern, entry })
            }
        };
        let who = Quoted(principal);
        self.warn_once(format!("denied {operation:?} on {resource} to {who} at {host}{remedy}"));
        Err(Denied { operation, kind: resource.kind, name: resource.name.into() })
    }

    /// Logs a warning that clients can cause at will, unless it was just given.
    pub fn warn_once(&self, warning: String) {
        let (given, since) = &mut *self.access.warned.lock();
        if since.elapsed() >= WARNING_PERIOD {
            (*given, *since) = (HashSet::new(), Instant::now());
        }
        if given.len() < MAX_WARNINGS_PER_PERIOD && !given.contains(&warning) {
            tracing::warn!("{warning}");
            given.insert(warning);
        }
    }

    fn judge(&self, identity: &Identity, operation: Operation, resource: Resource<'_>) -> Verdict {
        let Some(authorizer) = &self.access.policy.authorizer else { return Verdict::Allowed };
        authorizer.judge(&self.access.security.read().acls, identity, operation, resource)
    }
}

impl Hosted for Security {
    fn resume(broker: &Arc<Broker>, control: &mut Control, _now: Now) -> Result<(), StorageError> {
        broker.access.publish(|security| security.clone_from(&control.state.security));
        Ok(())
    }

    fn on_effect(broker: &Arc<Broker>, _control: &mut Control, record: Record) {
        tracing::info!("{record}");
        if let Record::Quota(_, quota, _) = record {
            broker.access.throttles.lock().forgive(quota);
        }
        broker.access.publish(|security| security.apply(record));
    }
}
