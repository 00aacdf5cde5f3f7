//! The replies that a connection has yet to send.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;
use tokio::net::TcpStream;

use crate::broker::Payload;
use crate::disk::FileSlice;

/// No more requests start while this much is unsent, so a client that never reads holds little.
const MAX_UNSENT_BYTES: usize = 1 << 20;
const MAX_PIECES_PER_WRITE: usize = 64;

#[derive(Default)]
pub struct Outbox {
    pieces: VecDeque<Payload>,
    /// How much of the first piece has been sent.
    sent_of_first: usize,
    unsent_bytes: usize,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.unsent_bytes >= MAX_UNSENT_BYTES
    }

    pub fn push(&mut self, pieces: Vec<Payload>) {
        self.unsent_bytes += pieces.iter().map(Payload::len).sum::<usize>();
        self.pieces.extend(pieces);
    }

    /// Makes one write, of a file or of all the pieces before the next file.
    pub fn poll_write(&mut self, context: &mut Context<'_>, socket: &mut TcpStream) -> Poll<io::Result<()>> {
        let count = if let Some(Payload::File(file)) = self.pieces.front() {
            ready!(poll_send_file(context, socket, file, self.sent_of_first))?
        } else {
            let mut slices = [IoSlice::new(&[]); MAX_PIECES_PER_WRITE];
            let mut filled = 0;
            for (slice, piece) in slices.iter_mut().zip(&self.pieces) {
                let Payload::Memory(bytes) = piece else { break };
                *slice = IoSlice::new(bytes);
                filled += 1;
            }
            slices[0].advance(self.sent_of_first);
            ready!(Pin::new(socket).poll_write_vectored(context, &slices[..filled]))?
        };
        if count == 0 {
            return Poll::Ready(Err(io::ErrorKind::WriteZero.into()));
        }
        self.unsent_bytes -= count;
        self.sent_of_first += count;
        while let Some(piece) = self.pieces.pop_front_if(|piece| piece.len() <= self.sent_of_first) {
            self.sent_of_first -= piece.len();
        }
        Poll::Ready(Ok(()))
    }
}

fn poll_send_file(
    context: &mut Context<'_>,
    socket: &TcpStream,
    file: &FileSlice,
    skip: usize,
) -> Poll<io::Result<usize>> {
    use std::os::fd::AsFd;
    loop {
        ready!(socket.poll_write_ready(context))?;
        match socket.try_io(tokio::io::Interest::WRITABLE, || file.send_to(socket.as_fd(), skip)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            sent => return Poll::Ready(sent),
        }
    }
}
