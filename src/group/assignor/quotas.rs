//! How many partitions each member takes from each pool, as a minimum-cost flow.
//!
//! Members take one partition each per round, until none can, which gives the most even shares. A member takes either
//! a free partition or one from a second member, who takes a replacement in the same way. Always serving the cheapest
//! such chain first, where a partition that its taker did not hold before costs 1, gives the fewest moves.

use std::collections::VecDeque;

use super::Pool;

/// For each pool, the quota of each of its members.
pub fn quotas(pools: &[Pool], member_count: usize) -> Vec<Vec<usize>> {
    let mut flow = Flow::new(pools, member_count);
    let mut growing: Vec<usize> = (0..member_count).collect();
    while !growing.is_empty() {
        let mut waiting = std::mem::take(&mut growing);
        while let Some(cheapest) = waiting.iter().map(|&member| flow.member_prices[member]).min() {
            if cheapest == UNREACHABLE {
                break;
            }
            let mut stale = false;
            waiting.retain(|&member| {
                let is_due = flow.member_prices[member] == cheapest;
                let served = is_due && flow.serve(member);
                growing.extend(served.then_some(member));
                stale |= is_due && !served;
                !served
            });
            if stale {
                flow.reprice();
            }
        }
    }
    flow.links_by_pool.iter().map(|links| flow.links[links.clone()].iter().map(|link| link.taken).collect()).collect()
}

const UNREACHABLE: i32 = i32::MAX;

/// A member's subscription to a pool.
struct Link {
    member: usize,
    pool: usize,
    held: usize,
    taken: usize,
}

impl Link {
    fn cost_of_taking(&self) -> i32 {
        i32::from(self.taken >= self.held)
    }

    fn gain_of_returning(&self) -> i32 {
        i32::from(self.taken > self.held)
    }
}

struct Flow {
    links: Vec<Link>,
    links_by_pool: Vec<std::ops::Range<usize>>,
    links_by_member: Vec<Vec<usize>>,
    /// For each pool, the links that have taken from it.
    takers: Vec<Vec<usize>>,
    free: Vec<usize>,
    /// What the cheapest chain that starts at a member cost when last priced. True prices only rise, so a chain at the
    /// old price is still the cheapest, and pricing again can wait until there is none.
    member_prices: Vec<i32>,
    pool_prices: Vec<i32>,
    /// How the current search reached a member: the link that takes from it, and its own link that gives. Marks of a
    /// failed search stay until the next pricing, since no chain at these prices leads on from there.
    reached: Vec<Option<(usize, usize)>>,
    searched: Vec<bool>,
}

impl Flow {
    fn new(pools: &[Pool], member_count: usize) -> Self {
        let (mut links, mut links_by_pool, mut links_by_member) = (vec![], vec![], vec![vec![]; member_count]);
        for (pool, Pool { members, held, .. }) in pools.iter().enumerate() {
            links_by_pool.push(links.len()..links.len() + members.len());
            for (&member, held) in members.iter().zip(held) {
                links_by_member[member].push(links.len());
                links.push(Link { member, pool, held: held.len(), taken: 0 });
            }
        }
        // A member's cheapest links come first, so that most searches end at once.
        links_by_member.iter_mut().for_each(|own| own.sort_by_key(|&link| links[link].held == 0));
        Self {
            links,
            links_by_pool,
            links_by_member,
            takers: vec![vec![]; pools.len()],
            free: pools.iter().map(|pool| pool.slots.len()).collect(),
            member_prices: vec![0; member_count],
            pool_prices: vec![0; pools.len()],
            reached: vec![None; member_count],
            searched: vec![false; pools.len()],
        }
    }

    /// Finds every cheapest chain's cost, working back from the pools that have free partitions.
    fn reprice(&mut self) {
        self.reached.fill(None);
        self.searched.fill(false);
        self.member_prices.fill(UNREACHABLE);
        self.pool_prices = self.free.iter().map(|&free| if free > 0 { 0 } else { UNREACHABLE }).collect();
        let mut changed_pools: Vec<usize> = (0..self.free.len()).filter(|&pool| self.free[pool] > 0).collect();
        while !changed_pools.is_empty() {
            for pool in changed_pools.drain(..) {
                for link in &self.links[self.links_by_pool[pool].clone()] {
                    let price = &mut self.member_prices[link.member];
                    *price = (self.pool_prices[pool] + link.cost_of_taking()).min(*price);
                }
            }
            for (pool, takers) in self.takers.iter().enumerate() {
                let cheapest = takers.iter().map(|&link| self.price_of_returning(link)).min();
                if let Some(price) = cheapest.filter(|&price| price < self.pool_prices[pool]) {
                    self.pool_prices[pool] = price;
                    changed_pools.push(pool);
                }
            }
        }
    }

    fn price_of_returning(&self, link: usize) -> i32 {
        let link = &self.links[link];
        match self.member_prices[link.member] {
            UNREACHABLE => UNREACHABLE,
            price => price - link.gain_of_returning(),
        }
    }

    /// Gives `first` one more partition, if a chain at its price still exists.
    fn serve(&mut self, first: usize) -> bool {
        let (mut members, mut pools) = (vec![], vec![]);
        let Some(mut link) = self.search(first, &mut members, &mut pools) else { return false };
        self.free[self.links[link].pool] -= 1;
        loop {
            let Link { member, pool, taken, .. } = &mut self.links[link];
            if *taken == 0 {
                self.takers[*pool].push(link);
            }
            *taken += 1;
            let Some((taking, giving)) = self.reached[*member].filter(|_| *member != first) else { break };
            let Link { pool, taken, .. } = &mut self.links[giving];
            *taken -= 1;
            if *taken == 0 {
                self.takers[*pool].retain(|&taker| taker != giving);
            }
            link = taking;
        }
        members.into_iter().for_each(|member| self.reached[member] = None);
        pools.into_iter().for_each(|pool| self.searched[pool] = false);
        true
    }

    /// Searches breadth first for a chain's last link, and lists the members and pools that it marks on the way.
    fn search(&mut self, first: usize, members: &mut Vec<usize>, pools: &mut Vec<usize>) -> Option<usize> {
        if let Some(last) = self.link_to_free_partition(first) {
            return Some(last);
        }
        let mut queue = VecDeque::from([first]);
        while let Some(member) = queue.pop_front() {
            for &taking in &self.links_by_member[member] {
                let pool = self.links[taking].pool;
                if self.searched[pool] || !self.is_at_price(taking) {
                    continue;
                }
                self.searched[pool] = true;
                pools.push(pool);
                for &giving in &self.takers[pool] {
                    let giver = self.links[giving].member;
                    let is_new = giver != first && self.reached[giver].is_none();
                    if is_new && self.price_of_returning(giving) == self.pool_prices[pool] {
                        self.reached[giver] = Some((taking, giving));
                        members.push(giver);
                        queue.push_back(giver);
                        if let Some(last) = self.link_to_free_partition(giver) {
                            return Some(last);
                        }
                    }
                }
            }
        }
        None
    }

    fn link_to_free_partition(&self, member: usize) -> Option<usize> {
        let mut links = self.links_by_member[member].iter().copied();
        links.find(|&link| self.free[self.links[link].pool] > 0 && self.is_at_price(link))
    }

    fn is_at_price(&self, link: usize) -> bool {
        let link = &self.links[link];
        self.pool_prices[link.pool] == self.member_prices[link.member] - link.cost_of_taking()
    }
}
