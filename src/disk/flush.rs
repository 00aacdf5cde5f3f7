//! Sharing one flush of a drive's cache between the files that are being synced.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

/// Flushes are numbered from 1.
#[derive(Default)]
pub struct Flushes {
    last_started: AtomicU64,
    /// Held during a flush.
    last_succeeded: Mutex<u64>,
}

impl Flushes {
    /// Returns once a flush that started after this call has succeeded: somebody else's, or else `flush`.
    pub fn share(&self, flush: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let too_early = self.last_started.load(Ordering::SeqCst);
        let mut last_succeeded = self.last_succeeded.lock();
        if *last_succeeded <= too_early {
            let number = self.last_started.fetch_add(1, Ordering::SeqCst) + 1;
            flush()?;
            *last_succeeded = number;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_returns_before_a_flush_has_covered_their_write() {
        let (flushes, written, flushed) = (Flushes::default(), AtomicU64::new(0), AtomicU64::new(0));
        let flush = || {
            let covered = written.load(Ordering::SeqCst);
            std::thread::yield_now();
            flushed.store(covered, Ordering::SeqCst);
            Ok(())
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for _ in 0..20 {
                        let write = written.fetch_add(1, Ordering::SeqCst) + 1;
                        flushes.share(flush).unwrap();
                        assert!(flushed.load(Ordering::SeqCst) >= write);
                    }
                });
            }
        });
        assert!(flushes.share(|| Err(io::ErrorKind::Other.into())).is_err());
    }
}
