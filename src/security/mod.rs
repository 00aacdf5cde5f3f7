//! Who a client is, and what it may do.

mod access;

pub use access::{Denied, Operation, Resource, ResourceKind};
