use std::ops::RangeInclusive;

use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use uuid::Uuid;

use super::{beat, names, partitions};
use crate::api::groups::id;
use crate::api::{ApiError, Call, Handler, text};
use crate::group::Kind;
use crate::group::roster::{Beat, JOIN_EPOCH, Unit};
use crate::model::{Pattern, TopicId, TopicPartition};

impl Handler for ConsumerGroupHeartbeatRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> ConsumerGroupHeartbeatResponse {
        // Only in the first version does the broker choose a member's id.
        let needs_id = call.version == 0 && self.member_epoch == JOIN_EPOCH && self.member_id.is_empty();
        let member = if needs_id { text(Uuid::new_v4()) } else { self.member_id.clone() };
        let heard = match beat(call, translate(call, &self, &member), &self.group_id).await {
            Ok(heard) => heard,
            Err(error) => {
                return ConsumerGroupHeartbeatResponse::default()
                    .with_error_code(error.code())
                    .with_error_message(error.message());
            }
        };
        let assignment = heard.assignment.map(|units| {
            let topics = partitions(&units)
                .map(|(id, partitions)| TopicPartitions::default().with_topic_id(id.0).with_partitions(partitions));
            Assignment::default().with_topic_partitions(topics.collect())
        });
        ConsumerGroupHeartbeatResponse::default()
            .with_member_id(Some(member))
            .with_member_epoch(heard.epoch)
            .with_heartbeat_interval_ms(heard.interval_ms)
            .with_assignment(assignment)
    }
}

fn translate(call: &Call<'_>, request: &ConsumerGroupHeartbeatRequest, member: &str) -> Result<Beat, ApiError> {
    let compile = |text: &str| (!text.is_empty()).then(|| Pattern::try_from(text.to_owned())).transpose();
    if request.member_epoch == JOIN_EPOCH && request.topic_partitions.as_ref().is_some_and(|topics| !topics.is_empty())
    {
        return Err(ApiError::invalid("a join cannot list topics as owned"));
    }
    let owned = request.topic_partitions.as_ref().map(|topics| {
        let each = topics
            .iter()
            .flat_map(|named| named.partitions.iter().map(|&partition| (TopicId(named.topic_id), partition)));
        each.map(|(topic, partition)| Unit::Partition(TopicPartition { topic, partition })).collect()
    });
    Ok(Beat {
        instance: request.instance_id.as_ref().map(id),
        rack: request.rack_id.as_ref().map(id),
        rebalance_timeout_ms: (request.rebalance_timeout_ms != -1).then_some(request.rebalance_timeout_ms),
        topics: names(request.subscribed_topic_names.as_ref()),
        pattern: request.subscribed_topic_regex.as_deref().map(compile).transpose()?,
        assignor: request.server_assignor.as_ref().map(id),
        owned,
        ..Beat::new(Kind::Consumer, &request.group_id, member, request.member_epoch, call.connection.caller())
    })
}
