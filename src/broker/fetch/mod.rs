//! Reading records, with long polling.

mod reader;
mod sessions;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

pub(super) use self::reader::MAX_COPIED_BYTES;
pub use self::sessions::{SessionError, Sessions};
use super::{Broker, LiveTopic, PartitionError, TopicRef};
use crate::disk::FileSlice;
use crate::model::Isolation;
use crate::partition::{AbortedTransaction, Offsets};

/// Finds a topic for a client. It is asked at every read, since a session outlives the request that named its topics.
pub type Admit<'a> = dyn Fn(&TopicRef) -> Result<Arc<LiveTopic>, PartitionError> + Sync + 'a;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FetchKey {
    pub topic: TopicRef,
    pub partition: i32,
}

/// Where a client wants to read a partition from, and how much.
#[derive(Clone, Copy, Debug)]
pub struct FetchPosition {
    pub offset: i64,
    pub max_bytes: usize,
    pub leader_epoch: Option<i32>,
}

pub struct FetchRequest {
    /// The node that is asked.
    pub node: i32,
    pub session_id: i32,
    pub session_epoch: i32,
    pub by_topic_id: bool,
    /// In a session, only the partitions that are new or have moved.
    pub partitions: Vec<(FetchKey, FetchPosition)>,
    pub forgotten: Vec<FetchKey>,
    pub isolation: Isolation,
    pub min_bytes: usize,
    pub max_bytes: usize,
    pub max_wait: Duration,
}

/// Whole batches, as they are stored.
pub enum Payload {
    Memory(Bytes),
    File(FileSlice),
}

impl Payload {
    pub fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File(slice) => slice.len(),
        }
    }
}

pub struct Fetched {
    pub offsets: Offsets,
    pub records: Option<Payload>,
    pub aborted: Vec<AbortedTransaction>,
}

pub struct FetchReply {
    /// 0 when there is no session.
    pub session_id: i32,
    pub partitions: Vec<(FetchKey, Result<Fetched, PartitionError>)>,
}

impl Broker {
    /// Waits for enough records, the request's deadline, or `interrupt`, whichever is first.
    pub async fn fetch(
        self: &Arc<Self>,
        mut request: FetchRequest,
        admit: &Admit<'_>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<FetchReply, SessionError> {
        let settings = self.settings();
        let cache_slots = settings.max_incremental_fetch_session_cache_slots as usize;
        let (session_id, mut reader) = self.fetch_sessions.lock().check_out(&request, cache_slots)?;
        request.max_bytes = request.max_bytes.min(settings.fetch_max_bytes as usize);
        request.min_bytes = request.min_bytes.min(request.max_bytes);

        let mut poll = reader.start(&mut request);
        poll.read(admit);
        if !poll.is_satisfied() && !request.max_wait.is_zero() {
            let mut time_is_up = pin!(tokio::time::timeout(request.max_wait, interrupt));
            let mut waiting = true;
            while waiting && !poll.is_satisfied() {
                tokio::select! {
                    biased;
                    _ = &mut time_is_up => waiting = false,
                    () = poll.wait() => {}
                }
                poll.read(admit);
            }
        }
        let partitions = poll.finish();
        Ok(FetchReply { session_id: self.fetch_sessions.lock().check_in(session_id, reader), partitions })
    }
}
