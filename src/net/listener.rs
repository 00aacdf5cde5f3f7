//! Binding an address and accepting its clients.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tokio::task::JoinSet;

use super::connection;
use crate::api::Pipeline;
use crate::broker::Broker;
use crate::config::{Endpoint, ListenerConfig};

const BACKLOG: i32 = 4096;
/// Accepting fails mostly for want of file descriptors, which only time can bring back.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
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
    pub bound: Endpoint,
    /// What clients are told, if not the address that they came in on.
    advertised: Option<Endpoint>,
}

impl Listener {
    pub fn bind(config: ListenerConfig) -> Result<Self, ListenError> {
        let (wanted, advertised) = (&config.bind, config.advertised);
        let other = |error| ListenError::Other(wanted.clone(), error);
        let addresses = resolve(&wanted.host).map_err(other)?;
        let mut outcome = bind_all(&addresses, wanted);
        for _ in 1..FREE_PORT_ATTEMPTS {
            if wanted.port == 0 && matches!(outcome, Err(ListenError::InUse(_))) {
                outcome = bind_all(&addresses, wanted);
            }
        }
        let (sockets, port) = outcome?;
        let bound = Endpoint { host: wanted.host.clone(), port };
        let everywhere = addresses.iter().any(IpAddr::is_unspecified);
        let advertised =
            advertised.map(|told| Endpoint { port: if told.port == 0 { port } else { told.port }, ..told });
        Ok(Self { sockets, advertised: advertised.or_else(|| (!everywhere).then(|| bound.clone())), bound })
    }

    /// Starts tasks that serve clients until `stop` is set, and end when their connections have drained.
    pub fn spawn(self, tasks: &mut JoinSet<()>, broker: &Arc<Broker>, stop: &Arc<SetOnce<()>>) -> io::Result<()> {
        for socket in self.sockets {
            let socket = TcpListener::from_std(socket)?;
            tasks.spawn(accept(socket, self.advertised.clone(), Arc::clone(broker), Arc::clone(stop)));
        }
        Ok(())
    }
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

async fn accept(listener: TcpListener, advertised: Option<Endpoint>, broker: Arc<Broker>, stop: Arc<SetOnce<()>>) {
    let mut connections = JoinSet::new();
    let mut failing = false;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = connections.join_next() => continue,
            _ = stop.wait() => break,
        };
        let (socket, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!("new clients must wait, as a connection cannot be accepted: {error}");
                }
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            }
        };
        failing = false;
        // These fail only if the client has already gone.
        let Ok(local) = socket.set_nodelay(true).and_then(|()| socket.local_addr()) else { continue };
        let reached = || Endpoint { host: local.ip().to_string(), port: local.port() };
        let pipeline =
            Pipeline::new(Arc::clone(&broker), broker.connect(peer, advertised.clone().unwrap_or_else(reached)));
        let stop = Arc::clone(&stop);
        connections.spawn(async move { connection::serve(socket, pipeline, async { *stop.wait().await }).await });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}
