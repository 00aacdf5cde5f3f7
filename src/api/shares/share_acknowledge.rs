use std::ops::RangeInclusive;

use kafka_protocol::messages::share_acknowledge_response::{PartitionData, ShareAcknowledgeTopicResponse};
use kafka_protocol::messages::{ShareAcknowledgeRequest, ShareAcknowledgeResponse};

use super::{acknowledge, member, partition_id, take_turn};
use crate::api::{Call, Handler, by_topic};

impl Handler for ShareAcknowledgeRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=2;

    async fn handle(self, call: &Call<'_>) -> ShareAcknowledgeResponse {
        let mut response = ShareAcknowledgeResponse::default();
        let turn = match take_turn(call, member(&self.group_id, &self.member_id), self.share_session_epoch, false) {
            Ok(turn) => turn,
            Err(error) => return response.with_error_code(error.code()).with_error_message(error.message()),
        };

        let mut pending = Vec::new();
        for topic in &self.topics {
            for named in &topic.partitions {
                let id = partition_id(topic.topic_id, named.partition_index);
                let batches = named.acknowledgement_batches.iter();
                let ranges = batches.map(|each| (each.first_offset, each.last_offset, &each.acknowledge_types[..]));
                pending.push((id, acknowledge(call, &turn, id, ranges.collect(), self.is_renew_ack)));
            }
        }
        call.broker.end_share_turn(&turn).await;

        let mut results = Vec::new();
        for (id, outcome) in pending {
            let mut result = PartitionData::default().with_partition_index(id.partition);
            if let Err(error) = outcome.await {
                (result.error_code, result.error_message) = (error.code(), error.message());
            }
            results.push((id.topic.0, result));
        }
        for (topic_id, partitions) in by_topic(results) {
            let topic = ShareAcknowledgeTopicResponse::default().with_topic_id(topic_id);
            response.responses.push(topic.with_partitions(partitions));
        }
        if call.version >= 2 {
            response.acquisition_lock_timeout_ms = turn.config.share_record_lock_duration_ms;
        }
        response
    }
}
