//! What a handler knows about its request, beyond the message.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use kafka_protocol::messages::ApiKey;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::heavy::Weight;
use super::wire::FILE_PLACEHOLDER;
use crate::broker::{Broker, Connection, Identity, Payload};
use crate::disk::FileSlice;
use crate::fault::Strikes;
use crate::security::sasl::{Sasl, Session};

/// The order of the requests on one connection, which are numbered from 1 as they arrive.
pub struct Pipeline {
    pub broker: Arc<Broker>,
    pub connection: Arc<Connection>,
    /// Only on a SASL listener.
    pub(super) session: Option<Mutex<Session>>,
    /// Set while the client is over a quota.
    pub(super) resume_at: Mutex<Option<Instant>>,
    arrived: AtomicU64,
    arrived_other_than_fetch: AtomicU64,
    arrival: Notify,
    released: AtomicU64,
    /// Whether the request that started last has yet to be done with its frame.
    writing: AtomicBool,
}

impl Pipeline {
    pub fn new(broker: Arc<Broker>, connection: Arc<Connection>, sasl: Option<Arc<Sasl>>) -> Self {
        let (session, resume_at) = (sasl.map(|sasl| Mutex::new(Session::new(sasl))), Mutex::default());
        let [arrived, arrived_other_than_fetch, released] = Default::default();
        Self {
            broker,
            connection,
            session,
            resume_at,
            arrived,
            arrived_other_than_fetch,
            arrival: Notify::new(),
            released,
            writing: false.into(),
        }
    }

    /// Numbers a request that has just arrived.
    pub(super) fn arrive(&self, key: i16) -> u64 {
        let sequence = self.arrived.fetch_add(1, Ordering::Relaxed) + 1;
        if key != ApiKey::Fetch as i16 && key != ApiKey::ShareFetch as i16 {
            self.arrived_other_than_fetch.store(sequence, Ordering::Relaxed);
        }
        self.arrival.notify_one();
        sequence
    }

    pub(super) fn set_writing(&self, writing: bool) {
        self.writing.store(writing, Ordering::Relaxed);
    }

    /// Whether a request that has started may still need its frame.
    pub fn is_writing(&self) -> bool {
        self.writing.load(Ordering::Relaxed)
    }

    /// Whether the request before this one has let it start.
    pub(super) fn is_released(&self, sequence: u64) -> bool {
        self.released.load(Ordering::Relaxed) + 1 == sequence
    }
}

/// The broker hears of every close, even one caused by a panic.
impl Drop for Pipeline {
    fn drop(&mut self) {
        self.broker.disconnect(&self.connection, false);
    }
}

/// Short enough to let commits through, and long enough that the client does not spin.
const BRIEF_FETCH_WAIT: Duration = Duration::from_millis(2);

/// What becomes of a handler's response.
pub(super) enum Delivery {
    /// It is sent, with these files in place of its placeholders.
    Send(Vec<FileSlice>),
    Discard,
    Close(String),
    SendAndClose(String),
}

pub struct Call<'a> {
    pub broker: &'a Arc<Broker>,
    pub connection: &'a Arc<Connection>,
    pub version: i16,
    pub client_id: Arc<str>,
    pub identity: Identity,
    pub(super) pipeline: &'a Pipeline,
    sequence: u64,
    pub(super) delivery: Mutex<Delivery>,
    pub(super) weight: Mutex<Weight>,
    /// Set if a fault may bear on the request.
    pub(super) strikes: Option<Box<Mutex<Strikes>>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(pipeline: &'a Pipeline, sequence: u64, (key, version): (i16, i16), client_id: &str) -> Self {
        let Pipeline { broker, connection, .. } = pipeline;
        let delivery = Mutex::new(Delivery::Send(Vec::new()));
        let (client_id, identity) = (connection.identify(client_id), connection.identity());
        let strikes = broker.faults_for(key, &client_id).map(|strikes| Box::new(Mutex::new(strikes)));
        Self {
            broker,
            connection,
            version,
            client_id,
            identity,
            pipeline,
            sequence,
            delivery,
            weight: Mutex::default(),
            strikes,
        }
    }

    /// Ends when another request has arrived behind this one, or none ever will.
    pub async fn followed(&self) {
        self.arrival_after(&self.pipeline.arrived).await;
    }

    /// Ends when a waiting fetch should give way: its client has left, or is held up with another kind of request.
    pub async fn fetch_interrupt(&self) {
        if self.broker.settings().strict {
            self.connection.closed().await;
        } else if self.connection.may_hide_a_commit() {
            tokio::time::sleep(BRIEF_FETCH_WAIT).await;
        } else {
            self.arrival_after(&self.pipeline.arrived_other_than_fetch).await;
        }
    }

    async fn arrival_after(&self, latest: &AtomicU64) {
        while latest.load(Ordering::Relaxed) <= self.sequence {
            tokio::select! {
                () = self.pipeline.arrival.notified() => {}
                () = self.connection.closed() => return,
            }
        }
    }

    /// Says that all that is left is to wait for a sync. See [`super::Handler::OVERLAPS`].
    pub fn let_next_start(&self) {
        self.pipeline.set_writing(false);
        // A fault may close the connection, and then the requests behind this one must not have run.
        if self.strikes.is_none() {
            self.pipeline.released.store(self.sequence, Ordering::Relaxed);
        }
    }

    /// The value for a `records` field. Calls must come in the order that the fields have in the response.
    pub fn records(&self, payload: Option<Payload>) -> Bytes {
        match (payload, &mut *self.delivery.lock()) {
            (Some(Payload::Memory(bytes)), _) => bytes,
            (Some(Payload::File(slice)), Delivery::Send(files)) => {
                files.push(slice);
                Bytes::from_static(&*FILE_PLACEHOLDER)
            }
            _ => Bytes::new(),
        }
    }

    pub fn send_nothing(&self) {
        *self.delivery.lock() = Delivery::Discard;
    }

    pub fn close_after_reply(&self, reason: String) {
        *self.delivery.lock() = Delivery::SendAndClose(reason);
    }

    /// Closes the connection instead of answering, and logs `reason`.
    pub fn close_connection(&self, reason: String) {
        *self.delivery.lock() = Delivery::Close(reason);
    }
}
