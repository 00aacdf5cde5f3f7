//! Requests that name, or are answered with, a great many things.
//!
//! Such a request can take a hundred megabytes and a second, so they take turns and leave their thread to others.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use kafka_protocol::protocol::Encodable;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::{block_in_place, coop};

use super::Call;

/// A request with no more values than this is light. A Fetch of 4,000 partitions has about as many.
pub const MAX_LIGHT_FIELDS: usize = 30_000;
const MAX_LIGHT_REPLY_BYTES: usize = 1 << 20;
/// The configs of 10,000 topics take two thirds of this.
const MAX_REPLY_BYTES: usize = 24 << 20;

#[derive(Default)]
pub struct Weight {
    turn: Option<OwnedSemaphorePermit>,
    reply_bytes: usize,
}

impl Call<'_> {
    /// Counts an item that was added to a reply whose size the request's own does not bound. If this gives `false`,
    /// the handler must stop: the connection is closed instead of answered.
    pub async fn may_go_on_after(&self, item: Option<&(impl Encodable + Sync)>) -> bool {
        let item_bytes = item.and_then(|item| item.compute_size(self.version).ok()).unwrap_or(0);
        let (before, after) = {
            let reply_bytes = &mut self.weight.lock().reply_bytes;
            (std::mem::replace(reply_bytes, *reply_bytes + item_bytes), *reply_bytes)
        };
        if before > MAX_REPLY_BYTES {
            self.close_connection(format!("the reply would be over {MAX_REPLY_BYTES} bytes. Ask for less at a time"));
            return false;
        }
        if after > MAX_LIGHT_REPLY_BYTES {
            self.take_turn().await;
        }
        coop::consume_budget().await;
        true
    }

    /// Runs a heavy request. Its turn ends when it first waits, as a fetch or a join may for minutes.
    pub(super) async fn run_heavy<R>(&self, work: impl Future<Output = R>) -> R {
        // Until then its frame keeps the room that it was read into.
        let was_writing = self.pipeline.is_writing();
        self.pipeline.set_writing(true);
        self.take_turn().await;
        self.pipeline.set_writing(was_writing);

        let mut work = pin!(work);
        poll_fn(|context| {
            let outcome = block_in_place(|| work.as_mut().poll(context));
            let weight = &mut *self.weight.lock();
            weight.turn.take_if(|_| weight.reply_bytes <= MAX_LIGHT_REPLY_BYTES);
            outcome
        })
        .await
    }

    async fn take_turn(&self) {
        if self.weight.lock().turn.is_none() {
            let turn = Arc::clone(&self.broker.heavy_turn).acquire_owned().await;
            self.weight.lock().turn = turn.ok();
        }
    }
}
