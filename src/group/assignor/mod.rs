//! The broker's assignors: pure functions from what there is, and who had it, to who should have it.
//!
//! Topics and members are known here only by their position in the input, which keeps the inner loops free of names.

mod deal;
mod quotas;
mod range;
mod simple;
mod sticky;
#[cfg(test)]
mod tests;
mod uniform;

use std::collections::HashMap;

pub use range::range;
pub use simple::simple;
pub use sticky::{Placement, Worker, sticky};
pub use uniform::uniform;

/// A topic's position in the input, and a partition number.
pub type Slot = (usize, i32);

pub struct Subscriber<'a> {
    /// The positions of its topics, without repeats.
    pub topics: &'a [usize],
    /// What it was last given, in order. Slots that no longer exist, or that it no longer wants, are ignored.
    pub held: Vec<Slot>,
}

/// Topics with the same subscribers. It makes no difference to the balance which of their partitions a member gets.
struct Pool {
    /// In order.
    slots: Vec<Slot>,
    members: Vec<usize>,
    /// For each of `members`, the positions in `slots` of what it held.
    held: Vec<Vec<usize>>,
}

impl Pool {
    fn gather(partition_counts: &[i32], members: &[Subscriber]) -> Vec<Self> {
        let mut pools: Vec<Self> = vec![];
        let mut pool_by_subscribers = HashMap::new();
        // Each topic's pool, and the position there of its partition 0.
        let mut origins = vec![];
        for (topic, subscribers) in subscribers_by_topic(partition_counts.len(), members).into_iter().enumerate() {
            let pool = *pool_by_subscribers.entry(subscribers).or_insert_with_key(|subscribers| {
                pools.push(Self { slots: vec![], members: subscribers.clone(), held: vec![vec![]; subscribers.len()] });
                pools.len() - 1
            });
            origins.push((pool, pools[pool].slots.len()));
            pools[pool].slots.extend((0..partition_counts[topic]).map(|partition| (topic, partition)));
        }
        for (member, subscriber) in members.iter().enumerate() {
            for &(topic, partition) in &subscriber.held {
                let (pool, origin) = origins[topic];
                if (0..partition_counts[topic]).contains(&partition)
                    && let Ok(seat) = pools[pool].members.binary_search(&member)
                {
                    pools[pool].held[seat].push(origin + partition as usize);
                }
            }
        }
        pools.retain(|pool| !pool.members.is_empty() && !pool.slots.is_empty());
        pools
    }

    /// Adds `hands`, which is shaped like `held`, to each member's result.
    fn hand_out(&self, hands: Vec<Vec<usize>>, assigned: &mut [Vec<Slot>]) {
        for (&member, hand) in self.members.iter().zip(hands) {
            assigned[member].extend(hand.into_iter().map(|position| self.slots[position]));
        }
    }
}

fn subscribers_by_topic(topic_count: usize, members: &[Subscriber]) -> Vec<Vec<usize>> {
    let mut subscribers = vec![vec![]; topic_count];
    for (member, subscriber) in members.iter().enumerate() {
        subscriber.topics.iter().for_each(|&topic| subscribers[topic].push(member));
    }
    subscribers
}
