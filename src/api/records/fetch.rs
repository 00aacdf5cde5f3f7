use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::fetch_response::{AbortedTransaction, FetchableTopicResponse, PartitionData};
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::{claimed_epoch, isolation};
use crate::api::errors::KafkaError;
use crate::api::{Call, Handler, at_least_zero, text, topic_ref};
use crate::broker::{self, FetchKey, FetchPosition, Fetched, PartitionError, Payload, TopicRef};
use crate::model::{Isolation, TopicId};
use crate::security::{Operation, Quota};

impl Handler for FetchRequest {
    const VERSIONS: RangeInclusive<i16> = 4..=18;

    async fn handle(self, call: &Call<'_>) -> FetchResponse {
        if let Err(error) =
            call.injected(&[ResponseError::FetchSessionIdNotFound, ResponseError::InvalidFetchSessionEpoch])
        {
            return FetchResponse::default().with_error_code(error.code());
        }
        let named: HashSet<_> = self.topics.iter().map(|topic| TopicId(topic.topic_id)).collect();
        let mut request = translate(self, call.connection.node, call.version >= 13);
        request.max_bytes = call.affordable_bytes(request.max_bytes);
        let admit = |topic: &_| {
            call.topic(Operation::Read, topic).map_err(|error| match (error.kind, topic) {
                // Only the session names it, so it was known once.
                (ResponseError::UnknownTopicId, TopicRef::Id(id)) if !named.contains(id) => PartitionError::Deleted,
                _ => PartitionError::NotAdmitted(error.code()),
            })
        };
        call.broker.note_positions(call.connection, &request.partitions);
        let isolation = request.isolation;
        let reply = match call.broker.fetch(request, &admit, call.fetch_interrupt()).await {
            Ok(reply) => reply,
            Err(error) => return FetchResponse::default().with_error_code(error.kind().code()),
        };

        let mut response = FetchResponse::default().with_session_id(reply.session_id);
        let records = reply.partitions.iter().filter_map(|(_, outcome)| outcome.as_ref().ok()?.records.as_ref());
        let bytes = records.map(Payload::len).sum();
        call.broker.note_fetched(call.connection, bytes);
        response.throttle_time_ms = call.charge(Quota::FetchedBytes, bytes);
        let mut current_topic = None;
        for (FetchKey { topic, partition }, outcome) in reply.partitions {
            if current_topic.as_ref() != Some(&topic) {
                response.responses.push(match &topic {
                    TopicRef::Name(name) => FetchableTopicResponse::default().with_topic(text(name).into()),
                    TopicRef::Id(id) => FetchableTopicResponse::default().with_topic_id(id.0),
                });
                current_topic = Some(topic);
            }
            let data = partition_data(call, outcome, isolation).with_partition_index(partition);
            response.responses.last_mut().expect("one was pushed for the first partition").partitions.push(data);
        }
        response
    }
}

fn translate(request: FetchRequest, node: i32, by_topic_id: bool) -> broker::FetchRequest {
    let mut partitions = Vec::new();
    for named in &request.topics {
        let topic = topic_ref(by_topic_id, &named.topic, named.topic_id);
        partitions.extend(named.partitions.iter().map(|wanted| {
            let position = FetchPosition {
                offset: wanted.fetch_offset,
                max_bytes: at_least_zero(wanted.partition_max_bytes),
                leader_epoch: claimed_epoch(wanted.current_leader_epoch.max(-1)),
            };
            (FetchKey { topic: topic.clone(), partition: wanted.partition }, position)
        }));
    }
    let mut forgotten = Vec::new();
    for named in &request.forgotten_topics_data {
        let topic = topic_ref(by_topic_id, &named.topic, named.topic_id);
        forgotten.extend(named.partitions.iter().map(|&partition| FetchKey { topic: topic.clone(), partition }));
    }
    broker::FetchRequest {
        node,
        session_id: request.session_id,
        session_epoch: request.session_epoch,
        by_topic_id,
        partitions,
        forgotten,
        isolation: isolation(request.isolation_level),
        min_bytes: at_least_zero(request.min_bytes),
        max_bytes: at_least_zero(request.max_bytes),
        max_wait: Duration::from_millis(at_least_zero(request.max_wait_ms) as u64),
    }
}

/// Records are never null, on which librdkafka and sarama fail before they look at the error.
fn partition_data(call: &Call<'_>, outcome: Result<Fetched, PartitionError>, isolation: Isolation) -> PartitionData {
    let data = PartitionData::default().with_aborted_transactions(None);
    let Fetched { offsets, records, aborted } = match outcome {
        Ok(fetched) => fetched,
        Err(error) => {
            // Kafka leaves the list empty, not null, where it did not get as far as reading.
            let is_unread = matches!(error, PartitionError::NotAdmitted(_) | PartitionError::UnknownPartition { .. });
            return data
                .with_aborted_transactions(is_unread.then(Vec::new))
                .with_error_code(error.kind().code())
                .with_high_watermark(-1)
                .with_records(Some(call.records(None)));
        }
    };
    let aborted = aborted.iter().map(|aborted| {
        AbortedTransaction::default()
            .with_producer_id(aborted.producer_id.into())
            .with_first_offset(aborted.first_offset)
    });
    // Some clients hide aborted records whenever the list is present, even under read_uncommitted.
    data.with_aborted_transactions((isolation == Isolation::ReadCommitted).then(|| aborted.collect()))
        .with_high_watermark(offsets.high_watermark)
        .with_last_stable_offset(offsets.last_stable)
        .with_log_start_offset(offsets.log_start)
        .with_records(Some(call.records(records)))
}
