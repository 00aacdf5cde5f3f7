//! An idempotent producer, and the batches that it shares with transactional ones.

use std::collections::BTreeMap;

use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};

use super::*;
use crate::batch::Codec;
use crate::model::Producer;
use crate::partition::tests::{batch_of, header_of};

/// A batch that is sent again and again until it is acknowledged.
#[derive(Debug)]
pub struct Sending {
    pub place: Place,
    text: String,
    sequence: i32,
    era: u32,
    /// The log's end as far as anybody knew when this was first sent.
    least_offset: i64,
}

#[derive(Default)]
pub struct Sequences(BTreeMap<Place, i32>);

impl Sending {
    pub fn new(place: Place, sequences: &mut Sequences, model: &mut Model, random: &mut Rng) -> Self {
        let mut word = || match (random.u8(..6), random.u8(..5)) {
            (key, 0) => key.to_string(),
            (key, _) => format!("{key}={}", model.fresh()),
        };
        let words = [word(), word(), word()];
        let count = random.usize(1..=words.len());
        let next = sequences.0.entry(place).or_default();
        let sequence = std::mem::replace(next, *next + count as i32);
        let least_offset = model.logs.get(&place).map_or(0, |log| log.high_watermark);
        Self { place, text: words[..count].join(" "), sequence, era: model.era, least_offset }
    }

    pub fn request(&self, producer: Producer, transactional_id: Option<&str>) -> ProduceRequest {
        let header = header_of(producer, self.sequence, transactional_id.is_some());
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let records = batch_of(&self.text, header, now_ms, Codec::None).to_vec();
        let partition =
            PartitionProduceData::default().with_index(self.place.partition).with_records(Some(records.into()));
        let topic = TopicProduceData::default().with_name(text(self.place.name)).with_topic_id(self.place.id);
        ProduceRequest::default()
            .with_acks(-1)
            .with_transactional_id(transactional_id.map(text))
            .with_topic_data(vec![topic.with_partition_data(vec![partition])])
    }

    /// Whether the reply settles the batch.
    pub fn take_reply(&self, node: &Node, reply: Option<ProduceResponse>, fate: Fate, model: &mut Model) -> bool {
        let Some(mut reply) = reply else { return false };
        let reply = reply.responses.remove(0).partition_responses.remove(0);
        // The topic has been deleted.
        let Some(log) = model.logs.get_mut(&self.place) else { return true };
        if self.place.name != STREAM && reply.error_code == ResponseError::UnknownTopicId.code() {
            return true;
        }
        if !succeeded(node, Some(reply.error_code), self) {
            return false;
        }
        assert!(reply.base_offset >= self.least_offset, "{self:?} went back to offset {}", reply.base_offset);
        for (offset, word) in (reply.base_offset..).zip(self.text.split(' ')) {
            let earlier = log.records.insert(offset, Written { text: word.to_owned(), era: self.era, fate });
            assert!(earlier.is_none(), "{self:?} got offset {offset}, which {earlier:?} has");
            log.high_watermark = log.high_watermark.max(offset + 1);
        }
        true
    }
}

#[derive(Default)]
pub struct IdempotentProducer {
    producer: Option<Producer>,
    sequences: Sequences,
    in_flight: Vec<Sending>,
}

impl Client for IdempotentProducer {
    fn plan(&mut self, model: &mut Model, random: &mut Rng) {
        for _ in 0..random.usize(1..=4) {
            let Some(place) = model.any_place(random) else { return };
            // A broker takes any sequence from a producer that it does not know, so the first batch goes alone.
            if !self.in_flight.iter().any(|sending| sending.place == place && sending.sequence == 0) {
                self.in_flight.push(Sending::new(place, &mut self.sequences, model, random));
            }
        }
    }

    fn carry_out(&mut self, node: &Node, model: &mut Model) -> bool {
        if self.producer.is_none() {
            let reply = node.call(4, &InitProducerIdRequest::default().with_transactional_id(None));
            let Some(reply) = reply.filter(|reply| succeeded(node, Some(reply.error_code), "init")) else {
                return false;
            };
            model.note_producer_id(reply.producer_id.0);
            self.producer = Some(Producer { id: reply.producer_id.0, epoch: reply.producer_epoch });
        }
        let requests: Vec<_> = self.in_flight.iter().map(|it| it.request(self.producer.unwrap(), None)).collect();
        let mut replies = node.call_together(13, &requests).into_iter();
        self.in_flight.retain(|sending| !sending.take_reply(node, replies.next().unwrap(), Fate::Committed, model));
        self.in_flight.is_empty()
    }
}
