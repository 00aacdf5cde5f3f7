//! The memory that all connections share. Each has a few kilobytes of its own, so small requests never wait for it.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::config::Settings;

/// Unless `queued.max.request.bytes` is set.
const FRAME_BYTES: usize = 128 << 20;
/// Frames up to this size have a pool of their own, so that they never wait behind huge ones.
pub const MAX_ORDINARY_FRAME_BYTES: usize = 2 << 20;
const READ_AHEAD_BYTES: usize = 16 << 20;

pub type Lease<'a> = SemaphorePermit<'a>;
pub type Request<'a> = Pin<Box<dyn Future<Output = Lease<'a>> + Send + 'a>>;

/// Bytes that are lent in the order in which they are asked for.
pub struct Pool {
    bytes: Semaphore,
    capacity: usize,
    waiters: Tally,
    /// When a frame was last completed while others were waiting.
    progress: Mutex<Instant>,
}

impl Pool {
    fn new(capacity: usize) -> Self {
        let capacity = capacity.clamp(1, i32::MAX as usize);
        Self {
            bytes: Semaphore::new(capacity),
            capacity,
            waiters: Tally::default(),
            progress: Mutex::new(Instant::now()),
        }
    }

    /// Asking for more than the pool holds gives all of it.
    pub fn try_lease(&self, bytes: usize) -> Option<Lease<'_>> {
        self.bytes.try_acquire_many(bytes.min(self.capacity) as u32).ok()
    }

    pub fn lease(&self, bytes: usize) -> Request<'_> {
        Box::pin(async move {
            let _waiting = self.waiters.add(1);
            self.bytes.acquire_many(bytes.min(self.capacity) as u32).await.expect("a pool is never closed")
        })
    }

    pub fn note_progress(&self) {
        if self.waiters.total() > 0 {
            *self.progress.lock() = Instant::now();
        }
    }

    /// Whether some wait while nobody gets anywhere. On a machine that is merely busy, every sender is slow but frames
    /// keep being completed.
    pub fn is_stuck(&self) -> bool {
        self.waiters.total() > 0 && self.progress.lock().elapsed() > Duration::from_secs(1)
    }

    /// Whether a connection may keep a lease that it merely expects to need again.
    pub fn is_plentiful(&self) -> bool {
        self.bytes.available_permits() > self.capacity / 2
    }
}

/// A sum whose parts each last as long as their [`Counted`].
#[derive(Default)]
pub struct Tally(AtomicUsize);

pub struct Counted<'a>(&'a Tally, usize);

impl Tally {
    pub fn add(&self, amount: usize) -> Counted<'_> {
        self.0.fetch_add(amount, Ordering::Relaxed);
        Counted(self, amount)
    }

    pub fn total(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

pub struct Budget {
    ordinary_frames: Pool,
    large_frames: Pool,
    /// For reading many small requests at once. Nobody waits for it.
    pub read_ahead: Pool,
    /// Replies that are in memory because their clients' sockets are full.
    pub unread_replies: Tally,
}

impl Budget {
    pub fn new(settings: &Settings) -> Self {
        let chosen = usize::try_from(settings.queued_max_request_bytes).ok().filter(|bytes| *bytes > 0);
        let frame_bytes = chosen.unwrap_or(FRAME_BYTES);
        Self {
            ordinary_frames: Pool::new(frame_bytes / 4),
            large_frames: Pool::new(frame_bytes - frame_bytes / 4),
            read_ahead: Pool::new(READ_AHEAD_BYTES.min(frame_bytes / 8)),
            unread_replies: Tally::default(),
        }
    }

    pub fn frames(&self, bytes: usize) -> &Pool {
        if bytes <= MAX_ORDINARY_FRAME_BYTES { &self.ordinary_frames } else { &self.large_frames }
    }
}
