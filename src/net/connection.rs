//! One client's connection. A single task reads, runs and answers its requests, so none of them changes threads.

use std::collections::VecDeque;
use std::fmt::Display;
use std::future::poll_fn;
use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, NotConnected};
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep_until, timeout};

use super::budget::Budget;
use super::frame::FrameError;
use super::inbox::Inbox;
use super::login::{self, LoginError};
use super::outbox::Outbox;
use super::stream::Stream;
use crate::api::{Pipeline, Reply, Running};
use crate::model::Quoted;
use crate::observe::doctor::reach::Stray;
use crate::security::tls::Tls;

/// How many requests may be waiting for a sync.
const MAX_IN_FLIGHT: usize = 256;
/// How long a stopping broker lets a connection send the replies that it owes.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
/// How often a connection that holds shared memory is looked at.
const REVIEW_PERIOD: Duration = Duration::from_millis(100);
/// While all clients' unread replies take more memory than this, those who have stopped reading are closed.
const MAX_UNREAD_BYTES: usize = 32 << 20;
const NOT_READING: &str = "it does not read its replies, and other clients need the memory";

enum Flight<'a> {
    Running(Running<'a>),
    Finished(Reply),
}

struct Connection<'a, S> {
    stream: S,
    pipeline: &'a Pipeline,
    inbox: Inbox<'a>,
    /// Oldest first. Only the first and the last can have work to do; those between are waiting for a sync.
    in_flight: VecDeque<Flight<'a>>,
    outbox: Outbox<'a>,
    reading: bool,
    writing: bool,
    last_active: Instant,
}

/// Serves a client until it leaves, breaks the protocol or falls idle, or `stop` is set.
pub async fn serve(socket: TcpStream, tls: Option<&Tls>, pipeline: Pipeline, budget: &Budget, stop: &SetOnce<()>) {
    let served = async {
        let Some(tls) = tls else { return log_in_and_serve(socket, &pipeline, budget, stop).await };
        let stream = login::in_time(login::tls(socket, tls, &pipeline), stop).await?;
        log_in_and_serve(stream, &pipeline, budget, stop).await
    };
    match served.await {
        Ok(()) | Err(LoginError::Left(_)) => {}
        Err(error) => {
            match error {
                LoginError::NotTls => pipeline.broker.note_stray(&pipeline.connection, Stray::PlainText),
                LoginError::Frame(FrameError::OtherProtocol(stray)) => {
                    pipeline.broker.note_stray(&pipeline.connection, stray)
                }
                _ => {}
            }
            log_refusal(&pipeline, error);
        }
    }
}

async fn log_in_and_serve(
    mut stream: impl Stream,
    pipeline: &Pipeline,
    budget: &Budget,
    stop: &SetOnce<()>,
) -> Result<(), LoginError> {
    if pipeline.awaits_login() {
        login::in_time(login::sasl(&mut stream, pipeline), stop).await?;
    }
    let settings = pipeline.broker.settings();
    let connection = Connection {
        stream,
        pipeline,
        inbox: Inbox::new(budget, settings.socket_request_max_bytes),
        in_flight: VecDeque::new(),
        outbox: Outbox::new(budget),
        reading: true,
        writing: true,
        last_active: Instant::now(),
    };
    // A negative setting means never.
    let max_idle = Duration::from_millis(settings.connections_max_idle_ms as u64).min(Duration::from_secs(1 << 30));
    connection.run(max_idle, stop).await;
    Ok(())
}

fn log_refusal(pipeline: &Pipeline, reason: impl Display) {
    let (client_id, peer) = (pipeline.connection.client_id(), pipeline.connection.peer);
    pipeline.broker.note_error(&pipeline.connection, "Connection", "Closed", Some(&reason.to_string()), false);
    tracing::warn!("closing the connection of client {} at {peer}: {reason}", Quoted(&client_id));
}

impl<S: Stream> Connection<'_, S> {
    async fn run(mut self, max_idle: Duration, stop: &SetOnce<()>) {
        let (mut review, mut stop) = (pin!(sleep_until(self.last_active + max_idle)), pin!(stop.wait()));
        let mut closed = pin!(self.pipeline.connection.closed());
        let stopped = poll_fn(|context| {
            // While it is still reading, only the broker can have closed it.
            if self.reading && closed.as_mut().poll(context).is_ready() {
                self.hang_up();
            }
            while self.poll(context).is_pending() {
                let holds_shared_memory = self.inbox.has_borrowed() || self.outbox.is_blocked();
                if holds_shared_memory && review.deadline() > Instant::now() + REVIEW_PERIOD {
                    review.as_mut().reset(Instant::now() + REVIEW_PERIOD);
                }
                if review.as_mut().poll(context).is_pending() {
                    return stop.as_mut().poll(context).map(|()| true);
                }
                match self.review(max_idle) {
                    Some(next) => review.as_mut().reset(next),
                    None => break,
                }
            }
            Poll::Ready(false)
        });
        if stopped.await {
            self.inbox.clear();
            self.stop_reading(false);
            _ = timeout(DRAIN_TIMEOUT, poll_fn(|context| self.poll(context))).await;
        }
    }

    /// Takes back memory that is idle or that others need. Says when the connection will have been idle for too long,
    /// or `None` if it has.
    fn review(&mut self, max_idle: Duration) -> Option<Instant> {
        let (now, is_quiet) = (Instant::now(), self.last_active.elapsed() >= REVIEW_PERIOD);
        // A Produce that waits for the disk is not the client's fault.
        if self.in_flight.len() < MAX_IN_FLIGHT && self.inbox.is_holding_up_others() {
            self.abandon("it is slow with a large request, and other clients need the memory");
        } else if is_quiet && self.outbox.is_over(MAX_UNREAD_BYTES) {
            self.abandon(NOT_READING);
        } else if is_quiet && !self.needs_its_room() {
            self.inbox.shrink();
        }
        match self.last_active + max_idle {
            deadline if deadline > now => Some(deadline),
            _ => (!self.in_flight.is_empty()).then(|| now + max_idle),
        }
    }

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
            let (pieces, refusal) = reply.into_parts();
            if self.writing {
                self.outbox.push(pieces);
            }
            if let Some(reason) = refusal {
                self.refuse(reason);
                self.inbox.clear();
                // A later reply would be taken for the one that is missing.
                self.writing = false;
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
        let Poll::Ready(written) = self.outbox.poll_write(context, &mut self.stream) else {
            // Replies can pile up faster than reviews come round.
            return self.outbox.is_over(2 * MAX_UNREAD_BYTES).then(|| self.abandon(NOT_READING)).is_some();
        };
        match written {
            Ok(()) => {}
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset | ConnectionAborted | NotConnected) => {
                // What the client sent before it left is still read: an acks=0 producer counts on that.
                self.writing = false;
                self.outbox.clear();
            }
            // Half a reply may have gone, as when its file cannot be read, and the client would wait for the rest.
            Err(error) => self.abandon(&format!("a reply could not be sent: {error}")),
        }
        true
    }

    /// Returns whether anything changed.
    fn read(&mut self, context: &mut Context<'_>) -> bool {
        if !self.reading || self.inbox.is_full() || self.needs_its_room() {
            return false;
        }
        match self.inbox.poll_read(context, &mut self.stream) {
            Poll::Pending => return false,
            Poll::Ready(Ok(0) | Err(_)) => self.stop_reading(true),
            Poll::Ready(Ok(_)) => {
                if let Err(error) = self.inbox.cut_frames(self.pipeline) {
                    if let FrameError::OtherProtocol(stray) = error {
                        self.pipeline.broker.note_stray(&self.pipeline.connection, stray);
                    }
                    self.refuse(error);
                }
            }
        }
        true
    }

    /// Whether a large frame has started but is still waiting to be written, so that its room is not free.
    fn needs_its_room(&self) -> bool {
        self.inbox.has_room() && !self.in_flight.is_empty() && self.pipeline.is_writing()
    }

    fn refuse(&mut self, reason: impl Display) {
        log_refusal(self.pipeline, reason);
        self.stop_reading(false);
    }

    fn abandon(&mut self, reason: &str) {
        log_refusal(self.pipeline, reason);
        self.hang_up();
    }

    /// Drops all but the requests that have started, which must run to their end.
    fn hang_up(&mut self) {
        self.stop_reading(false);
        self.inbox.clear();
        self.outbox.clear();
        self.writing = false;
    }

    fn stop_reading(&mut self, closed_by_peer: bool) {
        self.reading = false;
        self.pipeline.broker.disconnect(&self.pipeline.connection, closed_by_peer);
    }
}
