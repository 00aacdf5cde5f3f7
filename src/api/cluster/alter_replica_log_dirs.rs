use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_replica_log_dirs_response::{
    AlterReplicaLogDirPartitionResult, AlterReplicaLogDirTopicResult,
};
use kafka_protocol::messages::{AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse};

use super::log_dir;
use crate::api::{ApiError, Call, Handler, Status, by_topic};
use crate::security::{Operation, Resource};

impl Handler for AlterReplicaLogDirsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=2;

    async fn handle(self, call: &Call<'_>) -> AlterReplicaLogDirsResponse {
        let mut results = Vec::new();
        for folder in &self.dirs {
            for topic in &folder.topics {
                results.extend(topic.partitions.iter().map(|&partition| {
                    let result = AlterReplicaLogDirPartitionResult::default().with_partition_index(partition);
                    (&topic.name, result.with_error_code(check(call, &folder.path, &topic.name, partition).code()))
                }));
            }
        }
        let topics = by_topic(results).map(|(name, partitions)| {
            AlterReplicaLogDirTopicResult::default().with_topic_name(name.clone()).with_partitions(partitions)
        });
        AlterReplicaLogDirsResponse::default().with_results(topics.collect())
    }
}

/// There is one folder, so the only possible move is to where the replica already is.
fn check(call: &Call<'_>, path: &str, topic: &str, partition: i32) -> Result<(), ApiError> {
    call.admit(Operation::Alter, Resource::CLUSTER)?;
    if path != log_dir(call) {
        return Err(ResponseError::LogDirNotFound.into());
    }
    let is_here = call.broker.topic_named(topic).is_ok_and(|topic| {
        topic.spec.has_partition(partition) && topic.replicas(partition).contains(&call.connection.node)
    });
    if is_here { Ok(()) } else { Err(ResponseError::ReplicaNotAvailable.into()) }
}
