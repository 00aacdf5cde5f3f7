//! Logging in, and the admin APIs for ACLs, SCRAM credentials and quotas.

mod acls;
mod credentials;
mod quotas;
mod sasl;
