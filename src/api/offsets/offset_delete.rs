use std::ops::RangeInclusive;

use kafka_protocol::messages::offset_delete_response::{OffsetDeleteResponsePartition, OffsetDeleteResponseTopic};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};

use super::existing;
use crate::api::{Call, Handler, Status, finish};
use crate::group::GroupError;
use crate::security::{Operation, Resource};

impl Handler for OffsetDeleteRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> OffsetDeleteResponse {
        let mut wanted = Vec::new();
        for named in &self.topics {
            let topic = call.topic_named(Operation::Read, &named.name);
            wanted.push(Vec::from_iter(
                named.partitions.iter().map(|each| (each.partition_index, existing(&topic, each.partition_index))),
            ));
        }
        let partitions: Vec<_> = wanted.iter().flatten().filter_map(|(_, found)| found.clone().ok()).collect();
        let admitted = call.admit_coordinated(Operation::Delete, Resource::group(&self.group_id));
        let kept = match finish(admitted.map(|()| call.broker.delete_offsets(&self.group_id, &partitions))).await {
            Ok(kept) => kept,
            Err(error) => return OffsetDeleteResponse::default().with_error_code(error.code()),
        };

        let topics = self.topics.into_iter().zip(wanted).map(|(named, wanted)| {
            let results = wanted.into_iter().map(|(partition, found)| {
                let outcome =
                    found.and_then(|id| if kept.contains(&id) { Err(GroupError::Subscribed.into()) } else { Ok(()) });
                OffsetDeleteResponsePartition::default().with_partition_index(partition).with_error_code(outcome.code())
            });
            OffsetDeleteResponseTopic::default().with_name(named.name).with_partitions(results.collect())
        });
        OffsetDeleteResponse::default().with_topics(topics.collect())
    }
}
