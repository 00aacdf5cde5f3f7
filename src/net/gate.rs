//! Limits how many clients are connected, so that they never take the file descriptors that storage needs.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::broker::Broker;
use crate::config::Settings;

/// `max.connections` may be raised while a client waits.
const RECHECK_PERIOD: Duration = Duration::from_secs(1);

pub struct Gate {
    /// What the process's limit on open files leaves room for.
    capacity: usize,
    open: Mutex<Open>,
    closed: Notify,
}

#[derive(Default)]
struct Open {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One connection's place.
pub struct Ticket(Arc<Gate>, IpAddr);

impl Gate {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, open: Mutex::default(), closed: Notify::new() }
    }

    /// As in Kafka, a client waits while the broker is full, but is turned away if its address has had its share.
    pub async fn enter(self: &Arc<Self>, broker: &Broker, address: IpAddr) -> Option<Ticket> {
        loop {
            let (closed, settings) = (self.closed.notified(), broker.settings());
            let (most, most_of_address) = (settings.max_connections as usize, limit_of(address, &settings));
            {
                let mut open = self.open.lock();
                if open.by_address.get(&address).copied().unwrap_or(0) >= most_of_address {
                    broker.warn_once(format!(
                        "refusing {address}: it has max.connections.per.ip ({most_of_address}) open"
                    ));
                    return None;
                }
                if open.total < most.min(self.capacity) {
                    open.total += 1;
                    *open.by_address.entry(address).or_default() += 1;
                    return Some(Ticket(Arc::clone(self), address));
                }
            }
            let limit = if most <= self.capacity { "max.connections" } else { "the limit on open files (ulimit -n)" };
            broker.warn_once(format!("new clients must wait: {limit} allows {} connections", most.min(self.capacity)));
            _ = tokio::time::timeout(RECHECK_PERIOD, closed).await;
        }
    }
}

fn limit_of(address: IpAddr, settings: &Settings) -> usize {
    let own = settings.max_connections_per_ip_overrides.split(',').find_map(|entry| {
        let (host, limit) = entry.trim().rsplit_once(':')?;
        let is_meant =
            host.trim_matches(['[', ']']).parse() == Ok(address) || (host == "localhost" && address.is_loopback());
        limit.parse().ok().filter(|_| is_meant)
    });
    own.unwrap_or(settings.max_connections_per_ip as usize)
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let Self(gate, address) = self;
        let mut open = gate.open.lock();
        open.total -= 1;
        match open.by_address.get_mut(address) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = open.by_address.remove(address),
        }
        gate.closed.notify_waiters();
    }
}
