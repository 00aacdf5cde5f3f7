//! What Produce and Fetch tell the observer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::clients::TOPIC_SLOTS;
use crate::batch::{Batch, Codec};
use crate::broker::{Broker, Connection, FetchKey, FetchPosition, LiveTopic, clock};
use crate::observe::doctor::partitioners::Source;

const FIRST_BATCHES: u8 = 16;
const ONE_BATCH_IN: u32 = 4096;
const KEYS_PER_BATCH: usize = 16;
/// The first batches are sampled whatever their size. After them, one that is slow to decompress is not worth it.
const CHEAP_BATCH_BYTES: usize = 64 << 10;
/// A batch whose records take more than this is passed over.
const ROOM_BYTES: usize = 2 << 20;
const MAX_POSITIONS: usize = 1024;

impl Broker {
    /// Takes a batch that has been appended to the partition that its producer named.
    pub fn note_produced(&self, connection: &Connection, topic: &LiveTopic, partition: i32, batch: &Batch) {
        let (client, observed) = (self.client_of(connection), &connection.observed);
        client.traffic.add_produced(batch.header.record_count as u64, batch.size() as u64);
        self.note_written(batch);
        if batch.header.is_transactional() {
            client.producer_id.store(batch.header.producer_id, Relaxed);
        }
        if partition < 0 || topic.spec.partition_count == 1 {
            return;
        }
        // Only this connection's task writes these, so they need no atomic adds.
        let sampled = &observed.sampled[usize::from(topic.spec.id.0.as_bytes()[0]) % TOPIC_SLOTS];
        let (first, all) = (sampled.load(Relaxed), observed.batches.load(Relaxed).wrapping_add(1));
        observed.batches.store(all, Relaxed);
        let is_cheap = || batch.size() < CHEAP_BATCH_BYTES || batch.header.attributes.codec() == Ok(Codec::None);
        if first < FIRST_BATCHES || (all % ONE_BATCH_IN == 0 && is_cheap()) {
            sampled.store(FIRST_BATCHES.min(first + 1), Relaxed);
            let sample = || self.sample_keys(connection, topic, partition, batch);
            if is_cheap() { sample() } else { tokio::task::block_in_place(sample) }
        }
    }

    pub fn note_written(&self, batch: &Batch) {
        self.observer.traffic.add_produced(batch.header.record_count as u64, batch.size() as u64);
        self.observer.stir();
    }

    fn sample_keys(&self, connection: &Connection, topic: &LiveTopic, partition: i32, batch: &Batch) {
        let Ok(contents) = batch.contents_within(ROOM_BYTES) else { return };
        // librdkafka spreads records with an empty key at random.
        let keys = contents.records().take(KEYS_PER_BATCH).filter_map(|record| record.ok()?.key);
        let keys: Vec<_> = keys.filter(|key| !key.is_empty()).collect();
        if !keys.is_empty() {
            let software = connection.software.get().map(|(name, _)| name.as_str());
            let source = Source { connection: connection.id, client_id: &self.client_of(connection).id, software };
            self.observer.consult(|doctor, _| doctor.partitioners.sample(&topic.spec, &source, partition, &keys));
        }
    }

    /// Takes the positions that a fetch names, which in a session are only those that have moved.
    pub fn note_positions(&self, connection: &Connection, wanted: &[(FetchKey, FetchPosition)]) {
        if wanted.is_empty() {
            return;
        }
        let (client, now_ms) = (self.client_of(connection), clock::now().wall_ms);
        let mut positions = client.positions.lock();
        for (key, position) in wanted.iter().take(MAX_POSITIONS) {
            if let Some(known) = positions.get_mut(key) {
                *known = (position.offset, now_ms);
            } else if self.topic(&key.topic).is_ok() {
                if positions.len() >= MAX_POSITIONS {
                    positions.clear();
                }
                positions.insert(key.clone(), (position.offset, now_ms));
            }
        }
        drop(positions);
        if self.observer.awaits_fetch.load(Relaxed) {
            wanted.iter().for_each(|(key, position)| self.check_redelivery(&client.id, key, position.offset));
        }
    }

    fn check_redelivery(&self, client_id: &str, key: &FetchKey, offset: i64) {
        let Ok(topic) = self.topic(&key.topic) else { return };
        let lane = (Arc::clone(&topic.spec.name), key.partition);
        self.observer.consult(|doctor, _| doctor.redeliveries.note_fetch(&lane, client_id, offset));
    }

    pub fn note_fetched(&self, connection: &Connection, bytes: usize) {
        if bytes > 0 {
            self.client_of(connection).traffic.add_fetched(bytes as u64);
            self.observer.traffic.add_fetched(bytes as u64);
            self.observer.stir();
        }
    }
}
