//! Accepts HTTP clients, with TLS or without, and only so many that storage keeps the file descriptors that it needs.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::broker::Broker;
use crate::security::Visitor;
use crate::security::tls::HANDSHAKE_RECORD;

/// A client that takes longer over its handshake, or to send its next request's head, loses its place.
const MAX_SILENCE: Duration = Duration::from_secs(60);

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// Its connections end when it is dropped.
pub async fn admit(broker: Arc<Broker>, mut socket: TcpListener, places: Arc<Semaphore>, routes: Router) {
    let mut connections = JoinSet::new();
    loop {
        let (stream, address) = Listener::accept(&mut socket).await;
        if places.available_permits() == 0 {
            broker.warn_once("new HTTP clients must wait until others close their connections".into());
        }
        let place = Arc::clone(&places).acquire_owned().await.expect("the semaphore is never closed");
        let serving = serve(Arc::clone(&broker), stream, address.ip().to_canonical(), routes.clone());
        while connections.try_join_next().is_some() {}
        connections.spawn(async {
            serving.await;
            drop(place);
        });
    }
}

/// Leaves the connection's [`Visitor`] on each request.
async fn serve(broker: Arc<Broker>, stream: TcpStream, host: IpAddr, routes: Router) {
    let mut visitor = Visitor { host, is_encrypted: false, certificates: Vec::new() };
    let stream = match tokio::time::timeout(MAX_SILENCE, greet(&broker, stream, &mut visitor)).await {
        Ok(Ok(stream)) => stream,
        Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
            return broker.warn_once(format!("the TLS handshake of an HTTP client at {host} failed: {error}"));
        }
        _ => return,
    };
    let (visitor, routes) = (Arc::new(visitor), TowerToHyperService::new(routes));
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(Arc::clone(&visitor));
        routes.call(request)
    });
    let mut server = http1::Builder::new();
    _ = server
        .timer(TokioTimer::new())
        .header_read_timeout(MAX_SILENCE)
        .serve_connection(TokioIo::new(stream), service)
        .await;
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
