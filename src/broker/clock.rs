use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Instant, SystemTime};

use crate::model::Now;

pub fn now() -> Now {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Now { instant: Instant::now(), wall_ms: since_epoch.as_millis() as i64 }
}

/// For ordering what happens within one millisecond.
pub fn wall_us() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64
}

/// Watches the wall clock leap, as it does when it is set or the machine wakes from sleep.
pub struct Leaps {
    start: Now,
    /// The furthest that it has been seen behind the steady clock.
    least_ms: AtomicI64,
}

impl Leaps {
    pub fn since(start: Now) -> Self {
        Self { start, least_ms: AtomicI64::new(0) }
    }

    /// The most by which a time that was noted in this run can seem longer ago than it is.
    pub fn total_ms(&self, now: Now) -> i64 {
        let leap_ms = now.leap_ms_since(self.start);
        leap_ms - self.least_ms.fetch_min(leap_ms, Ordering::Relaxed).min(leap_ms)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_leap_forward_counts_even_if_it_only_undoes_one_back() {
        let start = now();
        let (leaps, later) = (Leaps::since(start), start + Duration::from_secs(60));
        let totals =
            [0, 5000, -7000, 0].map(|leap_ms| leaps.total_ms(Now { wall_ms: later.wall_ms + leap_ms, ..later }));
        assert_eq!(totals, [0, 5000, 0, 7000]);
    }
}
