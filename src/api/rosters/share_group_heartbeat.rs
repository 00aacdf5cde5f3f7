use std::ops::RangeInclusive;

use kafka_protocol::messages::share_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};

use super::{beat, names, partitions};
use crate::api::groups::id;
use crate::api::{Call, Handler};
use crate::group::Kind;
use crate::group::roster::Beat;

impl Handler for ShareGroupHeartbeatRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=1;

    async fn handle(self, call: &Call<'_>) -> ShareGroupHeartbeatResponse {
        let translated = Beat {
            rack: self.rack_id.as_ref().map(id),
            topics: names(self.subscribed_topic_names.as_ref()),
            ..Beat::new(Kind::Share, &self.group_id, &self.member_id, self.member_epoch, call.connection.caller())
        };
        let heard = match beat(call, Ok(translated), &self.group_id).await {
            Ok(heard) => heard,
            Err(error) => {
                return ShareGroupHeartbeatResponse::default()
                    .with_error_code(error.code())
                    .with_error_message(error.message());
            }
        };
        let assignment = heard.assignment.map(|units| {
            let topics = partitions(&units)
                .map(|(id, partitions)| TopicPartitions::default().with_topic_id(id.0).with_partitions(partitions));
            Assignment::default().with_topic_partitions(topics.collect())
        });
        ShareGroupHeartbeatResponse::default()
            .with_member_id(Some(self.member_id))
            .with_member_epoch(heard.epoch)
            .with_heartbeat_interval_ms(heard.interval_ms)
            .with_assignment(assignment)
    }
}
