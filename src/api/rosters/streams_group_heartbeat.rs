use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use kafka_protocol::messages::streams_group_heartbeat_request::{TaskIds as OwnedTasks, TaskOffset};
use kafka_protocol::messages::streams_group_heartbeat_response::{
    self as wire, EndpointToPartitions, TaskIds, TopicPartition,
};
use kafka_protocol::messages::{StreamsGroupHeartbeatRequest, StreamsGroupHeartbeatResponse};

use super::{beat, tasks, topology};
use crate::api::groups::id;
use crate::api::{ApiError, Call, Handler, finish, text};
use crate::group::Kind;
use crate::group::roster::{Beat, Unit};
use crate::group::streams::{Endpoint, InternalTopic, Served, Status, StreamsBeat, Task};
use crate::topic::{NewTopic, Placement};

impl Handler for StreamsGroupHeartbeatRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=1;

    async fn handle(self, call: &Call<'_>) -> StreamsGroupHeartbeatResponse {
        let response = StreamsGroupHeartbeatResponse::default();
        let heard = match beat(call, translate(call, &self), &self.group_id).await {
            Ok(heard) => heard,
            Err(error) => return response.with_error_code(error.code()).with_error_message(error.message()),
        };
        let (news, assignment) = (heard.streams, heard.assignment);
        let failures = create_topics(call, news.missing_topics).await;
        let is_known = |status: &&Status| call.version >= 1 || !matches!(status, Status::MissingClientTags(_));
        let statuses = news.statuses.iter().filter(is_known).map(|status| {
            let detail = if let Status::MissingInternalTopics(_) = status {
                format!("{status}{failures}")
            } else {
                status.to_string()
            };
            wire::Status::default().with_status_code(status_code(status)).with_status_detail(text(detail))
        });
        let task_ids =
            |units: &Vec<Unit>, active| {
                Vec::from_iter(tasks(units, active).map(|(id, partitions)| {
                    TaskIds::default().with_subtopology_id(text(id)).with_partitions(partitions)
                }))
            };
        response
            .with_member_id(self.member_id)
            .with_member_epoch(heard.epoch)
            .with_heartbeat_interval_ms(heard.interval_ms)
            .with_task_offset_interval_ms(news.task_offset_interval_ms)
            .with_acceptable_recovery_lag(if call.version >= 1 && heard.epoch >= 0 {
                news.acceptable_recovery_lag
            } else {
                -1
            })
            .with_status(Some(statuses.collect()))
            .with_active_tasks(assignment.as_ref().map(|units| task_ids(units, true)))
            .with_standby_tasks(assignment.as_ref().map(|units| task_ids(units, false)))
            .with_warmup_tasks(assignment.map(|_| Vec::new()))
            .with_endpoint_information_epoch(news.endpoints_epoch)
            .with_partitions_by_user_endpoint(news.endpoints.map(|all| all.into_iter().map(endpoint).collect()))
    }
}

fn translate(call: &Call<'_>, request: &StreamsGroupHeartbeatRequest) -> Result<Beat, ApiError> {
    let listed = |all: &[OwnedTasks], role: fn(Task) -> Unit| {
        let each = all.iter().flat_map(|ids| {
            ids.partitions.iter().map(|&partition| Task { subtopology: id(&ids.subtopology_id), partition })
        });
        Vec::from_iter(each.map(role))
    };
    let owned = match (&request.active_tasks, &request.standby_tasks, &request.warmup_tasks) {
        (None, None, None) => None,
        (Some(active), Some(standby), Some(warmup)) if warmup.is_empty() => {
            Some(listed(active, Unit::Active).into_iter().chain(listed(standby, Unit::Standby)).collect())
        }
        _ => {
            return Err(ApiError::invalid(
                "give all three task lists or none, and no warm-up tasks, as none are assigned",
            ));
        }
    };
    let offsets = |all: &Vec<TaskOffset>| {
        Vec::from_iter(
            all.iter()
                .map(|each| (Task { subtopology: id(&each.subtopology_id), partition: each.partition }, each.offset)),
        )
    };
    let streams = StreamsBeat {
        topology: request.topology.as_ref().map(topology::translate).transpose()?.map(Arc::new),
        process: request.process_id.as_ref().map(id),
        endpoint: request.user_endpoint.as_ref().map(|endpoint| (id(&endpoint.host), endpoint.port)),
        tags: request.client_tags.as_ref().map(|tags| tags.iter().map(|tag| (id(&tag.key), id(&tag.value))).collect()),
        task_offsets: request.task_offsets.as_ref().map(offsets),
        task_end_offsets: request.task_end_offsets.as_ref().map(offsets),
        endpoints_epoch: request.endpoint_information_epoch,
        shuts_down: request.shutdown_application,
    };
    Ok(Beat {
        instance: request.instance_id.as_ref().map(id),
        rack: request.rack_id.as_ref().map(id),
        rebalance_timeout_ms: (request.rebalance_timeout_ms != -1).then_some(request.rebalance_timeout_ms),
        owned,
        streams,
        ..Beat::new(
            Kind::Streams,
            &request.group_id,
            &request.member_id,
            request.member_epoch,
            call.connection.caller(),
        )
    })
}

/// Creates internal topics in the member's name, and says what went wrong, if anything did.
async fn create_topics(call: &Call<'_>, missing: Vec<(String, InternalTopic)>) -> String {
    let topics = missing.into_iter().map(|(name, topic)| {
        let placement = Placement::partitions(topic.partition_count.unwrap_or(-1));
        let placement = Placement { replication_factor: topic.replication_factor.unwrap_or(-1), ..placement };
        NewTopic {
            name,
            placement,
            configs: topic.configs.into_iter().map(|(name, value)| (name, Some(value))).collect(),
        }
    });
    let topics: Vec<_> = topics.collect();
    let started: Vec<_> = topics
        .iter()
        .map(|new| call.admit_creation(&new.name).map(|()| call.broker.create_topic(new, false)))
        .collect();
    let mut failures = String::new();
    for creation in started {
        if let Err(error) = finish(creation).await {
            failures += &format!("; {}", error.cause);
        }
    }
    failures
}

fn status_code(status: &Status) -> i8 {
    match status {
        Status::StaleTopology { .. } => 0,
        Status::MissingSourceTopics(_) => 1,
        Status::IncorrectlyPartitionedTopics(_) => 2,
        Status::MissingInternalTopics(_) => 3,
        Status::ShutdownApplication(_) => 4,
        Status::AssignmentDelayed => 5,
        Status::MissingClientTags(_) => 6,
    }
}

fn endpoint(((host, port), served): (Endpoint, Served)) -> EndpointToPartitions {
    let topics = |topics: BTreeMap<String, Vec<i32>>| {
        topics
            .into_iter()
            .map(|(name, partitions)| {
                TopicPartition::default().with_topic(text(name).into()).with_partitions(partitions)
            })
            .collect()
    };
    EndpointToPartitions::default()
        .with_user_endpoint(wire::Endpoint::default().with_host(text(host)).with_port(port))
        .with_active_partitions(topics(served.active))
        .with_standby_partitions(topics(served.standby))
}
