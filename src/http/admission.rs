//! Limits how many HTTP clients are connected, so that they never take the file descriptors that storage needs.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::broker::Broker;

/// A socket that accepts a client only when there is a place for it.
pub struct Admission {
    pub broker: Arc<Broker>,
    pub socket: TcpListener,
    pub places: Arc<Semaphore>,
}

/// A connection's service keeps this, and so its place, until the connection ends.
#[derive(Clone, Debug)]
pub struct Peer {
    pub address: SocketAddr,
    _place: Option<Arc<OwnedSemaphorePermit>>,
}

impl Listener for Admission {
    type Io = TcpStream;
    type Addr = Peer;

    async fn accept(&mut self) -> (TcpStream, Peer) {
        let (stream, address) = Listener::accept(&mut self.socket).await;
        if self.places.available_permits() == 0 {
            self.broker.warn_once("new HTTP clients must wait until others close their connections".into());
        }
        let place = Arc::clone(&self.places).acquire_owned().await.expect("the semaphore is never closed");
        (stream, Peer { address, _place: Some(Arc::new(place)) })
    }

    fn local_addr(&self) -> io::Result<Peer> {
        self.socket.local_addr().map(|address| Peer { address, _place: None })
    }
}

impl Connected<IncomingStream<'_, Admission>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Admission>) -> Self {
        stream.remote_addr().clone()
    }
}
