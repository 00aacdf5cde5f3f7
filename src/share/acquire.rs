//! Locking records for a member.

use std::ops::RangeInclusive;

use super::window::{Holder, Lock, Run, Status, Window};
use super::{Change, Effect, Policy, Record, ShareError, SharePartition, Shares, arm_expiry};
use crate::model::{Now, Step};

/// The offsets of one stored batch.
#[derive(Clone, Debug)]
pub struct Span {
    pub offsets: RangeInclusive<i64>,
    /// False for markers and, under read_committed, for aborted records.
    pub deliverable: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub holder: Holder,
    pub max_records: usize,
    /// Otherwise `max_records` is rounded up to the end of a batch.
    pub exact: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acquired {
    pub offsets: RangeInclusive<i64>,
    pub delivery_count: i16,
}

impl Shares {
    /// The lowest offset that a member could be given now. `None` means that the group holds as many as it may.
    pub fn next_available(&self, key: &SharePartition, policy: &Policy) -> Result<Option<i64>, ShareError> {
        let window = self.window(key)?;
        let next = window.slots().find(|(_, slot)| slot.is_available()).map_or(window.end(), |(offset, _)| offset);
        Ok((next < reach(window, window.start(), policy)).then_some(next))
    }

    /// Gives up on the offsets that retention or DeleteRecords has removed.
    pub fn follow_log_start(&self, key: &SharePartition, log_start: i64) -> Step<Self> {
        match self.window(key) {
            Ok(window) if window.start() < log_start => Step::default().record(Record::Skipped(key.clone(), log_start)),
            _ => Step::default(),
        }
    }

    /// Locks what is available in `spans`, which are the batches that the log holds from offset `from` on.
    pub fn acquire(
        &self,
        key: &SharePartition,
        from: i64,
        spans: &[Span],
        demand: Demand,
        policy: &Policy,
        now: Now,
    ) -> Result<Step<Self, Vec<Acquired>>, ShareError> {
        let window = self.window(key)?;
        let mut step = Step::default();
        let mut start = window.start();
        // Compaction and aborts can leave any number of offsets with nothing to deliver. At the start they take no slots.
        if from <= start {
            let first_deliverable = spans.iter().find(|span| span.deliverable).map(|span| *span.offsets.start());
            let first = first_deliverable.or(spans.last().map(|span| span.offsets.end() + 1)).unwrap_or(start);
            if first > start {
                start = first;
                step = step.record(Record::Skipped(key.clone(), start)).effect(Effect::Available(key.partition));
            }
        }

        let Selection { locked, skipped } = select(window, start, from, spans, demand, policy);
        if !skipped.is_empty() {
            step = step.record(Record::Settled(key.clone(), skipped));
        }
        let acquired = |run: &Run| Acquired { offsets: run.offsets.clone(), delivery_count: run.deliveries };
        let mut step = step.map(|()| locked.iter().map(acquired).collect());
        let Some(last) = locked.last().map(|run| *run.offsets.end()) else { return Ok(step) };
        let last_batch = spans.iter().find(|span| demand.exact && span.offsets.contains(&last));
        step.changes.extend(last_batch.map(|span| Change::Sent(key.clone(), span.offsets.end() + 1)));
        let lock = Lock { holder: demand.holder, expires: now.after_ms(policy.lock_duration_ms) };
        Ok(arm_expiry(step.change(Change::Locked(key.clone(), locked, lock)), key, window, lock.expires))
    }
}

/// The first offset that may not be delivered yet. What has been delivered once can always be delivered again.
fn reach(window: &Window, start: i64, policy: &Policy) -> i64 {
    window.end().max(start.saturating_add(policy.max_locks))
}

#[derive(Default)]
struct Selection {
    locked: Vec<Run>,
    skipped: Vec<Run>,
}

fn select(window: &Window, start: i64, from: i64, spans: &[Span], demand: Demand, policy: &Policy) -> Selection {
    let mut selection = Selection::default();
    let reach = reach(window, start, policy);
    let mut next = from.max(start);
    let mut count = 0;
    // The deliveries so far of the records being taken, if they have failed often, and how many may go together.
    let mut suspects: Option<(i16, usize)> = None;

    for span in spans {
        if count >= demand.max_records {
            break;
        }
        for offset in next..reach.min(span.offsets.end() + 1) {
            let slot = window.slot(offset);
            if !slot.is_available() {
                continue;
            }
            if !span.deliverable || !span.offsets.contains(&offset) {
                Run::extend(&mut selection.skipped, offset, Status::Finished, 0);
                continue;
            }
            if count == 0 {
                suspects = suspect_limit(window, offset, policy).map(|limit| (slot.deliveries, limit));
            }
            let belongs = match suspects {
                Some((deliveries, limit)) => slot.deliveries == deliveries && count < limit,
                None => !is_suspect(slot.deliveries, policy),
            };
            if !belongs || (demand.exact && count >= demand.max_records) {
                return selection;
            }
            Run::extend(&mut selection.locked, offset, Status::Open, slot.deliveries.saturating_add(1));
            count += 1;
        }
        next = next.max(span.offsets.end() + 1);
    }
    selection
}

/// Whether a record has come back so often that it may be what crashes its consumers.
fn is_suspect(deliveries: i16, policy: &Policy) -> bool {
    deliveries >= suspicion_threshold(policy)
}

fn suspicion_threshold(policy: &Policy) -> i16 {
    (policy.delivery_limit - policy.delivery_limit / 2).max(2)
}

/// Suspects go out in ever smaller lots, and alone on their last delivery, so that one bad record takes no others with it.
fn suspect_limit(window: &Window, first: i64, policy: &Policy) -> Option<usize> {
    let deliveries = window.slot(first).deliveries;
    if !is_suspect(deliveries, policy) {
        return None;
    }
    if deliveries >= policy.delivery_limit - 1 {
        return Some(1);
    }
    // Neighbours that have already had this delivery count too, or each lot would be half the one before.
    let neighbours = window.slots().filter(|(_, slot)| slot.deliveries >= deliveries).count();
    let halvings = (deliveries - suspicion_threshold(policy) + 1) as u32;
    Some(neighbours.unbounded_shr(halvings).max(1))
}
