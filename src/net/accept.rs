//! Accepts a listener's clients, and gives each a task.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::SetOnce;
use tokio::task::JoinSet;

use super::budget::Budget;
use super::connection;
use super::gate::{Gate, Ticket};
use crate::api::Pipeline;
use crate::broker::Broker;
use crate::config::Endpoint;
use crate::security::ListenerPolicy;

/// Accepting fails mostly for want of file descriptors, which only time can bring back.
const RETRY_DELAY: Duration = Duration::from_millis(100);
/// A client that would have to wait longer for its `connection_creation_rate` is closed after this time.
const MAX_QUOTA_DELAY: Duration = Duration::from_secs(1);

/// What the listeners of one broker share.
pub struct Network {
    pub broker: Arc<Broker>,
    /// Once this is set, no client is accepted and connections drain.
    pub stop: SetOnce<()>,
    gate: Arc<Gate>,
    budget: Budget,
}

impl Network {
    pub fn new(broker: Arc<Broker>) -> Self {
        let (gate, budget) = (Gate::new(crate::disk::spare_descriptors()), Budget::new(&broker.settings()));
        Self { broker, stop: SetOnce::new(), gate: Arc::new(gate), budget }
    }
}

/// One listener, as its connections need it.
pub struct Door {
    pub network: Arc<Network>,
    pub name: String,
    pub bound: Endpoint,
    pub policy: Arc<ListenerPolicy>,
}

impl Door {
    /// Ends when the network has stopped and the connections have drained. A panic ends only its own connection.
    pub async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let (socket, peer, ticket) = tokio::select! {
                admitted = self.admit(&listener) => admitted,
                never = reap(&mut connections) => never,
                () = self.network.stop.wait() => break,
            };
            connections.spawn(Arc::clone(&self).serve(socket, peer, ticket));
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
    }

    async fn admit(&self, listener: &TcpListener) -> (TcpStream, SocketAddr, Ticket) {
        let Network { broker, gate, .. } = &*self.network;
        loop {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    if let Some(ticket) = gate.enter(broker, peer.ip()).await {
                        return (socket, peer, ticket);
                    }
                }
                Err(error) => {
                    broker.warn_once(format!("new clients must wait, as a connection cannot be accepted: {error}"));
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    async fn serve(self: Arc<Self>, socket: TcpStream, peer: SocketAddr, _ticket: Ticket) {
        let Network { broker, budget, stop, .. } = &*self.network;
        let delay = broker.charge_connection(peer.ip(), MAX_QUOTA_DELAY);
        if !delay.is_zero() {
            tokio::time::sleep(delay.min(MAX_QUOTA_DELAY)).await;
        }
        if delay > MAX_QUOTA_DELAY {
            return broker.warn_once(format!("refusing {}: it is over its connection_creation_rate", peer.ip()));
        }
        // These fail only if the client has already gone.
        let Ok(local) = socket.set_nodelay(true).and_then(|()| socket.local_addr()) else { return };
        let connection = broker.connect(peer, self.address_for(local));
        let pipeline = Pipeline::new(Arc::clone(broker), connection, self.policy.sasl.clone());
        connection::serve(socket, self.policy.tls.as_ref(), pipeline, budget, stop).await;
    }

    /// Where a client that came in on `local` is told to find the broker. The setting can change while running.
    fn address_for(&self, local: SocketAddr) -> Endpoint {
        let told = self.network.broker.settings().advertised(&self.name).unwrap_or_else(|| self.bound.clone());
        Endpoint {
            port: if told.port == 0 { local.port() } else { told.port },
            host: if told.is_every_interface() { local.ip().to_string() } else { told.host },
        }
    }
}

/// Frees the tasks that have ended, and never ends itself.
async fn reap<T>(connections: &mut JoinSet<()>) -> T {
    while connections.join_next().await.is_some() {}
    std::future::pending().await
}
