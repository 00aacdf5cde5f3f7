//! What happens when nobody asks: timeouts, expiry, and carrying on after a restart.

use std::sync::Arc;
use std::time::Instant;

use super::{Effect, Event, Phase, Record, Transactions};
use crate::config::Settings;
use crate::model::{Now, Outcome, Step};

const COMPLETION_RETRY_MS: i64 = 5_000;

impl Transactions {
    pub fn on_timer(&self, id: &Arc<str>, now: Now) -> Step<Self> {
        let Some(entry) = self.entries.get(id) else { return Step::default() };
        match entry.phase {
            Phase::Empty | Phase::Complete(_) => Step::default().record(Record::Expired { id: Arc::clone(id) }),
            Phase::Ongoing => {
                let step = self.decide_with_new_epoch(id, entry, Outcome::Abort, now);
                let effect = Effect::Complete(step.reply.1.clone());
                step.map(drop)
                    .effect(effect)
                    .event(Event::TimedOut { id: Arc::clone(id), timeout_ms: entry.timeout_ms })
            }
            Phase::Prepared(_) => self.retry_completion(id, now),
        }
    }

    /// Arms every timer and emits every unfinished effect after the journal is replayed.
    pub fn resume(&self, settings: &Settings, now: Now) -> Step<Self> {
        self.entries.iter().fold(Step::default(), |step, (id, entry)| {
            let admit = || Effect::Admit(entry.ticket(), entry.members.partitions.clone());
            match entry.phase {
                Phase::Empty | Phase::Complete(_) => step.arm(Arc::clone(id), expiry(entry.updated_ms, settings, now)),
                Phase::Ongoing => {
                    step.effect(admit()).arm(Arc::clone(id), timeout(entry.started_ms, entry.timeout_ms, settings, now))
                }
                // Completing opens partitions, which must by then know of every transaction in them. A timer cannot
                // fire before all the effects here have run.
                Phase::Prepared(_) => step.effect(admit()).arm(Arc::clone(id), now.instant),
            }
        })
    }

    fn retry_completion(&self, id: &Arc<str>, now: Now) -> Step<Self> {
        let mut step = Step::default().arm(Arc::clone(id), completion_retry(now));
        step.effects.extend(self.completion(id).map(Effect::Complete));
        step
    }
}

pub fn timeout(started_ms: i64, timeout_ms: i32, settings: &Settings, now: Now) -> Instant {
    let scan_ms = scan_interval_ms(
        settings,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms",
        settings.transaction_abort_timed_out_transaction_cleanup_interval_ms,
    );
    now.instant_at(next_scan_ms(started_ms + i64::from(timeout_ms), scan_ms))
}

pub fn expiry(updated_ms: i64, settings: &Settings, now: Now) -> Instant {
    let scan_ms = scan_interval_ms(
        settings,
        "transaction.remove.expired.transaction.cleanup.interval.ms",
        settings.transaction_remove_expired_transaction_cleanup_interval_ms,
    );
    now.instant_at(next_scan_ms(updated_ms + i64::from(settings.transactional_id_expiration_ms), scan_ms))
}

/// When to try again if the markers have not been written by then.
pub fn completion_retry(now: Now) -> Instant {
    now.after_ms(COMPLETION_RETRY_MS)
}

/// Kafka acts on a deadline at its next periodic scan. That wait protects nothing, so it is kept only on request.
fn scan_interval_ms(settings: &Settings, property: &str, interval_ms: i32) -> i64 {
    settings.needless_wait_ms(property, interval_ms).unwrap_or(1)
}

fn next_scan_ms(due_ms: i64, interval_ms: i64) -> i64 {
    due_ms + (-due_ms).rem_euclid(interval_ms)
}
