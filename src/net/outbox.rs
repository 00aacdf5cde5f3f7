//! The replies that a connection has yet to send.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::budget::{Budget, Counted};
use super::stream::Stream;
use crate::broker::Payload;

/// No more requests start while this much is unsent, so a client that never reads holds little.
const MAX_UNSENT_BYTES: usize = 1 << 20;
const MAX_PIECES_PER_WRITE: usize = 64;
/// How much of a file is read at a time, where it cannot be sent directly.
const COPY_BYTES: usize = 256 << 10;

pub struct Outbox<'a> {
    budget: &'a Budget,
    pieces: VecDeque<Payload>,
    /// How much of the first piece has been sent.
    sent_of_first: usize,
    unsent_bytes: usize,
    /// The size of the pieces that are in memory.
    memory_bytes: usize,
    /// TLS may hold back the end of what it was given.
    unflushed: bool,
    /// Set while the socket takes no more.
    blocked: Option<Counted<'a>>,
}

impl<'a> Outbox<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        let (pieces, sent_of_first, unsent_bytes, memory_bytes, unflushed, blocked) = Default::default();
        Self { budget, pieces, sent_of_first, unsent_bytes, memory_bytes, unflushed, blocked }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && !self.unflushed
    }

    pub fn is_full(&self) -> bool {
        self.unsent_bytes >= MAX_UNSENT_BYTES || self.blocked.is_some()
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    /// Whether this holds a real part of the unread replies, and they come to more than `limit_bytes`.
    pub fn is_over(&self, limit_bytes: usize) -> bool {
        const OWN_BYTES: usize = 16 << 10;
        self.is_blocked() && self.memory_bytes > OWN_BYTES && self.budget.unread_replies.total() > limit_bytes
    }

    pub fn push(&mut self, pieces: Vec<Payload>) {
        self.unsent_bytes += pieces.iter().map(Payload::len).sum::<usize>();
        self.memory_bytes += pieces.iter().map(memory_bytes).sum::<usize>();
        self.pieces.extend(pieces);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.budget);
    }

    /// Makes one write, of a file or of all the pieces before the next file.
    pub fn poll_write(&mut self, context: &mut Context<'_>, stream: &mut impl Stream) -> Poll<io::Result<()>> {
        let outcome = self.poll_next(context, stream);
        self.blocked = outcome.is_pending().then(|| self.budget.unread_replies.add(self.memory_bytes));
        outcome
    }

    fn poll_next(&mut self, context: &mut Context<'_>, stream: &mut impl Stream) -> Poll<io::Result<()>> {
        let count = match self.pieces.front() {
            None => return Pin::new(stream).poll_flush(context).map_ok(|()| self.unflushed = false),
            Some(Payload::File(file)) => match ready!(stream.poll_send_file(context, file, self.sent_of_first)) {
                Some(sent) => sent?,
                None => {
                    let (start, rest) = file.split_at(COPY_BYTES);
                    let start = start.read().map_err(io::Error::other)?;
                    self.pieces.pop_front();
                    rest.into_iter().for_each(|rest| self.pieces.push_front(Payload::File(rest)));
                    self.memory_bytes += start.len();
                    self.pieces.push_front(Payload::Memory(start));
                    return self.poll_next(context, stream);
                }
            },
            Some(Payload::Memory(_)) => {
                let mut slices = [IoSlice::new(&[]); MAX_PIECES_PER_WRITE];
                let mut filled = 0;
                for (slice, piece) in slices.iter_mut().zip(&self.pieces) {
                    let Payload::Memory(bytes) = piece else { break };
                    *slice = IoSlice::new(bytes);
                    filled += 1;
                }
                slices[0].advance(self.sent_of_first);
                ready!(Pin::new(&mut *stream).poll_write_vectored(context, &slices[..filled]))?
            }
        };
        if count == 0 {
            return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
        }
        self.unflushed = stream.holds_back_writes();
        self.unsent_bytes -= count;
        self.sent_of_first += count;
        while let Some(piece) = self.pieces.pop_front_if(|piece| piece.len() <= self.sent_of_first) {
            self.sent_of_first -= piece.len();
            self.memory_bytes -= memory_bytes(&piece);
        }
        Poll::Ready(Ok(()))
    }
}

fn memory_bytes(piece: &Payload) -> usize {
    if let Payload::Memory(bytes) = piece { bytes.len() } else { 0 }
}
