//! A client's socket, with or without TLS.

use std::io;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::server::TlsStream;

use crate::disk::FileSlice;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {
    /// Ready when a read may give something, so that no buffer is made for a silent client.
    fn poll_readable(&self, _context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Whether some of what was written will leave only with a flush.
    fn holds_back_writes(&self) -> bool {
        false
    }

    /// Sends some of the bytes after the first `skip` without copying them, or gives `None` if this stream cannot.
    fn poll_send_file(&self, _: &mut Context<'_>, _file: &FileSlice, _skip: usize) -> Poll<Option<io::Result<usize>>> {
        Poll::Ready(None)
    }
}

impl Stream for Box<TlsStream<TcpStream>> {
    fn holds_back_writes(&self) -> bool {
        self.get_ref().1.wants_write()
    }
}

impl Stream for TcpStream {
    fn poll_readable(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_read_ready(context)
    }

    #[cfg(target_os = "linux")]
    fn poll_send_file(
        &self,
        context: &mut Context<'_>,
        file: &FileSlice,
        skip: usize,
    ) -> Poll<Option<io::Result<usize>>> {
        use std::os::fd::AsFd;
        loop {
            let ready = std::task::ready!(self.poll_write_ready(context));
            match ready.and_then(|()| self.try_io(tokio::io::Interest::WRITABLE, || file.send_to(self.as_fd(), skip))) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                sent => return Poll::Ready(Some(sent)),
            }
        }
    }
}
