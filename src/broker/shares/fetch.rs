//! Reads batches outside the control lock, then locks what is still available in them.

use std::collections::HashSet;
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{DeliveryError, ShareTurn, policy};
use crate::batch::Header;
use crate::broker::fetch::MAX_COPIED_BYTES;
use crate::broker::partitions::PartitionCell;
use crate::broker::watch::Watch;
use crate::broker::{Broker, OffsetQuery, PartitionError, TopicRef, clock};
use crate::config::OffsetReset;
use crate::model::{Isolation, TopicPartition};
use crate::partition::{AbortedTransaction, Offsets};
use crate::share::{Acquired, Demand, ShareError, SharePartition, Span};

/// A read starts with this much and doubles until it has the records wanted, which is usually far below `max_bytes`.
const FIRST_READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub struct ShareFetchLimits {
    pub max_records: usize,
    pub exact: bool,
    pub max_bytes: usize,
    pub max_wait: Duration,
}

pub struct SharedRecords {
    /// The whole batches that hold the acquired offsets.
    pub batches: Bytes,
    pub acquired: Vec<Acquired>,
}

/// Batches read from the log, with each one's offsets and its place in `bytes`.
#[derive(Default)]
struct Stretch {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    places: Vec<Range<usize>>,
}

impl Broker {
    /// Waits until some partition of the session has records for this member or fails, or time is up.
    pub async fn fetch_shared(
        self: &Arc<Self>,
        turn: &ShareTurn,
        (added, forgotten): (&[TopicPartition], &[TopicPartition]),
        mut limits: ShareFetchLimits,
        admit: impl Fn(TopicPartition) -> Result<(), PartitionError>,
        interrupt: impl Future<Output = ()>,
    ) -> Vec<(TopicPartition, Result<SharedRecords, DeliveryError>)> {
        // Those that exist are few enough to keep. The others are reported once.
        let (added, unknown): (Vec<_>, Vec<_>) = added.iter().partition(|id| self.cell(**id).is_ok());
        let mut partitions = self.share_sessions.lock().partitions(turn, &added, forgotten);
        partitions.splice(..0, unknown);
        let mut found = Vec::new();
        if turn.closes() || partitions.is_empty() || limits.max_records == 0 {
            return found;
        }
        limits.max_bytes = limits.max_bytes.min(self.settings().fetch_max_bytes as usize).min(MAX_COPIED_BYTES);
        let mut time_is_up = pin!(tokio::time::timeout(limits.max_wait, interrupt));
        loop {
            let watch = Arc::<Watch>::default();
            for &partition in &partitions {
                let deliver = || {
                    admit(partition)
                        .map_or_else(|error| Err(error.into()), |()| self.deliver(turn, partition, limits, &watch))
                };
                let topic = self.topic(&TopicRef::Id(partition.topic));
                let Some(outcome) = deliver().transpose() else {
                    if topic.is_ok_and(|topic| topic.has_moved()) {
                        watch.tell(0, false);
                    }
                    continue;
                };
                if let Ok(records) = &outcome {
                    let count: usize = records.acquired.iter().map(|each| each.offsets.clone().count()).sum();
                    limits.max_records = limits.max_records.saturating_sub(count);
                    limits.max_bytes = limits.max_bytes.saturating_sub(records.batches.len());
                }
                found.push((partition, outcome));
                if limits.max_records == 0 || limits.max_bytes == 0 {
                    break;
                }
            }
            if !found.is_empty() {
                // A start offset or a release that these records follow from has to be durable first.
                if let Err(failure) = self.with_control(|_, _| Ok::<_, DeliveryError>(())).await {
                    found.iter_mut().for_each(|(_, outcome)| *outcome = Err(failure.clone()));
                }
                return found;
            }
            tokio::select! {
                biased;
                _ = &mut time_is_up => return found,
                () = watch.wait() => {}
            }
        }
    }

    /// Locks records of one partition. If there are none, `watch` hears when there may be.
    fn deliver(
        self: &Arc<Self>,
        turn: &ShareTurn,
        partition: TopicPartition,
        limits: ShareFetchLimits,
        watch: &Arc<Watch>,
    ) -> Result<Option<SharedRecords>, DeliveryError> {
        let (key, policy, cell) = (turn.key(partition), policy(&turn.config), self.cell(partition)?);
        let offsets = cell.with_watch(Some((watch, 0)), |partition| partition.offsets())?;
        let isolation = turn.config.share_isolation_level;
        let mut lost_at = None;
        loop {
            let from = self.next_to_deliver(turn, &key, offsets)?;
            // Reading the same place again would find the same nothing.
            let Some(from) = from.filter(|from| *from < offsets.visible_end(isolation) && Some(*from) != lost_at)
            else {
                return Ok(None);
            };
            let stretch = match Stretch::read(&cell, from, isolation, limits) {
                // The log start has just moved, which the watch has heard.
                Err(PartitionError::OffsetOutOfRange) => return Ok(None),
                read => read?,
            };

            let mut control = self.control.lock();
            // A session is closed before its records are released, so none can be locked after that.
            if !self.share_sessions.lock().is_open(turn) {
                return Ok(None);
            }
            let demand = Demand { holder: turn.holder, max_records: limits.max_records, exact: limits.exact };
            let step = control.state.shares.acquire(&key, from, &stretch.spans, demand, &policy, clock::now())?;
            let acquired = control.commit(self, step)?;
            drop(control);
            if !acquired.is_empty() {
                return Ok(Some(stretch.around(acquired)));
            }
            // Another member was quicker, or there were only markers here.
            lost_at = Some(from);
        }
    }

    fn next_to_deliver(
        self: &Arc<Self>,
        turn: &ShareTurn,
        key: &SharePartition,
        offsets: Offsets,
    ) -> Result<Option<i64>, DeliveryError> {
        let policy = policy(&turn.config);
        let mut control = self.control.lock();
        if control.state.shares.next_available(key, &policy) == Err(ShareError::NotStarted) {
            drop(control);
            let start = match turn.config.share_auto_offset_reset {
                OffsetReset::Earliest => offsets.log_start,
                OffsetReset::Latest => offsets.high_watermark,
                OffsetReset::ByDuration { millis } => {
                    let since_ms = clock::now().wall_ms.saturating_sub(millis);
                    let (topic, query) =
                        (self.topic(&TopicRef::Id(key.partition.topic))?, OffsetQuery::AtOrAfter(since_ms));
                    let found = topic.find_offset(key.partition.partition, query, Isolation::ReadUncommitted)?;
                    found.map_or(offsets.high_watermark, |(found, _)| found.offset)
                }
            };
            control = self.control.lock();
            let state = &control.state;
            if state.groups.is_share_group(&key.group)
                && state.topics.by_id(key.partition.topic).is_some()
                && state.shares.next_available(key, &policy).is_err()
            {
                let step = state.shares.start_at(key.clone(), start);
                control.commit(self, step)?;
            }
        }
        let step = control.state.shares.follow_log_start(key, offsets.log_start);
        control.commit(self, step)?;
        Ok(control.state.shares.next_available(key, &policy)?)
    }
}

impl Stretch {
    fn read(
        cell: &PartitionCell,
        from: i64,
        isolation: Isolation,
        limits: ShareFetchLimits,
    ) -> Result<Self, PartitionError> {
        let mut stretch = Self::default();
        let (mut next, mut read_bytes) = (from, FIRST_READ_BYTES);
        while next - from < limits.max_records as i64 {
            let max_bytes = read_bytes.min(limits.max_bytes.saturating_sub(stretch.bytes.len()));
            let read =
                cell.with(|partition| partition.read(next, max_bytes, stretch.spans.is_empty(), isolation))??;
            match read.records {
                Some(slice) => stretch.add(slice.read()?, &read.aborted),
                None if read.has_more && max_bytes == read_bytes => {}
                None => break,
            }
            (next, read_bytes) = (read.next_offset, 2 * read_bytes.min(MAX_COPIED_BYTES));
        }
        Ok(stretch)
    }

    fn add(&mut self, batches: Bytes, aborted: &[AbortedTransaction]) {
        let (mut upcoming, mut aborting) = (aborted.iter().peekable(), HashSet::new());
        let mut position = self.bytes.len();
        self.bytes.extend_from_slice(&batches);
        while let Some(Ok(header)) = self.bytes.get(position..).map(Header::parse) {
            while let Some(begun) = upcoming.next_if(|next| next.first_offset <= header.last_offset()) {
                aborting.insert(begun.producer_id);
            }
            if header.is_control() {
                aborting.remove(&header.producer_id);
            }
            let is_aborted = header.is_transactional() && aborting.contains(&header.producer_id);
            let deliverable = !header.is_control() && !is_aborted;
            self.spans.push(Span { offsets: header.base_offset..=header.last_offset(), deliverable });
            self.places.push(position..position + header.size());
            position += header.size();
        }
    }

    /// Keeps the batches from the first acquired offset to the last.
    fn around(self, acquired: Vec<Acquired>) -> SharedRecords {
        let place = |offset: i64| &self.places[self.spans.partition_point(|span| *span.offsets.end() < offset)];
        let (first, last) = (*acquired[0].offsets.start(), *acquired[acquired.len() - 1].offsets.end());
        let kept = place(first).start..place(last).end;
        SharedRecords { batches: Bytes::from(self.bytes).slice(kept), acquired }
    }
}
