//! Producers that hash keys differently. Each one's hash is worked out from where it sends a sample of its keys.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use murmur2::{KAFKA_SEED, murmur2};

use super::{Finding, Kind};
use crate::model::{ConnectionId, Quoted, TopicId};
use crate::topic::Topic;

const MAX_TOPICS: usize = 256;
const MAX_WRITERS: usize = 8;
const MAX_KEYS: usize = 64;
/// A hash is taken as proven once chance would give the same partitions less than once in this many times.
const PROOF_ODDS: f64 = 10_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    Murmur2,
    Crc32,
    Fnv1a,
}

impl Hash {
    pub fn partition(self, key: &[u8], count: i32) -> i32 {
        let number = match self {
            Self::Murmur2 => murmur2(key, KAFKA_SEED) & 0x7fff_ffff,
            Self::Crc32 => crc_fast::crc32_iso_hdlc(key),
            Self::Fnv1a => {
                let step = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
                key.iter().fold(0x811c_9dc5, step).cast_signed().unsigned_abs()
            }
        };
        (number % count.unsigned_abs()) as i32
    }

    fn default_of(software: &str) -> Option<Self> {
        match software {
            "apache-kafka-java" | "kafka-python" | "kgo" => Some(Self::Murmur2),
            "sarama" => Some(Self::Fnv1a),
            _ => (software == "librdkafka" || software.starts_with("confluent-kafka-")).then_some(Self::Crc32),
        }
    }

    fn name(self) -> &'static str {
        ["Murmur2 (Java's default)", "CRC32 (librdkafka's default)", "FNV-1a (sarama's default)"][self as usize]
    }

    /// How a client that uses this hash can be made to use Murmur2.
    fn remedy(self) -> &'static str {
        match self {
            Self::Fnv1a => {
                "use a Murmur2 partitioner: Producer.Partitioner in sarama, Murmur2Balancer in kafka-go, or \
                 partitioner=murmur2_random in librdkafka"
            }
            _ => "set partitioner=murmur2_random",
        }
    }
}

pub struct Source<'a> {
    pub connection: ConnectionId,
    pub client_id: &'a Arc<str>,
    pub software: Option<&'a str>,
}

struct Writer {
    client_id: Arc<str>,
    usual: Option<Hash>,
    /// The hashes that agree with every key so far.
    candidates: Vec<Hash>,
    /// The partition of each of its first keys, by a fingerprint of the key.
    keys: HashMap<u64, i32>,
}

impl Writer {
    fn proven(&self, count: i32) -> Option<Hash> {
        let is_proven = f64::from(count).powi(self.keys.len() as i32) >= PROOF_ODDS;
        self.candidates.first().copied().filter(|_| is_proven)
    }

    fn likely(&self, count: i32) -> Option<Hash> {
        self.proven(count).or(self.usual.filter(|usual| self.candidates.contains(usual)))
    }
}

struct Writers {
    partition_count: i32,
    by_connection: IndexMap<ConnectionId, Writer>,
}

#[derive(Default)]
pub struct Partitioners(IndexMap<TopicId, Writers>);

impl Partitioners {
    /// Takes keys that `source` sent to one partition.
    pub fn sample(&mut self, topic: &Topic, source: &Source<'_>, partition: i32, keys: &[&[u8]]) -> Option<Finding> {
        let count = topic.partition_count;
        let start = || Writers { partition_count: count, by_connection: IndexMap::new() };
        let writers = bounded_entry(&mut self.0, topic.id, MAX_TOPICS, start);
        if writers.partition_count != count {
            *writers = start();
        }
        let writer = bounded_entry(&mut writers.by_connection, source.connection, MAX_WRITERS, || Writer {
            client_id: Arc::clone(source.client_id),
            usual: source.software.and_then(Hash::default_of),
            candidates: vec![Hash::Murmur2, Hash::Crc32, Hash::Fnv1a],
            keys: HashMap::new(),
        });
        for key in keys {
            writer.candidates.retain(|hash| hash.partition(key, count) == partition);
            if writer.keys.len() < MAX_KEYS {
                writer.keys.insert(crc_fast::crc64_nvme(key), partition);
            }
        }

        let writer = &writers.by_connection[&source.connection];
        let own = writer.likely(count);
        writers.by_connection.values().find_map(|other| {
            let theirs = other.likely(count);
            let elsewhere = |key: &&[u8]| other.keys.get(&crc_fast::crc64_nvme(key)).filter(|it| **it != partition);
            let example = keys.iter().find_map(elsewhere);
            // A producer that fits no hash chooses partitions itself, or has not heard that the topic has grown.
            let are_proven = writer.proven(count).and(other.proven(count)).is_some();
            if own? == theirs? || !(are_proven || example.is_some()) {
                return None;
            }
            // The key is not shown, since findings reach the log and people who may not read the topic.
            let example =
                example.map(|theirs| format!(" One key went to partition {partition} and to partition {theirs}."));
            let opening = format!("Producers disagree about the partitions of keys in topic {}", Quoted(&topic.name));
            let finding = mismatch(&topic.name, &opening, [(writer, own?), (other, theirs?)], example);
            Some(finding.in_topic(&topic.name))
        })
    }

    /// Checks topics that one group reads. Those with equal partition counts are there to be joined by key.
    pub fn check_together(&self, group: &str, topics: &[Arc<Topic>]) -> Option<Finding> {
        let mut first_by_count = HashMap::new();
        topics.iter().find_map(|topic| {
            let writers = self.0.get(&topic.id)?;
            let count = writers.partition_count;
            let own = writers.by_connection.values().find_map(|writer| Some((writer, writer.proven(count)?)))?;
            let (other_topic, theirs) = *first_by_count.entry(count).or_insert((topic, own));
            let [group_name, one, other] = [group, &topic.name, &other_topic.name].map(Quoted);
            let opening = format!("Group {group_name} reads topics {one} and {other}, in which equal keys do not meet");
            let finding = (own.1 != theirs.1).then(|| mismatch(group_name, &opening, [own, theirs], None))?;
            Some(Finding { group: Some(group.into()), ..finding })
        })
    }
}

fn mismatch(
    subject: impl std::fmt::Display,
    opening: &str,
    sides: [(&Writer, Hash); 2],
    example: Option<String>,
) -> Finding {
    let [one, other] = sides.map(|(writer, hash)| format!("client {} uses {}", Quoted(&writer.client_id), hash.name()));
    let evidence = format!("{opening}: {one}, and {other}.{}", example.unwrap_or_default());
    let odd: Vec<_> = sides.into_iter().filter(|(_, hash)| *hash != Hash::Murmur2).collect();
    let fixes = odd.iter().map(|(writer, hash)| format!("In client {}, {}.", Quoted(&writer.client_id), hash.remedy()));
    Finding::new(Kind::PartitionerMismatch, subject, evidence, fixes.collect::<Vec<_>>().join(" "))
        .by(&odd[0].0.client_id)
}

/// A new entry takes the place of the oldest once there are `limit`.
fn bounded_entry<K: Eq + std::hash::Hash, V>(
    map: &mut IndexMap<K, V>,
    key: K,
    limit: usize,
    new: impl FnOnce() -> V,
) -> &mut V {
    if map.len() >= limit && !map.contains_key(&key) {
        map.shift_remove_index(0);
    }
    map.entry(key).or_insert_with(new)
}
