//! Counts what clients use against their quotas.

use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Broker;
use crate::security::{Entity, Identity, Quota};

impl Broker {
    pub fn has_quotas(&self) -> bool {
        self.access.has_quotas.load(Ordering::Relaxed)
    }

    /// Records a use, and says how long the client must wait to be within its quota again.
    pub fn charge(&self, identity: &Identity, client_id: &str, quota: Quota, amount: f64) -> Duration {
        self.charge_to(self.limit(identity, client_id, quota), quota, amount)
    }

    /// As [`Self::charge`]. A connection that would wait beyond `max_delay` is to be refused, and does not count.
    pub fn charge_connection(&self, address: IpAddr, max_delay: Duration) -> Duration {
        let limit = self.has_quotas().then(|| self.access.security.read().quotas.of_address(address)).flatten();
        let owed = self.charge_to(limit.clone(), Quota::Connections, 0.0);
        if owed > max_delay { owed } else { self.charge_to(limit, Quota::Connections, 1.0).min(max_delay) }
    }

    /// The most that a client who was idle may use without a wait, if it has a quota.
    pub fn burst(&self, identity: &Identity, client_id: &str, quota: Quota) -> Option<f64> {
        self.limit(identity, client_id, quota).map(|(_, rate)| rate * self.burst_time(quota).as_secs_f64())
    }

    fn limit(&self, identity: &Identity, client_id: &str, quota: Quota) -> Option<(Entity, f64)> {
        self.has_quotas().then(|| self.access.security.read().quotas.of_client(quota, identity.name(), client_id))?
    }

    fn charge_to(&self, limit: Option<(Entity, f64)>, quota: Quota, amount: f64) -> Duration {
        let Some((payer, rate)) = limit else { return Duration::ZERO };
        self.access.throttles.lock().charge((quota, payer), amount / rate, self.burst_time(quota), Instant::now())
    }

    /// Kafka averages a rate over its windows, of which the newest has only just begun.
    fn burst_time(&self, quota: Quota) -> Duration {
        let settings = &self.start_settings;
        let (windows, window_seconds) = match quota {
            Quota::Mutations => (settings.controller_quota_window_num, settings.controller_quota_window_size_seconds),
            _ => ((settings.quota_window_num - 1).max(1), settings.quota_window_size_seconds),
        };
        Duration::from_secs(windows as u64 * window_seconds as u64)
    }
}
