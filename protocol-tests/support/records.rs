//! Steps of a story that write and read records. Requests name a topic both ways, so they suit every version.

use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;

use super::*;

pub const LATEST: i64 = -1;
pub const EARLIEST: i64 = -2;
/// A wait that outlasts `PATIENCE`: a test that gets its answer did not get it from the timer.
pub const FOREVER_MS: i32 = 600_000;

pub fn produce_request(topic: &Topic, partition: i32, records: Bytes) -> ProduceRequest {
    let partition = PartitionProduceData::default().with_index(partition).with_records(Some(records));
    let topic = TopicProduceData::default().with_name(topic.name.clone()).with_topic_id(topic.id);
    let topics = vec![topic.with_partition_data(vec![partition])];
    ProduceRequest::default().with_acks(-1).with_timeout_ms(60_000).with_topic_data(topics)
}

/// A fetch of `(partition, offset)` pairs that does not wait.
pub fn fetch_request(topic: &Topic, positions: &[(i32, i64)]) -> FetchRequest {
    let partitions = positions.iter().map(|&(partition, offset)| {
        FetchPartition::default().with_partition(partition).with_fetch_offset(offset).with_partition_max_bytes(8 << 20)
    });
    let topic = FetchTopic::default().with_topic(topic.name.clone()).with_topic_id(topic.id);
    FetchRequest::default().with_min_bytes(1).with_topics(vec![topic.with_partitions(partitions.collect())])
}

pub fn list_offsets_request(topic: &Topic, partition: i32, timestamp: i64) -> ListOffsetsRequest {
    let partition = ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(timestamp);
    let topic = ListOffsetsTopic::default().with_name(topic.name.clone()).with_partitions(vec![partition]);
    ListOffsetsRequest::default().with_replica_id(BrokerId(-1)).with_topics(vec![topic])
}

pub fn delete_records_request(topic: &Topic, partition: i32, offset: i64) -> DeleteRecordsRequest {
    let partition = DeleteRecordsPartition::default().with_partition_index(partition).with_offset(offset);
    let topic = DeleteRecordsTopic::default().with_name(topic.name.clone()).with_partitions(vec![partition]);
    DeleteRecordsRequest::default().with_topics(vec![topic]).with_timeout_ms(60_000)
}

/// Asks where `epoch` ends, as a client that takes `current_epoch` for the leader's.
pub fn epoch_end_request(topic: &Topic, partition: i32, current_epoch: i32, epoch: i32) -> OffsetForLeaderEpochRequest {
    use kafka_protocol::messages::offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
    let partition = OffsetForLeaderPartition::default().with_partition(partition);
    let partitions = vec![partition.with_current_leader_epoch(current_epoch).with_leader_epoch(epoch)];
    let topic = OffsetForLeaderTopic::default().with_topic(topic.name.clone()).with_partitions(partitions);
    OffsetForLeaderEpochRequest::default().with_topics(vec![topic])
}

pub fn describe_producers_request(topic: &Topic, partition: i32) -> DescribeProducersRequest {
    let topic = describe_producers_request::TopicRequest::default().with_name(topic.name.clone());
    DescribeProducersRequest::default().with_topics(vec![topic.with_partition_indexes(vec![partition])])
}

#[track_caller]
pub fn batches(fetched: &PartitionData) -> Vec<Batch> {
    Batch::decode_all(fetched.records.as_ref().expect("records are never null"))
}

#[track_caller]
pub fn values(fetched: &PartitionData) -> Vec<String> {
    batches(fetched).iter().flat_map(|batch| &batch.records).map(Record::text).collect()
}

impl Client {
    /// Returns the batch's base offset.
    pub fn produce(&mut self, topic: &Topic, partition: i32, batch: &Batch) -> Result<i64, ResponseError> {
        let reply = self.produce_bytes(topic, partition, batch.encode());
        status(reply.error_code).map(|()| reply.base_offset)
    }

    pub fn produce_bytes(&mut self, topic: &Topic, partition: i32, records: Bytes) -> PartitionProduceResponse {
        self.call(12, &produce_request(topic, partition, records)).responses.remove(0).partition_responses.remove(0)
    }

    pub fn fetch(&mut self, topic: &Topic, partition: i32, offset: i64) -> PartitionData {
        self.call(12, &fetch_request(topic, &[(partition, offset)])).responses.remove(0).partitions.remove(0)
    }

    /// Lets the broker's own clock run on, to show that something does not happen meanwhile.
    pub fn idle(&mut self, duration_ms: i32) {
        let empty = self.create_topic(1);
        self.call(12, &fetch_request(&empty, &[(0, 0)]).with_max_wait_ms(duration_ms));
    }

    /// Every batch from the log start to the high watermark.
    #[track_caller]
    pub fn read_log(&mut self, topic: &Topic, partition: i32) -> Vec<Batch> {
        let mut log = Vec::new();
        let mut offset = self.list_offset(topic, partition, EARLIEST).unwrap();
        loop {
            let fetched = self.fetch(topic, partition, offset);
            assert_eq!(status(fetched.error_code), Ok(()));
            let read = batches(&fetched);
            let Some(last) = read.last() else { return log };
            offset = last.base_offset + i64::from(last.last_offset_delta) + 1;
            log.extend(read);
        }
    }

    /// The values in `read_log`, markers aside.
    #[track_caller]
    pub fn read_values(&mut self, topic: &Topic, partition: i32) -> Vec<String> {
        let log = self.read_log(topic, partition).into_iter().filter(|batch| batch.flags & Batch::CONTROL == 0);
        log.flat_map(|batch| batch.records).map(|record| record.text()).collect()
    }

    pub fn list_offset(&mut self, topic: &Topic, partition: i32, timestamp: i64) -> Result<i64, ResponseError> {
        let reply = self.call(7, &list_offsets_request(topic, partition, timestamp));
        let found = &reply.topics[0].partitions[0];
        status(found.error_code).map(|()| found.offset)
    }

    /// Returns the new log start.
    pub fn delete_records(&mut self, topic: &Topic, partition: i32, offset: i64) -> Result<i64, ResponseError> {
        let reply = self.call(2, &delete_records_request(topic, partition, offset));
        let result = &reply.topics[0].partitions[0];
        status(result.error_code).map(|()| result.low_watermark)
    }

    /// The id of a new idempotent producer, whose epoch is 0.
    #[track_caller]
    pub fn new_producer_id(&mut self) -> i64 {
        let mut reply = InitProducerIdResponse::default();
        self.settle("a producer id is given out", |client| {
            reply = client.call(4, &InitProducerIdRequest::default().with_transactional_id(None));
            reply.error_code == 0
        });
        assert_eq!(reply.producer_epoch, 0);
        reply.producer_id.0
    }
}
