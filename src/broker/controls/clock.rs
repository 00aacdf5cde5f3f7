//! Letting time pass for one kind of deadline, at once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{ControlError, Controls};
use crate::broker::state::Timer;
use crate::group;
use crate::model::StorageError;

/// The deadlines that advancing the clock brings nearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// Ages the records, tombstones and committed offsets that are stored already.
    Retention,
    /// Members' sessions and rebalance timeouts, and the locks on a share group's records.
    Sessions,
    /// The timeouts of open transactions, and the expiry of transactional ids.
    Transactions,
}

impl Clock {
    fn governs(self, timer: &Timer) -> bool {
        use group::Timer::{Phase, Session, Straggler};
        match timer {
            Timer::Groups(Session(..) | Phase(_) | Straggler(..)) | Timer::Shares(_) => self == Self::Sessions,
            Timer::Transactions(_) => self == Self::Transactions,
            _ => false,
        }
    }
}

impl Controls {
    /// Ends once the consequences have happened.
    pub async fn advance_clock(&self, clock: Clock, duration: Duration) -> Result<(), ControlError> {
        let broker = &self.0;
        let fired = broker.with_control(|control, now| {
            let mut due = control.timers.hasten(|timer| clock.governs(timer), now, duration);
            match clock {
                Clock::Retention => {
                    control.state.groups.age(duration.as_millis().try_into().unwrap_or(i64::MAX));
                    due.push(Timer::Groups(group::Timer::Expiry));
                }
                Clock::Sessions => control.state.shares.hasten_locks(now, duration),
                Clock::Transactions => {}
            }
            broker.timers_changed.notify_one();
            for timer in &due {
                // An earlier one may have cancelled or moved it.
                if clock == Clock::Retention || control.timers.take_if_due(timer, now.instant) {
                    control
                        .fire(broker, timer.clone(), now)
                        .inspect_err(|_| control.set_timer(broker, timer.clone(), Some(now.instant)))?;
                }
            }
            Ok::<_, StorageError>(due)
        });
        for timer in fired.await? {
            if let Timer::Transactions(id) = timer {
                broker.finish_decided(&id).await?;
            }
        }
        if clock == Clock::Retention {
            broker.advance_retention(duration).await?;
        }
        Ok(())
    }
}
