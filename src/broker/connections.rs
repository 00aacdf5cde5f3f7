//! What the broker knows about its clients' connections.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};

use super::groups::Pace;
use super::observe::Observed;
use super::{Broker, Identity};
use crate::config::Endpoint;
use crate::group::{Caller, Client};
use crate::model::ConnectionId;

pub struct Connection {
    pub id: ConnectionId,
    pub peer: SocketAddr,
    /// The node whose port the client came in on.
    pub node: i32,
    /// Where this client reaches each node.
    advertised: BTreeMap<i32, Endpoint>,
    /// The name and version of the client's library, which ApiVersions carries from v3.
    pub software: OnceLock<(String, String)>,
    pub(super) pace: Mutex<Pace>,
    /// Ends the hold of its heartbeat, or of its next one.
    pub(super) winding_down: Notify,
    pub observed: Observed,
    client_id: Mutex<Arc<str>>,
    identity: Mutex<Identity>,
    /// Whether it was the peer that closed.
    closed: SetOnce<bool>,
}

impl Connection {
    /// The client id of the latest request.
    pub fn client_id(&self) -> Arc<str> {
        Arc::clone(&self.client_id.lock())
    }

    /// Notes a request's client id, and returns a copy that does not pin the request's frame.
    pub fn identify(&self, client_id: &str) -> Arc<str> {
        let mut known = self.client_id.lock();
        if **known != *client_id {
            *known = client_id.into();
        }
        Arc::clone(&known)
    }

    pub fn identity(&self) -> Identity {
        self.identity.lock().clone()
    }

    /// This client, as a group knows it.
    pub fn caller(&self) -> Caller {
        let Identity { principal, host } = self.identity();
        Caller { client: Client { id: self.client_id(), host, principal }, connection: self.id }
    }

    /// Where this client reaches a node.
    pub fn address_of(&self, node: i32) -> Endpoint {
        self.advertised[&node].clone()
    }

    pub fn log_in(&self, user: &str) {
        *self.identity.lock() = Identity::user(user, self.peer.ip());
    }

    pub fn is_closed(&self) -> bool {
        self.closed.initialized()
    }

    pub fn is_closed_by_peer(&self) -> bool {
        self.closed.get() == Some(&true)
    }

    /// Ends when no more requests will arrive. Those that already have are still carried out, so anything that can
    /// wait long should give up on this.
    pub async fn closed(&self) {
        self.closed.wait().await;
    }
}

#[derive(Default)]
pub struct Connections {
    accepted: AtomicU64,
    /// Oldest first.
    pub open: Mutex<BTreeMap<ConnectionId, Arc<Connection>>>,
}

impl Broker {
    pub fn connect(&self, peer: SocketAddr, node: i32, advertised: BTreeMap<i32, Endpoint>) -> Arc<Connection> {
        let id = ConnectionId(self.connections.accepted.fetch_add(1, Ordering::Relaxed));
        let connection = Arc::new(Connection {
            id,
            peer,
            node,
            advertised,
            software: OnceLock::new(),
            pace: Mutex::default(),
            winding_down: Notify::new(),
            observed: Observed::default(),
            client_id: Mutex::default(),
            identity: Mutex::new(Identity::anonymous(peer.ip())),
            closed: SetOnce::new(),
        });
        self.connections.open.lock().insert(id, Arc::clone(&connection));
        connection
    }

    /// Closes connections without answering their requests, as a broker that went down would.
    pub(super) fn close_connections(self: &Arc<Self>, is_chosen: impl Fn(&Connection) -> bool) {
        let chosen = Vec::from_iter(self.connections.open.lock().values().filter(|open| is_chosen(open)).cloned());
        chosen.iter().for_each(|connection| self.disconnect(connection, false));
    }

    /// Only the first call for a connection counts.
    pub fn disconnect(self: &Arc<Self>, connection: &Connection, by_peer: bool) {
        if connection.closed.set(by_peer).is_ok() {
            self.connections.open.lock().remove(&connection.id);
            self.close_share_sessions(connection.id);
            if by_peer {
                self.tell_groups_of_close(connection);
            }
        }
    }
}
