//! One client's connection. A single task reads, runs and answers its requests, so none of them changes threads.

use std::collections::VecDeque;
use std::fmt::Display;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};

use super::inbox::Inbox;
use super::outbox::Outbox;
use crate::api::{Pipeline, Reply, Running};
use crate::model::Quoted;

/// How many requests may be waiting for a sync.
const MAX_IN_FLIGHT: usize = 256;
/// How long a stopping broker lets a connection send the replies that it owes.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

enum Flight<'a> {
    Running(Running<'a>),
    Finished(Reply),
}

struct Connection<'a> {
    socket: TcpStream,
    pipeline: &'a Pipeline,
    inbox: Inbox,
    /// Oldest first. Only the first and the last can have work to do; those between are waiting for a sync.
    in_flight: VecDeque<Flight<'a>>,
    outbox: Outbox,
    reading: bool,
    writing: bool,
    last_active: Instant,
}

/// Serves a client until it leaves, breaks the protocol or falls idle, or `stop` ends.
pub async fn serve(socket: TcpStream, pipeline: Pipeline, stop: impl Future<Output = ()>) {
    let settings = pipeline.broker.settings();
    let mut connection = Connection {
        socket,
        pipeline: &pipeline,
        inbox: Inbox::new(settings.socket_request_max_bytes),
        in_flight: VecDeque::new(),
        outbox: Outbox::default(),
        reading: true,
        writing: true,
        last_active: Instant::now(),
    };
    // A negative setting means never.
    let max_idle = Duration::from_millis(settings.connections_max_idle_ms as u64).min(Duration::from_secs(1 << 30));
    let mut idle = pin!(sleep_until(Instant::now() + max_idle));
    let mut stop = pin!(stop);
    loop {
        tokio::select! {
            biased;
            () = poll_fn(|context| connection.poll(context)) => return,
            () = &mut idle => match connection.last_active + max_idle {
                deadline if deadline > Instant::now() => idle.as_mut().reset(deadline),
                _ if connection.in_flight.is_empty() => return,
                _ => idle.as_mut().reset(Instant::now() + max_idle),
            },
            () = &mut stop => break,
        }
    }
    connection.inbox.clear();
    connection.stop_reading(false);
    _ = timeout(DRAIN_TIMEOUT, poll_fn(|context| connection.poll(context))).await;
}

impl Connection<'_> {
    /// Ready once nothing more will be read, and all that was read has been carried out and answered.
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        loop {
            // Every request that can run does so before any reply is written, so that replies leave together.
            while self.run_requests(context) {}
            if self.write(context) || self.read(context) {
                self.last_active = Instant::now();
            } else if self.reading || !self.inbox.is_empty() || !self.in_flight.is_empty() || !self.outbox.is_empty() {
                return Poll::Pending;
            } else {
                return Poll::Ready(());
            }
        }
    }

    /// Returns whether a request finished or started.
    fn run_requests(&mut self, context: &mut Context<'_>) -> bool {
        let mut advance = |flight: &mut Flight<'_>| {
            if let Flight::Running(running) = flight
                && let Poll::Ready(reply) = running.as_mut().poll(context)
            {
                *flight = Flight::Finished(reply);
            }
        };
        if self.in_flight.len() > 1 {
            self.in_flight.back_mut().map(&mut advance);
        }
        self.in_flight.front_mut().map(advance);

        if let Some(Flight::Finished(reply)) = self.in_flight.pop_front_if(|first| matches!(first, Flight::Finished(_)))
        {
            match reply {
                Reply::Send(pieces) if self.writing => self.outbox.push(pieces),
                Reply::Send(_) => {}
                Reply::Close(reason) => {
                    self.refuse(reason);
                    self.inbox.clear();
                    // A later reply would be taken for the one that is missing.
                    self.writing = false;
                }
            }
            return true;
        }
        if self.outbox.is_full() || self.in_flight.len() >= MAX_IN_FLIGHT {
            return false;
        }
        let next = self.inbox.take_if(|request| self.in_flight.is_empty() || request.may_overlap(self.pipeline));
        next.map(|request| self.in_flight.push_back(Flight::Running(request.start(self.pipeline)))).is_some()
    }

    /// Returns whether anything changed.
    fn write(&mut self, context: &mut Context<'_>) -> bool {
        if self.outbox.is_empty() {
            return false;
        }
        let Poll::Ready(written) = self.outbox.poll_write(context, &mut self.socket) else { return false };
        if written.is_err() {
            // What the client sent before it left is still read: an acks=0 producer counts on that.
            self.writing = false;
            self.outbox = Outbox::default();
        }
        true
    }

    /// Returns whether anything changed.
    fn read(&mut self, context: &mut Context<'_>) -> bool {
        if !self.reading || self.inbox.is_full() {
            return false;
        }
        match self.inbox.poll_read(context, &mut self.socket) {
            Poll::Pending => return false,
            Poll::Ready(Ok(0) | Err(_)) => self.stop_reading(true),
            Poll::Ready(Ok(_)) => {
                if let Err(error) = self.inbox.cut_frames(self.pipeline) {
                    self.refuse(error);
                }
            }
        }
        true
    }

    fn refuse(&mut self, reason: impl Display) {
        let connection = &self.pipeline.connection;
        tracing::warn!(
            "closing the connection of client {} at {}: {reason}",
            Quoted(&connection.client_id()),
            connection.peer
        );
        self.stop_reading(false);
    }

    fn stop_reading(&mut self, closed_by_peer: bool) {
        self.reading = false;
        self.pipeline.broker.disconnect(&self.pipeline.connection, closed_by_peer);
    }
}

/// The broker hears of every close, even one caused by a panic.
impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.stop_reading(false);
    }
}
