//! What a Produce does first if it is part of a transaction.

use std::collections::HashMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::produce_request::TopicProduceData;

use crate::api::transactions::protocol;
use crate::api::{ApiError, Call, topic_ref};
use crate::batch::Header;
use crate::model::TopicPartition;
use crate::security::{Operation, Resource};
use crate::transaction::{Claim, Members};

pub const FIRST_VERSION_WITH_ABORTABLE: i16 = 11;
pub const FIRST_VERSION_WITH_TRANSACTIONS_V2: i16 = 12;

/// One transactional batch in a request without a transactional id fails all of it.
pub fn check_named(has_id: bool, topics: &[TopicProduceData]) -> Result<(), ApiError> {
    let mut batches = topics.iter().flat_map(|topic| &topic.partition_data).filter_map(|data| data.records.as_deref());
    if !has_id
        && batches.any(|batch| {
            Header::parse(batch).is_ok_and(|header| header.is_transactional() && header.size() <= batch.len())
        })
    {
        let cause = "a request with a transactional batch must name its transactional id";
        return Err(ApiError::new(ResponseError::TransactionalIdAuthorizationFailed, cause));
    }
    Ok(())
}

/// Clears the way for the request's transactional batches with one sync at most, and gives those that are refused.
pub async fn enter_transaction(
    call: &Call<'_>,
    transactional_id: &str,
    topics: &[TopicProduceData],
) -> HashMap<TopicPartition, ApiError> {
    let admitted = call.admit(Operation::Write, Resource::transactional_id(transactional_id));
    let protocol = protocol(call, FIRST_VERSION_WITH_TRANSACTIONS_V2);
    let mut outside = HashMap::<_, Vec<_>>::new();
    for data in topics {
        let topic = call.topic(Operation::Write, &topic_ref(call.version >= 13, &data.name, data.topic_id));
        for data in &data.partition_data {
            if let Ok(topic) = call.led(&topic, data.index, None)
                && let Some(Ok(header)) = data.records.as_deref().map(Header::parse)
                && let Some(producer) = header.producer()
                && header.is_transactional()
                && !topic.spec.is_internal()
                && (admitted.is_err() || !call.broker.is_in_transaction(topic, data.index, producer, protocol))
            {
                let partition = TopicPartition { topic: topic.spec.id, partition: data.index };
                outside.entry(producer).or_default().push((partition, header.base_sequence));
            }
        }
    }

    let mut refused = HashMap::new();
    for (producer, batches) in outside {
        let members = Members::partitions(batches.iter().map(|(partition, _)| *partition));
        let claim = Claim { transactional_id, producer };
        let entered = match &admitted {
            Ok(()) => call.broker.enter_transaction(claim, &members, protocol).await.map_err(ApiError::from),
            Err(denied) => Err(denied.clone()),
        };
        let Err(error) = entered else { continue };
        let error = error.for_write(call.version >= FIRST_VERSION_WITH_ABORTABLE);
        let error = error.or_older(ResponseError::CoordinatorNotAvailable, ResponseError::KafkaStorageError, true);
        for (partition, sequence) in batches {
            if admitted.is_ok() {
                call.broker.note_refused(partition, producer, sequence);
            }
            refused.insert(partition, error.clone());
        }
    }
    refused
}
