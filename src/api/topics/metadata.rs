use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::BytesMut;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, TopicName};

use super::{Placed, encoded};
use crate::api::cluster::controller;
use crate::api::{ApiError, Call, Handler, distinct, finish, text};
use crate::broker::{LiveTopic, Purpose, TopicRef};
use crate::model::TopicId;
use crate::security::{Operation, Resource};
use crate::topic::check_name;

const FIRST_VERSION_WITH_LOOKUP_BY_ID: i16 = 12;

impl Handler for MetadataRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=13;

    fn purpose(&self) -> Purpose {
        if self.topics.as_ref().is_some_and(|topics| !topics.is_empty()) { Purpose::Asking } else { Purpose::Greeting }
    }

    fn encode_response(response: &MetadataResponse, body: &mut BytesMut, version: i16) -> anyhow::Result<()> {
        encoded::encode(response, body, version)
    }

    async fn handle(self, call: &Call<'_>) -> MetadataResponse {
        let wants_operations = self.include_topic_authorized_operations;
        let describe = |topic: &LiveTopic| {
            let afresh = || describe(call, topic, wants_operations);
            // Operations are the client's own, and the errors of partitions without a leader have to be counted.
            if wants_operations || !topic.nodes.stopped.is_empty() {
                afresh()
            } else {
                encoded::remembered(topic, call.version, afresh)
            }
        };
        let mut response = MetadataResponse::default();
        match self.topics.filter(|topics| call.version > 0 || !topics.is_empty()) {
            None => {
                let topics = call.broker.topics();
                let visible =
                    topics.iter().filter(|topic| call.may(Operation::Describe, Resource::topic(&topic.spec.name)));
                response.topics.extend(visible.map(|topic| {
                    match call.meet_faults(Some(Resource::topic(&topic.spec.name))) {
                        Ok(()) => describe(topic),
                        Err(error) => failed(Some(text(&topic.spec.name).into()), &error),
                    }
                }));
            }
            Some(named) if named.iter().any(|topic| topic.name.is_none() || !topic.topic_id.is_nil()) => {
                if call.version < FIRST_VERSION_WITH_LOOKUP_BY_ID {
                    return response.with_topics(named.into_iter().map(refuse_lookup_by_id).collect());
                }
                for (named, _) in
                    distinct(named.iter().filter(|topic| !topic.topic_id.is_nil()), |topic| topic.topic_id)
                {
                    response.topics.push(
                        match call.topic(Operation::Describe, &TopicRef::Id(TopicId(named.topic_id))) {
                            Ok(topic) => describe(&topic),
                            Err(error) => failed(None, &error).with_topic_id(named.topic_id),
                        },
                    );
                }
            }
            Some(named) => {
                let names = distinct(named.into_iter().filter_map(|topic| topic.name), Clone::clone);
                let may_create = self.allow_auto_topic_creation && call.broker.settings().auto_create_topics_enable;
                let lookups: Vec<_> = names.iter().map(|(name, _)| find(call, name, may_create)).collect();
                for (lookup, (name, _)) in lookups.into_iter().zip(&names) {
                    response.topics.push(match lookup.await {
                        Ok(topic) => describe(&topic),
                        Err(error) => failed(Some(name.clone()), &error).with_topic_authorized_operations(
                            call.authorized_operations(wants_operations, Resource::topic(name)),
                        ),
                    });
                }
            }
        }

        let rack = call.broker.settings().broker_rack.as_ref().map(text);
        for node in call.broker.nodes().live() {
            let address = call.connection.address_of(node);
            let broker = MetadataResponseBroker::default().with_node_id(node.into()).with_rack(rack.clone());
            response.brokers.push(broker.with_host(text(address.host)).with_port(address.port.into()));
        }
        let wants_operations = self.include_cluster_authorized_operations;
        response
            .with_cluster_id(Some(text(call.broker.cluster_id())))
            .with_controller_id(controller(call))
            .with_cluster_authorized_operations(call.authorized_operations(wants_operations, Resource::CLUSTER))
    }
}

/// Starts any creation at once, so that those of one request share a sync.
fn find(call: &Call<'_>, name: &str, may_create: bool) -> impl Future<Output = Result<Arc<LiveTopic>, ApiError>> {
    let found = call.topic_named(Operation::Describe, name);
    let is_missing = found.is_err() && call.broker.topic_named(name).is_err();
    let creation = is_missing.then(|| {
        call.admit(Operation::Describe, Resource::topic(name))?;
        check_name(name)?;
        if !may_create {
            return Err(ResponseError::UnknownTopicOrPartition.into());
        }
        call.admit_creation(name)?;
        call.broker.note_auto_creation(name, &call.client_id);
        Ok(call.broker.ensure_topic(name, None))
    });
    async move {
        match creation {
            None => found,
            Some(creation) => finish(creation).await.and_then(|_| Ok(call.broker.topic_named(name)?)),
        }
    }
}

fn describe(call: &Call<'_>, topic: &LiveTopic, wants_operations: bool) -> MetadataResponseTopic {
    let partitions = (0..topic.spec.partition_count).map(|partition| {
        let placed = Placed::of(topic, partition);
        MetadataResponsePartition::default()
            .with_error_code(if placed.leader.0 < 0 { ResponseError::LeaderNotAvailable.code() } else { 0 })
            .with_partition_index(partition)
            .with_leader_id(placed.leader)
            .with_leader_epoch(placed.epoch)
            .with_replica_nodes(placed.replicas)
            .with_isr_nodes(placed.in_sync)
            .with_offline_replicas(placed.offline)
    });
    MetadataResponseTopic::default()
        .with_name(Some(text(&topic.spec.name).into()))
        .with_topic_id(topic.spec.id.0)
        .with_is_internal(topic.spec.is_internal())
        .with_partitions(partitions.collect())
        .with_topic_authorized_operations(
            call.authorized_operations(wants_operations, Resource::topic(&topic.spec.name)),
        )
}

fn failed(name: Option<TopicName>, error: &ApiError) -> MetadataResponseTopic {
    MetadataResponseTopic::default().with_name(name).with_error_code(error.code())
}

fn refuse_lookup_by_id(topic: MetadataRequestTopic) -> MetadataResponseTopic {
    failed(Some(topic.name.unwrap_or_default()), &ResponseError::InvalidRequest.into()).with_topic_id(topic.topic_id)
}
