use std::ops::RangeInclusive;

use bytes::{BufMut, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::{CreatableTopicConfigs, CreatableTopicResult};
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable};

use super::node_ids;
use crate::api::wire::encode_without_throttle_time;
use crate::api::{ApiError, Call, Handler, Status, distinct, finish, named_once, text};
use crate::model::Metered;
use crate::security::{Operation, Resource};
use crate::topic::{NewTopic, Placement, Topic};

/// Kafka 4 dropped the versions before this one, and some clients still send them.
const OLDEST_KAFKA_VERSION: i16 = 2;

/// Kafka's limit, past which it refuses every topic of the request.
const MAX_PARTITIONS_PER_REQUEST: i64 = 10_000;

impl Handler for CreateTopicsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=7;

    fn decode_request(body: &mut impl ByteBuf, version: i16) -> anyhow::Result<Self> {
        if version > 0 {
            return Self::decode(body, version.max(OLDEST_KAFKA_VERSION));
        }
        // Version 0 lacks only the last field, `validate_only`.
        let mut padded = BytesMut::new();
        padded.put(body);
        padded.put_u8(false.into());
        Self::decode(&mut Metered::new(padded.freeze()), OLDEST_KAFKA_VERSION)
    }

    fn encode_response(response: &CreateTopicsResponse, body: &mut BytesMut, version: i16) -> anyhow::Result<()> {
        match version {
            0 => {
                body.put_i32(response.topics.len() as i32);
                for topic in &response.topics {
                    body.put_i16(topic.name.len() as i16);
                    body.put_slice(topic.name.as_bytes());
                    body.put_i16(topic.error_code);
                }
                Ok(())
            }
            1 => encode_without_throttle_time(response, body, OLDEST_KAFKA_VERSION),
            _ => response.encode(body, version),
        }
    }

    async fn handle(self, call: &Call<'_>) -> CreateTopicsResponse {
        let wanted = distinct(&self.topics, |topic| topic.name.clone());
        let translated: Vec<_> = wanted.iter().map(|(topic, repeated)| (translate(topic), *repeated)).collect();
        let size = check_size(call, translated.iter().filter(|(_, repeated)| !repeated).map(|(new, _)| new));
        let start = |(new, repeated): &'_ (NewTopic, bool)| {
            size.clone()
                .and(named_once(*repeated, "topic"))
                .and(call.admit_creation(&new.name))
                .and(call.admit_mutation(call.version >= 6))
        };
        let mut started = Vec::new();
        for each in &translated {
            started.push((&each.0.name, start(each).map(|()| call.broker.create_topic(&each.0, self.validate_only))));
        }

        let mut response = CreateTopicsResponse::default();
        for (name, creation) in started {
            let outcome = finish(creation).await;
            let created =
                outcome.as_ref().ok().filter(|_| !self.validate_only).map_or(0, |topic| topic.partition_count);
            response.throttle_time_ms = call.charge_mutations(created);
            let result = outcome.as_ref().map(|topic| describe(call, topic)).unwrap_or_default();
            let result = result.with_name(text(name).into());
            response.topics.push(result.with_error_code(outcome.code()).with_error_message(outcome.message()));
            if !call.may_go_on_after(response.topics.last()).await {
                break;
            }
        }
        response
    }
}

fn check_size<'a>(call: &Call<'_>, topics: impl Iterator<Item = &'a NewTopic>) -> Result<(), ApiError> {
    let count = |Placement { partition_count, assignments, .. }: &Placement| match partition_count {
        _ if !assignments.is_empty() => assignments.len() as i64,
        -1 => call.broker.settings().num_partitions.into(),
        asked => (*asked).max(0).into(),
    };
    match topics.map(|topic| count(&topic.placement)).sum() {
        ..=MAX_PARTITIONS_PER_REQUEST => Ok(()),
        total => Err(ApiError::new(
            ResponseError::PolicyViolation,
            format_args!("one request may create {MAX_PARTITIONS_PER_REQUEST} partitions, not {total}: add more later"),
        )),
    }
}

fn translate(topic: &CreatableTopic) -> NewTopic {
    let assignments = topic.assignments.iter().map(|each| (each.partition_index, node_ids(&each.broker_ids))).collect();
    let configs = topic.configs.iter().map(|each| (each.name.to_string(), each.value.as_deref().map(str::to_owned)));
    NewTopic {
        name: topic.name.to_string(),
        placement: Placement {
            partition_count: topic.num_partitions,
            replication_factor: topic.replication_factor,
            assignments,
        },
        configs: configs.collect(),
    }
}

fn describe(call: &Call<'_>, topic: &Topic) -> CreatableTopicResult {
    let result = CreatableTopicResult::default().with_topic_id(topic.id.0);
    if call.version < 5 {
        return result;
    }
    if !call.may(Operation::DescribeConfigs, Resource::topic(&topic.name)) {
        return result.with_topic_config_error_code(ResponseError::TopicAuthorizationFailed.code());
    }
    let mut configs = call.broker.settings().describe_topic(&topic.overrides);
    configs.sort_unstable_by(|first, second| first.name.cmp(&second.name));
    let configs = configs.into_iter().map(|config| {
        CreatableTopicConfigs::default()
            .with_config_source(config.source() as i8)
            .with_name(text(config.name))
            .with_value(config.value.map(text))
    });
    result
        .with_num_partitions(topic.partition_count)
        .with_replication_factor(topic.replication.replicas(0, &call.broker.nodes()).len() as i16)
        .with_configs(Some(configs.collect()))
}
