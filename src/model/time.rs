use std::ops::Add;
use std::time::{Duration, Instant};

/// One reading of both clocks. Timers use `instant`; anything stored uses `wall_ms`.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    /// Milliseconds since the Unix epoch.
    pub wall_ms: i64,
}

impl Now {
    /// The instant at which the wall clock will read `wall_ms`, or now if that has passed.
    pub fn instant_at(self, wall_ms: i64) -> Instant {
        // Settings use `i64::MAX` for "never", which would overflow an `Instant` on some systems.
        const CENTURY_MS: i64 = 100 * 365 * 24 * 3_600_000;
        let wait_ms = wall_ms.saturating_sub(self.wall_ms).clamp(0, CENTURY_MS);
        self.instant + Duration::from_millis(wait_ms.unsigned_abs())
    }

    /// Where `deadline` would be if `elapsed` had passed. It is never before now.
    pub fn hastened(self, deadline: Instant, elapsed: Duration) -> Instant {
        self.instant + deadline.saturating_duration_since(self.instant).saturating_sub(elapsed)
    }

    /// How much further the wall clock has moved than the steady one since `then`, which may be the later reading.
    pub fn leap_ms_since(self, then: Self) -> i64 {
        let (later, earlier) = (self.instant - then.instant, then.instant - self.instant);
        self.wall_ms - then.wall_ms - (later.as_millis() as i64 - earlier.as_millis() as i64)
    }

    /// The instant `delay_ms` from now. A negative delay counts as none.
    pub fn after_ms(self, delay_ms: impl Into<i64>) -> Instant {
        self.instant_at(self.wall_ms.saturating_add(delay_ms.into()))
    }
}

impl Add<Duration> for Now {
    type Output = Self;

    fn add(self, elapsed: Duration) -> Self {
        Self { instant: self.instant + elapsed, wall_ms: self.wall_ms + elapsed.as_millis() as i64 }
    }
}
