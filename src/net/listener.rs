//! Binding a listener's address.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::accept::{Door, Network};
use crate::config::{Endpoint, ListenerConfig};
use crate::security::ListenerPolicy;

const BACKLOG: i32 = 4096;
/// The port that is free in one address family may be taken in the other.
const FREE_PORT_ATTEMPTS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error(
        "cannot listen on {0}: the address is in use\n  \
         Another broker may be running. Stop it, or choose a port: ottla --listen localhost:{next}",
        next = .0.port().wrapping_add(1)
    )]
    InUse(SocketAddr),
    #[error(
        "cannot listen on {0}: {1}\n  Choose an address of this machine and a port that you may use, with --listen"
    )]
    Other(Endpoint, io::Error),
}

/// A port for each node, on every address that the listener's host stands for.
pub struct Listener {
    sockets: Vec<(i32, std::net::TcpListener)>,
    /// As it was asked for, with the first node's real port.
    pub config: ListenerConfig,
    pub nodes: BTreeMap<i32, Endpoint>,
    /// Set if it is only for this process. Then the policy and `advertised.listeners` for its name do not apply.
    pub private_policy: Option<Arc<ListenerPolicy>>,
}

impl Listener {
    /// Binds the port of the first node.
    pub fn bind(config: ListenerConfig, node: i32) -> Result<Self, ListenError> {
        let mut listener = Self { sockets: Vec::new(), config, nodes: BTreeMap::new(), private_policy: None };
        listener.config.bind.port = listener.bind_node(node, listener.config.bind.port)?;
        Ok(listener)
    }

    /// Gives a further node the next port, or a free one if that is taken.
    pub fn add_node(&mut self, node: i32) -> Result<(), ListenError> {
        let next = self.config.bind.port.checked_add(self.nodes.len() as u16).unwrap_or(0);
        self.bind_node(node, next).or_else(|_| self.bind_node(node, 0)).map(drop)
    }

    fn bind_node(&mut self, node: i32, port: u16) -> Result<u16, ListenError> {
        let wanted = Endpoint { host: self.config.bind.host.clone(), port };
        let (sockets, port) = bind_port(&wanted)?;
        self.sockets.extend(sockets.into_iter().map(|socket| (node, socket)));
        self.nodes.insert(node, Endpoint { port, ..wanted });
        Ok(port)
    }

    /// Starts tasks that serve clients until the network stops, and end when their connections have drained.
    pub fn spawn(self, tasks: &mut JoinSet<()>, network: &Arc<Network>) -> io::Result<()> {
        let Self { sockets, config: ListenerConfig { name, .. }, nodes, private_policy } = self;
        for (node, socket) in sockets {
            let policy = Arc::clone(private_policy.as_ref().unwrap_or(&network.broker.policy().listeners[&name]));
            let door = Door {
                network: Arc::clone(network),
                name: name.clone(),
                node,
                bound: nodes.clone(),
                is_private: private_policy.is_some(),
                policy,
            };
            tasks.spawn(Arc::new(door).accept(TcpListener::from_std(socket)?));
        }
        Ok(())
    }
}

/// Gives a socket for every address that the host stands for, and their real port.
pub fn bind_port(wanted: &Endpoint) -> Result<(Vec<std::net::TcpListener>, u16), ListenError> {
    let other = |error| ListenError::Other(wanted.clone(), error);
    let addresses = resolve(&wanted.host).map_err(other)?;
    let mut outcome = bind_all(&addresses, wanted);
    for _ in 1..FREE_PORT_ATTEMPTS {
        if wanted.port == 0 && matches!(outcome, Err(ListenError::InUse(_))) {
            outcome = bind_all(&addresses, wanted);
        }
    }
    outcome
}

fn resolve(host: &str) -> io::Result<Vec<IpAddr>> {
    Ok(match host {
        // Clients differ in which family they try first, whatever this machine's hosts file says.
        "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        "" | "::" => vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()],
        _ => {
            let unique: BTreeSet<_> = (host, 0).to_socket_addrs()?.map(|found| found.ip()).collect();
            unique.into_iter().collect()
        }
    })
}

fn bind_all(addresses: &[IpAddr], wanted: &Endpoint) -> Result<(Vec<std::net::TcpListener>, u16), ListenError> {
    let mut sockets = Vec::new();
    let mut port = wanted.port;
    for &ip in addresses {
        let address = SocketAddr::new(ip, port);
        match bind(address).and_then(|socket| Ok((socket.local_addr()?.port(), socket))) {
            Ok((bound_port, socket)) => {
                port = bound_port;
                sockets.push(socket);
            }
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(ListenError::InUse(address)),
            // Containers often have no IPv6.
            Err(_) if ip.is_ipv6() && !sockets.is_empty() => {}
            Err(error) => return Err(ListenError::Other(wanted.clone(), error)),
        }
    }
    Ok((sockets, port))
}

fn bind(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    // On Unix this lets a restart take its port back at once. On Windows it would let two brokers share one.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}
