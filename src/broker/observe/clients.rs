//! What each client has done. The connections that share a client id and a host count as one client, which is
//! remembered for a while after the last of them closes.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicU16, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Serialize;

use crate::broker::{Broker, Connection, FetchKey, clock};
use crate::observe::doctor::Finding;
use crate::observe::doctor::reach::{self, Asking};
use crate::observe::{RecentErrors, Traffic, TrafficCounters};

const REMEMBERED_CLIENTS: usize = 128;
pub const TOPIC_SLOTS: usize = 32;

pub struct Client {
    pub id: Arc<str>,
    host: IpAddr,
    first_seen_ms: i64,
    software: OnceLock<(String, String)>,
    pub traffic: TrafficCounters,
    pub errors: Mutex<RecentErrors>,
    /// The offset that it last asked for in each partition, and when.
    pub positions: Mutex<HashMap<FetchKey, (i64, i64)>>,
    asking: Mutex<Option<Asking>>,
    has_worked: AtomicBool,
    /// Of its latest transactional batch.
    pub producer_id: AtomicI64,
}

/// The part of a connection that observation uses.
#[derive(Default)]
pub struct Observed {
    client: OnceLock<Arc<Client>>,
    local_port: AtomicU16,
    pub(super) batches: AtomicU32,
    /// How many of its first batches to each topic were sampled. Topics share slots.
    pub(super) sampled: [AtomicU8; TOPIC_SLOTS],
}

impl Observed {
    pub fn set_local_port(&self, port: u16) {
        self.local_port.store(port, Relaxed);
    }

    pub(super) fn local_port(&self) -> u16 {
        self.local_port.load(Relaxed)
    }
}

/// What a request shows about whether its client can reach the advertised address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Clients send it to their bootstrap address.
    Greeting,
    /// It asks where a topic or a coordinator is.
    Asking,
    Work,
}

#[derive(Serialize)]
pub struct ClientView {
    client_id: Arc<str>,
    host: IpAddr,
    software: Option<String>,
    /// 0 for a client that has left.
    connections: usize,
    first_seen_ms: i64,
    #[serde(flatten)]
    traffic: Traffic,
    errors: RecentErrors,
}

/// Oldest first. Each open connection holds a reference to its client.
#[derive(Default)]
pub struct Clients {
    known: IndexMap<(Arc<str>, IpAddr), Arc<Client>>,
    /// The size at which those that have left are next thinned out.
    sweep_at: usize,
}

impl Clients {
    fn find_or_add(&mut self, id: Arc<str>, host: IpAddr) -> Arc<Client> {
        if self.known.len() >= self.sweep_at {
            let has_left = |client: &Arc<Client>| Arc::strong_count(client) == 1;
            let mut remaining = self.known.values().filter(|client| has_left(client)).count();
            self.known.retain(|_, client| {
                remaining -= usize::from(has_left(client) && remaining > 0);
                !has_left(client) || remaining < REMEMBERED_CLIENTS
            });
            self.sweep_at = self.known.len() + REMEMBERED_CLIENTS;
        }
        let client = self.known.entry((Arc::clone(&id), host)).or_insert_with(|| {
            let (software, traffic, errors, positions, asking, has_worked) = Default::default();
            let (first_seen_ms, producer_id) = (clock::now().wall_ms, AtomicI64::new(-1));
            Arc::new(Client {
                id,
                host,
                first_seen_ms,
                software,
                traffic,
                errors,
                positions,
                asking,
                has_worked,
                producer_id,
            })
        });
        Arc::clone(client)
    }

    pub fn named(&self, id: &str) -> Vec<Arc<Client>> {
        self.known.values().filter(|client| *client.id == *id).cloned().collect()
    }

    pub fn with_producer_id(&self, producer_id: i64) -> Option<Arc<str>> {
        self.known.values().find(|it| it.producer_id.load(Relaxed) == producer_id).map(|it| Arc::clone(&it.id))
    }
}

impl Broker {
    pub(super) fn client_of<'a>(&self, connection: &'a Connection) -> &'a Client {
        connection.observed.client.get_or_init(|| {
            let (id, host) = (connection.client_id(), connection.peer.ip().to_canonical());
            self.observer.clients.lock().find_or_add(id, host)
        })
    }

    pub fn note_request(&self, connection: &Connection, purpose: Purpose) {
        let client = self.client_of(connection);
        if let (None, Some(software)) = (client.software.get(), connection.software.get()) {
            _ = client.software.set(software.clone());
        }
        match purpose {
            _ if client.has_worked.load(Relaxed) => {}
            Purpose::Greeting => {}
            Purpose::Work => client.has_worked.store(true, Relaxed),
            Purpose::Asking => self.note_asking(connection, client),
        }
    }

    fn note_asking(&self, connection: &Connection, client: &Client) {
        let (told, now_ms) = (connection.address_of(connection.node), clock::now().wall_ms);
        let is_local = told.host == "localhost" || told.host.parse().is_ok_and(|host: IpAddr| host.is_loopback());
        if is_local && client.host.is_loopback() && told.port == connection.observed.local_port() {
            return;
        }
        let mut asking = client.asking.lock();
        let (count, first_ms) = asking.as_ref().map_or((0, now_ms), |asking| (asking.count, asking.first_ms));
        *asking = Some(Asking { told, count: count.saturating_add(1), first_ms, last_ms: now_ms });
        self.observer.stir();
    }

    /// A client that only asks may have nothing to send. If a neighbour got through to the same address, so can it.
    pub(super) fn find_unreached(&self, now_ms: i64) -> Vec<Finding> {
        let clients: Vec<_> = self.observer.clients.lock().known.values().cloned().collect();
        let asked = clients.iter().filter_map(|client| Some((client, client.asking.lock().clone()?)));
        let (working, waiting): (Vec<_>, Vec<_>) = asked.partition(|(client, _)| client.has_worked.load(Relaxed));
        let reached: std::collections::HashSet<_> =
            working.iter().map(|(it, asking)| (it.host, &asking.told)).collect();
        let waiting = waiting.iter().filter(|(client, asking)| !reached.contains(&(client.host, &asking.told)));
        waiting.filter_map(|(client, asking)| reach::unreached(&client.id, client.host, asking, now_ms)).collect()
    }

    /// Newest first.
    pub fn clients(&self) -> Vec<ClientView> {
        let counted = |client: &Arc<Client>| (Arc::strong_count(client) - 1, Arc::clone(client));
        let clients: Vec<_> = self.observer.clients.lock().known.values().rev().map(counted).collect();
        let views = clients.into_iter().map(|(connections, client)| ClientView {
            client_id: Arc::clone(&client.id),
            host: client.host,
            software: client.software.get().map(|(name, version)| format!("{name} {version}")),
            connections,
            first_seen_ms: client.first_seen_ms,
            traffic: client.traffic.read(),
            errors: client.errors.lock().clone(),
        });
        views.collect()
    }

    pub fn connection_count(&self) -> usize {
        self.connections.open.lock().len()
    }
}
