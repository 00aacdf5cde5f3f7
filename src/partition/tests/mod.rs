//! One partition on the lossy disk, with a clock that moves only when a test moves it.

mod compaction;
mod producers;
mod retention;

use std::time::{Duration, Instant};

use bytes::Bytes;
use uuid::Uuid;

use super::*;
use crate::batch::{Attributes, Batch, Builder, Codec, Header, Record};
use crate::config::{Settings, TopicConfig, overrides};
use crate::disk::Lossy;
use crate::model::Outcome;

const ID: TopicPartition = TopicPartition { topic: TopicId(Uuid::nil()), partition: 0 };
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Builds a batch from text such as `a=1 b=2 c`, where `c` is a tombstone.
pub fn batch_of(text: &str, header: Header, timestamp: i64, codec: Codec) -> Batch {
    let mut builder = Builder::like(header);
    for word in text.split(' ') {
        let (key, value) = word.split_once('=').map_or((word, None), |(key, value)| (key, Some(value.as_bytes())));
        builder.append(Record { timestamp, key: Some(key.as_bytes()), value, ..Record::default() });
    }
    builder.finish(codec)
}

pub fn header_of(producer: Producer, base_sequence: i32, transactional: bool) -> Header {
    let attributes = Attributes::default().with(Attributes::TRANSACTIONAL, transactional);
    Header { attributes, producer_id: producer.id, producer_epoch: producer.epoch, base_sequence, ..Header::default() }
}

/// Adds to `delivered` what a client makes of one fetch, in the form that `batch_of` takes, and moves its position.
pub fn deliver(
    mut bytes: Bytes,
    mut aborted: Vec<AbortedTransaction>,
    position: &mut i64,
    delivered: &mut Vec<(i64, String)>,
) {
    while !bytes.is_empty() {
        let batch = Batch::take(&mut bytes).unwrap();
        let header = batch.header;
        assert!(header.record_count > 0, "an empty batch was served");
        let covers =
            |it: &AbortedTransaction| it.producer_id == header.producer_id && it.first_offset <= header.last_offset();
        if header.is_control() {
            let is_abort = batch.read_marker().unwrap().0 == Outcome::Abort;
            aborted.retain(|transaction| !(is_abort && covers(transaction)));
        } else if !(header.is_transactional() && aborted.iter().any(covers)) {
            let contents = batch.contents().unwrap();
            for record in contents.records().map(Result::unwrap).filter(|record| record.offset >= *position) {
                let parts: Vec<_> = record.key.into_iter().chain(record.value).collect();
                delivered.push((record.offset, String::from_utf8(parts.join(&b'=')).unwrap()));
            }
        }
        *position = header.next_offset();
    }
}

struct Rig {
    disk: Lossy,
    partition: Partition,
    config: TopicConfig,
    now: Now,
    key_memory_bytes: usize,
}

impl Rig {
    fn new(configs: &[(&str, &str)]) -> Self {
        let (disk, now) = (Lossy::new(0), Now { instant: Instant::now(), wall_ms: 1_800_000_000_000 });
        let partition = Partition::open(disk.mount(), ID, 0, now).unwrap();
        let config = TopicConfig::resolve(&Settings::default(), &overrides(configs));
        Self { disk, partition, config, now, key_memory_bytes: 1 << 20 }
    }

    fn pass(&mut self, duration: Duration) {
        self.now = self.now + duration;
    }

    fn sync(&mut self) {
        if let Some(job) = self.partition.begin_sync() {
            self.partition.finish_sync(job.run());
        }
    }

    fn cut_power(&mut self) {
        self.disk.cut_power();
        self.partition = Partition::open(self.disk.mount(), ID, self.partition.log_start, self.now).unwrap();
    }

    fn append(&mut self, header: Header, text: &str) -> Result<Appended, AppendError> {
        let batch = batch_of(text, header, self.now.wall_ms, Codec::None);
        self.partition.append(batch, &self.config, AppendOptions::default(), self.now)
    }

    fn write(&mut self, text: &str) {
        self.append(Header::default(), text).unwrap();
        self.sync();
    }

    /// Writes a batch and seals its segment.
    fn seal(&mut self, text: &str) {
        self.write(text);
        self.partition.roll().unwrap();
    }

    fn transact(&mut self, producer_id: i64, text: &str) {
        let sequence = self.partition.producer(producer_id).map_or(0, |state| state.last_sequence + 1);
        self.append(header_of(Producer { id: producer_id, epoch: 0 }, sequence, true), text).unwrap();
        self.sync();
    }

    fn end(&mut self, producer_id: i64, outcome: Outcome) {
        let producer = Producer { id: producer_id, epoch: 0 };
        self.partition.append_marker(producer, outcome, (0, 0), &self.config, self.now).unwrap();
        self.sync();
    }

    fn retain(&mut self) {
        if let Due::Now(log_start) = self.partition.retention(&self.config, self.now) {
            self.partition.move_log_start(log_start);
        }
        self.partition.drop_hidden().unwrap().remove();
    }

    /// Compacts if that is due, and returns how many rounds it took.
    fn compact_if_due(&mut self, eager: bool) -> Result<usize, StorageError> {
        let Due::Now(end_offset) = self.partition.compaction(&self.config, eager, self.now) else { return Ok(0) };
        for rounds in 1.. {
            let round = self.partition.begin_compaction(end_offset, &self.config, self.now)?;
            let replace = |replacement| Ok(self.partition.replace_segments(replacement).map(|files| files.remove())?);
            let outcome = round.run(self.key_memory_bytes, || Ok(()), replace);
            if self.partition.finish_compaction(outcome)? >= end_offset {
                return Ok(rounds);
            }
        }
        unreachable!()
    }

    fn compact(&mut self) -> usize {
        self.partition.roll().unwrap();
        self.compact_if_due(true).unwrap()
    }

    /// What a consumer gets, one batch in each fetch. It must get to the end.
    fn records(&mut self, isolation: Isolation) -> Vec<(i64, String)> {
        let offsets = self.partition.offsets();
        let (mut position, mut delivered) = (offsets.log_start, Vec::new());
        while position < offsets.visible_end(isolation) {
            let read = self.partition.read(position, 1, true, isolation).unwrap();
            let bytes = read.records.expect("the consumer is stuck before the end").read().unwrap();
            deliver(bytes, read.aborted, &mut position, &mut delivered);
        }
        delivered
    }

    /// Each committed record as `offset:key=value`.
    fn committed(&mut self) -> String {
        let records = self.records(Isolation::ReadCommitted);
        records.iter().map(|(offset, text)| format!("{offset}:{text}")).collect::<Vec<_>>().join(" ")
    }

    fn marker_offsets(&self) -> Vec<i64> {
        let headers = self.partition.log.batches().map(|batch| batch.unwrap().header);
        headers.filter(Header::is_control).map(|header| header.base_offset).collect()
    }

    fn files(&self) -> Vec<String> {
        self.disk.mount().list(&topic_folder(ID.topic).join("0")).unwrap()
    }
}
