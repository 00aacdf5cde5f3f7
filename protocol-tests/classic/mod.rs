//! Groups under the classic protocol, and the offsets of every kind of group.

mod admin;
mod offsets;
mod rebalances;
mod restarts;
mod statics;
mod timeouts;
mod waiting;

use crate::support::*;

/// Sends one join as it stands, which must not have to wait.
fn try_join(member: &mut Member) -> Result<(), ResponseError> {
    status(member.client.call(member.join_version, &member.join).error_code)
}

/// Starts a rebalance of the group of `member` with the join of a newcomer, which then waits.
fn newcomer(broker: &Broker, member: &mut Member) -> Member {
    let mut newcomer = Member::new(broker, &member.group());
    newcomer.send_join();
    member.wait_for_rebalance();
    newcomer
}
