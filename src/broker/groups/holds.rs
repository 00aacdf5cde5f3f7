//! Classic heartbeats. Where the client allows, the answer is held, and so can tell of a rebalance the moment it starts.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::broker::{Broker, Connection};
use crate::group::{Claim, Event, GroupError, Happening, Wait};

/// The default of every client that is held. The protocol does not carry it.
const ASSUMED_INTERVAL: Duration = Duration::from_secs(3);
/// The answer has to be back before the client's next tick, or librdkafka skips that tick.
const MARGIN: Duration = Duration::from_millis(100);
/// Well inside every client's request timeout.
const MAX_HOLD: Duration = Duration::from_secs(10);
/// A commit this soon after a hold ran out was probably stuck behind it.
const STUCK_WITHIN: Duration = Duration::from_millis(5);
/// Once can be chance.
const MAX_TIMES_STUCK: u8 = 2;
/// A client that has committed this recently may be about to commit again.
const COMMITTING_FOR: Duration = Duration::from_millis(500);

/// What has been learnt about a connection's heartbeats and commits.
#[derive(Default)]
pub struct Pace {
    last_arrival: Option<Instant>,
    interval: Option<Duration>,
    ran_out_at: Option<Instant>,
    times_stuck: u8,
    committed_at: Option<Instant>,
}

impl Pace {
    /// The gap that spans a rebalance says nothing of the interval.
    pub(super) fn forget_arrival(&mut self) {
        self.last_arrival = None;
    }

    pub(super) fn note_commit(&mut self, now: Instant) {
        self.committed_at = Some(now);
        if let Some(ran_out_at) = self.ran_out_at.take() {
            self.times_stuck = if now - ran_out_at < STUCK_WITHIN { self.times_stuck + 1 } else { 0 };
        }
    }

    /// How long to hold a heartbeat that has just arrived.
    fn plan(&mut self, now: Instant, session: Duration) -> Option<Duration> {
        self.interval = self.last_arrival.replace(now).map(|last| now - last).or(self.interval);
        let longest = MAX_HOLD.min(session / 2);
        let hold = match self.interval {
            None => ASSUMED_INTERVAL.min(session / 3),
            // The gap may be two of the client's ticks, of which the last hold made it skip one.
            Some(gap) if gap > longest => longest.min(gap / 2),
            Some(gap) => gap,
        };
        (self.times_stuck < MAX_TIMES_STUCK).then(|| hold - MARGIN.min(hold / 10))
    }
}

/// Only these are known to go on with their work, on the same connection, while a heartbeat is unanswered.
fn allows_holding(connection: &Connection) -> bool {
    connection.software.get().is_some_and(|(name, version)| match name.as_str() {
        "apache-kafka-java" | "librdkafka" => true,
        "kafka-python" => version.split('.').next().and_then(|major| major.parse().ok()) >= Some(3_u32),
        _ => name.starts_with("confluent-kafka-"),
    })
}

impl Connection {
    /// Whether a commit may be queued inside the client, unseen. sarama sends nothing while its fetch is unanswered.
    pub fn may_hide_a_commit(&self) -> bool {
        self.software.get().is_some_and(|(name, _)| name == "sarama")
            && self.pace.lock().committed_at.is_some_and(|at| at.elapsed() < COMMITTING_FOR)
    }
}

impl Broker {
    /// A Streams thread ends without leaving its group, and its consumer then waits for any unanswered heartbeat. The
    /// only sign of that is the thread's producer, which closes first.
    pub(super) fn release_hold_of_sibling(&self, closed: &Connection) {
        let Some(consumer) = closed.client_id().strip_suffix("-producer").map(|thread| format!("{thread}-consumer"))
        else {
            return;
        };
        let open = self.connections.open.lock();
        let siblings = open.values().filter(|other| other.peer.ip() == closed.peer.ip());
        siblings.filter(|other| *other.client_id() == consumer).for_each(|other| other.winding_down.notify_one());
    }

    /// `followed` ends when the client sends anything more.
    pub async fn heartbeat(
        self: &Arc<Self>,
        claim: Claim<'_>,
        connection: &Connection,
        followed: impl Future<Output = ()>,
    ) -> Result<(), GroupError> {
        // A static member closes without a request, and Java's would wait out the hold.
        let may_hold = !self.start_settings.strict && claim.instance.is_none() && allows_holding(connection);
        let arrived = Instant::now();
        let (session_ms, mut stirred) = self.check_heartbeat(claim, connection, may_hold, true).await?;
        self.catch_up_on_close(connection);
        let session = Duration::from_millis(session_ms.unsigned_abs().into());
        let Some(hold) = may_hold.then(|| connection.pace.lock().plan(arrived, session)).flatten() else {
            return Ok(());
        };

        let mut released = pin!(tokio::time::timeout_at((arrived + hold).into(), followed));
        while let Some(mut news) = stirred {
            tokio::select! {
                biased;
                _ = news.changed() => {}
                () = connection.winding_down.notified() => break,
                outcome = &mut released => {
                    connection.pace.lock().ran_out_at = outcome.is_err().then(Instant::now);
                    break;
                }
            }
            let checked = self.check_heartbeat(claim, connection, true, false).await;
            if checked.as_ref().is_err_and(|error| *error == GroupError::RebalanceInProgress) {
                let spared_ms = hold.saturating_sub(arrived.elapsed()).as_millis() as i64;
                self.tell_of_group(&Event {
                    group: claim.group.into(),
                    happening: Happening::Spared(Wait::NextHeartbeat, spared_ms),
                });
            }
            stirred = checked?.1;
        }
        Ok(())
    }

    /// Gives the member's session timeout and, if it `listens`, a channel that closes when its group may have news.
    async fn check_heartbeat(
        self: &Arc<Self>,
        claim: Claim<'_>,
        connection: &Connection,
        listens: bool,
        has_just_arrived: bool,
    ) -> Result<(i32, Option<watch::Receiver<()>>), GroupError> {
        let checked = self.with_control(|control, now| {
            let step =
                self.in_groups(&control.state, now, |groups, context| groups.heartbeat(claim, connection.id, context))?;
            // The session runs from the heartbeat's arrival, however long it is held.
            let session_ms =
                control.commit(self, step.unless(!has_just_arrived))?.ok_or(GroupError::RebalanceInProgress)?;
            Ok((session_ms, listens.then(|| control.parked.holds.entry(claim.group.into()).or_default().subscribe())))
        });
        checked.await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: Duration = Duration::from_secs(45);

    #[test]
    fn a_hold_ends_just_short_of_the_interval_that_arrivals_show() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        assert_eq!(pace.plan(start, SESSION), Some(Duration::from_millis(2_900)));
        assert_eq!(pace.plan(start + Duration::from_secs(5), SESSION), Some(Duration::from_millis(4_900)));
    }

    #[test]
    fn a_hold_stays_within_half_a_session() {
        let (mut pace, start, session) = (Pace::default(), Instant::now(), Duration::from_secs(6));
        assert_eq!(pace.plan(start, session), Some(Duration::from_millis(1_900)));
        assert_eq!(pace.plan(start + Duration::from_secs(5), session), Some(Duration::from_millis(2_400)));
    }

    #[test]
    fn a_client_whose_commits_wait_for_holds_is_held_no_more() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        for _ in 0..MAX_TIMES_STUCK {
            assert!(pace.plan(now, SESSION).is_some());
            pace.ran_out_at = Some(now);
            pace.note_commit(now + Duration::from_millis(1));
        }
        assert_eq!(pace.plan(now, SESSION), None);
    }
}
