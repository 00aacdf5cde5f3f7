use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const BOUNDS_US: [u64; 13] =
    [100, 250, 1_000, 2_500, 10_000, 25_000, 100_000, 250_000, 1_000_000, 2_500_000, 10_000_000, 60_000_000, u64::MAX];

/// Counts durations without a lock, since every request adds to one.
#[derive(Default)]
pub struct Histogram {
    sum_us: AtomicU64,
    buckets: [AtomicU64; BOUNDS_US.len()],
}

impl Histogram {
    pub fn add(&self, duration: Duration) {
        let microseconds = duration.as_micros() as u64;
        self.sum_us.fetch_add(microseconds, Relaxed);
        self.buckets[BOUNDS_US.partition_point(|bound| *bound < microseconds)].fetch_add(1, Relaxed);
    }

    pub fn sum_seconds(&self) -> f64 {
        self.sum_us.load(Relaxed) as f64 / 1e6
    }

    /// Each bucket's upper bound in seconds, and its own count. The last bound is `f64::MAX`.
    pub fn buckets(&self) -> Vec<(f64, u64)> {
        let seconds = |bound| if bound == u64::MAX { f64::MAX } else { bound as f64 / 1e6 };
        BOUNDS_US.into_iter().zip(&self.buckets).map(|(bound, count)| (seconds(bound), count.load(Relaxed))).collect()
    }
}
