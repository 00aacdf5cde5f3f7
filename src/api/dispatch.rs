//! Takes a request from its frame, through its handler, to its reply.

use std::ops::RangeInclusive;
use std::pin::Pin;
use std::time::Instant;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use super::call::Delivery;
use super::heavy::MAX_LIGHT_FIELDS;
use super::registry::APIS;
use super::wire;
use super::{Call, Handler, Pipeline, Reply, api_versions};
use crate::disk::FileSlice;
use crate::model::{MAX_FIELDS, Metered};

pub type Running<'a> = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

pub(super) struct Api {
    pub key: i16,
    pub versions: RangeInclusive<i16>,
    overlaps: bool,
    max_bytes: usize,
    start: fn(Incoming, &Pipeline) -> Running<'_>,
}

pub(super) const fn api<H: Handler + 'static>() -> Api {
    Api {
        key: H::KEY,
        versions: <H as Handler>::VERSIONS,
        overlaps: H::OVERLAPS,
        max_bytes: H::MAX_BYTES,
        start: start::<H>,
    }
}

/// Why a frame cannot be answered, so that its connection has to be closed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it sent {} v{version}, which is not served", name(*.key))]
    Unsupported { key: i16, version: i16 },
    #[error("it sent a {} request of {size} bytes, over the limit of {limit}", name(*.key))]
    TooLarge { key: i16, size: usize, limit: usize },
}

pub fn name(key: i16) -> String {
    ApiKey::try_from(key).map_or_else(|()| format!("API {key}"), |api| format!("{api:?}"))
}

/// A whole request that has not been started yet.
pub struct Incoming {
    api: &'static Api,
    version: i16,
    sequence: u64,
    frame: Bytes,
}

impl Incoming {
    /// The API key, version and correlation id that every request starts with.
    pub const MIN_BYTES: usize = 8;

    /// Judges a request of `size` bytes by its first [`Self::MIN_BYTES`], so that a hopeless one is not read.
    pub fn admit(start: &[u8], size: usize) -> Result<(), Refusal> {
        find(start, size).map(drop)
    }

    pub fn arrive(frame: Bytes, pipeline: &Pipeline) -> Result<Self, Refusal> {
        let (api, version) = find(&frame, frame.len())?;
        Ok(Self { api, version, sequence: pipeline.arrive(api.key), frame })
    }

    pub fn size(&self) -> usize {
        self.frame.len()
    }

    /// Whether this may start before the request ahead of it has finished.
    pub fn may_overlap(&self, pipeline: &Pipeline) -> bool {
        self.api.overlaps && pipeline.is_released(self.sequence)
    }

    pub fn start(self, pipeline: &Pipeline) -> Running<'_> {
        pipeline.set_writing(self.api.overlaps);
        if self.api.versions.contains(&self.version) {
            (self.api.start)(self, pipeline)
        } else {
            let correlation_id = (&self.frame[4..]).get_i32();
            let reply = encode::<ApiVersionsRequest>(&api_versions::too_new(), correlation_id, 0, Vec::new());
            Box::pin(std::future::ready(reply))
        }
    }
}

fn find(mut start: &[u8], size: usize) -> Result<(&'static Api, i16), Refusal> {
    let (key, version) = (start.get_i16(), start.get_i16());
    // Clients open with the newest ApiVersions that they know, and learn from the answer which one to use.
    let serves = |api: &&Api| api.key == key && (api.versions.contains(&version) || key == ApiKey::ApiVersions as i16);
    let api = APIS.iter().find(serves).ok_or(Refusal::Unsupported { key, version })?;
    if size > api.max_bytes {
        return Err(Refusal::TooLarge { key, size, limit: api.max_bytes });
    }
    Ok((api, version))
}

fn start<H: Handler + 'static>(incoming: Incoming, pipeline: &Pipeline) -> Running<'_> {
    let Incoming { version, sequence, frame, .. } = incoming;
    Box::pin(async move {
        let (started, mut frame) = (Instant::now(), Metered::new(frame));
        let header = match RequestHeader::decode(&mut frame, H::header_version(version)) {
            Ok(header) => header,
            Err(error) => return unreadable(H::KEY, version, &frame, &error),
        };
        let call = Call::new(pipeline, sequence, (H::KEY, version), header.client_id.as_deref().unwrap_or_default());
        if !H::BEFORE_LOGIN && pipeline.session.as_ref().is_some_and(|it| !it.lock().is_valid(Instant::now())) {
            return Reply::Close(not_logged_in(H::KEY, pipeline));
        }
        let (correlation_id, mut light) = (header.correlation_id, frame.rest(MAX_LIGHT_FIELDS));
        match H::decode_request(&mut light, version) {
            Ok(request) => {
                drop((header, frame, light));
                answer(request, &call, correlation_id, started).await
            }
            Err(error) if !light.is_limiting() => unreadable(H::KEY, version, &light, &error),
            Err(_) => {
                drop((header, light));
                let call = &call;
                let decode_and_answer = async move {
                    let request = H::decode_request(&mut frame, version);
                    let request = request.map_err(|error| unreadable(H::KEY, version, &frame, &error));
                    drop(frame);
                    match request {
                        Ok(request) => answer(request, call, correlation_id, started).await,
                        Err(refusal) => refusal,
                    }
                };
                Box::pin(call.run_heavy(decode_and_answer)).await
            }
        }
    })
}

async fn answer<H: Handler>(request: H, call: &Call<'_>, correlation_id: i32, started: Instant) -> Reply {
    call.broker.note_request(call.connection, request.purpose());
    let response = if call.loses_request() {
        H::Response::default()
    } else if !H::BEFORE_LOGIN && call.broker.has_quotas() {
        Box::pin(call.throttled(request.handle(call))).await
    } else {
        request.handle(call).await
    };
    if call.strikes.is_some() {
        Box::pin(call.suffer_faults()).await;
    }
    call.broker.note_latency(H::KEY, started.elapsed());
    call.note_failures(H::KEY, &response);
    let encode = |files| encode::<H>(&response, correlation_id, call.version, files);
    match std::mem::replace(&mut *call.delivery.lock(), Delivery::Discard) {
        Delivery::Send(files) => encode(files),
        Delivery::Discard => Reply::Send(Vec::new()),
        Delivery::Close(reason) => Reply::Close(reason),
        Delivery::SendAndClose(reason) => Reply::SendAndClose(encode(Vec::new()).into_parts().0, reason),
    }
}

fn not_logged_in(key: i16, pipeline: &Pipeline) -> String {
    if pipeline.awaits_login() {
        format!("it sent {} without logging in. Set the client's security.protocol and sasl.mechanism", name(key))
    } else {
        format!("it sent {} without renewing its SASL session in time", name(key))
    }
}

fn unreadable(key: i16, version: i16, frame: &Metered, error: &anyhow::Error) -> Reply {
    let limit = if frame.is_limiting() { format!(" (a request may hold {MAX_FIELDS} values)") } else { String::new() };
    Reply::Close(format!("its {} v{version} request cannot be read: {}{limit}", name(key), error.to_string().trim()))
}

fn encode<H: Handler>(response: &H::Response, correlation_id: i32, version: i16, files: Vec<FileSlice>) -> Reply {
    const HEADER_ROOM: usize = 16;
    let mut message = BytesMut::with_capacity(HEADER_ROOM + response.compute_size(version).unwrap_or_default());
    message.put_i32(0);
    let header_version = H::Response::header_version(version);
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    match header.encode(&mut message, header_version).and_then(|()| H::encode_response(response, &mut message, version))
    {
        Ok(()) => Reply::Send(wire::frame(message, files, header_version > 0)),
        Err(error) => Reply::Close(format!("the {} v{version} reply cannot be written: {error}", name(H::KEY))),
    }
}
