use std::collections::HashSet;
use std::ops::RangeInclusive;

use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};

use super::log_dir;
use crate::api::{Call, Handler, text};
use crate::security::{Operation, Resource};

impl Handler for DescribeLogDirsRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=5;

    async fn handle(self, call: &Call<'_>) -> DescribeLogDirsResponse {
        let response = DescribeLogDirsResponse::default();
        if let Err(error) = call.admit(Operation::Describe, Resource::CLUSTER) {
            return response.with_error_code(error.code());
        }
        let wanted: Option<HashSet<_>> = self.topics.as_ref().map(|topics| {
            topics
                .iter()
                .flat_map(|named| named.partitions.iter().map(|partition| (named.topic.as_str(), *partition)))
                .collect()
        });

        let mut folder = DescribeLogDirsResult::default().with_log_dir(text(log_dir(call)));
        if let Some((total, usable)) = call.broker.disk().space() {
            (folder.total_bytes, folder.usable_bytes) = (total as i64, usable as i64);
        }
        for topic in call.broker.topics() {
            let is_listed = |partition: &i32| {
                wanted.as_ref().is_none_or(|wanted| wanted.contains(&(&*topic.spec.name, *partition)))
                    && topic.replicas(*partition).contains(&call.connection.node)
            };
            let describe = |partition| {
                let size = topic.size_bytes(partition).unwrap_or(0) as i64;
                DescribeLogDirsPartition::default().with_partition_index(partition).with_partition_size(size)
            };
            let partitions: Vec<_> = (0..topic.spec.partition_count).filter(is_listed).map(describe).collect();
            if !partitions.is_empty() {
                let listed = DescribeLogDirsTopic::default().with_name(text(&topic.spec.name).into());
                folder.topics.push(listed.with_partitions(partitions));
            }
        }
        response.with_results(vec![folder])
    }
}
