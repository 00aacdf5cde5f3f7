//! How old stored records are, where that is not simply the wall clock less their timestamps.
//!
//! Records age by the steady clock, so a jump of the wall clock or a night's sleep deletes nothing. Tests can also age
//! them at will. Either way only what is stored at that moment is affected, and a restart goes by the wall clock again.

use std::time::Duration;

use super::Partition;
use crate::model::{Now, StorageError};

/// Less than this is taken for the drift that time servers correct all day long.
const LEAST_JUMP_MS: i64 = 1000;

#[derive(Clone)]
pub struct Aging {
    /// When the two clocks were last known to agree.
    agreed: Now,
    /// For each stretch of the log, its end offset and how far its own time is ahead of the wall clock. In order.
    leads_ms: Vec<(i64, i64)>,
}

impl Aging {
    pub fn new(now: Now) -> Self {
        Self { agreed: now, leads_ms: Vec::new() }
    }

    /// How much older than their timestamps say the records just below `end_offset` are.
    pub fn lead_ms(&self, end_offset: i64) -> i64 {
        let stretch = self.leads_ms.partition_point(|(end, _)| *end < end_offset);
        self.leads_ms.get(stretch).map_or(0, |(_, lead_ms)| *lead_ms)
    }

    /// What the wall clock will read when the records just below `end_offset` are `age_ms` past `timestamp`.
    pub fn wall_ms_at(&self, end_offset: i64, timestamp: i64, age_ms: i64) -> i64 {
        match timestamp.checked_add(age_ms) {
            Some(own_ms) => own_ms.saturating_sub(self.lead_ms(end_offset)),
            None => i64::MAX,
        }
    }

    pub fn forget_before(&mut self, offset: i64) {
        self.leads_ms.retain(|(end, _)| *end > offset);
    }

    fn add(&mut self, end_offset: i64, age_ms: i64) {
        if self.leads_ms.last().is_none_or(|(end, _)| *end < end_offset) {
            self.leads_ms.push((end_offset, 0));
        }
        self.leads_ms.iter_mut().for_each(|(_, lead_ms)| *lead_ms = lead_ms.saturating_add(age_ms));
    }

    /// How far the wall clock has leapt ahead of the steady one, if it has.
    fn take_jump_ms(&mut self, now: Now) -> Option<i64> {
        let jump_ms = now.leap_ms_since(self.agreed);
        (jump_ms.abs() >= LEAST_JUMP_MS).then(|| {
            self.agreed = now;
            jump_ms
        })
    }
}

impl Partition {
    /// Makes jumps of the wall clock count from `start`, before which all that the partition holds was written.
    pub fn watch_clock_since(&mut self, start: Now) {
        self.aging.agreed = start;
    }

    /// Makes what is stored older by `duration`. It gets a segment of its own, so later records do not keep it alive.
    pub fn age(&mut self, duration: Duration) -> Result<(), StorageError> {
        self.roll()?;
        self.add_age(duration.as_millis().try_into().unwrap_or(i64::MAX));
        Ok(())
    }

    /// To be called before anything is written or judged by its age.
    pub(super) fn follow_clock(&mut self, now: Now) {
        if let Some(jump_ms) = self.aging.take_jump_ms(now) {
            self.add_age(-jump_ms);
            self.ledger.producers.postpone_expiry(jump_ms);
        }
    }

    fn add_age(&mut self, age_ms: i64) {
        self.aging.add(self.log.end_offset(), age_ms);
        self.ledger.delete_horizon_ms = self.ledger.delete_horizon_ms.map(|wall_ms| wall_ms.saturating_sub(age_ms));
    }
}
