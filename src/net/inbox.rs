//! The requests that a connection has received and not yet started.
//!
//! Small frames are cut from one buffer. A frame that does not fit it is read only once the budget has lent room for
//! all of it, so frames that are half read can never hold each other up.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::time::Instant;

use super::budget::{Budget, Lease, MAX_ORDINARY_FRAME_BYTES, Pool, Request};
use super::frame::{self, FrameError, SIZE_BYTES};
use super::stream::Stream;
use crate::api::{Incoming, Pipeline};

/// A connection's buffer starts at the first size, which is its own, and doubles while reads fill it.
const MIN_READ_BYTES: usize = 4 << 10;
const MAX_READ_BYTES: usize = 256 << 10;
/// Room is lent in these steps, so that frames of about one size can use the same.
const ROOM_STEP_BYTES: usize = 64 << 10;

/// While others are stuck for want of its room, a sender may pause for this long, and must otherwise keep up this rate.
const MAX_PAUSE: Duration = Duration::from_secs(1);
const LEAST_BYTES_PER_SECOND: f64 = 4e6;
/// One that had to wait for room has had that time to fill its socket.
const MAX_PAUSE_AFTER_WAITING: Duration = Duration::from_millis(200);

struct Room<'a> {
    pool: &'a Pool,
    bytes: usize,
    _lease: Lease<'a>,
    /// When the sender is overdue.
    deadline: Instant,
    /// A frame has been completed in it since the last read.
    has_served: bool,
}

pub struct Inbox<'a> {
    budget: &'a Budget,
    buffer: BytesMut,
    read_bytes: usize,
    read_ahead: Vec<Lease<'a>>,
    /// How much the frame at the start of the buffer still lacks, if that is known.
    missing_bytes: usize,
    /// The room that this frame needs, or 0 if the buffer will do.
    needed_bytes: usize,
    room: Option<Room<'a>>,
    /// A request for room, and when it was made.
    asked: Option<(Request<'a>, Instant)>,
    max_frame_bytes: i32,
    waiting: VecDeque<Incoming>,
    waiting_bytes: usize,
}

impl<'a> Inbox<'a> {
    pub fn new(budget: &'a Budget, max_frame_bytes: i32) -> Self {
        Self {
            budget,
            buffer: BytesMut::new(),
            read_bytes: MIN_READ_BYTES,
            read_ahead: Vec::new(),
            missing_bytes: 0,
            needed_bytes: 0,
            room: None,
            asked: None,
            max_frame_bytes,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
        }
    }

    pub fn is_full(&self) -> bool {
        self.waiting_bytes >= self.read_bytes
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn take_if(&mut self, may_start: impl FnOnce(&Incoming) -> bool) -> Option<Incoming> {
        let request = self.waiting.pop_front_if(|request| may_start(request))?;
        self.waiting_bytes -= request.size();
        Some(request)
    }

    /// Gives up all that has not started.
    pub fn clear(&mut self) {
        *self = Self::new(self.budget, self.max_frame_bytes);
    }

    /// Reads once, and gives the number of bytes, which is 0 at the end of the stream.
    pub fn poll_read(&mut self, context: &mut Context<'_>, stream: &mut impl Stream) -> Poll<io::Result<usize>> {
        // The frame that it was lent for has started, or nothing would be read.
        if let Some(room) = &mut self.room
            && std::mem::take(&mut room.has_served)
            && !(room.bytes <= MAX_ORDINARY_FRAME_BYTES && room.pool.is_plentiful())
        {
            self.give_room_back();
        }
        ready!(stream.poll_readable(context))?;
        if self.needed_bytes > self.room.as_ref().map_or(0, |room| room.bytes) {
            ready!(self.poll_room(context));
        }
        // Earlier frames have usually been dropped by now, and then this reuses their memory.
        let spare = self.buffer.capacity() - self.buffer.len();
        if spare < self.missing_bytes.max(self.read_bytes / 2) {
            self.buffer.reserve(self.missing_bytes.max(self.read_bytes));
        }
        let count = ready!(pin!(stream.read_buf(&mut self.buffer)).poll(context))?;
        if self.buffer.len() == self.buffer.capacity()
            && self.read_bytes < MAX_READ_BYTES
            && let Some(lease) = self.budget.read_ahead.try_lease(2 * self.read_bytes)
        {
            self.read_ahead.push(lease);
            self.read_bytes *= 2;
        }
        if let Some(room) = &mut self.room {
            let earned = Duration::from_secs_f64(count as f64 / LEAST_BYTES_PER_SECOND);
            let latest = Instant::now() + MAX_PAUSE;
            room.has_served = count >= self.missing_bytes;
            if room.has_served && self.needed_bytes > 0 {
                room.pool.note_progress();
            }
            room.deadline = if room.has_served { latest } else { latest.min(room.deadline + earned) };
        }
        Poll::Ready(Ok(count))
    }

    /// Queues every whole frame that has been read.
    pub fn cut_frames(&mut self, pipeline: &Pipeline) -> Result<(), FrameError> {
        (self.missing_bytes, self.needed_bytes) = (0, 0);
        while let Some(&prefix) = self.buffer.first_chunk() {
            let size = frame::size(prefix, Incoming::MIN_BYTES, self.max_frame_bytes, "socket.request.max.bytes")?;
            let received = &self.buffer[SIZE_BYTES..];
            if received.len() < size {
                if received.len() >= Incoming::MIN_BYTES {
                    frame::admit(received, size, pipeline)?;
                    self.needed_bytes = if size > self.read_bytes { size } else { 0 };
                    self.missing_bytes = size - received.len();
                }
                break;
            }
            self.buffer.advance(SIZE_BYTES);
            self.waiting.push_back(frame::arrive(self.buffer.split_to(size).freeze(), pipeline)?);
            self.waiting_bytes += size;
        }
        Ok(())
    }

    pub fn has_room(&self) -> bool {
        self.room.is_some()
    }

    pub fn has_borrowed(&self) -> bool {
        self.room.is_some() || !self.read_ahead.is_empty()
    }

    /// Whether others are waiting for room that this client is slow to be done with.
    pub fn is_holding_up_others(&self) -> bool {
        self.uses_room()
            && self.room.as_ref().is_some_and(|room| room.pool.is_stuck() && room.deadline < Instant::now())
    }

    /// Gives back what a connection that has fallen quiet does not need.
    pub fn shrink(&mut self) {
        if self.waiting.is_empty() && self.missing_bytes == 0 {
            self.give_room_back();
            (self.read_ahead, self.read_bytes, self.waiting) = (Vec::new(), MIN_READ_BYTES, VecDeque::new());
        } else if !self.uses_room() {
            self.give_room_back();
        }
    }

    /// Whether a frame that needs room is being read, or is waiting to start.
    fn uses_room(&self) -> bool {
        self.needed_bytes > 0 || self.is_full()
    }

    fn give_room_back(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
        self.room = None;
    }

    fn poll_room(&mut self, context: &mut Context<'_>) -> Poll<()> {
        // Nobody waits while holding room.
        if self.room.is_some() {
            self.give_room_back();
        }
        let bytes = self.needed_bytes.next_multiple_of(ROOM_STEP_BYTES.min(self.needed_bytes.next_power_of_two()));
        let pool = self.budget.frames(bytes);
        let (lease, pause) = match self.asked.is_none().then(|| pool.try_lease(bytes)).flatten() {
            Some(lease) => (lease, MAX_PAUSE),
            None => {
                let (request, since) = self.asked.get_or_insert_with(|| (pool.lease(bytes), Instant::now()));
                (ready!(request.as_mut().poll(context)), MAX_PAUSE.saturating_sub(since.elapsed()))
            }
        };
        let deadline = Instant::now() + pause.max(MAX_PAUSE_AFTER_WAITING);
        (self.asked, self.room) = (None, Some(Room { pool, bytes, _lease: lease, deadline, has_served: false }));
        Poll::Ready(())
    }
}
