//! A connection until its client has proved who it is. It gets one small frame at a time, and only for so long.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::SetOnce;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::frame::{self, FrameError};
use super::stream::Stream;
use crate::api::{Incoming, Pipeline};
use crate::broker::Payload;
use crate::security::tls::{HANDSHAKE_RECORD, Tls};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Unless `sasl.server.max.receive.size` is set. Kafka's own default leaves room for Kerberos.
const MAX_FRAME_BYTES: i32 = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    /// Health checks connect and leave, which is not worth a word.
    #[error("it left")]
    Left(#[from] io::Error),
    #[error("it did not log in within {} s", TIME_LIMIT.as_secs())]
    TooSlow,
    #[error("it sent plain text, but this is a TLS port. Set the client's security.protocol to SSL or SASL_SSL")]
    NotTls,
    #[error("the TLS handshake failed: {0}")]
    Tls(io::Error),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("{0}")]
    Refused(String),
}

/// Runs one stage of logging in, unless it takes too long or `stop` is set.
pub async fn in_time<T>(
    stage: impl Future<Output = Result<T, LoginError>>,
    stop: &SetOnce<()>,
) -> Result<T, LoginError> {
    tokio::select! {
        // On the heap, so that it takes no room in the task once it is over.
        outcome = Box::pin(tokio::time::timeout(TIME_LIMIT, stage)) => outcome.map_err(|_| LoginError::TooSlow)?,
        () = stop.wait() => Err(io::Error::from(io::ErrorKind::Interrupted).into()),
    }
}

pub async fn tls(socket: TcpStream, tls: &Tls, pipeline: &Pipeline) -> Result<Box<TlsStream<TcpStream>>, LoginError> {
    let mut first = [HANDSHAKE_RECORD];
    socket.peek(&mut first).await?;
    if first != [HANDSHAKE_RECORD] {
        return Err(LoginError::NotTls);
    }
    let stream =
        TlsAcceptor::from(Arc::clone(&tls.config)).accept(socket).await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => LoginError::Tls(error),
            _ => LoginError::Left(error),
        })?;
    // With SASL, the certificate only opens the door.
    if let Some([certificate, ..]) = stream.get_ref().1.peer_certificates().filter(|_| !pipeline.awaits_login()) {
        pipeline.connection.log_in(&tls.user(certificate).map_err(LoginError::Refused)?);
    }
    Ok(Box::new(stream))
}

/// It reads no further than the login, so whatever the client sent behind it is still in the stream.
pub async fn sasl(stream: &mut impl Stream, pipeline: &Pipeline) -> Result<(), LoginError> {
    let settings = pipeline.broker.settings();
    let (limit, setting) = (settings.sasl_server_max_receive_size, "sasl.server.max.receive.size");
    let limit = if settings.is_set(setting) { limit } else { MAX_FRAME_BYTES };
    while pipeline.awaits_login() {
        let is_bare = pipeline.expects_bare_message();
        let prefix = stream.read_i32().await?.to_be_bytes();
        let mut frame = vec![0; frame::size(prefix, if is_bare { 0 } else { Incoming::MIN_BYTES }, limit, setting)?];
        stream.read_exact(&mut frame).await?;
        let reply = if is_bare {
            pipeline.answer_bare_message(&frame).await
        } else {
            frame::arrive(frame.into(), pipeline)?.start(pipeline).await
        };
        let (pieces, refusal) = reply.into_parts();
        for piece in pieces {
            let Payload::Memory(bytes) = piece else { unreachable!("no records are served before the login") };
            stream.write_all(&bytes).await?;
        }
        stream.flush().await?;
        refusal.map_or(Ok(()), |reason| Err(LoginError::Refused(reason)))?;
    }
    Ok(())
}
