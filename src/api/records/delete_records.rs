use std::ops::RangeInclusive;

use indexmap::IndexMap;
use kafka_protocol::messages::delete_records_response::{DeleteRecordsPartitionResult, DeleteRecordsTopicResult};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};

use crate::api::{Call, Handler, Status, by_topic, finish};
use crate::security::Operation;

const HIGH_WATERMARK: i64 = -1;

impl Handler for DeleteRecordsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=2;

    async fn handle(self, call: &Call<'_>) -> DeleteRecordsResponse {
        let mut response = DeleteRecordsResponse::default();
        for (name, partitions) in by_topic(self.topics.into_iter().map(|topic| (topic.name, topic.partitions))) {
            let topic = call.topic_named(Operation::Delete, &name);
            // The last mention of a partition counts.
            let offsets: IndexMap<_, _> =
                partitions.iter().flatten().map(|wanted| (wanted.partition_index, wanted.offset)).collect();
            let mut started = Vec::new();
            for (partition, offset) in offsets {
                let offset = (offset != HIGH_WATERMARK).then_some(offset);
                let led = call.led(&topic, partition, None);
                started
                    .push((partition, led.and_then(|topic| Ok(call.broker.delete_records(topic, partition, offset)?))));
            }
            let mut results = DeleteRecordsTopicResult::default().with_name(name);
            for (partition, deletion) in started {
                let outcome = finish(deletion).await;
                let result = DeleteRecordsPartitionResult::default().with_partition_index(partition);
                results
                    .partitions
                    .push(result.with_error_code(outcome.code()).with_low_watermark(outcome.unwrap_or(-1)));
            }
            response.topics.push(results);
        }
        response
    }
}
