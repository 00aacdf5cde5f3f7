use std::collections::HashMap;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::{claimed_epoch, isolation};
use crate::api::errors::KafkaError;
use crate::api::{Call, Handler};
use crate::broker::{LEADER_EPOCH, OffsetQuery, TopicRef};
use crate::model::Isolation;
use crate::partition::TimedOffset;

impl Handler for ListOffsetsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=11;

    async fn handle(self, call: &Call<'_>) -> ListOffsetsResponse {
        let mut mentions = HashMap::<_, usize>::new();
        for topic in &self.topics {
            for wanted in &topic.partitions {
                *mentions.entry((&topic.name, wanted.partition_index)).or_default() += 1;
            }
        }

        let mut response = ListOffsetsResponse::default();
        for topic in &self.topics {
            let name = TopicRef::Name(topic.name.as_str().into());
            let results = topic.partitions.iter().map(|wanted| {
                let outcome = match mentions[&(&topic.name, wanted.partition_index)] {
                    1 => find(call, &name, wanted, isolation(self.isolation_level)),
                    _ => Err(ResponseError::InvalidRequest),
                };
                let result = ListOffsetsPartitionResponse::default().with_partition_index(wanted.partition_index);
                match outcome {
                    Ok(Some(found)) => result
                        .with_offset(found.offset)
                        .with_timestamp(found.timestamp)
                        .with_leader_epoch(if call.version >= 4 { LEADER_EPOCH } else { -1 }),
                    Ok(None) => result,
                    Err(error) => result.with_error_code(error.code()),
                }
            });
            let named = ListOffsetsTopicResponse::default().with_name(topic.name.clone());
            response.topics.push(named.with_partitions(results.collect()));
        }
        response
    }
}

fn find(
    call: &Call<'_>,
    topic: &TopicRef,
    wanted: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<TimedOffset>, ResponseError> {
    let query = match (wanted.timestamp, call.version) {
        (0.., _) => OffsetQuery::AtOrAfter(wanted.timestamp),
        (-1, _) => OffsetQuery::Latest,
        // -4 asks for the earliest that is not in tiered storage.
        (-2, _) | (-4, 8..) => OffsetQuery::Earliest,
        (-3, 7..) => OffsetQuery::MaxTimestamp,
        (-5, 9..) | (-6, 11..) => OffsetQuery::Tiered,
        _ => return Err(ResponseError::UnsupportedVersion),
    };
    let epoch = claimed_epoch(wanted.current_leader_epoch);
    let topic = call.broker.topic(topic);
    topic
        .and_then(|topic| topic.find_offset(wanted.partition_index, epoch, query, isolation))
        .map_err(|error| error.kind())
}
