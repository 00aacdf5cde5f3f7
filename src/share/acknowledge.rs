//! Unlocking records: by a member's verdict, by the end of its session, or by time.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::window::{Failure, Holder, Lock, Run, Slot, Status, Window};
use super::{
    Change, DeadLetter, Effect, Exhausted, Policy, Record, ShareError, SharePartition, Shares, arm_expiry,
    send_dead_letters,
};
use crate::model::{Now, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// There was no record at the offset.
    Gap,
    Accept,
    Release,
    Reject,
    Renew,
}

#[derive(Clone, Debug)]
pub struct Acknowledgement {
    pub offsets: RangeInclusive<i64>,
    /// One for all the offsets, or one for each.
    pub verdicts: Vec<Verdict>,
}

impl Acknowledgement {
    fn check_all(all: &[Self]) -> Result<(), ShareError> {
        let mut previous_last = None;
        for Self { offsets, verdicts } in all {
            let count = offsets.end().abs_diff(*offsets.start()).saturating_add(1);
            if offsets.is_empty() {
                return Err(ShareError::Malformed("a range ends before it starts"));
            } else if previous_last >= Some(offsets.start()) {
                return Err(ShareError::Malformed("its ranges overlap or are out of order"));
            } else if verdicts.len() != 1 && verdicts.len() as u64 != count {
                return Err(ShareError::Malformed("a range needs one type, or one for each of its offsets"));
            }
            previous_last = Some(offsets.end());
        }
        Ok(())
    }

    fn verdict(&self, offset: i64) -> Verdict {
        match self.verdicts[..] {
            [verdict] => verdict,
            ref each => each[offset.abs_diff(*self.offsets.start()) as usize],
        }
    }
}

impl Shares {
    /// Carries out all the acknowledgements, or none.
    pub fn acknowledge(
        &self,
        key: &SharePartition,
        holder: Holder,
        acknowledgements: &[Acknowledgement],
        policy: &Policy,
        now: Now,
    ) -> Result<Step<Self>, ShareError> {
        Acknowledgement::check_all(acknowledgements)?;
        let window = self.window(key)?;
        let mut settlement = Settlement::new(key, window, policy);
        let mut renewed = Vec::new();
        for acknowledgement in acknowledgements.iter().filter(|each| *each.offsets.end() >= window.start()) {
            let (first, last) = (window.start().max(*acknowledgement.offsets.start()), *acknowledgement.offsets.end());
            let end = window.end().max(window.sent_end);
            if last >= end && end > window.start() {
                return Err(ShareError::Malformed("a range reaches past the records that have been delivered"));
            }
            for offset in first..=last {
                let slot = window.slot(offset);
                match acknowledgement.verdict(offset) {
                    _ if !slot.is_held_by(holder) => return Err(ShareError::NotHeld(offset)),
                    Verdict::Gap | Verdict::Accept => settlement.finish(offset),
                    Verdict::Release => settlement.release(offset, &slot),
                    Verdict::Reject => settlement.fail(offset, &slot, Failure::Rejected),
                    Verdict::Renew if policy.renewable => {
                        Run::extend(&mut renewed, offset, slot.status, slot.deliveries)
                    }
                    Verdict::Renew => return Err(ShareError::RenewalDisabled),
                }
            }
        }
        let step = settlement.into_step();
        if renewed.is_empty() {
            return Ok(step);
        }
        let lock = Lock { holder, expires: now.after_ms(policy.lock_duration_ms) };
        Ok(arm_expiry(step.change(Change::Locked(key.clone(), renewed, lock)), key, window, lock.expires))
    }

    /// Releases everything that a session holds.
    pub fn release_all(&self, group: &Arc<str>, holder: Holder, policy: &Policy) -> Step<Self> {
        let release = |(key, window)| release_where(&key, window, policy, |lock| lock.holder == holder);
        self.windows(group).map(release).fold(Step::default(), Step::and)
    }

    pub fn expire_locks(&self, key: &SharePartition, policy: &Policy, now: Now) -> Step<Self> {
        let Ok(window) = self.window(key) else { return Step::default() };
        let step = release_where(key, window, policy, |lock| lock.expires <= now.instant);
        match window.expiries().filter(|expires| *expires > now.instant).min() {
            Some(next) => step.arm(key.clone(), next),
            None => step,
        }
    }

    /// Finishes records whose dead letters have been written, or cannot be.
    pub fn finish_dead_letters(&self, key: &SharePartition, letters: &[DeadLetter], policy: &Policy) -> Step<Self> {
        let Ok(window) = self.window(key) else { return Step::default() };
        let mut settlement = Settlement::new(key, window, policy);
        // The group's offsets may have been reset meanwhile.
        for letter in letters.iter().filter(|letter| letter.offset >= window.start()) {
            if window.slot(letter.offset).status == Status::Failed(letter.failure) {
                settlement.finish(letter.offset);
            }
        }
        settlement.into_step()
    }
}

fn release_where(key: &SharePartition, window: &Window, policy: &Policy, ends: impl Fn(Lock) -> bool) -> Step<Shares> {
    let mut settlement = Settlement::new(key, window, policy);
    for (offset, slot) in window.slots().filter(|(_, slot)| slot.lock.is_some_and(&ends)) {
        settlement.release(offset, slot);
    }
    settlement.into_step()
}

/// The new states of some of a partition's offsets, gathered in order.
struct Settlement<'a> {
    key: &'a SharePartition,
    window: &'a Window,
    policy: &'a Policy,
    runs: Vec<Run>,
    exhausted: Option<Exhausted>,
}

impl<'a> Settlement<'a> {
    fn new(key: &'a SharePartition, window: &'a Window, policy: &'a Policy) -> Self {
        Self { key, window, policy, runs: Vec::new(), exhausted: None }
    }

    fn finish(&mut self, offset: i64) {
        Run::extend(&mut self.runs, offset, Status::Finished, 0);
    }

    fn release(&mut self, offset: i64, slot: &Slot) {
        if slot.deliveries < self.policy.delivery_limit {
            return Run::extend(&mut self.runs, offset, Status::Open, slot.deliveries);
        }
        let first = || Exhausted { key: self.key.clone(), first_offset: offset, count: 0, deliveries: slot.deliveries };
        self.exhausted.get_or_insert_with(first).count += 1;
        self.fail(offset, slot, Failure::DeliveryLimit);
    }

    fn fail(&mut self, offset: i64, slot: &Slot, failure: Failure) {
        if self.policy.dead_letters {
            Run::extend(&mut self.runs, offset, Status::Failed(failure), slot.deliveries);
        } else {
            self.finish(offset);
        }
    }

    fn into_step(self) -> Step<Shares> {
        if self.runs.is_empty() {
            return Step::default();
        }
        let mut step = send_dead_letters(self.key.clone(), &self.runs);
        step.events.extend(self.exhausted);
        let was_full = self.window.end() - self.window.start() >= self.policy.max_locks;
        if was_full || self.runs.iter().any(|run| run.status == Status::Open) {
            step = step.effect(Effect::Available(self.key.partition));
        }
        step.record(Record::Settled(self.key.clone(), self.runs))
    }
}
