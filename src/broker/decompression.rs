//! Shares out the memory and the threads that checking compressed batches takes.
//!
//! A batch does not say how large its records are, so it gets a little room first, and more each time that is too little.

use tokio::sync::Semaphore;
use tokio::task::{block_in_place, coop};

use super::lock::Lock;
use crate::batch::MAX_DECOMPRESSED_BYTES;

/// Within both of these, a batch takes about a millisecond at most, and is checked on its connection's thread.
const QUICK_BATCH_BYTES: usize = 64 << 10;
const QUICK_ROOM_BYTES: usize = 1 << 20;
/// The rooms that are lent from the pool. A batch that needs more than the last waits for its turn at the full limit.
const ROOMS_BYTES: [usize; 2] = [4 << 20, 16 << 20];
const POOL_BYTES: usize = 32 << 20;
const LIKELY_RATIO: usize = 4;

/// Held while a lookup or a dead letter decompresses a stored batch, which may be of the largest size. It comes before
/// any partition's lock.
pub static STORED_BATCH: Lock<()> = Lock::new(());

pub struct Decompression {
    pool: Semaphore,
    turn: Semaphore,
}

impl Default for Decompression {
    fn default() -> Self {
        Self { pool: Semaphore::new(POOL_BYTES), turn: Semaphore::new(1) }
    }
}

impl Decompression {
    /// Runs `attempt` with ever more room, until it is content or has had the most.
    pub async fn lend<R>(
        &self,
        batch_bytes: usize,
        attempt: impl Fn(usize) -> R,
        wants_more: impl Fn(&R) -> bool,
    ) -> R {
        let within = |room_bytes| Some(attempt(room_bytes)).filter(|outcome| !wants_more(outcome));
        // One request can hold thousands of batches.
        coop::consume_budget().await;
        if let Some(outcome) = (batch_bytes < QUICK_BATCH_BYTES).then(|| within(QUICK_ROOM_BYTES)).flatten() {
            return outcome;
        }
        let with_borrowed_room = async {
            for room_bytes in ROOMS_BYTES.into_iter().filter(|bytes| *bytes >= LIKELY_RATIO * batch_bytes) {
                let _room = self.pool.acquire_many(room_bytes as u32).await;
                if let Some(outcome) = block_in_place(|| within(room_bytes)) {
                    return outcome;
                }
            }
            let _turn = self.turn.acquire().await;
            block_in_place(|| attempt(MAX_DECOMPRESSED_BYTES))
        };
        // On the heap, so that the usual request's future stays small.
        Box::pin(with_borrowed_room).await
    }
}
