use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use kafka_protocol::messages::share_fetch_response::{AcquiredRecords, PartitionData, ShareFetchableTopicResponse};
use kafka_protocol::messages::{ShareFetchRequest, ShareFetchResponse};

use super::{acknowledge, admit_partition, member, partition_id, take_turn};
use crate::api::{ApiError, Call, Handler, at_least_zero, by_topic};
use crate::broker::{DeliveryError, PartitionError, ShareFetchLimits, SharedRecords};
use crate::model::TopicPartition;
use crate::security::Quota;

const RECORD_LIMIT_MODE: i8 = 1;

impl Handler for ShareFetchRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=2;

    async fn handle(self, call: &Call<'_>) -> ShareFetchResponse {
        let mut response = ShareFetchResponse::default();
        let turn = match check(&self)
            .and_then(|()| take_turn(call, member(&self.group_id, &self.member_id), self.share_session_epoch, true))
        {
            Ok(turn) => turn,
            Err(error) => return response.with_error_code(error.code()).with_error_message(error.message()),
        };

        let mut added = Vec::new();
        let mut pending = Vec::new();
        for topic in &self.topics {
            for named in &topic.partitions {
                let id = partition_id(topic.topic_id, named.partition_index);
                added.push(id);
                let batches = named.acknowledgement_batches.iter();
                let ranges: Vec<_> =
                    batches.map(|each| (each.first_offset, each.last_offset, &each.acknowledge_types[..])).collect();
                if !ranges.is_empty() {
                    pending.push((id, acknowledge(call, &turn, id, ranges, self.is_renew_ack)));
                }
            }
        }
        let forgotten = self.forgotten_topics_data.iter();
        let forgotten: Vec<_> = forgotten
            .flat_map(|topic| topic.partitions.iter().map(|&index| partition_id(topic.topic_id, index)))
            .collect();
        let limits = ShareFetchLimits {
            max_records: at_least_zero(self.max_records),
            exact: self.share_acquire_mode == RECORD_LIMIT_MODE,
            max_bytes: call.affordable_bytes(at_least_zero(self.max_bytes)),
            max_wait: Duration::from_millis(at_least_zero(self.max_wait_ms) as u64),
        };
        let admit = |id| admit_partition(call, id).map_err(|error| PartitionError::NotAdmitted(error.code()));
        let found = call.broker.fetch_shared(&turn, (&added, &forgotten), limits, admit, call.fetch_interrupt()).await;
        call.broker.end_share_turn(&turn).await;

        // A new session hears about all its partitions, and an old one only about those with news.
        let mut results = Results::default();
        if turn.opens() {
            added.into_iter().for_each(|id| _ = results.entry(id));
        }
        for (id, outcome) in pending {
            let outcome = outcome.await;
            let result = results.entry(id);
            if let Err(error) = outcome {
                (result.acknowledge_error_code, result.acknowledge_error_message) = (error.code(), error.message());
            }
        }
        let bytes = found.iter().filter_map(|(_, outcome)| Some(outcome.as_ref().ok()?.batches.len())).sum();
        response.throttle_time_ms = call.charge(Quota::FetchedBytes, bytes);
        call.broker.note_fetched(call.connection, bytes);
        found.into_iter().for_each(|(id, outcome)| fill(results.entry(id), outcome));
        for (topic_id, partitions) in by_topic(results.0.into_iter().map(|(id, result)| (id.topic.0, result))) {
            let topic = ShareFetchableTopicResponse::default().with_topic_id(topic_id);
            response.responses.push(topic.with_partitions(partitions));
        }
        response.with_acquisition_lock_timeout_ms(turn.config.share_record_lock_duration_ms)
    }
}

fn check(request: &ShareFetchRequest) -> Result<(), ApiError> {
    let mut partitions = request.topics.iter().flat_map(|topic| &topic.partitions);
    if request.share_session_epoch == 0 && partitions.any(|named| !named.acknowledgement_batches.is_empty()) {
        return Err(ApiError::invalid("a fetch that opens a session has nothing to acknowledge"));
    }
    let limits = [request.max_wait_ms, request.min_bytes, request.max_bytes, request.max_records];
    if request.is_renew_ack && limits != [0; 4] {
        return Err(ApiError::invalid("a fetch that renews locks must have a wait and limits of 0"));
    }
    Ok(())
}

#[derive(Default)]
struct Results(IndexMap<TopicPartition, PartitionData>);

impl Results {
    fn entry(&mut self, id: TopicPartition) -> &mut PartitionData {
        let empty = || PartitionData::default().with_partition_index(id.partition).with_records(Some(Bytes::new()));
        self.0.entry(id).or_insert_with(empty)
    }
}

fn fill(result: &mut PartitionData, outcome: Result<SharedRecords, DeliveryError>) {
    match outcome.map_err(ApiError::from) {
        Ok(SharedRecords { batches, acquired }) => {
            result.records = Some(batches);
            result.acquired_records.extend(acquired.into_iter().map(|each| {
                AcquiredRecords::default()
                    .with_first_offset(*each.offsets.start())
                    .with_last_offset(*each.offsets.end())
                    .with_delivery_count(each.delivery_count)
            }));
        }
        Err(error) => (result.error_code, result.error_message) = (error.code(), error.message()),
    }
}
