//! One life of the real broker, reached through its request dispatch instead of a socket.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::future::join_all;
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use tokio::runtime::Runtime;

use crate::api::{Incoming, Pipeline, Reply};
use crate::broker::{Broker, Payload};
use crate::config::Settings;
use crate::disk::{DataFolder, Disk, Lossy};
use crate::model::StorageError;
use crate::security::Policy;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a client waits for a broker whose disk has failed. Giving up early only leaves an outcome unknown.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_millis(3);

/// Dropping it is a kill: nothing is closed.
pub struct Node {
    pub broker: Arc<Broker>,
    pipeline: Pipeline,
    lossy: Option<Lossy>,
    runtime: Runtime,
}

impl Node {
    pub fn start(lossy: &Lossy) -> Result<Self, StorageError> {
        Self::start_with(lossy, Settings::default())
    }

    pub fn start_with(lossy: &Lossy, settings: Settings) -> Result<Self, StorageError> {
        Ok(Self { lossy: Some(lossy.clone()), ..Self::on(lossy.mount(), settings)? })
    }

    pub fn on(disk: Disk, settings: Settings) -> Result<Self, StorageError> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
        let broker = runtime.block_on(async { Broker::open(DataFolder::on(disk), settings, Policy::default()) })?;
        let connection = broker.connect(([127, 0, 0, 1], 1).into(), 1, [(1, "localhost:9092".parse().unwrap())].into());
        Ok(Self { pipeline: Pipeline::new(Arc::clone(&broker), connection, None), broker, lossy: None, runtime })
    }

    pub fn disk_has_failed(&self) -> bool {
        self.lossy.as_ref().is_some_and(Lossy::has_failed)
    }

    /// Gives `None` if the disk has failed and `work` does not end.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async {
            let (mut work, deadline) = (std::pin::pin!(work), Instant::now() + PATIENCE);
            loop {
                match tokio::time::timeout(PATIENCE_AFTER_FAILURE, &mut work).await {
                    Ok(value) => return Some(value),
                    Err(_) if self.disk_has_failed() => return None,
                    Err(_) => assert!(Instant::now() < deadline, "the broker hangs on a sound disk"),
                }
            }
        })
    }

    pub fn call<R: Request>(&self, version: i16, request: &R) -> Option<R::Response> {
        self.call_together(version, std::slice::from_ref(request)).remove(0)
    }

    /// Starts the requests in order, without waiting for replies in between.
    pub fn call_together<R: Request>(&self, version: i16, requests: &[R]) -> Vec<Option<R::Response>> {
        let start = |request| Incoming::arrive(encode(version, request), &self.pipeline).unwrap().start(&self.pipeline);
        let mut replies: Vec<_> = requests.iter().map(|_| None).collect();
        self.run(join_all(requests.iter().zip(&mut replies).map(|(request, reply)| async move {
            *reply = decode::<R>(version, start(request).await);
        })));
        replies
    }
}

fn encode<R: Request>(version: i16, request: &R) -> Bytes {
    let mut frame = BytesMut::new();
    let header = RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
    header.encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    frame.freeze()
}

fn decode<R: Request>(version: i16, reply: Reply) -> Option<R::Response> {
    let Reply::Send(pieces) = reply else { return None };
    let mut frame = BytesMut::new();
    for piece in pieces {
        frame.extend_from_slice(&match piece {
            Payload::Memory(bytes) => bytes,
            Payload::File(slice) => slice.read().ok()?,
        });
    }
    frame.advance(size_of::<i32>());
    ResponseHeader::decode(&mut frame, R::Response::header_version(version)).unwrap();
    Some(R::Response::decode(&mut frame, version).unwrap())
}
