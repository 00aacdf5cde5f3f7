use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions, OffsetFetchResponseTopic,
    OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};

use crate::api::{ApiError, Call, Handler, Status, by_topic, text, topic_ref};
use crate::broker::TopicRef;
use crate::group::{Claim, Fetched};
use crate::model::TopicPartition;
use crate::security::{Operation, Resource};

const FIRST_VERSION_WITH_GROUPS: i16 = 8;

impl Handler for OffsetFetchRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=10;

    async fn handle(self, call: &Call<'_>) -> OffsetFetchResponse {
        let mut response = OffsetFetchResponse::default();
        if call.version >= FIRST_VERSION_WITH_GROUPS {
            for group in self.groups {
                let outcome = fetch(call, &group, self.require_stable).await;
                let result =
                    OffsetFetchResponseGroup::default().with_group_id(group.group_id).with_error_code(outcome.code());
                response.groups.push(result.with_topics(outcome.unwrap_or_default()));
                if !call.may_go_on_after(response.groups.last()).await {
                    break;
                }
            }
            return response;
        }

        let topics = self.topics.map(|topics| {
            let widen = |named: kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestTopic| {
                OffsetFetchRequestTopics::default()
                    .with_name(named.name)
                    .with_partition_indexes(named.partition_indexes)
            };
            topics.into_iter().map(widen).collect()
        });
        let group = OffsetFetchRequestGroup::default().with_group_id(self.group_id).with_topics(topics);
        let topics = match fetch(call, &group, self.require_stable).await {
            Ok(topics) => topics,
            Err(error) if call.version >= 2 => return response.with_error_code(error.code()),
            // The first version has errors only on partitions.
            Err(error) => group
                .topics
                .iter()
                .flatten()
                .map(|named| answer(named, |partition| failed(partition, &error)))
                .collect(),
        };
        response.with_topics(topics.into_iter().map(narrow).collect())
    }
}

async fn fetch(
    call: &Call<'_>,
    group: &OffsetFetchRequestGroup,
    require_stable: bool,
) -> Result<Vec<OffsetFetchResponseTopics>, ApiError> {
    call.admit_coordinated(Operation::Describe, Resource::group(&group.group_id))?;
    let member = group.member_id.as_deref().unwrap_or_default();
    // Only a null id means that no member asks. An empty one is checked like any other.
    let generation = if group.member_id.is_some() && member.is_empty() { 0 } else { group.member_epoch };
    let claim = Claim { group: &group.group_id, member, instance: None, generation };
    let Some(wanted) = &group.topics else {
        let fetched = call.broker.fetch_offsets(claim, None).await?;
        let results = by_topic(
            fetched.iter().map(|(id, fetched)| (id.topic, describe(id.partition, Some(fetched), require_stable))),
        );
        let topics = results.filter_map(|(id, partitions)| {
            let topic = call
                .broker
                .topic(&TopicRef::Id(id))
                .ok()
                .filter(|topic| call.may(Operation::Describe, Resource::topic(&topic.spec.name)))?;
            Some(
                OffsetFetchResponseTopics::default()
                    .with_name(text(&topic.spec.name).into())
                    .with_topic_id(id.0)
                    .with_partitions(partitions),
            )
        });
        return Ok(topics.collect());
    };

    let find = |named: &OffsetFetchRequestTopics| {
        call.topic(Operation::Describe, &topic_ref(call.version >= 10, &named.name, named.topic_id))
    };
    let topics: Vec<_> = wanted.iter().map(|named| (named, find(named).map(|topic| topic.spec.id))).collect();
    let partitions = topics.iter().flat_map(|(named, found)| {
        found.iter().flat_map(|&topic| {
            named.partition_indexes.iter().map(move |&partition| TopicPartition { topic, partition })
        })
    });
    let fetched = call.broker.fetch_offsets(claim, Some(&Vec::from_iter(partitions))).await?;
    let results = topics.iter().map(|(named, found)| {
        answer(named, |partition| match found {
            Ok(topic) => describe(partition, fetched.get(&TopicPartition { topic: *topic, partition }), require_stable),
            // A topic that does not exist simply has no offsets.
            Err(error) if error.kind == ResponseError::UnknownTopicOrPartition => describe(partition, None, false),
            Err(error) => failed(partition, error),
        })
    });
    Ok(results.collect())
}

fn answer(
    named: &OffsetFetchRequestTopics,
    result: impl Fn(i32) -> OffsetFetchResponsePartitions,
) -> OffsetFetchResponseTopics {
    let partitions = named.partition_indexes.iter().copied().map(result).collect();
    OffsetFetchResponseTopics::default()
        .with_name(named.name.clone())
        .with_topic_id(named.topic_id)
        .with_partitions(partitions)
}

/// Metadata is never null, which older sarama cannot decode.
fn describe(partition: i32, fetched: Option<&Fetched>, require_stable: bool) -> OffsetFetchResponsePartitions {
    let result = OffsetFetchResponsePartitions::default().with_partition_index(partition).with_committed_offset(-1);
    match fetched {
        Some(Fetched { is_pending: true, .. }) if require_stable => {
            result.with_error_code(ResponseError::UnstableOffsetCommit.code())
        }
        Some(Fetched { committed: Some(committed), .. }) => result
            .with_committed_offset(committed.offset)
            .with_committed_leader_epoch(committed.leader_epoch)
            .with_metadata(Some(text(&committed.metadata))),
        _ => result,
    }
}

fn failed(partition: i32, error: &ApiError) -> OffsetFetchResponsePartitions {
    describe(partition, None, false).with_error_code(error.code())
}

/// Puts a result in the layout of the versions that ask about one group.
fn narrow(topic: OffsetFetchResponseTopics) -> OffsetFetchResponseTopic {
    let partitions = topic.partitions.into_iter().map(|result| {
        OffsetFetchResponsePartition::default()
            .with_partition_index(result.partition_index)
            .with_committed_offset(result.committed_offset)
            .with_committed_leader_epoch(result.committed_leader_epoch)
            .with_metadata(result.metadata)
            .with_error_code(result.error_code)
    });
    OffsetFetchResponseTopic::default().with_name(topic.name).with_partitions(partitions.collect())
}
