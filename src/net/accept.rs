//! Accepts a listener's clients, and gives each a task.

use std::collections::BTreeMap;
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
        let (gate, budget) = (Gate::new(crate::platform::descriptors::for_clients()), Budget::new(&broker.settings()));
        Self { broker, stop: SetOnce::new(), gate: Arc::new(gate), budget }
    }
}

/// One node's port of one listener, as its connections need it.
pub struct Door {
    pub network: Arc<Network>,
    pub name: String,
    pub node: i32,
    /// The listener's address for each node.
    pub bound: BTreeMap<i32, Endpoint>,
    /// Whether the listener is only for this process, so that `advertised.listeners` does not apply.
    pub is_private: bool,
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
        let connection = broker.connect(peer, self.node, self.addresses_for(local, peer));
        connection.observed.set_local_port(local.port());
        let pipeline = Pipeline::new(Arc::clone(broker), connection, self.policy.sasl.clone());
        // A stopped node keeps its port, which might be taken if it were given up. This check follows `connect`, so
        // that a stop either finds the connection or is seen here.
        if !broker.nodes().is_live(self.node) {
            return;
        }
        connection::serve(socket, self.policy.tls.as_ref(), pipeline, budget, stop).await;
    }

    /// Where a client that came in on `local` is told to find each node. The setting can change while running.
    fn addresses_for(&self, local: SocketAddr, peer: SocketAddr) -> BTreeMap<i32, Endpoint> {
        let (_, first) = self.bound.first_key_value().expect("there is a node");
        let settings = self.network.broker.settings();
        let told = settings.advertised(&self.name).filter(|_| !self.is_private);
        let told = told.unwrap_or_else(|| first.clone());
        let host = if told.is_every_interface() { settings.host_reached(local.ip(), peer.ip()) } else { told.host };
        // Where ports are mapped, as a container's are, the other nodes' are taken to follow the first's.
        let port = |place: u16, bound: &Endpoint| {
            if told.port == 0 || told.port == first.port { bound.port } else { told.port.saturating_add(place) }
        };
        let addresses = self.bound.iter().zip(0..);
        addresses
            .map(|((node, bound), place)| (*node, Endpoint { host: host.clone(), port: port(place, bound) }))
            .collect()
    }
}

/// Frees the tasks that have ended, and never ends itself.
async fn reap<T>(connections: &mut JoinSet<()>) -> T {
    while connections.join_next().await.is_some() {}
    std::future::pending().await
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::config::Settings;
    use crate::disk::DataFolder;
    use crate::net::Listener;
    use crate::security::Policy;

    const API_VERSIONS_V0: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 0, 0xff, 0xff];

    /// The log stands in for a fault in a handler: writing to it panics, inside the connection that is being refused.
    #[tokio::test]
    async fn a_connection_that_panics_gives_up_its_place_to_the_next() {
        static IS_ARMED: AtomicBool = AtomicBool::new(false);
        let log = tracing_subscriber::fmt().with_writer(|| {
            assert!(!IS_ARMED.swap(false, Ordering::SeqCst), "this panic is the test's own");
            std::io::sink()
        });
        let _log = tracing::subscriber::set_default(log.finish());

        let settings =
            Settings::from_pairs([("max.connections", "1"), ("listeners", "PLAINTEXT://127.0.0.1:0")]).unwrap();
        let configs = settings.client_listeners(None).unwrap();
        let policy = Policy::read(&settings, &configs, &Default::default(), None, None).unwrap();
        let listener = Listener::bind(configs[0].clone(), settings.node_id).unwrap();
        let address = listener.config.bind.to_string();
        let network = Arc::new(Network::new(Broker::open(DataFolder::ephemeral().unwrap(), settings, policy).unwrap()));
        let mut tasks = JoinSet::new();
        listener.spawn(&mut tasks, &network).unwrap();

        let is_answered = async |request: &[u8]| {
            let mut client = TcpStream::connect(&address).await.unwrap();
            client.write_all(request).await.unwrap();
            client.read_i32().await.is_ok()
        };
        IS_ARMED.store(true, Ordering::SeqCst);
        assert!(!is_answered(&[0xff; 4]).await && !IS_ARMED.load(Ordering::SeqCst));
        assert!(is_answered(&API_VERSIONS_V0).await);
        _ = network.stop.set(());
        tasks.join_all().await;
    }
}
