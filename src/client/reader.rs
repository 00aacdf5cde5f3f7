//! Reads partitions from given offsets.

use std::collections::{BTreeMap, HashSet};
use std::mem::take;
use std::ops::{Bound, ControlFlow, Range};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchRequest;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;

use super::cluster::Ticket;
use super::error::check;
use super::offsets::isolation_level;
use super::{Client, ClientError, Offsets, Partition, Position, Result, by_topic};
use crate::batch::{Batch, BatchError, Record};
use crate::model::{Isolation, Outcome};

const PARTITION_BYTES: i32 = 1 << 20;
const FETCH_BYTES: i32 = 4 << 20;
/// Bounds the work of one request, so that reading many partitions takes time in proportion to their number.
const PARTITIONS_PER_FETCH: usize = 1000;
/// Leaders are awaited in turn, so an idle one delays a record from another by this much at most.
const IDLE_WAIT: Duration = Duration::from_millis(100);

/// Records from one partition, in batches whose transactions were not aborted.
struct Fetched {
    partition: Partition,
    wanted: Range<i64>,
    batches: Vec<Batch>,
}

pub struct Reader {
    isolation: Isolation,
    /// What is left to fetch. A partition leaves when nothing is.
    remaining: BTreeMap<Partition, Range<i64>>,
    /// The next fetch starts after this partition, so that a busy one cannot starve the others.
    last_served: Option<Partition>,
    /// Sent before the last replies' records were handed out, so that the broker works meanwhile.
    ahead: Vec<Ticket<FetchRequest>>,
    busy: bool,
    /// How many offsets have been passed.
    pub passed: u64,
    /// How many of those were deleted before they could be read.
    pub missed: u64,
}

impl Reader {
    /// Reads each partition from its start up to its end. Without ends it follows.
    pub fn new(starts: Offsets, ends: Option<&Offsets>, isolation: Isolation) -> Self {
        let ranges = starts.into_iter().map(|(partition, start)| {
            let end = ends.map_or(i64::MAX, |ends| ends[&partition]);
            (partition, start..end)
        });
        let remaining = ranges.filter(|(_, range)| !range.is_empty()).collect();
        Self { isolation, remaining, last_served: None, ahead: Vec::new(), busy: true, passed: 0, missed: 0 }
    }

    /// Follows these partitions too.
    pub fn follow(&mut self, starts: Offsets) {
        self.remaining.extend(starts.into_iter().map(|(partition, start)| (partition, start..i64::MAX)));
    }

    /// Takes the replies that were asked for ahead off their connections, for a client that goes on to other work.
    pub fn close(self, client: &mut Client) {
        self.ahead.into_iter().for_each(|ticket| _ = client.receive(ticket));
    }

    pub fn is_done(&self) -> bool {
        self.remaining.is_empty()
    }

    /// How many offsets are left, for a reader with ends.
    pub fn left(&self) -> u64 {
        self.remaining.values().map(|range| range.end.abs_diff(range.start)).fold(0, u64::saturating_add)
    }

    /// Fetches once, and visits the records that came, if any. After a `Break` the reader is spent.
    pub fn poll<E: From<ClientError>>(
        &mut self,
        client: &mut Client,
        mut visit: impl FnMut(&Partition, Record<'_>) -> Result<ControlFlow<()>, E>,
    ) -> Result<ControlFlow<()>, E> {
        for Fetched { partition, wanted, batches } in self.fetch(client)? {
            for batch in batches {
                let unreadable = |cause| unreadable(&partition, batch.header.base_offset, cause);
                for record in batch.contents().map_err(unreadable)?.records() {
                    let record = record.map_err(unreadable)?;
                    if wanted.contains(&record.offset) && visit(&partition, record)?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn fetch(&mut self, client: &mut Client) -> Result<Vec<Fetched>> {
        let mut fetched = Vec::new();
        client.retry(|client| {
            let tickets = if self.ahead.is_empty() { self.send(client)? } else { take(&mut self.ahead) };
            // Every reply is read, even after a failure, so that none is left on its connection.
            let outcomes: Vec<_> =
                tickets.into_iter().map(|ticket| self.receive(client, ticket, &mut fetched)).collect();
            match outcomes.into_iter().collect() {
                // The failure will come again, and the records that did arrive go first.
                Err(_) if !fetched.is_empty() => Ok(()),
                outcome => outcome,
            }
        })?;
        self.busy = !fetched.is_empty();
        if self.busy {
            self.ahead = self.send(client).unwrap_or_default();
        }
        Ok(fetched)
    }

    fn send(&mut self, client: &mut Client) -> Result<Vec<Ticket<FetchRequest>>> {
        let after = self.last_served.take();
        let later = self.remaining.range((after.as_ref().map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let turn = later.chain(&self.remaining).take(self.remaining.len().min(PARTITIONS_PER_FETCH));
        let entries = turn.map(|(partition, range)| {
            let entry = FetchPartition::default().with_partition(partition.index).with_fetch_offset(range.start);
            (partition, entry.with_partition_max_bytes(PARTITION_BYTES))
        });
        let entries: Vec<_> = entries.collect();
        self.last_served = entries.last().map(|(partition, _)| (*partition).clone());
        let wait = if self.busy { Duration::ZERO } else { IDLE_WAIT };
        let request = FetchRequest::default()
            .with_max_wait_ms(wait.as_millis() as i32)
            .with_min_bytes(1)
            .with_max_bytes(FETCH_BYTES)
            .with_isolation_level(isolation_level(self.isolation));
        let requests = client.by_leader(entries)?.into_iter().map(|(leader, entries)| {
            let topics = by_topic(entries, |name, list| FetchTopic::default().with_topic(name).with_partitions(list));
            client.send(&leader, &request.clone().with_topics(topics))
        });
        requests.collect()
    }

    fn receive(&mut self, client: &mut Client, ticket: Ticket<FetchRequest>, fetched: &mut Vec<Fetched>) -> Result<()> {
        let reply = client.receive(ticket)?;
        check(reply.error_code, &None, "fetch records")?;
        for topic in reply.responses {
            for data in topic.partitions {
                let partition = Partition::new(&topic.topic, data.partition_index);
                let Some(wanted) = self.remaining.get(&partition).cloned() else { continue };
                let (next, batches) = if data.error_code == ResponseError::OffsetOutOfRange.code() {
                    (self.skip_deleted(client, &partition, &wanted)?, Vec::new())
                } else {
                    check(data.error_code, &None, format_args!("read {partition}"))?;
                    visible_batches(data, wanted.start).map_err(|cause| unreadable(&partition, wanted.start, cause))?
                };
                if next == wanted.start {
                    continue;
                }
                self.passed += next.min(wanted.end).abs_diff(wanted.start);
                if next < wanted.end {
                    self.remaining.insert(partition.clone(), next..wanted.end);
                } else {
                    self.remaining.remove(&partition);
                }
                self.last_served = Some(partition.clone());
                fetched.push(Fetched { partition, wanted, batches });
            }
        }
        Ok(())
    }

    /// Returns the partition's first offset, if retention has moved it past the one wanted.
    fn skip_deleted(&mut self, client: &mut Client, partition: &Partition, wanted: &Range<i64>) -> Result<i64> {
        let start = client.offsets(std::slice::from_ref(partition), Position::Start, self.isolation)?[partition];
        if start <= wanted.start {
            let action = format_args!("read {partition} at offset {}", wanted.start);
            let reason = "it now ends before that; the topic may have been deleted and created again";
            return Err(ClientError::refused(action, ResponseError::OffsetOutOfRange, Some(reason)));
        }
        self.missed += start.min(wanted.end).abs_diff(wanted.start);
        Ok(start)
    }
}

fn unreadable(partition: &Partition, offset: i64, cause: BatchError) -> ClientError {
    ClientError::Unreadable { partition: partition.clone(), offset, cause }
}

/// Returns the offset to fetch next, and the batches that hold records for a consumer.
fn visible_batches(data: PartitionData, mut next: i64) -> Result<(i64, Vec<Batch>), BatchError> {
    let mut upcoming = data.aborted_transactions.unwrap_or_default();
    upcoming.sort_by_key(|transaction| std::cmp::Reverse(transaction.first_offset));
    let mut aborting = HashSet::new();
    let mut bytes = data.records.unwrap_or_default();
    let mut batches = Vec::new();
    loop {
        let batch = match Batch::take(&mut bytes) {
            // Kafka cuts a reply at its size limit, even within a batch.
            Err(BatchError::Truncated) => return Ok((next, batches)),
            batch => batch?,
        };
        let header = batch.header;
        next = next.max(header.next_offset());
        while let Some(begun) = upcoming.pop_if(|transaction| transaction.first_offset <= header.last_offset()) {
            aborting.insert(begun.producer_id.0);
        }
        if header.is_control() {
            if matches!(batch.read_marker(), Ok((Outcome::Abort, _))) {
                aborting.remove(&header.producer_id);
            }
        } else if !(header.is_transactional() && aborting.contains(&header.producer_id)) {
            batches.push(batch);
        }
    }
}
