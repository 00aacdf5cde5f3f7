/// Gives each of a number of items to one holder, within the holders' quotas, and moves as few as it can.
pub struct Deal {
    quotas: Vec<usize>,
    /// How many holders may still go one over their quota.
    spare: usize,
    hands: Vec<Vec<usize>>,
    dealt: Vec<bool>,
}

impl Deal {
    /// Starts a deal in which no holder gets two items more than another. There must be a holder.
    pub fn even(item_count: usize, held: &[Vec<usize>]) -> Self {
        Self::with_quotas(item_count, vec![item_count / held.len(); held.len()], held)
    }

    /// Starts a deal in which each holder keeps as much of what it `held` as it has room for.
    pub fn with_quotas(item_count: usize, quotas: Vec<usize>, held: &[Vec<usize>]) -> Self {
        let spare = item_count - quotas.iter().sum::<usize>();
        let mut deal = Self { quotas, spare, hands: vec![vec![]; held.len()], dealt: vec![false; item_count] };
        for (holder, items) in held.iter().enumerate() {
            let items: Vec<usize> = items.iter().copied().filter(|&item| !deal.dealt[item]).collect();
            let kept = items.len().min(deal.room(holder));
            // Keeping items at even steps makes a holder give up some of every topic, and not all of the last.
            (0..kept).for_each(|step| deal.offer(holder, items[step * items.len() / kept]));
        }
        deal
    }

    /// Gives `item` to `holder`, unless it is taken or the holder is full.
    pub fn offer(&mut self, holder: usize, item: usize) {
        if !self.dealt[item] && self.room(holder) > 0 {
            self.spare -= usize::from(self.hands[holder].len() == self.quotas[holder]);
            self.dealt[item] = true;
            self.hands[holder].push(item);
        }
    }

    /// Hands round what is left, one item at a time so that neighbours part, and returns each holder's items.
    pub fn finish(mut self) -> Vec<Vec<usize>> {
        let mut left = (0..self.dealt.len()).filter(|&item| !self.dealt[item]).collect::<Vec<_>>().into_iter();
        let mut takers: Vec<usize> = (0..self.hands.len()).collect();
        while !takers.is_empty() {
            takers.retain(|&holder| {
                let item = if self.room(holder) > 0 { left.next() } else { None };
                item.inspect(|&item| self.offer(holder, item)).is_some()
            });
        }
        self.hands
    }

    fn room(&self, holder: usize) -> usize {
        (self.quotas[holder] + self.spare.min(1)).saturating_sub(self.hands[holder].len())
    }
}

/// Turns each holder's items into each item's holders.
pub fn transpose(hands: &[Vec<usize>], item_count: usize) -> Vec<Vec<usize>> {
    let mut holders = vec![vec![]; item_count];
    for (holder, items) in hands.iter().enumerate() {
        items.iter().for_each(|&item| holders[item].push(holder));
    }
    holders
}
