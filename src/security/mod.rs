//! Who a client is, what it may do, and how fast.

mod access;
mod acl;
mod authorizer;
mod credentials;
mod encrypted_key;
pub mod jaas;
mod policy;
mod quota;
pub mod sasl;
pub mod scram;
mod state;
pub mod stores;
mod throttle;
pub mod tls;
mod visitor;

pub use access::{Denied, Identity, Operation, Resource, ResourceKind};
pub use acl::{Acl, AclError, AclFilter, Entry, NameFilter, Pattern, PatternKind, Permission};
pub use authorizer::Verdict;
pub use credentials::{CredentialEdit, CredentialError};
pub use policy::{ListenerPolicy, Policy, PolicyError};
pub use quota::{Entity, EntityKind, Quota, QuotaError, QuotaFilter, Wanted};
pub use state::{Record, Security};
pub use throttle::Throttles;
pub use visitor::{Proof, Unwelcome, Visitor};
