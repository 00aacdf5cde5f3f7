use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition, DescribeTopicPartitionsResponseTopic,
};
use kafka_protocol::messages::{DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse};

use super::Placed;
use crate::api::{ApiError, Call, Handler, text};
use crate::broker::LiveTopic;
use crate::security::{Operation, Resource};
use crate::topic::check_name;

impl Handler for DescribeTopicPartitionsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> DescribeTopicPartitionsResponse {
        let mut response = DescribeTopicPartitionsResponse::default();
        let mut names: Vec<String> = self.topics.iter().map(|topic| topic.name.to_string()).collect();
        let (first_name, first_partition) =
            self.cursor.as_ref().map_or(("", 0), |cursor| (cursor.topic_name.as_str(), cursor.partition_index));
        if first_partition < 0
            || (self.cursor.is_some() && !names.is_empty() && !names.iter().any(|name| name == first_name))
        {
            let error = ResponseError::InvalidRequest.into();
            return response.with_topics(names.iter().map(|name| failed(name, &error)).collect());
        }
        if names.is_empty() {
            names.extend(call.broker.topics().iter().map(|topic| topic.spec.name.to_string()));
            names.retain(|name| call.may(Operation::Describe, Resource::topic(name)));
        }
        names.sort_unstable();
        names.dedup();

        let mut room = self.response_partition_limit.clamp(1, call.broker.settings().max_request_partition_size_limit);
        for name in names.iter().filter(|name| name.as_str() >= first_name) {
            let resume_at =
                |partition| Cursor::default().with_topic_name(text(name).into()).with_partition_index(partition);
            if room == 0 {
                return response.with_next_cursor(Some(resume_at(0)));
            }
            let operations = call.authorized_operations(true, Resource::topic(name));
            let legal = check_name(name).map_err(ApiError::from);
            let topic = match legal.and_then(|()| call.topic_named(Operation::Describe, name)) {
                Ok(topic) => topic,
                Err(error) => {
                    response.topics.push(failed(name, &error).with_topic_authorized_operations(operations));
                    continue;
                }
            };
            let count = topic.spec.partition_count;
            let start = if name == first_name { first_partition.min(count) } else { 0 };
            let end = count.min(start.saturating_add(room));
            room -= end - start;
            response.topics.push(
                DescribeTopicPartitionsResponseTopic::default()
                    .with_name(Some(text(name).into()))
                    .with_topic_id(topic.spec.id.0)
                    .with_is_internal(topic.spec.is_internal())
                    .with_partitions((start..end).map(|partition| describe(&topic, partition)).collect())
                    .with_topic_authorized_operations(operations),
            );
            if end < count {
                return response.with_next_cursor(Some(resume_at(end)));
            }
        }
        response
    }
}

/// Java throws if a list of eligible replicas is null.
fn describe(topic: &LiveTopic, partition: i32) -> DescribeTopicPartitionsResponsePartition {
    let placed = Placed::of(topic, partition);
    DescribeTopicPartitionsResponsePartition::default()
        .with_partition_index(partition)
        .with_leader_id(placed.leader)
        .with_leader_epoch(placed.epoch)
        .with_replica_nodes(placed.replicas)
        .with_isr_nodes(placed.in_sync)
        .with_offline_replicas(placed.offline)
        .with_eligible_leader_replicas(Some(Vec::new()))
        .with_last_known_elr(Some(Vec::new()))
}

fn failed(name: &str, error: &ApiError) -> DescribeTopicPartitionsResponseTopic {
    DescribeTopicPartitionsResponseTopic::default().with_name(Some(text(name).into())).with_error_code(error.code())
}
