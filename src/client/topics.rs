//! Creating, growing and deleting topics. Each returns once the change shows, since Kafka answers before that.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::{CreatePartitionsRequest, CreateTopicsRequest, DeleteTopicsRequest};

use super::error::{check, only};
use super::{Client, ClientError, Result, TopicInfo, text};
use crate::model::Quoted;

/// Kafka limits the metadata records that one request may make.
const TOPICS_PER_REQUEST: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct NewTopic {
    pub name: String,
    /// `None` takes the broker's default, here and for the replication factor.
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    pub configs: BTreeMap<String, String>,
}

impl NewTopic {
    fn entry(&self) -> CreatableTopic {
        let config = |(key, value): (&String, &String)| {
            CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value)))
        };
        CreatableTopic::default()
            .with_name(text(&self.name))
            .with_num_partitions(self.partitions.unwrap_or(-1))
            .with_replication_factor(self.replication_factor.unwrap_or(-1))
            .with_configs(self.configs.iter().map(config).collect())
    }
}

impl Client {
    /// With `validate_only`, creates nothing and only says whether the broker would.
    pub fn create_topics(&mut self, topics: &[NewTopic], validate_only: bool) -> Result<()> {
        for topics in topics.chunks(TOPICS_PER_REQUEST) {
            let mut pending: Vec<_> = topics.iter().map(NewTopic::entry).collect();
            self.retry(|client| {
                let request = CreateTopicsRequest::default()
                    .with_topics(pending.clone())
                    .with_validate_only(validate_only)
                    .with_timeout_ms(client.broker_timeout_ms());
                let results = client.call_any(&request)?.topics;
                pending
                    .retain(|topic| !results.iter().any(|result| result.name == topic.name && result.error_code == 0));
                results.iter().try_for_each(|result| {
                    check(
                        result.error_code,
                        &result.error_message,
                        format_args!("create topic {}", Quoted(&result.name)),
                    )
                })
            })?;
            if !validate_only {
                let names: Vec<_> = topics.iter().map(|topic| topic.name.as_str()).collect();
                self.await_topics(&names, |topic| topic.is_some())?;
            }
        }
        Ok(())
    }

    /// How many partitions the broker would give a new topic, if it tells.
    pub fn partitions_if_created(&mut self, topic: &NewTopic) -> Result<Option<i32>> {
        let request = CreateTopicsRequest::default().with_topics(vec![topic.entry()]).with_validate_only(true);
        let request = request.with_timeout_ms(self.broker_timeout_ms());
        let result = self.retry(|client| only(client.call_any(&request)?.topics, "CreateTopics"))?;
        Ok(Some(result.num_partitions).filter(|count| *count > 0))
    }

    /// Describes a topic that is about to be written, creating it if the broker creates topics on first use.
    pub fn topic_for_writing(&mut self, name: &str) -> Result<TopicInfo> {
        let mut attempt = |create| self.retry(|client| only(client.look_up(Some(&[name]), create)?, "Metadata")?);
        match attempt(true) {
            // Kafka gives the same answer whether or not it has begun to create the topic, so ask what it is set to do.
            Err(ClientError::NoTopic(_)) if self.creates_topics() => {
                self.await_topics(&[name], |topic| topic.is_some())?;
                self.topic(name)
            }
            outcome => outcome,
        }
    }

    fn creates_topics(&mut self) -> bool {
        let Some(&node) = self.nodes.keys().next() else { return false };
        let configs = self.configs(&super::Resource::Broker(Some(node)));
        let disabled = |config: &super::Config| config.name == "auto.create.topics.enable" && config.is("false");
        !configs.is_ok_and(|configs| configs.iter().any(disabled))
    }

    pub fn grow_topic(&mut self, name: &str, partition_count: i32) -> Result<()> {
        let topic = CreatePartitionsTopic::default().with_name(text(name)).with_count(partition_count);
        let request = CreatePartitionsRequest::default().with_topics(vec![topic.with_assignments(None)]);
        let request = request.with_timeout_ms(self.broker_timeout_ms());
        self.retry(|client| {
            let result = only(client.call_any(&request)?.results, "CreatePartitions")?;
            check_topic(result.error_code, &result.error_message, "add partitions to", name)
        })?;
        self.await_topics(&[name], |topic| topic.is_some_and(|topic| topic.partition_count() >= partition_count))
    }

    pub fn delete_topic(&mut self, topic: &TopicInfo) -> Result<()> {
        let request = DeleteTopicsRequest::default().with_topic_names(vec![text(&topic.name)]);
        let request = request.with_timeout_ms(self.broker_timeout_ms());
        self.retry(|client| {
            let result = only(client.call_any(&request)?.responses, "DeleteTopics")?;
            check_topic(result.error_code, &result.error_message, "delete", &topic.name)
        })?;
        // A client may create it again at once, under a new id.
        self.await_topics(&[&topic.name], |current| current.is_none_or(|current| current.id != topic.id))
    }

    fn await_topics(&mut self, names: &[&str], shows: impl Fn(Option<&TopicInfo>) -> bool) -> Result<()> {
        self.retry(|client| {
            client.look_up(Some(names), false)?.into_iter().try_for_each(|topic| {
                let (name, shown) = match topic {
                    Ok(topic) => (topic.name.clone(), shows(Some(&topic))),
                    Err(ClientError::NoTopic(name)) => (name, shows(None)),
                    Err(other) => return Err(other),
                };
                shown.then_some(()).ok_or_else(|| not_shown(format_args!("topic {}", Quoted(&name))))
            })
        })
    }
}

pub(super) fn not_shown(subject: impl std::fmt::Display) -> ClientError {
    let reason = Some("the broker does not show it yet");
    ClientError::refused(format_args!("confirm the change to {subject}"), ResponseError::RequestTimedOut, reason)
}

fn check_topic(code: i16, message: &Option<kafka_protocol::protocol::StrBytes>, verb: &str, name: &str) -> Result<()> {
    if code == ResponseError::UnknownTopicOrPartition.code() {
        return Err(ClientError::NoTopic(name.into()));
    }
    check(code, message, format_args!("{verb} topic {}", Quoted(name)))
}
