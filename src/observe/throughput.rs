//! How much was written and read, in all and in each recent second.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::Serialize;

const KEPT_SAMPLES: usize = 180;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Traffic {
    pub produced_records: u64,
    pub produced_bytes: u64,
    pub fetched_bytes: u64,
}

#[derive(Default)]
pub struct TrafficCounters {
    produced_records: AtomicU64,
    produced_bytes: AtomicU64,
    fetched_bytes: AtomicU64,
}

impl TrafficCounters {
    pub fn add_produced(&self, records: u64, bytes: u64) {
        self.produced_records.fetch_add(records, Relaxed);
        self.produced_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn add_fetched(&self, bytes: u64) {
        self.fetched_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn read(&self) -> Traffic {
        Traffic {
            produced_records: self.produced_records.load(Relaxed),
            produced_bytes: self.produced_bytes.load(Relaxed),
            fetched_bytes: self.fetched_bytes.load(Relaxed),
        }
    }
}

/// The totals as they stood at one time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sample {
    pub at_ms: i64,
    #[serde(flatten)]
    pub totals: Traffic,
}

/// Recent samples, oldest first. There are none for times in which the broker was idle.
#[derive(Clone, Default, Serialize)]
pub struct Throughput(VecDeque<Sample>);

impl Throughput {
    pub fn add(&mut self, at_ms: i64, totals: Traffic) {
        self.0.drain(..self.0.len().saturating_sub(KEPT_SAMPLES - 1));
        self.0.push_back(Sample { at_ms, totals });
    }
}
