use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseGroup, DescribeShareGroupOffsetsResponsePartition,
    DescribeShareGroupOffsetsResponseTopic,
};
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsResponse};

use crate::api::{ApiError, Call, Handler, Status, by_topic, text};
use crate::broker::TopicRef;
use crate::model::TopicPartition;
use crate::security::{Operation, Resource};

impl Handler for DescribeShareGroupOffsetsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> DescribeShareGroupOffsetsResponse {
        let mut response = DescribeShareGroupOffsetsResponse::default();
        for group in self.groups {
            let outcome = describe(call, &group).await;
            let result = DescribeShareGroupOffsetsResponseGroup::default()
                .with_error_code(outcome.code())
                .with_error_message(outcome.message());
            response.groups.push(result.with_group_id(group.group_id).with_topics(outcome.unwrap_or_default()));
            if !call.may_go_on_after(response.groups.last()).await {
                break;
            }
        }
        response
    }
}

async fn describe(
    call: &Call<'_>,
    group: &DescribeShareGroupOffsetsRequestGroup,
) -> Result<Vec<DescribeShareGroupOffsetsResponseTopic>, ApiError> {
    call.admit_coordinated(Operation::Describe, Resource::group(&group.group_id))?;
    let progress = call.broker.share_progress(&group.group_id).await;
    let wanted: Vec<_> = match &group.topics {
        Some(topics) => topics.iter().map(|named| (named.topic_name.to_string(), named.partitions.clone())).collect(),
        None => by_topic(progress.keys().map(|id| (id.topic, id.partition)))
            .filter_map(|(id, partitions)| {
                Some((call.broker.topic(&TopicRef::Id(id)).ok()?.spec.name.to_string(), partitions))
            })
            .filter(|(name, _)| call.may(Operation::Describe, Resource::topic(name)))
            .collect(),
    };
    let topics = wanted.into_iter().map(|(name, partitions)| {
        let admitted = call.admit(Operation::Describe, Resource::topic(&name));
        let topic = call.broker.topic_named(&name).ok().filter(|_| admitted.is_ok());
        let results = partitions.into_iter().map(|partition| {
            let found = topic
                .as_ref()
                .and_then(|topic| Some((topic, progress.get(&TopicPartition { topic: topic.spec.id, partition })?)));
            let lag = found
                .filter(|(_, progress)| progress.start >= 0)
                .and_then(|(topic, progress)| Some(progress.lag(topic.offsets(partition).ok()?.high_watermark)));
            DescribeShareGroupOffsetsResponsePartition::default()
                .with_partition_index(partition)
                .with_start_offset(found.map_or(-1, |(_, progress)| progress.start))
                .with_leader_epoch(found.map_or(0, |(topic, _)| topic.lead(partition).epoch))
                .with_lag(lag.unwrap_or(-1))
                .with_error_code(admitted.code())
                .with_error_message(admitted.message())
        });
        let result = DescribeShareGroupOffsetsResponseTopic::default().with_partitions(results.collect());
        result.with_topic_name(text(&name).into()).with_topic_id(topic.map(|topic| topic.spec.id.0).unwrap_or_default())
    });
    Ok(topics.collect())
}
