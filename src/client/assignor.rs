//! How this client divides partitions when it leads a classic group.

use std::collections::{BTreeMap, BTreeSet};

use crate::group::embedded::Subscription;
use crate::group::{Id, Lane};

/// Gives each topic's readers equal shares, in the order of `members`, and lets each keep what it owns up to its share.
/// Where nobody owns anything, as in an eager rebalance, that is the range assignor.
///
/// A partition that must move goes to nobody. Its owner then gives it up and joins again, and the next round places it.
pub fn assign(members: &[Subscription], partition_counts: &BTreeMap<Id, i32>) -> Vec<BTreeSet<Lane>> {
    let mut assignments = vec![BTreeSet::new(); members.len()];
    let owned: BTreeSet<_> = members.iter().flat_map(|member| &member.owned).collect();
    for (topic, &count) in partition_counts {
        let readers: Vec<_> = (0..members.len()).filter(|&place| members[place].topics.contains(topic)).collect();
        let mut free: BTreeSet<Lane> = (0..count).map(|index| (topic.clone(), index)).collect();
        let mut wanted = Vec::new();
        for (turn, &place) in readers.iter().enumerate() {
            let share = (count as usize + readers.len() - 1 - turn) / readers.len();
            let kept: Vec<_> = members[place].owned.iter().filter_map(|lane| free.take(lane)).take(share).collect();
            wanted.push(share - kept.len());
            assignments[place].extend(kept);
        }
        let mut free = free.into_iter();
        for (place, wanted) in readers.into_iter().zip(wanted) {
            assignments[place].extend(free.by_ref().take(wanted).filter(|lane| !owned.contains(lane)));
        }
    }
    assignments
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Divides five partitions among members that own these.
    fn divide<const N: usize>(owned: [&[i32]; N]) -> Vec<Vec<i32>> {
        let members = owned.map(|own| Subscription {
            topics: ["orders".into()].into(),
            owned: own.iter().map(|index| ("orders".into(), *index)).collect(),
            ..Subscription::default()
        });
        let assignments = assign(&members, &[("orders".into(), 5), ("unread".into(), 1)].into());
        assignments.into_iter().map(|lanes| lanes.into_iter().map(|(_, index)| index).collect()).collect()
    }

    #[test]
    fn ranges_are_even_and_an_owned_partition_moves_in_two_rounds() {
        assert_eq!(divide([&[], &[], &[]]), [vec![0, 1], vec![2, 3], vec![4]]);
        assert_eq!(divide([&[], &[0, 1, 2, 3, 4]]), [vec![], vec![0, 1]]);
        assert_eq!(divide([&[], &[0, 1]]), [vec![2, 3, 4], vec![0, 1]]);
    }
}
