//! Steps of a story that concern topics and configs.

use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::create_topics_response::CreatableTopicResult;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResourceResult;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;

use super::*;

/// The node id of both brokers.
pub const NODE: i32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub name: TopicName,
    pub id: Uuid,
}

impl Topic {
    /// A name and an id that the broker has never heard of.
    pub fn unknown() -> Self {
        Self { name: unique("unknown"), id: Uuid::new_v4() }
    }

    pub fn resource(&self) -> Resource {
        Resource { kind: Resource::TOPIC, name: self.name.0.clone() }
    }
}

/// Something that has configs.
#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: i8,
    pub name: StrBytes,
}

impl Resource {
    pub const TOPIC: i8 = 2;
    pub const BROKER: i8 = 4;
    pub const GROUP: i8 = 32;

    pub fn group(group: &GroupId) -> Self {
        Self { kind: Self::GROUP, name: group.0.clone() }
    }

    /// A node by its id, or with "" the defaults of the whole cluster.
    pub fn broker(name: &str) -> Self {
        Self { kind: Self::BROKER, name: text(name) }
    }
}

/// An operation of IncrementalAlterConfigs on the key that comes first.
#[derive(Clone, Copy, Debug)]
pub enum Alter<'a> {
    Set(&'a str, &'a str),
    Delete(&'a str),
    Append(&'a str, &'a str),
    Subtract(&'a str, &'a str),
}

pub fn creatable(name: &str, partition_count: i32, configs: &[(&str, &str)]) -> CreatableTopic {
    let config = |&(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)));
    CreatableTopic::default()
        .with_name(text(name))
        .with_num_partitions(partition_count)
        .with_replication_factor(1)
        .with_configs(configs.iter().map(config).collect())
}

/// Asks for topics by name, and lets the broker create them.
pub fn metadata_request(names: &[&str]) -> MetadataRequest {
    let topics = names.iter().map(|name| MetadataRequestTopic::default().with_name(Some(text(name))));
    MetadataRequest::default().with_topics(Some(topics.collect()))
}

pub fn grow_request(topic: &Topic, partition_count: i32) -> CreatePartitionsRequest {
    let grown = create_partitions_request::CreatePartitionsTopic::default()
        .with_name(topic.name.clone())
        .with_count(partition_count)
        .with_assignments(None);
    CreatePartitionsRequest::default().with_topics(vec![grown]).with_timeout_ms(60_000)
}

/// For version 6, which takes a name or an id.
pub fn delete_by_id_request(id: Uuid) -> DeleteTopicsRequest {
    let topic = delete_topics_request::DeleteTopicState::default().with_topic_id(id);
    DeleteTopicsRequest::default().with_topics(vec![topic]).with_timeout_ms(60_000)
}

/// The AlterConfigs request, which replaces all of a resource's own configs.
pub fn replace_configs_request(resource: &Resource, configs: &[(&str, &str)]) -> AlterConfigsRequest {
    use kafka_protocol::messages::alter_configs_request::{AlterConfigsResource, AlterableConfig};
    let config = |&(key, value)| AlterableConfig::default().with_name(text(key)).with_value(Some(text(value)));
    let resource = AlterConfigsResource::default()
        .with_resource_type(resource.kind)
        .with_resource_name(resource.name.clone())
        .with_configs(configs.iter().map(config).collect());
    AlterConfigsRequest::default().with_resources(vec![resource])
}

pub fn describe_partitions_request(topics: &[&Topic]) -> DescribeTopicPartitionsRequest {
    let named =
        |topic: &&Topic| describe_topic_partitions_request::TopicRequest::default().with_name(topic.name.clone());
    DescribeTopicPartitionsRequest::default().with_topics(topics.iter().map(named).collect())
}

pub fn log_dirs_request(topic: &Topic, partitions: &[i32]) -> DescribeLogDirsRequest {
    let topic = describe_log_dirs_request::DescribableLogDirTopic::default().with_topic(topic.name.clone());
    DescribeLogDirsRequest::default().with_topics(Some(vec![topic.with_partitions(partitions.to_vec())]))
}

pub fn move_replica_request(topic: &Topic, partition: i32, path: &str) -> AlterReplicaLogDirsRequest {
    use kafka_protocol::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
    let topic = AlterReplicaLogDirTopic::default().with_name(topic.name.clone()).with_partitions(vec![partition]);
    let folder = AlterReplicaLogDir::default().with_path(text(path)).with_topics(vec![topic]);
    AlterReplicaLogDirsRequest::default().with_dirs(vec![folder])
}

pub fn elect_request(topic: &Topic, partition: i32) -> ElectLeadersRequest {
    let topic = elect_leaders_request::TopicPartitions::default().with_topic(topic.name.clone());
    ElectLeadersRequest::default().with_topic_partitions(Some(vec![topic.with_partitions(vec![partition])]))
}

/// `None` cancels a reassignment.
pub fn reassign_request(topic: &Topic, partition: i32, nodes: Option<&[i32]>) -> AlterPartitionReassignmentsRequest {
    use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
    let replicas = nodes.map(|nodes| nodes.iter().copied().map(BrokerId).collect());
    let partition = ReassignablePartition::default().with_partition_index(partition).with_replicas(replicas);
    let topic = ReassignableTopic::default().with_name(topic.name.clone()).with_partitions(vec![partition]);
    AlterPartitionReassignmentsRequest::default().with_topics(vec![topic])
}

pub fn describe_configs_request(resource: &Resource) -> DescribeConfigsRequest {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(resource.kind)
        .with_resource_name(resource.name.clone())
        .with_configuration_keys(None);
    DescribeConfigsRequest::default().with_resources(vec![resource])
}

pub fn incremental_alter_request(resource: &Resource, changes: &[Alter]) -> IncrementalAlterConfigsRequest {
    use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
    let configs = changes.iter().map(|change| {
        let (operation, key, value) = match *change {
            Alter::Set(key, value) => (0, key, Some(value)),
            Alter::Delete(key) => (1, key, None),
            Alter::Append(key, value) => (2, key, Some(value)),
            Alter::Subtract(key, value) => (3, key, Some(value)),
        };
        AlterableConfig::default().with_name(text(key)).with_config_operation(operation).with_value(value.map(text))
    });
    let resource = AlterConfigsResource::default()
        .with_resource_type(resource.kind)
        .with_resource_name(resource.name.clone())
        .with_configs(configs.collect());
    IncrementalAlterConfigsRequest::default().with_resources(vec![resource])
}

impl Client {
    /// A topic with a unique name, ready to serve.
    #[track_caller]
    pub fn create_topic(&mut self, partition_count: i32) -> Topic {
        self.create_topic_with(partition_count, &[])
    }

    #[track_caller]
    pub fn create_topic_with(&mut self, partition_count: i32, configs: &[(&str, &str)]) -> Topic {
        self.create_named_topic(&unique::<StrBytes>("topic"), partition_count, configs)
    }

    #[track_caller]
    pub fn create_named_topic(&mut self, name: &str, partition_count: i32, configs: &[(&str, &str)]) -> Topic {
        let created = self.try_create_topic(creatable(name, partition_count, configs));
        assert_eq!(status(created.error_code), Ok(()), "{:?}", created.error_message);
        let topic = Topic { name: created.name, id: created.topic_id };
        self.settle_topic(&topic, partition_count);
        topic
    }

    pub fn try_create_topic(&mut self, topic: CreatableTopic) -> CreatableTopicResult {
        self.call(7, &CreateTopicsRequest::default().with_topics(vec![topic])).topics.remove(0)
    }

    #[track_caller]
    pub fn settle_topic(&mut self, topic: &Topic, partition_count: i32) {
        for partition in 0..partition_count {
            self.settle("the partition serves", |client| client.list_offset(topic, partition, LATEST).is_ok());
        }
    }

    /// Returns the broker's answer once the new partitions serve.
    #[track_caller]
    pub fn grow_topic(&mut self, topic: &Topic, partition_count: i32) -> Result<(), ResponseError> {
        status(self.call(3, &grow_request(topic, partition_count)).results[0].error_code)?;
        self.settle_topic(topic, partition_count);
        Ok(())
    }

    #[track_caller]
    pub fn delete_topic(&mut self, topic: &Topic) {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![topic.name.clone()]).with_timeout_ms(60_000);
        assert_eq!(status(self.call(5, &request).responses[0].error_code), Ok(()));
        self.settle("the topic is gone", |client| client.list_offset(topic, 0, LATEST) == Err(UnknownTopicOrPartition));
    }

    /// Looks a topic up without creating it.
    pub fn describe_topic(&mut self, name: &str) -> MetadataResponseTopic {
        self.call(12, &metadata_request(&[name]).with_allow_auto_topic_creation(false)).topics.remove(0)
    }

    /// One config, with its synonyms.
    #[track_caller]
    pub fn config(&mut self, resource: &Resource, key: &str) -> Option<DescribeConfigsResourceResult> {
        let result = self.call(4, &describe_configs_request(resource).with_include_synonyms(true)).results.remove(0);
        assert_eq!(status(result.error_code), Ok(()));
        result.configs.into_iter().find(|config| config.name == *key)
    }

    #[track_caller]
    pub fn settle_config(&mut self, resource: &Resource, key: &str, value: &str) {
        self.settle(&format!("{key} is {value}"), |client| {
            client.config(resource, key).and_then(|config| config.value).as_deref() == Some(value)
        });
    }

    /// Returns the broker's answer, which Kafka gives before the change is in force.
    pub fn alter(&mut self, resource: &Resource, changes: &[Alter]) -> Result<(), ResponseError> {
        status(self.call(1, &incremental_alter_request(resource, changes)).responses[0].error_code)
    }

    /// Returns once the broker describes the new value.
    #[track_caller]
    pub fn set_config(&mut self, resource: &Resource, key: &str, value: &str) {
        assert_eq!(self.alter(resource, &[Alter::Set(key, value)]), Ok(()));
        self.settle_config(resource, key, value);
    }
}
