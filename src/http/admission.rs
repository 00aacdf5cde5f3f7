//! Accepts HTTP clients, with TLS or without, and only so many that storage keeps the file descriptors that it needs.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::broker::Broker;
use crate::security::Visitor;
use crate::security::tls::HANDSHAKE_RECORD;

const HANDSHAKE_TIME_LIMIT: Duration = Duration::from_secs(30);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

type Arrival = (Box<dyn Stream>, Peer);

/// The clients that are ready to send a request. Each shakes hands in a task of its own, so none holds up the next.
pub struct Admission(mpsc::UnboundedReceiver<Arrival>);

/// A connection's service keeps this, and so its place, until the connection ends.
#[derive(Clone, Debug)]
pub struct Peer {
    pub visitor: Arc<Visitor>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Admission {
    pub fn open(
        broker: &Arc<Broker>,
        sockets: Vec<std::net::TcpListener>,
        tasks: &mut JoinSet<()>,
    ) -> io::Result<Self> {
        let places = Arc::new(Semaphore::new(crate::disk::descriptors_for_http()));
        let (ready, arrivals) = mpsc::unbounded_channel();
        for socket in sockets {
            tasks.spawn(admit(Arc::clone(broker), TcpListener::from_std(socket)?, Arc::clone(&places), ready.clone()));
        }
        Ok(Self(arrivals))
    }
}

async fn admit(
    broker: Arc<Broker>,
    mut socket: TcpListener,
    places: Arc<Semaphore>,
    ready: mpsc::UnboundedSender<Arrival>,
) {
    let mut greetings = JoinSet::new();
    loop {
        let (stream, address) = Listener::accept(&mut socket).await;
        if places.available_permits() == 0 {
            broker.warn_once("new HTTP clients must wait until others close their connections".into());
        }
        let place = Arc::clone(&places).acquire_owned().await.expect("the semaphore is never closed");
        let (broker, ready, host) = (Arc::clone(&broker), ready.clone(), address.ip().to_canonical());
        while greetings.try_join_next().is_some() {}
        greetings.spawn(async move {
            let mut visitor = Visitor { host, is_encrypted: false, certificates: Vec::new() };
            match tokio::time::timeout(HANDSHAKE_TIME_LIMIT, greet(&broker, stream, &mut visitor)).await {
                Ok(Ok(stream)) => {
                    _ = ready.send((stream, Peer { visitor: Arc::new(visitor), _place: Arc::new(place) }))
                }
                Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    broker.warn_once(format!("the TLS handshake of an HTTP client at {host} failed: {error}"));
                }
                _ => {}
            }
        });
    }
}

/// The first byte tells TLS from plain HTTP. What a client may do without TLS is for each request to find out.
async fn greet(broker: &Broker, stream: TcpStream, visitor: &mut Visitor) -> io::Result<Box<dyn Stream>> {
    let Some(tls) = broker.policy().tls_for_http() else { return Ok(Box::new(stream)) };
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first != [HANDSHAKE_RECORD] {
        return Ok(Box::new(stream));
    }
    let stream = TlsAcceptor::from(Arc::clone(&tls.lenient_config)).accept(stream).await?;
    visitor.is_encrypted = true;
    visitor.certificates = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
    Ok(Box::new(stream))
}

impl Listener for Admission {
    type Io = Box<dyn Stream>;
    type Addr = Peer;

    async fn accept(&mut self) -> Arrival {
        // The senders end only with the server.
        let Some(arrival) = self.0.recv().await else { return std::future::pending().await };
        arrival
    }

    fn local_addr(&self) -> io::Result<Peer> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Connected<IncomingStream<'_, Admission>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Admission>) -> Self {
        stream.remote_addr().clone()
    }
}
