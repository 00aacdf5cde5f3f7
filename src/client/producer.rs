//! An idempotent producer: each record is stored once and in order, whatever is retried.
//!
//! Records gather in one open batch per partition. A round seals them all and sends each leader one request. Several
//! rounds are in flight at once; when one fails, the rest are collected and what failed is sent again in order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use kafka_protocol::messages::{InitProducerIdRequest, ProduceRequest};

use super::cluster::Ticket;
use super::error::{check, incomplete};
use super::{Client, ClientError, Config, Partition, Result, by_topic};
use crate::batch::{Builder, Codec, Header, Record};

const BATCH_BYTES: usize = 512 << 10;
const ROUND_BYTES: usize = 4 << 20;
/// A broker recognises a repeat among a producer's last five batches only.
const ROUNDS_IN_FLIGHT: usize = 5;
/// The most that a record's lengths, offset and timestamp add to its contents.
const RECORD_OVERHEAD_BYTES: usize = 36;

/// Names a partition that a producer writes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaneId(usize);

struct Lane {
    partition: Partition,
    batch_bytes: usize,
    open: Option<Open>,
    /// How many records were appended, which numbers the next.
    appended: i64,
    /// From each record number on, the offset is that number plus the shift. Only another writer adds entries.
    shifts: Vec<(i64, i64)>,
}

struct Open {
    builder: Builder,
    first_record: i64,
    lines: (u64, u64),
}

struct Sealed {
    lane: LaneId,
    first_record: i64,
    record_count: u64,
    lines: (u64, u64),
    bytes: Bytes,
}

/// A round's batches and its requests. A request that could not be sent shows as batches without an answer.
struct Round {
    batches: Vec<Sealed>,
    tickets: Vec<Result<Ticket<ProduceRequest>>>,
}

pub struct Producer {
    header: Header,
    codec: Codec,
    lanes: Vec<Lane>,
    open_lanes: Vec<LaneId>,
    open_bytes: usize,
    in_flight: VecDeque<Round>,
    acknowledged: u64,
}

impl Producer {
    pub fn new(client: &mut Client, codec: Codec) -> Result<Self> {
        let request =
            InitProducerIdRequest::default().with_transactional_id(None).with_transaction_timeout_ms(i32::MAX);
        let header = client.retry(|client| {
            let reply = client.call_any(&request)?;
            check(reply.error_code, &None, "get a producer id")?;
            Ok(Header { producer_id: reply.producer_id.0, producer_epoch: reply.producer_epoch, ..Header::default() })
        })?;
        Ok(Self {
            header,
            codec,
            lanes: Vec::new(),
            open_lanes: Vec::new(),
            open_bytes: 0,
            in_flight: VecDeque::new(),
            acknowledged: 0,
        })
    }

    /// Starts writing to a partition, in batches that a topic with these configs accepts.
    pub fn lane(&mut self, partition: Partition, configs: &[Config]) -> LaneId {
        let limit = Config::value_in(configs, "max.message.bytes").and_then(|limit| limit.parse::<usize>().ok());
        // Compression makes some data a little larger.
        let batch_bytes = limit.map_or(BATCH_BYTES, |limit| BATCH_BYTES.min(limit / 4 * 3));
        self.lanes.push(Lane { partition, batch_bytes, open: None, appended: 0, shifts: Vec::new() });
        LaneId(self.lanes.len() - 1)
    }

    /// Queues a record, which came from input line `line`. An error may be about an earlier one, and names its line.
    pub fn append(&mut self, client: &mut Client, id: LaneId, record: Record<'_>, line: u64) -> Result<()> {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        let size = length(record.key) + length(record.value) + record.headers.size() + RECORD_OVERHEAD_BYTES;
        let lane = &self.lanes[id.0];
        let is_full = lane.open.as_ref().is_some_and(|open| open.builder.size() + size > lane.batch_bytes);
        if is_full || self.open_bytes > ROUND_BYTES {
            self.send_round(client)?;
        }
        let lane = &mut self.lanes[id.0];
        let open = lane.open.get_or_insert_with(|| {
            self.open_lanes.push(id);
            let header = Header { base_sequence: lane.appended as i32 & i32::MAX, ..self.header };
            Open { builder: Builder::like(header), first_record: lane.appended, lines: (line, line) }
        });
        open.builder.append(record);
        open.lines.1 = line;
        lane.appended += 1;
        self.open_bytes += size;
        Ok(())
    }

    /// Returns once every queued record is acknowledged.
    pub fn flush(&mut self, client: &mut Client) -> Result<()> {
        self.send_round(client)?;
        self.settle(client, 0)
    }

    /// How many records the broker has stored.
    pub fn acknowledged(&self) -> u64 {
        self.acknowledged
    }

    /// The offset of the lane's record of this number, counted from 0; for the number after the last, the next offset.
    /// It is known after a flush, unless the lane got no records.
    pub fn offset_of(&self, id: LaneId, record: i64) -> Option<i64> {
        self.lanes[id.0].shifts.iter().rfind(|(first, _)| *first <= record).map(|(_, shift)| record + shift)
    }

    fn send_round(&mut self, client: &mut Client) -> Result<()> {
        self.open_bytes = 0;
        let batches = take(&mut self.open_lanes).into_iter().filter_map(|lane| {
            let Open { builder, first_record, lines } = self.lanes[lane.0].open.take()?;
            let record_count = self.lanes[lane.0].appended.abs_diff(first_record);
            Some(Sealed { lane, first_record, record_count, lines, bytes: builder.finish(self.codec).to_vec().into() })
        });
        let batches: Vec<_> = batches.collect();
        // A partition takes any sequence from a producer that it does not know yet, so a second batch could overtake
        // a first that failed.
        let follows_a_first = |batch: &Sealed| batch.first_record > 0 && self.lanes[batch.lane.0].shifts.is_empty();
        let allowed = if batches.iter().any(follows_a_first) { 0 } else { ROUNDS_IN_FLIGHT - 1 };
        self.settle(client, allowed)?;
        if !batches.is_empty() {
            let round = self.send(client, batches);
            self.in_flight.push_back(round);
        }
        Ok(())
    }

    fn send(&self, client: &mut Client, batches: Vec<Sealed>) -> Round {
        let entries = batches.iter().map(|batch| {
            let partition = &self.lanes[batch.lane.0].partition;
            (
                partition,
                PartitionProduceData::default().with_index(partition.index).with_records(Some(batch.bytes.clone())),
            )
        });
        let tickets = match client.by_leader(entries) {
            Err(error) => vec![Err(error)],
            Ok(leaders) => Vec::from_iter(leaders.into_iter().map(|(leader, entries)| {
                let topics = by_topic(entries, |name, list| {
                    TopicProduceData::default().with_name(name).with_partition_data(list)
                });
                let request = ProduceRequest::default().with_acks(-1).with_timeout_ms(client.broker_timeout_ms());
                client.send(&leader, &request.with_topic_data(topics))
            })),
        };
        Round { batches, tickets }
    }

    /// Waits until at most `allowed` rounds are in flight.
    fn settle(&mut self, client: &mut Client, allowed: usize) -> Result<()> {
        let mut failed_rounds = Vec::new();
        let (mut stalled, mut fatal) = (HashSet::new(), None);
        while self.in_flight.len() > if failed_rounds.is_empty() { allowed } else { 0 } {
            let Some(round) = self.in_flight.pop_front() else { break };
            let (failed, outcome) = self.collect(client, round, &stalled);
            fatal = fatal.or(outcome.err().filter(|error| !error.is_transient()));
            stalled.extend(failed.iter().map(|batch| batch.lane));
            failed_rounds.extend((!failed.is_empty()).then_some(failed));
        }
        fatal.map_or(Ok(()), Err)?;
        for mut failed in failed_rounds {
            client.forget_routes();
            client.retry(|client| {
                let round = self.send(client, take(&mut failed));
                let outcome;
                (failed, outcome) = self.collect(client, round, &HashSet::new());
                outcome
            })?;
        }
        Ok(())
    }

    /// Reads a round's replies. Returns the batches that were not stored, and the gravest reason.
    ///
    /// In `stalled` lanes an earlier batch failed, so a refusal says nothing about this one.
    fn collect(&mut self, client: &mut Client, round: Round, stalled: &HashSet<LaneId>) -> (Vec<Sealed>, Result<()>) {
        let mut errors = Vec::new();
        let mut results = HashMap::new();
        for ticket in round.tickets {
            match ticket.and_then(|ticket| client.receive(ticket)) {
                Err(error) => errors.push(error),
                Ok(reply) => results.extend(reply.responses.into_iter().flat_map(|topic| {
                    let results = topic.partition_responses.into_iter();
                    results.map(move |result| (Partition::new(&topic.name, result.index), result))
                })),
            }
        }
        let mut failed = Vec::new();
        for batch in round.batches {
            let lane = &mut self.lanes[batch.lane.0];
            match results.get(&lane.partition) {
                Some(result) if result.error_code == 0 => {
                    lane.stored(batch.first_record, result.base_offset);
                    self.acknowledged += batch.record_count;
                    continue;
                }
                Some(_) if stalled.contains(&batch.lane) => {}
                Some(result) => errors.push(refusal(&lane.partition, batch.lines, result)),
                None if errors.is_empty() => errors.push(incomplete("Produce")),
                None => {}
            }
            failed.push(batch);
        }
        (failed, errors.into_iter().min_by_key(ClientError::is_transient).map_or(Ok(()), Err))
    }
}

impl Lane {
    fn stored(&mut self, first_record: i64, base_offset: i64) {
        // A batch whose reply was lost is acknowledged after later ones.
        let place = self.shifts.partition_point(|(first, _)| *first < first_record);
        let shift = base_offset - first_record;
        if self.shifts[..place].last().is_none_or(|(_, earlier)| *earlier != shift) {
            self.shifts.insert(place, (first_record, shift));
        }
    }
}

fn refusal(partition: &Partition, (first, last): (u64, u64), result: &PartitionProduceResponse) -> ClientError {
    let error = ResponseError::try_from_code(result.error_code).unwrap_or(ResponseError::UnknownServerError);
    let detail = result.record_errors.first().and_then(|record| record.batch_index_error_message.as_deref());
    let lines = if first == last { format!("line {first}") } else { format!("lines {first} to {last}") };
    ClientError::refused(
        format_args!("write {lines} to {partition}"),
        error,
        detail.or(result.error_message.as_deref()),
    )
}
