use super::deal::{Deal, transpose};
use super::{Pool, Slot, Subscriber};

/// Assigns a share group: every partition has a member, every member has a partition, and both are spread evenly.
pub fn simple(partition_counts: &[i32], members: &[Subscriber]) -> Vec<Vec<Slot>> {
    let mut assigned = vec![vec![]; members.len()];
    for pool in Pool::gather(partition_counts, members) {
        let (slot_count, member_count) = (pool.slots.len(), pool.members.len());
        let hands = if slot_count >= member_count {
            Deal::even(slot_count, &pool.held).finish()
        } else {
            // With members to spare, it is they who are dealt out to the partitions.
            transpose(&Deal::even(member_count, &transpose(&pool.held, slot_count)).finish(), member_count)
        };
        pool.hand_out(hands, &mut assigned);
    }
    assigned
}
