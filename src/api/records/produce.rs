use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::ensure;
use bytes::Bytes;
use indexmap::IndexMap;
use kafka_protocol::messages::produce_response::{
    BatchIndexAndErrorMessage, PartitionProduceResponse, TopicProduceResponse,
};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};
use kafka_protocol::protocol::Decodable;
use kafka_protocol::protocol::buf::ByteBuf;

use super::transactional::{
    FIRST_VERSION_WITH_ABORTABLE, FIRST_VERSION_WITH_TRANSACTIONS_V2, check_named, enter_transaction,
};
use crate::api::errors::KafkaError;
use crate::api::transactions::protocol;
use crate::api::{ApiError, Call, Handler, by_topic, text, topic_ref};
use crate::batch::{Batch, BatchError, Codec, MAX_REPORTED_FAULTS};
use crate::broker::{LiveTopic, ProduceError, Produced, Written};
use crate::model::TopicPartition;
use crate::security::{Operation, Quota};

const FIRST_VERSION_WITH_V2_BATCHES: i16 = 3;
const FIRST_VERSION_WITH_ZSTD: i16 = 7;

impl Handler for ProduceRequest {
    /// Older librdkafka sends no compressed data unless v0 is advertised. Like Kafka, we refuse what is below v3.
    const VERSIONS: RangeInclusive<i16> = 0..=13;
    const OVERLAPS: bool = true;
    /// Only `socket.request.max.bytes` limits it.
    const MAX_BYTES: usize = usize::MAX;

    fn decode_request(body: &mut impl ByteBuf, version: i16) -> anyhow::Result<Self> {
        ensure!(version >= FIRST_VERSION_WITH_V2_BATCHES, "records from before Kafka 0.11 are not accepted");
        Self::decode(body, version)
    }

    async fn handle(self, call: &Call<'_>) -> ProduceResponse {
        // No part of the request may outlive the writes, since it would keep the frame while the reply waits.
        let Self { transactional_id, acks, topic_data, .. } = { self };
        let denied = check_named(transactional_id.is_some(), &topic_data).err();
        let refused = match transactional_id {
            Some(id) => Box::pin(enter_transaction(call, &id, &topic_data)).await,
            None => HashMap::new(),
        };
        let mut faults_left = MAX_REPORTED_FAULTS;
        let mut response = ProduceResponse::default();
        // Each is a place in the response, and the write that will fill it.
        let (mut writes, mut bytes) = (Vec::new(), 0);
        let named = topic_data.into_iter().map(|data| ((data.name, data.topic_id), data.partition_data));
        for ((name, id), partitions) in by_topic(named) {
            let find = || call.topic(Operation::Write, &topic_ref(call.version >= 13, &name, id));
            let topic = denied.clone().map_or_else(find, Err);
            let mut partitions: Vec<_> = partitions.into_iter().flatten().collect();
            if partitions.len() > 1 {
                // As on Kafka, the last mention of a partition counts. The broker's own choice may be asked for often.
                let key = |place, index| (index, (index == -1 && !call.broker.settings().strict).then_some(place));
                let last = partitions.into_iter().enumerate().map(|(place, data)| (key(place, data.index), data));
                partitions = IndexMap::<_, _>::from_iter(last).into_values().collect();
            }
            let mut results = Vec::with_capacity(partitions.len());
            for data in partitions {
                let mut result = PartitionProduceResponse::default().with_index(data.index).with_base_offset(-1);
                let records = data.records.unwrap_or_default();
                bytes += records.len();
                let admitted = topic.as_ref().and_then(|topic| {
                    refused.get(&TopicPartition { topic: topic.spec.id, partition: data.index }).map_or(Ok(topic), Err)
                });
                match admitted {
                    Ok(topic) => match write(call, acks, topic, data.index, records).await {
                        Ok(written) => writes.push((response.responses.len(), results.len(), written)),
                        Err(error) => {
                            refuse(call, &mut result, &error, Some(topic));
                            blame_records(&mut result, &error, &mut faults_left);
                        }
                    },
                    Err(error) => (result.error_code, result.error_message) = (error.code(), error.message()),
                }
                results.push(result);
            }
            // A copy, so that the frame is free while the reply waits for its sync.
            let name = text(name.as_str()).into();
            let named = TopicProduceResponse::default().with_name(name).with_topic_id(id);
            response.responses.push(named.with_partition_responses(results));
        }
        response.throttle_time_ms = call.charge(Quota::ProducedBytes, bytes);
        call.let_next_start();

        if acks == 0 {
            answer_without_reply(call, &response);
            return response;
        }
        for (topic, partition, written) in writes {
            let result = &mut response.responses[topic].partition_responses[partition];
            match call.broker.acknowledge(written).await {
                Ok(produced) => accept(result, produced),
                Err(error) => refuse(call, result, &error, None),
            }
        }
        response
    }
}

async fn write(
    call: &Call<'_>,
    acks: i16,
    topic: &LiveTopic,
    partition: i32,
    records: Bytes,
) -> Result<Written, ProduceError> {
    let mut destination = call.broker.destination(topic, partition)?;
    destination.protocol = protocol(call, FIRST_VERSION_WITH_TRANSACTIONS_V2);
    let batch = Batch::produced(records)?;
    if call.version < FIRST_VERSION_WITH_ZSTD && batch.header.attributes.codec() == Ok(Codec::Zstd) {
        return Err(ProduceError::ZstdTooEarly);
    }
    if !(-1..=1).contains(&acks) {
        return Err(ProduceError::InvalidAcks(acks));
    }
    destination.check_node(call.connection.node, acks == -1)?;
    let written = call.broker.produce(destination, batch.clone()).await?;
    call.broker.note_produced(call.connection, topic, partition, &batch);
    Ok(written)
}

fn accept(result: &mut PartitionProduceResponse, produced: Produced) {
    result.index = produced.partition;
    result.base_offset = produced.base_offset;
    result.log_append_time_ms = produced.log_append_time_ms.unwrap_or(-1);
    result.log_start_offset = produced.log_start;
}

fn refuse(call: &Call<'_>, result: &mut PartitionProduceResponse, error: &ProduceError, topic: Option<&LiveTopic>) {
    result.error_code = ApiError::from(error.kind()).for_write(call.version >= FIRST_VERSION_WITH_ABORTABLE).code();
    result.error_message = Some(text(error));
    if error.reports_log_start()
        && let Some(Ok(offsets)) = topic.map(|topic| topic.offsets(result.index))
    {
        result.log_start_offset = offsets.log_start;
    }
}

/// A few compressed bytes can hold thousands of bad records, so a whole request has one allowance of them.
fn blame_records(result: &mut PartitionProduceResponse, error: &ProduceError, faults_left: &mut usize) {
    let ProduceError::Batch(BatchError::Records(faults)) = error else { return };
    for fault in faults.iter().take(*faults_left) {
        let entry = BatchIndexAndErrorMessage::default().with_batch_index(fault.index);
        result.record_errors.push(entry.with_batch_index_error_message(Some(text(fault.rule))));
    }
    *faults_left -= result.record_errors.len();
}

/// A producer that wants no replies can only learn of a failure by losing its connection.
fn answer_without_reply(call: &Call<'_>, response: &ProduceResponse) {
    let mut results = response.responses.iter().flat_map(|topic| &topic.partition_responses);
    match results.find_map(|result| result.error_message.as_ref()) {
        Some(cause) => call.close_connection(format!("its Produce with acks=0 failed: {cause}")),
        None => call.send_nothing(),
    }
}
