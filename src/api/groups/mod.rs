//! Finding coordinators, the classic group protocol, and the calls that serve groups of every kind.

mod delete_groups;
mod describe_groups;
mod find_coordinator;
mod heartbeat;
mod join_group;
mod leave_group;
mod list_groups;
mod sync_group;

use kafka_protocol::protocol::StrBytes;

use super::text;
use crate::group::{Client, Id};

/// A copy of a request's text that does not pin its frame.
pub(super) fn id(text: &StrBytes) -> Id {
    text.as_str().into()
}

/// A member's host as Java prints an address.
pub(super) fn host(client: &Client) -> StrBytes {
    text(format_args!("/{}", client.host))
}
