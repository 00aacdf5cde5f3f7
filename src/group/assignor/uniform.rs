use super::deal::Deal;
use super::quotas::quotas;
use super::{Pool, Slot, Subscriber};

/// Gives the most even shares that the subscriptions allow and, among all such, moves the fewest partitions.
pub fn uniform(partition_counts: &[i32], members: &[Subscriber]) -> Vec<Vec<Slot>> {
    let pools = Pool::gather(partition_counts, members);
    let mut assigned = vec![vec![]; members.len()];
    for (pool, quotas) in pools.iter().zip(quotas(&pools, members.len())) {
        pool.hand_out(Deal::with_quotas(pool.slots.len(), quotas, &pool.held).finish(), &mut assigned);
    }
    assigned
}
