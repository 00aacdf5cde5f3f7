//! Keyed deadlines, and the one task that sleeps until the earliest.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Broker, clock};
use crate::model::Now;

const RETRY_DELAY: Duration = Duration::from_secs(1);

/// A deadline, then a serial number that orders and separates equal deadlines.
type Position = (Instant, u64);

pub struct Timers<Key> {
    queue: BTreeMap<Position, Key>,
    positions: HashMap<Key, Position>,
    serial: u64,
    /// When the task will next look, or `None` if it sleeps until it is told.
    wake_up: Option<Instant>,
}

impl<Key> Default for Timers<Key> {
    fn default() -> Self {
        Self { queue: BTreeMap::new(), positions: HashMap::new(), serial: 0, wake_up: None }
    }
}

impl<Key: Clone + Eq + Hash> Timers<Key> {
    /// Moves or cancels a timer, and returns whether the task has to wake up sooner than it planned.
    pub fn set(&mut self, key: Key, deadline: Option<Instant>) -> bool {
        if let Some(position) = self.positions.remove(&key) {
            self.queue.remove(&position);
        }
        let Some(deadline) = deadline else { return false };
        self.serial += 1;
        self.queue.insert((deadline, self.serial), key.clone());
        self.positions.insert(key, (deadline, self.serial));

        let sooner = self.wake_up.is_none_or(|planned| deadline < planned);
        if sooner {
            self.wake_up = Some(deadline);
        }
        sooner
    }

    pub fn deadline(&self, key: &Key) -> Option<Instant> {
        self.positions.get(key).map(|(deadline, _)| *deadline)
    }

    /// Brings the chosen timers nearer, and lists those that are then due, in the order of their old deadlines.
    pub fn hasten(&mut self, is_chosen: impl Fn(&Key) -> bool, now: Now, elapsed: Duration) -> Vec<Key> {
        let chosen = self.queue.iter().filter(|(_, key)| is_chosen(key));
        let moved: Vec<_> =
            chosen.map(|((deadline, _), key)| (key.clone(), now.hastened(*deadline, elapsed))).collect();
        moved.iter().for_each(|(key, deadline)| _ = self.set(key.clone(), Some(*deadline)));
        moved.into_iter().filter(|(_, deadline)| *deadline <= now.instant).map(|(key, _)| key).collect()
    }

    pub fn take_if_due(&mut self, key: &Key, now: Instant) -> bool {
        let is_due = self.positions.get(key).is_some_and(|(deadline, _)| *deadline <= now);
        if is_due {
            self.set(key.clone(), None);
        }
        is_due
    }

    /// Takes the earliest timer if it is due; otherwise gives the time to look again.
    pub fn take_due(&mut self, now: Instant) -> Result<Key, Option<Instant>> {
        self.wake_up = self.queue.first_key_value().map(|((deadline, _), _)| *deadline);
        let key = self.queue.first_entry().filter(|first| first.key().0 <= now).ok_or(self.wake_up)?.remove();
        self.positions.remove(&key);
        Ok(key)
    }
}

impl Broker {
    pub(super) async fn run_timers(self: Arc<Self>) {
        loop {
            match self.fire_next_timer() {
                Ok(()) => tokio::task::coop::consume_budget().await,
                Err(None) => self.timers_changed.notified().await,
                Err(Some(deadline)) => {
                    _ = tokio::time::timeout_at(deadline.into(), self.timers_changed.notified()).await;
                }
            }
        }
    }

    fn fire_next_timer(self: &Arc<Self>) -> Result<(), Option<Instant>> {
        let mut control = self.control.lock();
        let now = clock::now();
        let timer = control.timers.take_due(now.instant)?;
        if control.fire(self, timer.clone(), now).is_err() {
            control.set_timer(self, timer, Some(now.instant + RETRY_DELAY));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_fires_once_at_its_latest_deadline() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut timers = Timers::default();

        assert!(timers.set("session", Some(after(1))));
        assert!(!timers.set("session", Some(after(3))), "a later deadline wakes nobody");
        timers.set("cancelled", Some(after(2)));
        timers.set("cancelled", None);

        assert_eq!(timers.take_due(after(2)), Err(Some(after(3))));
        assert_eq!(timers.take_due(after(3)), Ok("session"));
        assert_eq!(timers.take_due(after(9)), Err(None));
    }
}
