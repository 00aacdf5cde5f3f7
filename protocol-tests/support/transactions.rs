//! Steps of a story that concern transactions.

use std::collections::HashMap;

use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::describe_transactions_response::TransactionState;
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::txn_offset_commit_request::{
    TxnOffsetCommitRequestPartition, TxnOffsetCommitRequestTopic,
};
use kafka_protocol::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};

use super::*;

pub const COMMIT: bool = true;
pub const ABORT: bool = false;

/// The request versions that make up one of the two transaction protocols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub produce: i16,
    pub offset_commit: i16,
    pub end: i16,
}

impl Dialect {
    pub const OLD: Self = Self { produce: 10, offset_commit: 3, end: 3 };
    pub const V2: Self = Self { produce: 12, offset_commit: 5, end: 5 };
    pub const BOTH: [Self; 2] = [Self::OLD, Self::V2];
}

pub fn init_request(id: &TransactionalId, timeout_ms: i32) -> InitProducerIdRequest {
    InitProducerIdRequest::default().with_transactional_id(Some(id.clone())).with_transaction_timeout_ms(timeout_ms)
}

pub fn transaction_topic(topic: &Topic, partitions: &[i32]) -> AddPartitionsToTxnTopic {
    AddPartitionsToTxnTopic::default().with_name(topic.name.clone()).with_partitions(partitions.to_vec())
}

/// A transactional producer on a connection of its own.
pub struct Transactor {
    pub client: Client,
    pub dialect: Dialect,
    pub id: TransactionalId,
    pub producer_id: ProducerId,
    pub epoch: i16,
    /// The next sequence in each partition, by epoch.
    sequences: HashMap<(i16, Uuid, i32), i32>,
}

impl Transactor {
    /// A producer with a new transactional id, and a timeout too long to pass.
    #[track_caller]
    pub fn new(broker: &Broker, dialect: Dialect) -> Self {
        Self::start(broker, dialect, &unique("transactor"), FOREVER_MS)
    }

    #[track_caller]
    pub fn start(broker: &Broker, dialect: Dialect, id: &TransactionalId, timeout_ms: i32) -> Self {
        let mut client = broker.client();
        let (producer_id, epoch) = client.init(4, &init_request(id, timeout_ms)).unwrap();
        Self { client, dialect, id: id.clone(), producer_id, epoch, sequences: HashMap::new() }
    }

    /// Another producer that takes this one's transactional id.
    #[track_caller]
    pub fn successor(&self, broker: &Broker) -> Self {
        Self::start(broker, self.dialect, &self.id, FOREVER_MS)
    }

    /// InitProducerId as a running producer sends it.
    pub fn renew_request(&self) -> InitProducerIdRequest {
        init_request(&self.id, FOREVER_MS).with_producer_id(self.producer_id).with_producer_epoch(self.epoch)
    }

    /// In the layout of versions 0 to 3.
    pub fn add_request(&self, topic: &Topic, partitions: &[i32]) -> AddPartitionsToTxnRequest {
        AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(self.id.clone())
            .with_v3_and_below_producer_id(self.producer_id)
            .with_v3_and_below_producer_epoch(self.epoch)
            .with_v3_and_below_topics(vec![transaction_topic(topic, partitions)])
    }

    pub fn add(&mut self, version: i16, topic: &Topic, partition: i32) -> Result<(), ResponseError> {
        let reply = self.client.call(version, &self.add_request(topic, &[partition]));
        status(reply.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code)
    }

    pub fn add_group(&mut self, version: i16, group: &GroupId) -> Result<(), ResponseError> {
        let request = AddOffsetsToTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_group_id(group.clone());
        status(self.client.call(version, &request).error_code)
    }

    pub fn produce_request(&self, topic: &Topic, partition: i32, batch: Batch, sequence: i32) -> ProduceRequest {
        let batch = batch.producer(self.producer_id.0, self.epoch, sequence).flagged(Batch::TRANSACTIONAL);
        produce_request(topic, partition, batch.encode()).with_transactional_id(Some(self.id.clone()))
    }

    /// Sends a Produce of one partition, and returns the batch's base offset.
    pub fn send(&mut self, request: &ProduceRequest) -> Result<i64, ResponseError> {
        let reply = self.client.call(self.dialect.produce, request).responses.remove(0).partition_responses.remove(0);
        status(reply.error_code).map(|()| reply.base_offset)
    }

    /// Produces with the next sequence, without adding the partition.
    pub fn produce(&mut self, topic: &Topic, partition: i32, batch: Batch) -> Result<i64, ResponseError> {
        let (key, count) = ((self.epoch, topic.id, partition), batch.count);
        let sequence = *self.sequences.entry(key).or_default();
        let offset = self.send(&self.produce_request(topic, partition, batch, sequence))?;
        self.sequences.insert(key, sequence + count);
        Ok(offset)
    }

    /// Writes one record as a client of this dialect does, and returns its offset.
    #[track_caller]
    pub fn write(&mut self, topic: &Topic, partition: i32, value: &str) -> i64 {
        self.write_batch(topic, partition, Batch::of([value]))
    }

    #[track_caller]
    pub fn write_batch(&mut self, topic: &Topic, partition: i32, batch: Batch) -> i64 {
        if self.dialect != Dialect::V2 {
            self.add(3, topic, partition).unwrap();
        }
        self.produce(topic, partition, batch).unwrap()
    }

    /// A commit for partition 0 from outside the group.
    pub fn offset_request(&self, group: &GroupId, topic: &Topic, offset: i64) -> TxnOffsetCommitRequest {
        let partition = TxnOffsetCommitRequestPartition::default().with_committed_offset(offset);
        let topic = TxnOffsetCommitRequestTopic::default().with_name(topic.name.clone()).with_topic_id(topic.id);
        TxnOffsetCommitRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_group_id(group.clone())
            .with_topics(vec![topic.with_partitions(vec![partition])])
    }

    pub fn send_offset(&mut self, version: i16, request: &TxnOffsetCommitRequest) -> Result<(), ResponseError> {
        status(self.client.call(version, request).topics[0].partitions[0].error_code)
    }

    /// Puts an offset for partition 0 in the transaction as a client of this dialect does.
    #[track_caller]
    pub fn write_offset(&mut self, group: &GroupId, topic: &Topic, offset: i64) {
        if self.dialect != Dialect::V2 {
            self.add_group(3, group).unwrap();
        }
        self.send_offset(self.dialect.offset_commit, &self.offset_request(group, topic, offset)).unwrap();
    }

    pub fn end_request(&self, commit: bool) -> EndTxnRequest {
        EndTxnRequest::default()
            .with_transactional_id(self.id.clone())
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_committed(commit)
    }

    /// Returns once the transaction is complete, and goes on with the epoch that the broker gives.
    #[track_caller]
    pub fn end(&mut self, commit: bool) -> Result<(), ResponseError> {
        let reply = self.client.call(self.dialect.end, &self.end_request(commit));
        status(reply.error_code)?;
        if self.dialect.end >= 5 {
            (self.producer_id, self.epoch) = (reply.producer_id, reply.producer_epoch);
        }
        let is_complete =
            |client: &mut Client| client.describe_transaction(&self.id).transaction_state.starts_with("Comp");
        self.client.settle("the transaction is complete", is_complete);
        Ok(())
    }

    /// What an operator sends to abort this producer's transaction in one partition.
    pub fn abort_marker(&self, topic: &Topic, partition: i32) -> WritableTxnMarker {
        let topic = WritableTxnMarkerTopic::default().with_name(topic.name.clone());
        WritableTxnMarker::default()
            .with_producer_id(self.producer_id)
            .with_producer_epoch(self.epoch)
            .with_topics(vec![topic.with_partition_indexes(vec![partition])])
    }

    pub fn describe(&mut self) -> TransactionState {
        self.client.describe_transaction(&self.id)
    }

    #[track_caller]
    pub fn wait_for_state(&mut self, state: &str) {
        wait_until(&format!("the transaction is {state}"), || self.describe().transaction_state == *state);
    }
}

impl Client {
    /// Returns the producer id and epoch. Kafka asks for a retry while it aborts an open transaction.
    #[track_caller]
    pub fn init(&mut self, version: i16, request: &InitProducerIdRequest) -> Result<(ProducerId, i16), ResponseError> {
        let mut reply = InitProducerIdResponse::default();
        self.settle("InitProducerId needs no retry", |client| {
            reply = client.call(version, request);
            !matches!(status(reply.error_code), Err(ConcurrentTransactions | CoordinatorLoadInProgress))
        });
        status(reply.error_code).map(|()| (reply.producer_id, reply.producer_epoch))
    }

    pub fn describe_transaction(&mut self, id: &TransactionalId) -> TransactionState {
        let request = DescribeTransactionsRequest::default().with_transactional_ids(vec![id.clone()]);
        self.call(0, &request).transaction_states.remove(0)
    }

    pub fn write_marker(&mut self, version: i16, marker: WritableTxnMarker) -> Result<(), ResponseError> {
        let reply = self.call(version, &WriteTxnMarkersRequest::default().with_markers(vec![marker]));
        status(reply.markers[0].topics[0].partitions[0].error_code)
    }

    pub fn fetch_committed(&mut self, topic: &Topic, partition: i32, offset: i64) -> PartitionData {
        let request = fetch_request(topic, &[(partition, offset)]).with_isolation_level(1);
        self.call(12, &request).responses.remove(0).partitions.remove(0)
    }

    /// What a read_committed consumer delivers from a short log that starts at offset 0.
    #[track_caller]
    pub fn read_committed(&mut self, topic: &Topic, partition: i32) -> Vec<String> {
        let fetched = self.fetch_committed(topic, partition, 0);
        assert_eq!(status(fetched.error_code), Ok(()));
        let mut aborted = fetched.aborted_transactions.clone().expect("read_committed gets a list");
        let mut delivered = Vec::new();
        for batch in batches(&fetched) {
            let covers = |entry: &fetch_response::AbortedTransaction| {
                entry.producer_id == batch.producer_id && entry.first_offset <= batch.base_offset
            };
            if batch.flags & Batch::CONTROL != 0 {
                aborted.retain(|entry| !covers(entry));
            } else if !aborted.iter().any(covers) {
                delivered.extend(batch.records.iter().map(Record::text));
            }
        }
        delivered
    }

    /// The committed offset of partition 0, or -1, unless a transaction holds another.
    pub fn stable_offset(&mut self, group: &GroupId, topic: &Topic) -> Result<i64, ResponseError> {
        let reply = self.call(7, &offset_fetch_request(group, topic, 0).with_require_stable(true));
        let found = &reply.topics[0].partitions[0];
        status(found.error_code).map(|()| found.committed_offset)
    }
}
