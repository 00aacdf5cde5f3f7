//! Writing, reading and finding records.

mod delete_records;
mod describe_producers;
mod fetch;
mod list_offsets;
mod offset_for_leader_epoch;
mod produce;
mod transactional;

use crate::model::Isolation;

/// The epoch that a client believes a partition is in, or `None` if it wants no check.
fn claimed_epoch(current_leader_epoch: i32) -> Option<i32> {
    (current_leader_epoch != -1).then_some(current_leader_epoch)
}

fn isolation(level: i8) -> Isolation {
    if level == 1 { Isolation::ReadCommitted } else { Isolation::ReadUncommitted }
}
