//! Shares out the memory and the threads that checking compressed batches takes.
//!
//! A batch does not say how large its records are, so it gets a little room first, and more each time that is too little.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::{block_in_place, coop};

use super::produce::Destination;
use super::{Broker, ProduceError, Written};
use crate::batch::{Batch, BatchError, Codec, MAX_DECOMPRESSED_BYTES};

/// Within both of these, a batch takes about a millisecond at most, and is checked on its connection's thread.
const QUICK_BATCH_BYTES: usize = 64 << 10;
const QUICK_ROOM_BYTES: usize = 1 << 20;
/// The rooms that are lent from the pool. A batch that needs more than the last waits for its turn at the full limit.
const ROOMS_BYTES: [usize; 2] = [4 << 20, 16 << 20];
const POOL_BYTES: usize = 32 << 20;
const LIKELY_RATIO: usize = 4;

pub struct Decompression {
    pool: Semaphore,
    turn: Semaphore,
}

impl Default for Decompression {
    fn default() -> Self {
        Self { pool: Semaphore::new(POOL_BYTES), turn: Semaphore::new(1) }
    }
}

impl Broker {
    /// Checks a client's batch and appends it.
    pub async fn produce(
        self: &Arc<Self>,
        destination: Destination<'_>,
        batch: Batch,
    ) -> Result<Written, ProduceError> {
        if batch.header.attributes.codec() == Ok(Codec::None) {
            return self.produce_within(destination, batch, 0);
        }
        let attempt = |room_bytes| match self.produce_within(destination, batch.clone(), room_bytes) {
            Err(ProduceError::Batch(BatchError::DecompressesTooLarge)) => None,
            outcome => Some(outcome),
        };
        // One request can hold thousands of batches.
        coop::consume_budget().await;
        if let Some(outcome) = (batch.size() < QUICK_BATCH_BYTES).then(|| attempt(QUICK_ROOM_BYTES)).flatten() {
            return outcome;
        }
        let with_borrowed_room = async {
            for room_bytes in ROOMS_BYTES.into_iter().filter(|bytes| *bytes >= LIKELY_RATIO * batch.size()) {
                let _room = self.decompression.pool.acquire_many(room_bytes as u32).await;
                if let Some(outcome) = block_in_place(|| attempt(room_bytes)) {
                    return outcome;
                }
            }
            let _turn = self.decompression.turn.acquire().await;
            block_in_place(|| self.produce_within(destination, batch.clone(), MAX_DECOMPRESSED_BYTES))
        };
        // On the heap, so that the usual request's future stays small.
        Box::pin(with_borrowed_room).await
    }
}
