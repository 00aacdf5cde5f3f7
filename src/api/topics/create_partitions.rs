use std::ops::RangeInclusive;

use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use super::node_ids;
use crate::api::{Call, Handler, Status, distinct, finish, named_once};
use crate::security::{Operation, Resource};

impl Handler for CreatePartitionsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=3;

    async fn handle(self, call: &Call<'_>) -> CreatePartitionsResponse {
        let mut started = Vec::new();
        for (topic, repeated) in distinct(&self.topics, |topic| topic.name.clone()) {
            let admitted =
                named_once(repeated, "topic").and(call.admit(Operation::Alter, Resource::topic(&topic.name)));
            let admitted = admitted.and(call.admit_mutation(call.version >= 3));
            let before = call.broker.topic_named(&topic.name).map_or(0, |topic| topic.spec.partition_count);
            let added = if self.validate_only { 0 } else { topic.count.saturating_sub(before) };
            let assignments =
                topic.assignments.as_ref().map(|all| all.iter().map(|each| node_ids(&each.broker_ids)).collect());
            let grow = |()| call.broker.grow_topic(&topic.name, topic.count, assignments, self.validate_only);
            started.push((topic.name.clone(), added, admitted.map(grow)));
        }

        let mut response = CreatePartitionsResponse::default();
        for (name, added, growth) in started {
            let outcome = finish(growth).await;
            response.throttle_time_ms = call.charge_mutations(if outcome.is_ok() { added } else { 0 });
            let result = CreatePartitionsTopicResult::default().with_name(name);
            response.results.push(result.with_error_code(outcome.code()).with_error_message(outcome.message()));
        }
        response
    }
}
