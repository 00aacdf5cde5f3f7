//! Feeds the metrics and the doctor. A request pays a few relaxed adds; judging is left to a task that runs only
//! while there is something to judge.
//!
//! The locks here come after control, and only the catalog is read under them.

mod clients;
mod groups;
mod records;
mod review;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use self::clients::Clients;
pub use self::clients::{Observed, Purpose};
pub use self::groups::Rebalances;
use super::{Broker, Connection, clock};
use crate::group::Id;
use crate::observe::doctor::lag::Trend;
use crate::observe::doctor::names::Names;
use crate::observe::doctor::partitioners::Partitioners;
use crate::observe::doctor::reach::{self, Stray};
use crate::observe::doctor::redelivery::Redeliveries;
use crate::observe::doctor::{Finding, Findings};
use crate::observe::{Histogram, Throughput, TrafficCounters};

/// Above the highest of Kafka's API keys.
const API_KEYS: usize = 128;

pub struct Observer {
    pub started_ms: i64,
    pub traffic: TrafficCounters,
    latencies: [OnceLock<Box<Histogram>>; API_KEYS],
    /// By the names of the API and the error.
    errors: Mutex<BTreeMap<(String, String), u64>>,
    rebalances: Mutex<Rebalances>,
    throughput: Mutex<Throughput>,
    clients: Mutex<Clients>,
    doctor: Mutex<Doctor>,
    /// Spares fetches the doctor's lock while it has no use for them.
    awaits_fetch: AtomicBool,
    /// Whether anything has happened since the last review.
    is_stirred: AtomicBool,
    stirring: Notify,
}

#[derive(Default)]
struct Doctor {
    findings: Findings,
    names: Names,
    partitioners: Partitioners,
    redeliveries: Redeliveries,
    trends: HashMap<Id, Trend>,
    /// Rebalances before this have been dismissed.
    cleared_ms: i64,
}

impl Default for Observer {
    fn default() -> Self {
        let (traffic, errors, rebalances, throughput, clients, doctor, awaits_fetch, is_stirred, stirring) =
            Default::default();
        let (started_ms, latencies) = (clock::now().wall_ms, [const { OnceLock::new() }; API_KEYS]);
        Self {
            started_ms,
            traffic,
            latencies,
            errors,
            rebalances,
            throughput,
            clients,
            doctor,
            awaits_fetch,
            is_stirred,
            stirring,
        }
    }
}

impl Observer {
    /// By API key, for those that have been used.
    pub fn latencies(&self) -> impl Iterator<Item = (i16, &Histogram)> {
        (0..).zip(&self.latencies).filter_map(|(key, latency)| Some((key, &**latency.get()?)))
    }

    pub fn errors(&self) -> BTreeMap<(String, String), u64> {
        self.errors.lock().clone()
    }

    pub fn rebalances(&self) -> Rebalances {
        self.rebalances.lock().clone()
    }

    pub fn throughput(&self) -> Throughput {
        self.throughput.lock().clone()
    }

    /// Forgets what has happened so far. A fault that lasts is found again.
    pub fn clear_findings(&self) {
        *self.doctor.lock() = Doctor { cleared_ms: clock::now().wall_ms, ..Doctor::default() };
    }

    fn stir(&self) {
        if !self.is_stirred.load(Relaxed) && !self.is_stirred.swap(true, Relaxed) {
            self.stirring.notify_one();
        }
    }

    /// Lets the doctor judge one event.
    fn consult(&self, judge: impl FnOnce(&mut Doctor, i64) -> Option<Finding>) {
        let (mut doctor, now_ms) = (self.doctor.lock(), clock::now().wall_ms);
        let news = judge(&mut doctor, now_ms).and_then(|finding| doctor.findings.raise(finding, now_ms));
        drop(doctor);
        news.iter().for_each(log);
    }
}

fn log(finding: &Finding) {
    tracing::warn!("doctor, {}: {} {}", finding.kind, finding.evidence, finding.fix);
}

impl Broker {
    pub fn note_latency(&self, api_key: i16, latency: Duration) {
        self.observer.latencies[api_key as usize].get_or_init(Box::default).add(latency);
    }

    /// An error that `is_routine` is a step of its protocol, so it is counted and not held against the client.
    pub fn note_error(&self, connection: &Connection, api: &str, error: &str, message: Option<&str>, is_routine: bool) {
        *self.observer.errors.lock().entry((api.into(), error.into())).or_default() += 1;
        if !is_routine {
            self.client_of(connection).errors.lock().add(api, error, message, clock::now().wall_ms);
        }
    }

    pub fn note_stray(&self, connection: &Connection, stray: Stray) {
        let (host, http_port) = (connection.peer.ip().to_canonical(), self.http_port.get().copied().flatten());
        let port = connection.observed.local_port();
        self.observer.consult(|_, _| Some(reach::wrong_protocol(host, port, stray, http_port)));
    }

    pub fn note_auto_creation(&self, topic: &str, client_id: &Arc<str>) {
        self.observer.consult(|doctor, now_ms| doctor.names.note_auto_creation(topic, client_id, now_ms));
        self.observer.stir();
    }

    pub(super) fn note_topic_deletion(&self, topic: &Arc<str>) {
        self.observer.doctor.lock().names.note_deletion(topic, clock::now().wall_ms);
    }
}
