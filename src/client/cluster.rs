//! The connections to a cluster's nodes, and the retry loop that rides out a change of leader or a restart.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::ErrorKind;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::protocol::Request;
use parking_lot::Mutex;

use super::connection::{Connection, Sent};
use super::{ClientError, Options, Result};
use crate::config::Endpoint;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Client {
    options: Options,
    connections: HashMap<Endpoint, Arc<Mutex<Connection>>>,
    reached: HashSet<Endpoint>,
    /// Where requests go that any node can serve. Keeping to one node keeps its answers in step with each other.
    home: Endpoint,
    pub(super) nodes: BTreeMap<i32, Endpoint>,
    /// Each topic's leaders by partition. This and `coordinators` are forgotten whenever an operation is retried.
    pub(super) leaders: HashMap<String, Vec<i32>>,
    pub(super) coordinators: HashMap<String, Endpoint>,
}

/// The claim to a reply. It holds its connection, so a reply is never looked for on that connection's successor.
pub(super) struct Ticket<R> {
    connection: Arc<Mutex<Connection>>,
    sent: Sent,
    request: PhantomData<R>,
}

impl Client {
    /// Fails at once if no bootstrap address answers. From then on, outages are retried until the timeout.
    pub fn connect(options: Options) -> Result<Self> {
        let mut client = Self {
            home: options.bootstrap.first().expect("options name a bootstrap address").clone(),
            options,
            connections: HashMap::new(),
            reached: HashSet::new(),
            nodes: BTreeMap::new(),
            leaders: HashMap::new(),
            coordinators: HashMap::new(),
        };
        // A listener that wants a login hangs up on the first real request, which must not be taken for an outage.
        match client.metadata(Some(&[]), false) {
            Err(ClientError::Lost { address, cause }) if cause.kind() != ErrorKind::TimedOut => {
                return Err(ClientError::TurnedAway(address));
            }
            Err(error) if error.code().is_none() => return Err(error),
            _ => {}
        }
        Ok(client)
    }

    /// A client of the same cluster with connections of its own, and another timeout.
    pub(super) fn another(&self, timeout: Duration) -> Result<Self> {
        Self::connect(Options { timeout, ..self.options.clone() })
    }

    /// Changes how long operations are retried.
    pub fn with_timeout(&mut self, timeout: Duration) -> &mut Self {
        self.options.timeout = timeout;
        self
    }

    /// The time that a broker may take over a request, which leaves some for its reply to arrive.
    pub(super) fn broker_timeout_ms(&self) -> i32 {
        (self.options.timeout.as_millis() * 3 / 4).try_into().unwrap_or(i32::MAX)
    }

    /// Runs `operation` until it succeeds, fails for good or has taken the timeout.
    pub(super) fn retry<T>(&mut self, mut operation: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        let mut timed_out_before = false;
        loop {
            let error = match operation(self) {
                Err(error) if error.is_transient() => error,
                outcome => return outcome,
            };
            // A reply that never comes uses up all the time at once, and still deserves a try at another node.
            let timed_out = matches!(&error, ClientError::Lost { cause, .. } if cause.kind() == ErrorKind::TimedOut);
            if started.elapsed() >= self.options.timeout && (timed_out_before || !timed_out) {
                return Err(error);
            }
            timed_out_before |= timed_out;
            self.forget_routes();
            std::thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    pub(super) fn forget_routes(&mut self) {
        self.leaders.clear();
        self.coordinators.clear();
    }

    pub(super) fn any_node(&mut self) -> Result<Endpoint> {
        let Err(error) = self.connection(&self.home.clone()) else { return Ok(self.home.clone()) };
        let others = self.options.bootstrap.iter().chain(self.nodes.values()).filter(|other| **other != self.home);
        let others: Vec<_> = others.cloned().collect();
        self.home = others.into_iter().find(|other| self.connection(other).is_ok()).ok_or(error)?;
        Ok(self.home.clone())
    }

    fn connection(&mut self, address: &Endpoint) -> Result<Arc<Mutex<Connection>>> {
        if let Some(connection) = self.connections.get(address) {
            return Ok(Arc::clone(connection));
        }
        let connection = Connection::open(address, &self.options).map_err(|error| match error {
            ClientError::NoBroker { address, cause } if !self.options.bootstrap.contains(&address) => {
                // A lone node has just given this address itself, so if it has never worked, it is wrong.
                let may_return = self.nodes.len() > 1 || self.reached.contains(&address);
                ClientError::NoNode { address, cause, may_return }
            }
            other => other,
        })?;
        self.reached.insert(address.clone());
        Ok(Arc::clone(self.connections.entry(address.clone()).or_insert(Arc::new(Mutex::new(connection)))))
    }

    /// The APIs and versions that the node at `address` serves.
    pub fn served_by(&mut self, address: &Endpoint) -> Result<Vec<ApiVersion>> {
        Ok(self.connection(address)?.lock().served.clone())
    }

    pub(super) fn send<R: Request>(&mut self, address: &Endpoint, request: &R) -> Result<Ticket<R>> {
        let connection = self.connection(address)?;
        let sent = connection.lock().send(request);
        Ok(Ticket { sent: self.drop_if_lost(&connection, sent)?, connection, request: PhantomData })
    }

    pub(super) fn receive<R: Request>(&mut self, ticket: Ticket<R>) -> Result<R::Response> {
        let reply = ticket.connection.lock().receive::<R>(ticket.sent);
        self.drop_if_lost(&ticket.connection, reply)
    }

    fn drop_if_lost<T>(&mut self, connection: &Arc<Mutex<Connection>>, outcome: Result<T>) -> Result<T> {
        if matches!(outcome, Err(ClientError::Lost { .. })) {
            connection.lock().abandon();
            self.connections.retain(|_, other| !Arc::ptr_eq(other, connection));
        }
        outcome
    }

    pub(super) fn call<R: Request>(&mut self, address: &Endpoint, request: &R) -> Result<R::Response> {
        let ticket = self.send(address, request)?;
        self.receive(ticket)
    }

    pub(super) fn call_any<R: Request>(&mut self, request: &R) -> Result<R::Response> {
        let address = self.any_node()?;
        self.call(&address, request)
    }
}
