use std::collections::HashSet;
use std::ops::RangeInclusive;

use bytes::BytesMut;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse};
use kafka_protocol::protocol::buf::ByteBuf;
use kafka_protocol::protocol::{Decodable, Encodable};

use crate::api::wire::encode_without_throttle_time;
use crate::api::{ApiError, Call, Handler, Status, distinct, finish, named_once, text};
use crate::broker::TopicRef;
use crate::model::TopicId;
use crate::security::{Operation, Resource};

/// Kafka 4 dropped the version before this one, and some clients still send it.
const OLDEST_KAFKA_VERSION: i16 = 1;

impl Handler for DeleteTopicsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=6;

    fn decode_request(body: &mut impl ByteBuf, version: i16) -> anyhow::Result<Self> {
        Self::decode(body, version.max(OLDEST_KAFKA_VERSION))
    }

    fn encode_response(response: &DeleteTopicsResponse, body: &mut BytesMut, version: i16) -> anyhow::Result<()> {
        match version {
            0 => encode_without_throttle_time(response, body, OLDEST_KAFKA_VERSION),
            _ => response.encode(body, version),
        }
    }

    async fn handle(self, call: &Call<'_>) -> DeleteTopicsResponse {
        let by_name = self.topic_names.into_iter().map(|name| DeleteTopicState::default().with_name(Some(name)));
        let mut resolved = Vec::new();
        // An entry that names no topic, or names it both ways, is answered each time it appears.
        let key = |(place, named): &(usize, DeleteTopicState)| {
            (named.name.clone(), named.topic_id, (named.name.is_some() != named.topic_id.is_nil()).then_some(*place))
        };
        let entries = distinct(by_name.chain(self.topics).enumerate(), key);
        let repeated_ids: HashSet<_> =
            entries.iter().filter(|(_, repeated)| *repeated).map(|((_, named), _)| named.topic_id).collect();
        for ((_, named), repeated) in entries {
            let mut result = DeletableTopicResult::default().with_name(named.name).with_topic_id(named.topic_id);
            let found = named_once(repeated, "topic").and_then(|()| find(call, &mut result));
            let found = found.and_then(|id| named_once(repeated_ids.contains(&id.0), "topic").map(|()| id));
            resolved.push((result, found));
        }

        // One entry may have the name of a topic and another its id.
        let key = |(place, (_, found)): &(usize, (_, Result<TopicId, ApiError>))| found.clone().map_err(|_| *place);
        let mut started = Vec::new();
        for ((_, (result, found)), repeated) in distinct(resolved.into_iter().enumerate(), key) {
            let found = named_once(repeated, "topic")
                .and(found)
                .and_then(|id| call.admit_mutation(call.version >= 5).map(|()| id));
            started.push((result, found.map(|id| call.broker.delete_topic(id))));
        }

        let mut response = DeleteTopicsResponse::default();
        for (result, deletion) in started {
            let mut outcome = finish(deletion).await;
            response.throttle_time_ms =
                call.charge_mutations(outcome.as_ref().map_or(0, |topic| topic.partition_count));
            if let Err(ApiError { kind: kind @ ResponseError::TopicDeletionDisabled, .. }) = &mut outcome
                && call.version < 3
            {
                *kind = ResponseError::InvalidRequest;
            }
            response.responses.push(result.with_error_code(outcome.code()).with_error_message(outcome.message()));
        }
        response
    }
}

/// Completes `result` with whichever of the name and the id it lacks.
fn find(call: &Call<'_>, result: &mut DeletableTopicResult) -> Result<TopicId, ApiError> {
    let named = match (&result.name, result.topic_id.is_nil()) {
        (Some(name), true) => TopicRef::Name(name.as_str().into()),
        (None, false) => TopicRef::Id(TopicId(result.topic_id)),
        _ => return Err(ApiError::invalid("name a topic by its name or by its id, and not by both")),
    };
    let topic = call.topic(Operation::Describe, &named)?;
    result.name = Some(text(&topic.spec.name).into());
    call.admit(Operation::Delete, Resource::topic(&topic.spec.name))?;
    result.topic_id = topic.spec.id.0;
    Ok(topic.spec.id)
}
