//! One blocking connection. It sends only what a test tells it to: no handshake, no retries.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use bytes::{BufMut, BytesMut};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};

use super::process::Kind;
use super::*;

pub struct Client {
    pub client_id: Option<StrBytes>,
    stream: TcpStream,
    kind: Kind,
    recorder: Option<Recorder>,
    next_correlation_id: i32,
    unanswered: VecDeque<RequestHeader>,
}

pub fn api_versions_request(software_name: &str) -> ApiVersionsRequest {
    ApiVersionsRequest::default()
        .with_client_software_name(text(software_name))
        .with_client_software_version(text("1.0"))
}

impl Client {
    pub(super) fn connect(address: &str, kind: Kind, recorder: Option<Recorder>) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let client_id = Some(text("protocol-tests"));
        Self { client_id, stream, kind, recorder, next_correlation_id: 1, unanswered: VecDeque::new() }
    }

    #[track_caller]
    pub fn call<R: Request>(&mut self, version: i16, request: &R) -> R::Response {
        self.send(version, request);
        self.receive::<R>()
    }

    /// Sends a request whose reply `receive` is to collect later.
    #[track_caller]
    pub fn send<R: Request>(&mut self, version: i16, request: &R) {
        let frame = self.frame(version, request);
        self.unanswered.push_back(RequestHeader::decode(&mut frame.clone(), R::header_version(version)).unwrap());
        self.send_frame(&frame);
    }

    /// The reply to the oldest unanswered request, which must be an `R`.
    #[track_caller]
    pub fn receive<R: Request>(&mut self) -> R::Response {
        self.try_receive::<R>().expect("the broker closed the connection instead of answering")
    }

    /// As `receive`, but `None` if the broker closes the connection.
    #[track_caller]
    pub fn try_receive<R: Request>(&mut self) -> Option<R::Response> {
        let request = self.unanswered.pop_front().expect("no request is waiting for a reply");
        assert_eq!(request.request_api_key, R::KEY, "replies come in the order of the requests");
        let version = request.request_api_version;
        let mut frame = self.receive_frame()?;
        let header = ResponseHeader::decode(&mut frame, R::Response::header_version(version)).unwrap();
        assert_eq!(header.correlation_id, request.correlation_id, "the reply is to another request");
        let response = R::Response::decode(&mut frame, version).unwrap();
        assert!(frame.is_empty(), "{} bytes follow the reply", frame.len());
        Some(response)
    }

    /// Whether the next reply is still to come. Only an answer to a later request elsewhere gives this a meaning.
    pub fn is_waiting(&self) -> bool {
        self.stream.set_nonblocking(true).unwrap();
        let waiting = self.stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        self.stream.set_nonblocking(false).unwrap();
        waiting
    }

    /// The header and body of a request, without the length prefix.
    #[track_caller]
    pub fn frame<R: Request>(&mut self, version: i16, request: &R) -> Bytes {
        let mut frame = self.header(R::KEY, version, R::header_version(version));
        request.encode(&mut frame, version).unwrap();
        frame.freeze()
    }

    /// As `frame`, but labelled with a version that the codec may not know.
    pub fn frame_labelled<R: Request>(&mut self, label: i16, layout: i16, request: &R) -> Vec<u8> {
        let mut frame = self.frame(layout, request).to_vec();
        frame[2..4].copy_from_slice(&label.to_be_bytes());
        frame
    }

    /// A request header, for a test to append a body to.
    pub fn header(&mut self, api_key: i16, version: i16, header_version: i16) -> BytesMut {
        let header = RequestHeader::default()
            .with_request_api_key(api_key)
            .with_request_api_version(version)
            .with_correlation_id(self.next_correlation_id)
            .with_client_id(self.client_id.clone());
        self.next_correlation_id += 1;
        let mut frame = BytesMut::new();
        header.encode(&mut frame, header_version).unwrap();
        frame
    }

    /// Sends a length prefix and `frame`. `receive` will not expect a reply to it.
    pub fn send_frame(&mut self, frame: &[u8]) {
        if let Some(recorder) = &self.recorder {
            recorder.lock().push(Bytes::copy_from_slice(frame));
        }
        let mut bytes = Vec::with_capacity(4 + frame.len());
        bytes.put_i32(frame.len() as i32);
        bytes.put_slice(frame);
        self.send_bytes(&bytes);
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        // A broker may close the connection before it has read everything. The next read shows that.
        let _ = self.stream.write_all(bytes);
    }

    /// A second handle on the connection, for a test that writes from another thread or without blocking.
    pub fn socket(&self) -> TcpStream {
        self.stream.try_clone().unwrap()
    }

    /// The next frame, or `None` if the broker closes the connection.
    #[track_caller]
    pub fn receive_frame(&mut self) -> Option<Bytes> {
        let mut length = [0; 4];
        match self.stream.read_exact(&mut length) {
            Err(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => return None,
            outcome => outcome.expect("the broker neither answered nor closed the connection"),
        }
        let mut frame = vec![0; i32::from_be_bytes(length) as usize];
        self.stream.read_exact(&mut frame).unwrap();
        Some(frame.into())
    }

    #[track_caller]
    pub fn expect_closed(&mut self) {
        assert_eq!(self.receive_frame(), None, "the broker answered instead of closing the connection");
    }

    /// For a change that was just acknowledged: Kafka may take a moment to show it, and Ottla may not.
    #[track_caller]
    pub fn settle(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) {
        match self.kind {
            Kind::Kafka => wait_until(what, || condition(self)),
            Kind::Ottla => assert!(condition(self), "{}, yet not: {what}", differences::READY_WHEN_ANSWERED.ottla),
        }
    }
}
