//! A transactional producer under either protocol. Its transactions stay open across crashes.

use std::collections::VecDeque;

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};

use super::producer::{Sending, Sequences};
use super::*;
use crate::model::Producer;

const TIMEOUT_MS: i32 = 900_000;

#[derive(Debug)]
enum Step {
    /// It also aborts what is open.
    Init,
    AddPartition(Place),
    Write(Sending),
    AddGroup,
    WriteOffset(i64),
    End(Fate),
}

pub struct Transactor {
    /// Also the group whose offset it commits.
    id: &'static str,
    v2: bool,
    producer: Producer,
    sequences: Sequences,
    steps: VecDeque<Step>,
    is_open: bool,
    offset: Option<i64>,
}

impl Transactor {
    pub fn new(id: &'static str, v2: bool) -> Self {
        let (producer, steps) = (Producer { id: -1, epoch: -1 }, [Step::Init].into());
        Self { id, v2, producer, sequences: Sequences::default(), steps, is_open: false, offset: None }
    }

    fn take(&mut self, step: &Step, node: &Node, model: &mut Model) -> bool {
        let (id, producer_id, epoch) =
            (text::<TransactionalId>(self.id), ProducerId(self.producer.id), self.producer.epoch);
        let is_done = |code| succeeded(node, code, step);
        match *step {
            Step::Init => {
                let request = InitProducerIdRequest::default().with_transactional_id(Some(id));
                let reply = node.call(4, &request.with_transaction_timeout_ms(TIMEOUT_MS));
                let Some(reply) = reply.filter(|reply| is_done(Some(reply.error_code))) else { return false };
                self.finish(Fate::Aborted, model);
                self.become_next(reply.producer_id.0, reply.producer_epoch, model);
            }
            Step::AddPartition(place) => {
                let topic = AddPartitionsToTxnTopic::default().with_name(text(place.name));
                let request = AddPartitionsToTxnRequest::default()
                    .with_v3_and_below_transactional_id(id)
                    .with_v3_and_below_producer_id(producer_id)
                    .with_v3_and_below_producer_epoch(epoch)
                    .with_v3_and_below_topics(vec![topic.with_partitions(vec![place.partition])]);
                let code = node
                    .call(3, &request)
                    .map(|reply| reply.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code);
                if place.name != STREAM && code == Some(ResponseError::UnknownTopicOrPartition.code()) {
                    return true;
                }
                self.is_open |= code == Some(0);
                return is_done(code);
            }
            Step::Write(ref sending) => {
                // Version 13 names the topic by id, and belongs to the second protocol.
                if !self.v2 && !model.logs.contains_key(&sending.place) {
                    return true;
                }
                let reply = node.call(if self.v2 { 13 } else { 11 }, &sending.request(self.producer, Some(self.id)));
                let code = reply.as_ref().map(|reply| reply.responses[0].partition_responses[0].error_code);
                self.is_open |= code == Some(0);
                let is_gone =
                    sending.place.name != STREAM && code == Some(ResponseError::UnknownTopicOrPartition.code());
                return is_gone || sending.take_reply(node, reply, Fate::Open(self.id), model);
            }
            Step::AddGroup => {
                let request = AddOffsetsToTxnRequest::default().with_transactional_id(id).with_group_id(text(self.id));
                let request = request.with_producer_id(producer_id).with_producer_epoch(epoch);
                return is_done(node.call(3, &request).map(|reply| reply.error_code));
            }
            Step::WriteOffset(offset) => {
                let partition = TxnOffsetCommitRequestPartition::default().with_committed_offset(offset);
                let topic =
                    TxnOffsetCommitRequestTopic::default().with_name(text(STREAM)).with_partitions(vec![partition]);
                let request = TxnOffsetCommitRequest::default().with_transactional_id(id).with_group_id(text(self.id));
                let request = request.with_producer_id(producer_id).with_producer_epoch(epoch).with_topics(vec![topic]);
                let reply = node.call(if self.v2 { 5 } else { 3 }, &request);
                (self.offset, self.is_open) = (Some(offset), true);
                return is_done(reply.map(|reply| reply.topics[0].partitions[0].error_code));
            }
            Step::End(fate) => {
                let request =
                    EndTxnRequest::default().with_transactional_id(id).with_committed(fate == Fate::Committed);
                let request = request.with_producer_id(producer_id).with_producer_epoch(epoch);
                let reply = node.call(if self.v2 { 5 } else { 3 }, &request);
                let Some(reply) = reply.filter(|reply| is_done(Some(reply.error_code))) else { return false };
                self.finish(fate, model);
                if self.v2 {
                    self.become_next(reply.producer_id.0, reply.producer_epoch, model);
                }
            }
        }
        true
    }

    fn finish(&mut self, fate: Fate, model: &mut Model) {
        model.end_transaction(self.id, fate);
        model.committed.extend(self.offset.take().filter(|_| fate == Fate::Committed).map(|offset| (self.id, offset)));
        self.is_open = false;
    }

    fn become_next(&mut self, id: i64, epoch: i16, model: &mut Model) {
        if id == self.producer.id {
            assert!(epoch > self.producer.epoch, "{:?} went back to epoch {epoch}", self.producer);
        } else {
            model.note_producer_id(id);
        }
        (self.producer, self.sequences) = (Producer { id, epoch }, Sequences::default());
    }
}

impl Client for Transactor {
    fn plan(&mut self, model: &mut Model, random: &mut Rng) {
        match (random.u8(..12), model.any_place(random)) {
            (0..3, _) if self.is_open => self.steps.push_back(Step::End(Fate::Committed)),
            (3, _) if self.is_open => self.steps.push_back(Step::End(Fate::Aborted)),
            (4, _) => self.steps.push_back(Step::Init),
            (5 | 6, _) if model.first_place(STREAM).is_some() => {
                self.steps.extend((!self.v2).then_some(Step::AddGroup));
                self.steps.push_back(Step::WriteOffset(model.fresh()));
            }
            (_, Some(place)) => {
                self.steps.extend((!self.v2).then_some(Step::AddPartition(place)));
                self.steps.push_back(Step::Write(Sending::new(place, &mut self.sequences, model, random)));
            }
            (_, None) => {}
        }
    }

    fn carry_out(&mut self, node: &Node, model: &mut Model) -> bool {
        while let Some(step) = self.steps.pop_front() {
            if !self.take(&step, node, model) {
                self.steps.push_front(step);
                return false;
            }
        }
        true
    }
}
