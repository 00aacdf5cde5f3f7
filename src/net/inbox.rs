//! The requests that a connection has received and not yet started.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::api::{Incoming, Pipeline, Refusal};

const SIZE_BYTES: usize = size_of::<i32>();
/// A connection's buffer starts small, and doubles while reads fill it.
const MIN_READ_BYTES: usize = 4 << 10;
const MAX_READ_BYTES: usize = 256 << 10;
/// Reading pauses while this much is waiting to start.
const MAX_WAITING_BYTES: usize = 1 << 20;
/// A buffer that grew beyond this for one frame is not kept for the next.
const MAX_KEPT_BUFFER_BYTES: usize = 2 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("it sent a frame of {0} bytes, which cannot be a Kafka request")]
    TooSmall(i32),
    #[error("it speaks {0}, but this is a plain Kafka port")]
    OtherProtocol(&'static str),
    #[error("it sent a frame of {size} bytes, over socket.request.max.bytes ({limit})")]
    TooLarge { size: i32, limit: i32 },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub struct Inbox {
    buffer: BytesMut,
    read_bytes: usize,
    /// How much the frame at the start of the buffer still lacks, if that is known.
    missing_bytes: usize,
    max_frame_bytes: i32,
    waiting: VecDeque<Incoming>,
    waiting_bytes: usize,
}

impl Inbox {
    pub fn new(max_frame_bytes: i32) -> Self {
        let (buffer, waiting) = Default::default();
        Self { buffer, read_bytes: MIN_READ_BYTES, missing_bytes: 0, max_frame_bytes, waiting, waiting_bytes: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.waiting_bytes >= MAX_WAITING_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn take_if(&mut self, may_start: impl FnOnce(&Incoming) -> bool) -> Option<Incoming> {
        let request = self.waiting.pop_front_if(|request| may_start(request))?;
        self.waiting_bytes -= request.size();
        Some(request)
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
        self.waiting_bytes = 0;
    }

    /// Reads once, and gives the number of bytes, which is 0 at the end of the stream.
    pub fn poll_read(&mut self, context: &mut Context<'_>, socket: &mut TcpStream) -> Poll<io::Result<usize>> {
        ready!(socket.poll_read_ready(context))?;
        // Earlier frames have usually been dropped by now, and then this reuses their memory.
        let spare = self.buffer.capacity() - self.buffer.len();
        if spare < self.missing_bytes.max(self.read_bytes / 2) {
            self.buffer.reserve(self.missing_bytes.max(self.read_bytes));
        }
        let count = ready!(pin!(socket.read_buf(&mut self.buffer)).poll(context))?;
        if self.buffer.len() == self.buffer.capacity() {
            self.read_bytes = (2 * self.read_bytes).min(MAX_READ_BYTES);
        }
        Poll::Ready(Ok(count))
    }

    /// Queues every whole frame that has been read.
    pub fn cut_frames(&mut self, pipeline: &Pipeline) -> Result<(), FrameError> {
        self.missing_bytes = 0;
        while let Some(&prefix) = self.buffer.first_chunk() {
            let size = self.check_size(prefix)?;
            let received = &self.buffer[SIZE_BYTES..];
            if received.len() < size {
                if received.len() >= Incoming::MIN_BYTES {
                    Incoming::admit(received, size).inspect_err(|_| note_client_id(received, pipeline))?;
                    self.missing_bytes = size - received.len();
                }
                break;
            }
            self.buffer.advance(SIZE_BYTES);
            let frame = self.buffer.split_to(size).freeze();
            if size > MAX_KEPT_BUFFER_BYTES {
                self.buffer = BytesMut::from(&self.buffer[..]);
            }
            let request =
                Incoming::arrive(frame.clone(), pipeline).inspect_err(|_| note_client_id(&frame, pipeline))?;
            self.waiting_bytes += size;
            self.waiting.push_back(request);
        }
        Ok(())
    }

    fn check_size(&self, prefix: [u8; SIZE_BYTES]) -> Result<usize, FrameError> {
        let size = i32::from_be_bytes(prefix);
        if size < Incoming::MIN_BYTES as i32 {
            return Err(FrameError::TooSmall(size));
        }
        if size <= self.max_frame_bytes {
            return Ok(size as usize);
        }
        Err(match &prefix {
            [0x16, 0x03, ..] => FrameError::OtherProtocol("TLS"),
            b"GET " | b"POST" | b"PUT " | b"HEAD" => FrameError::OtherProtocol("HTTP"),
            _ => FrameError::TooLarge { size, limit: self.max_frame_bytes },
        })
    }
}

/// Every version of every request has the client id in the same place, so even a refused one can be named in the log.
fn note_client_id(frame: &[u8], pipeline: &Pipeline) {
    let mut rest = &frame[Incoming::MIN_BYTES..];
    if let Some(client_id) = rest.try_get_u16().ok().and_then(|length| rest.get(..length.into())) {
        pipeline.connection.identify(&String::from_utf8_lossy(client_id));
    }
}
