use std::ops::RangeInclusive;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::{claimed_epoch, isolation};
use crate::api::{ApiError, Call, Handler, by_topic, distinct, named_once};
use crate::broker::{LiveTopic, OffsetQuery};
use crate::model::Isolation;
use crate::partition::TimedOffset;
use crate::security::Operation;

impl Handler for ListOffsetsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=11;

    async fn handle(self, call: &Call<'_>) -> ListOffsetsResponse {
        let mut response = ListOffsetsResponse::default();
        for (name, partitions) in by_topic(self.topics.into_iter().map(|topic| (topic.name, topic.partitions))) {
            let admitted = call.topic_named(Operation::Describe, &name);
            let partitions = distinct(partitions.into_iter().flatten(), |wanted| wanted.partition_index);
            let results = partitions.into_iter().map(|(wanted, repeated)| {
                let outcome = named_once(repeated, "partition")
                    .and_then(|()| find(call, &admitted, &wanted, isolation(self.isolation_level)));
                let result = ListOffsetsPartitionResponse::default().with_partition_index(wanted.partition_index);
                match outcome {
                    Ok(Some((found, epoch))) => result
                        .with_offset(found.offset)
                        .with_timestamp(found.timestamp)
                        .with_leader_epoch(if call.version >= 4 { epoch } else { -1 }),
                    Ok(None) => result,
                    Err(error) => result.with_error_code(error.code()),
                }
            });
            let named = ListOffsetsTopicResponse::default().with_name(name);
            response.topics.push(named.with_partitions(results.collect()));
        }
        response
    }
}

fn find(
    call: &Call<'_>,
    topic: &Result<Arc<LiveTopic>, ApiError>,
    wanted: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<(TimedOffset, i32)>, ApiError> {
    let query = match (wanted.timestamp, call.version) {
        (0.., _) => OffsetQuery::AtOrAfter(wanted.timestamp),
        (-1, _) => OffsetQuery::Latest,
        // -4 asks for the earliest that is not in tiered storage.
        (-2, _) | (-4, 8..) => OffsetQuery::Earliest,
        (-3, 7..) => OffsetQuery::MaxTimestamp,
        (-5, 9..) | (-6, 11..) => OffsetQuery::Tiered,
        _ => return Err(ResponseError::UnsupportedVersion.into()),
    };
    let topic = call.led(topic, wanted.partition_index, claimed_epoch(wanted.current_leader_epoch))?;
    Ok(topic.find_offset(wanted.partition_index, query, isolation)?)
}
