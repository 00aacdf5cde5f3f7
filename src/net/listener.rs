//! Binding a listener's address.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::accept::{Door, Network};
use crate::config::{Endpoint, ListenerConfig};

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

/// One port, on every address that its host stands for.
pub struct Listener {
    sockets: Vec<std::net::TcpListener>,
    /// As it was asked for, with the real port.
    pub config: ListenerConfig,
}

impl Listener {
    pub fn bind(mut config: ListenerConfig) -> Result<Self, ListenError> {
        let (sockets, port) = bind_port(&config.bind)?;
        config.bind.port = port;
        Ok(Self { sockets, config })
    }

    /// Starts tasks that serve clients until the network stops, and end when their connections have drained.
    pub fn spawn(self, tasks: &mut JoinSet<()>, network: &Arc<Network>) -> io::Result<()> {
        let ListenerConfig { name, bind: bound, .. } = self.config;
        let policy = Arc::clone(&network.broker.policy().listeners[&name]);
        let door = Arc::new(Door { network: Arc::clone(network), name, bound, policy });
        for socket in self.sockets {
            tasks.spawn(Arc::clone(&door).accept(TcpListener::from_std(socket)?));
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
