use std::collections::HashSet;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_share_group_offsets_response::DeleteShareGroupOffsetsResponseTopic;
use kafka_protocol::messages::{DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsResponse};

use crate::api::{ApiError, Call, Handler, Status, finish};
use crate::security::{Operation, Resource};

impl Handler for DeleteShareGroupOffsetsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> DeleteShareGroupOffsetsResponse {
        let (mut results, mut topics) = (Vec::new(), Vec::new());
        let stored: HashSet<_> = call.broker.share_progress(&self.group_id).await.keys().map(|id| id.topic).collect();
        for named in self.topics {
            let found = call.topic_named(Operation::Read, &named.topic_name).and_then(|topic| {
                let missing =
                    || ApiError::new(ResponseError::UnknownTopicOrPartition, "the group has no offsets in it");
                stored.get(&topic.spec.id).copied().ok_or_else(missing)
            });
            let result = DeleteShareGroupOffsetsResponseTopic::default()
                .with_error_code(found.code())
                .with_error_message(found.message());
            results.push(
                result
                    .with_topic_name(named.topic_name)
                    .with_topic_id(found.as_ref().map(|id| id.0).unwrap_or_default()),
            );
            topics.extend(found);
        }
        let admitted = call.admit_coordinated(Operation::Delete, Resource::group(&self.group_id));
        let outcome = finish(admitted.map(|()| call.broker.delete_share_offsets(&self.group_id, &topics))).await;
        let response = DeleteShareGroupOffsetsResponse::default()
            .with_error_code(outcome.code())
            .with_error_message(outcome.message());
        response.with_responses(outcome.map(|()| results).unwrap_or_default())
    }
}
