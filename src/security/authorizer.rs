//! Judges a request by the ACLs, as Kafka's StandardAuthorizer does.

use super::acl::Acls;
use super::{Acl, Identity, Operation, Pattern, PatternKind, Permission, Resource, ResourceKind};

pub(super) const STANDARD: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
/// The classes of ZooKeeper's time give ACLs the same meaning.
pub(super) const CLASSES: [&str; 3] =
    [STANDARD, "kafka.security.authorizer.AclAuthorizer", "kafka.security.auth.SimpleAclAuthorizer"];

pub struct Authorizer {
    pub super_users: Vec<String>,
    /// Whether a resource that no ACL covers is open to everyone.
    pub open_by_default: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    DeniedBy(Acl),
    NothingAllows,
}

impl Authorizer {
    pub fn judge(&self, acls: &Acls, identity: &Identity, operation: Operation, resource: Resource<'_>) -> Verdict {
        if self.super_users.iter().any(|user| *user == *identity.principal) {
            return Verdict::Allowed;
        }
        let (mut covered, mut allowed) = (false, false);
        for (kind, name, entries) in acls.covering(resource) {
            covered = true;
            for entry in entries.iter().filter(|entry| entry.applies(identity, operation)) {
                if entry.permission == Permission::Deny {
                    let pattern = Pattern { resource: resource.kind, kind, name: name.into() };
                    return Verdict::DeniedBy(Acl { pattern, entry: entry.clone() });
                }
                allowed = true;
            }
        }
        if allowed || (!covered && self.open_by_default) { Verdict::Allowed } else { Verdict::NothingAllows }
    }

    /// Whether `operation` is allowed on some topic, which need not exist.
    pub fn allows_on_any_topic(&self, acls: &Acls, identity: &Identity, operation: Operation) -> bool {
        let allows = |name: &str| self.judge(acls, identity, operation, Resource::topic(name)) == Verdict::Allowed;
        // No topic has this character, so it stands for an ending that no other ACL names.
        let under = |prefix: &str| allows(&format!("{prefix}\0"));
        under("")
            || acls.of_kind(ResourceKind::Topic).any(|(kind, name, _)| match kind {
                PatternKind::Literal => allows(name),
                PatternKind::Prefixed => under(name),
            })
    }
}
