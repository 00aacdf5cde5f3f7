//! Turns use beyond a quota into a delay.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Entity, Quota};

/// A delay must fit the protocol's 32 bits of milliseconds.
const MAX_DEBT: Duration = Duration::from_millis(i32::MAX as u64);

/// For each allowance, the instant at which its use so far is paid for at the quota's rate.
#[derive(Default)]
pub struct Throttles {
    paid_at: HashMap<(Quota, Entity), Instant>,
    sweep_at_len: usize,
}

impl Throttles {
    /// Records a use that takes `cost_seconds` at the quota's rate, and says how long the client must now wait. A client
    /// that was idle may use `burst` worth of its quota at once.
    pub fn charge(&mut self, key: (Quota, Entity), cost_seconds: f64, burst: Duration, now: Instant) -> Duration {
        if self.paid_at.len() >= self.sweep_at_len {
            self.paid_at.retain(|_, paid_at| *paid_at > now);
            self.sweep_at_len = 2 * self.paid_at.len() + 64;
        }
        let cost = Duration::from_secs_f64(cost_seconds.min(MAX_DEBT.as_secs_f64()));
        let paid_at = self.paid_at.entry(key).or_insert(now);
        let debt = (paid_at.saturating_duration_since(now) + cost).min(MAX_DEBT);
        *paid_at = now + debt;
        debt.saturating_sub(burst)
    }

    /// Debts were counted in seconds of the old rates, so they mean nothing under new ones.
    pub fn forgive(&mut self, quota: Quota) {
        self.paid_at.retain(|(owed, _), _| *owed != quota);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::security::EntityKind;

    #[test]
    fn a_client_gets_one_burst_and_then_the_quotas_rate() {
        let key = (Quota::ProducedBytes, Entity::new(vec![(EntityKind::User, None)]).unwrap());
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        let mut charge = |cost, at| {
            throttles.charge(key.clone(), cost, Duration::from_secs(10), start + Duration::from_secs(at)).as_secs()
        };
        assert_eq!([charge(10.0, 0), charge(2.0, 0), charge(3.0, 2)], [0, 2, 3]);
        assert_eq!(charge(11.0, 1000), 1, "a long pause saves up no more than one burst");
        assert!(charge(f64::INFINITY, 1000) <= MAX_DEBT.as_secs());
    }
}
