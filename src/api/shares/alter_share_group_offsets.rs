use std::ops::RangeInclusive;

use kafka_protocol::messages::alter_share_group_offsets_response::{
    AlterShareGroupOffsetsResponsePartition, AlterShareGroupOffsetsResponseTopic,
};
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse};

use crate::api::offsets::existing;
use crate::api::{Call, Handler, Status, finish};
use crate::security::{Operation, Resource};

impl Handler for AlterShareGroupOffsetsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> AlterShareGroupOffsetsResponse {
        let (mut topics, mut starts) = (Vec::new(), Vec::new());
        for named in self.topics {
            let topic = call.topic_named(Operation::Read, &named.topic_name);
            let mut results = AlterShareGroupOffsetsResponseTopic::default().with_topic_name(named.topic_name);
            for wanted in named.partitions {
                let found = existing(&topic, wanted.partition_index);
                let result =
                    AlterShareGroupOffsetsResponsePartition::default().with_partition_index(wanted.partition_index);
                results.partitions.push(result.with_error_code(found.code()).with_error_message(found.message()));
                // Offsets this far out could only overflow later sums.
                starts.extend(found.map(|id| (id, wanted.start_offset.clamp(-1, i64::MAX / 2))));
            }
            topics.push(results.with_topic_id(topic.map(|topic| topic.spec.id.0).unwrap_or_default()));
        }
        let admitted = call.admit_coordinated(Operation::Read, Resource::group(&self.group_id));
        // A request that names no topic that exists creates no group.
        let is_idle = topics.iter().all(|topic| topic.topic_id.is_nil())
            && call.broker.group_membership(&self.group_id).await.is_err();
        let outcome = if is_idle {
            admitted
        } else {
            finish(admitted.map(|()| call.broker.set_share_offsets(&self.group_id, &starts))).await
        };
        let response = AlterShareGroupOffsetsResponse::default()
            .with_error_code(outcome.code())
            .with_error_message(outcome.message());
        response.with_responses(outcome.map(|()| topics).unwrap_or_default())
    }
}
