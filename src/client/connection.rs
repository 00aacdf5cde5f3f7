//! One connection: framing, and matching replies to requests.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use super::error::check;
use super::{ClientError, Options, Result, text, versions};
use crate::config::Endpoint;

/// Short enough to leave time for the next address.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Another protocol's greeting reads as a huge size, so the first reply has a tighter limit than the rest.
const MAX_GREETING_BYTES: usize = 1 << 20;
const MAX_REPLY_BYTES: usize = 1 << 30;

pub trait Stream: Read + Write + Send + Sync {}
impl<T: Read + Write + Send + Sync> Stream for T {}

/// A request that awaits its reply.
#[derive(Clone, Copy)]
pub struct Sent {
    correlation_id: i32,
    version: i16,
}

pub struct Connection {
    address: Endpoint,
    stream: Box<dyn Stream>,
    client_id: StrBytes,
    pub served: Vec<ApiVersion>,
    next_correlation_id: i32,
    awaited: VecDeque<i32>,
    /// Replies that were read on the way to a later one.
    early: HashMap<i32, Bytes>,
    frame: Vec<u8>,
}

impl Connection {
    pub fn open(address: &Endpoint, options: &Options) -> Result<Self> {
        let mut connection = Self {
            address: address.clone(),
            stream: open_stream(address, options)?,
            client_id: text(&options.client_id),
            served: Vec::new(),
            next_correlation_id: 0,
            awaited: VecDeque::new(),
            early: HashMap::new(),
            frame: Vec::new(),
        };
        connection.greet().map_err(|error| match error {
            ClientError::Lost { address, cause }
                if cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) =>
            {
                ClientError::Tls { address, cause: cause.to_string() }
            }
            ClientError::Lost { address, cause } => ClientError::NotKafka { address, cause: cause.to_string() },
            other => other,
        })?;
        options.login.as_ref().map_or(Ok(()), |login| login.perform(&mut connection))?;
        Ok(connection)
    }

    fn greet(&mut self) -> Result<()> {
        let request = ApiVersionsRequest::default()
            .with_client_software_name(text("ottla"))
            .with_client_software_version(text(env!("CARGO_PKG_VERSION")));
        let sent = self.send_as(versions::API_VERSIONS, &request)?;
        let reply = self.receive::<ApiVersionsRequest>(sent)?;
        check(reply.error_code, &None, "agree on protocol versions, which needs Kafka 2.4 or later")?;
        self.served = reply.api_keys;
        Ok(())
    }

    pub fn call<R: Request>(&mut self, request: &R) -> Result<R::Response> {
        let sent = self.send(request)?;
        self.receive::<R>(sent)
    }

    pub fn send<R: Request>(&mut self, request: &R) -> Result<Sent> {
        self.send_as(versions::negotiate(R::KEY, &self.served)?, request)
    }

    fn send_as<R: Request>(&mut self, version: i16, request: &R) -> Result<Sent> {
        let correlation_id = self.next_correlation_id;
        self.next_correlation_id = correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        self.frame.clear();
        self.frame.put_i32(0);
        header.encode(&mut self.frame, R::header_version(version)).map_err(malformed::<R>)?;
        request.encode(&mut self.frame, version).map_err(malformed::<R>)?;
        let size = self.frame.len() - size_of::<i32>();
        (&mut self.frame[..]).put_i32(size as i32);
        self.stream.write_all(&self.frame).and_then(|()| self.stream.flush()).map_err(|cause| self.lost(cause))?;
        self.awaited.push_back(correlation_id);
        Ok(Sent { correlation_id, version })
    }

    pub fn receive<R: Request>(&mut self, sent: Sent) -> Result<R::Response> {
        let mut frame = loop {
            if let Some(frame) = self.early.remove(&sent.correlation_id) {
                break frame;
            }
            let (correlation_id, frame) = self.read_frame().map_err(|cause| self.lost(cause))?;
            self.early.insert(correlation_id, frame);
        };
        ResponseHeader::decode(&mut frame, R::Response::header_version(sent.version)).map_err(malformed::<R>)?;
        R::Response::decode(&mut frame, sent.version).map_err(malformed::<R>)
    }

    fn read_frame(&mut self) -> io::Result<(i32, Bytes)> {
        let foreign = || io::Error::other("its reply is in another protocol");
        let mut size = [0; size_of::<i32>()];
        self.stream.read_exact(&mut size)?;
        let size = u32::from_be_bytes(size) as usize;
        if size > if self.served.is_empty() { MAX_GREETING_BYTES } else { MAX_REPLY_BYTES } {
            return Err(foreign());
        }
        let mut frame = Vec::with_capacity(size);
        if (&mut self.stream).take(size as u64).read_to_end(&mut frame)? < size {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let expected = self.awaited.pop_front();
        let correlation_id = frame.as_slice().try_get_i32().ok().filter(|id| Some(*id) == expected);
        Ok((correlation_id.ok_or_else(foreign)?, frame.into()))
    }

    /// Closes the socket, so that the replies still awaited fail at once.
    pub fn abandon(&mut self) {
        self.stream = Box::new(io::empty());
    }

    fn lost(&self, cause: io::Error) -> ClientError {
        let cause = match cause.kind() {
            ErrorKind::UnexpectedEof => io::Error::new(cause.kind(), "it closed the connection"),
            ErrorKind::WouldBlock | ErrorKind::TimedOut => io::Error::new(ErrorKind::TimedOut, "no reply came in time"),
            _ => cause,
        };
        ClientError::Lost { address: self.address.clone(), cause }
    }
}

fn malformed<R: Request>(cause: anyhow::Error) -> ClientError {
    ClientError::Malformed { api: versions::name(R::KEY), cause: cause.to_string() }
}

fn host(address: &Endpoint) -> &str {
    if address.host.is_empty() { "localhost" } else { &address.host }
}

/// A socket, with TLS if the options ask for it.
pub(super) fn open_stream(address: &Endpoint, options: &Options) -> Result<Box<dyn Stream>> {
    let socket = dial(address, options.timeout);
    let socket = socket.map_err(|cause| ClientError::NoBroker { address: address.clone(), cause })?;
    let Some(config) = &options.tls else { return Ok(Box::new(socket)) };
    let failed = |cause: &dyn Error| ClientError::Tls { address: address.clone(), cause: cause.to_string() };
    let name = host(address).to_owned().try_into().map_err(|error| failed(&error))?;
    let session = rustls::ClientConnection::new(Arc::clone(config), name).map_err(|error| failed(&error))?;
    Ok(Box::new(rustls::StreamOwned::new(session, socket)))
}

fn dial(address: &Endpoint, timeout: Duration) -> io::Result<TcpStream> {
    let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
    for candidate in (host(address), address.port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&candidate, timeout.min(CONNECT_TIMEOUT)));
    }
    let socket = outcome?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(timeout))?;
    socket.set_write_timeout(Some(timeout))?;
    Ok(socket)
}
