//! Quotas on a connection. As in Kafka, the request that exceeds one is answered at once, with the time to wait, and
//! the next is not started until that has passed.

use std::future::poll_fn;
use std::pin::pin;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;

use super::{ApiError, Call, Failures, at_least_zero};
use crate::security::Quota;

/// Kafka never delays for time used by more than one of its windows.
const MAX_REQUEST_DELAY: Duration = Duration::from_secs(1);

impl Call<'_> {
    /// Records a use, and gives the value for a `throttle_time_ms` field.
    pub fn charge(&self, quota: Quota, amount: usize) -> i32 {
        self.delay_next(self.broker.charge(&self.identity, &self.client_id, quota, amount as f64))
    }

    /// Keeps one fetch from running up a debt beyond one burst.
    pub fn affordable_bytes(&self, wanted: usize) -> usize {
        let burst = self.broker.burst(&self.identity, &self.client_id, Quota::FetchedBytes);
        burst.map_or(wanted, |burst| wanted.min(burst as usize))
    }

    /// Refuses to create or delete partitions while the client is over its quota. `can_retry` says whether the request's
    /// version knows the error.
    pub fn admit_mutation(&self, can_retry: bool) -> Result<(), ApiError> {
        if can_retry && self.charge_mutations(0) > 0 {
            let cause = "the client is over its controller_mutation_rate: retry after the throttle time";
            return Err(ApiError::new(ResponseError::ThrottlingQuotaExceeded, cause));
        }
        Ok(())
    }

    /// Records partitions that were created or deleted, and gives the value for a `throttle_time_ms` field.
    pub fn charge_mutations(&self, partitions: i32) -> i32 {
        self.charge(Quota::Mutations, at_least_zero(partitions))
    }

    /// Runs a handler once the connection has waited its turn, and charges for the time that it keeps a thread busy.
    pub(super) async fn throttled<R: Failures>(&self, handler: impl Future<Output = R>) -> R {
        let resume_at = self.pipeline.resume_at.lock().take();
        if let Some(resume_at) = resume_at {
            tokio::select! {
                () = tokio::time::sleep_until(resume_at.into()) => {}
                () = self.connection.closed() => {}
            }
        }
        let (mut handler, mut busy) = (pin!(handler), Duration::ZERO);
        let mut response = poll_fn(|context| {
            let start = Instant::now();
            let outcome = handler.as_mut().poll(context);
            busy += start.elapsed();
            outcome
        })
        .await;
        let percent = 100.0 * busy.as_secs_f64();
        let delay = self.broker.charge(&self.identity, &self.client_id, Quota::RequestPercentage, percent);
        let delay_ms = self.delay_next(delay.min(MAX_REQUEST_DELAY));
        if let Some(reported_ms) = response.throttle_time_ms() {
            *reported_ms = delay_ms.max(*reported_ms);
        }
        response
    }

    fn delay_next(&self, delay: Duration) -> i32 {
        if !delay.is_zero() {
            let mut resume_at = self.pipeline.resume_at.lock();
            *resume_at = (*resume_at).max(Some(Instant::now() + delay));
        }
        delay.as_millis() as i32
    }
}
