use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_for_leader_epoch_response::{EpochEndOffset, OffsetForLeaderTopicResult};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};

use super::claimed_epoch;
use crate::api::{Call, Handler};
use crate::security::Operation;

impl Handler for OffsetForLeaderEpochRequest {
    const VERSIONS: RangeInclusive<i16> = 2..=4;

    async fn handle(self, call: &Call<'_>) -> OffsetForLeaderEpochResponse {
        let mut response = OffsetForLeaderEpochResponse::default();
        for named in self.topics {
            let topic = call.topic_named(Operation::Describe, &named.topic);
            let results = named.partitions.iter().map(|wanted| {
                let claimed = claimed_epoch(wanted.current_leader_epoch);
                let result = EpochEndOffset::default().with_partition(wanted.partition);
                match call
                    .led(&topic, wanted.partition, claimed)
                    .and_then(|topic| Ok(topic.end_of_epoch(wanted.partition, wanted.leader_epoch)?))
                {
                    Ok(Some(offset)) => result.with_leader_epoch(wanted.leader_epoch).with_end_offset(offset),
                    Ok(None) => result,
                    Err(error) => result.with_error_code(error.code()),
                }
            });
            let results = OffsetForLeaderTopicResult::default().with_partitions(results.collect());
            response.topics.push(results.with_topic(named.topic));
        }
        response
    }
}
