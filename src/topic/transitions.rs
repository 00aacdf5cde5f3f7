//! Decides changes to topics. Where several things are wrong with a request, the checks run in Kafka's order.

use std::sync::Arc;

use super::name::{METADATA_LOG, OFFSETS_TOPIC, check_name};
use super::placement::{Placement, check_new_replicas};
use super::{Effect, Event, MAX_PARTITIONS, Record, Topic, TopicError, Topics};
use crate::config::{Alteration, ConfigError, Edit, Overrides, Settings, TopicConfig, topic_difference};
use crate::model::{Step, TopicId, TopicPartition};

#[derive(Clone, Debug)]
pub struct NewTopic {
    pub name: String,
    pub placement: Placement,
    pub configs: Vec<(String, Option<String>)>,
}

impl NewTopic {
    /// A topic that nobody described, but somebody needs.
    fn implied(name: &str, partition_count: Option<i32>, settings: &Settings) -> Self {
        let (default_count, configs) = match name {
            OFFSETS_TOPIC => {
                let configs =
                    [("cleanup.policy", "compact"), ("compression.type", "producer"), ("segment.bytes", "104857600")];
                (
                    settings.offsets_topic_num_partitions,
                    configs.map(|(name, text)| (name.into(), Some(text.into()))).into(),
                )
            }
            _ => (settings.num_partitions, Vec::new()),
        };
        Self { name: name.into(), placement: Placement::partitions(partition_count.unwrap_or(default_count)), configs }
    }

    fn overrides(&self, settings: &Settings) -> Result<Overrides, ConfigError> {
        let edits = self.configs.iter().map(|(name, text)| match text {
            Some(text) => Ok((name.clone(), Edit::Set(text.clone()))),
            None => Err(ConfigError::NoValue(name.clone())),
        });
        let alteration = Alteration { resets_others: true, edits: edits.collect::<Result<_, _>>()? };
        let overrides = alteration.on_topic(&Overrides::new())?;
        TopicConfig::validate(settings, &overrides)?;
        Ok(overrides)
    }
}

/// Replies with the topic as the step leaves it.
type Decision = Result<Step<Topics, Arc<Topic>>, TopicError>;

impl Topics {
    pub fn create(&self, new: &NewTopic, id: TopicId, settings: &Settings) -> Decision {
        if new.name == METADATA_LOG {
            return Err(TopicError::Reserved(new.name.clone()));
        }
        check_name(&new.name)?;
        match self.colliding_with(&new.name).cloned() {
            Some(existing) if *existing == new.name => return Err(TopicError::Exists(existing)),
            Some(existing) => return Err(TopicError::Collision { name: new.name.clone(), existing }),
            None => {}
        }
        let overrides = new.overrides(settings)?;
        let nodes = self.nodes(settings);
        let (partition_count, mut replication) =
            new.placement.resolve(self.partition_total() as u32, &nodes, settings)?;
        self.check_room(partition_count)?;
        (0..partition_count).for_each(|partition| replication.fail_over(partition, &nodes));

        let configs = topic_difference(&Overrides::new(), &overrides);
        let topic = Topic { id, name: new.name.as_str().into(), partition_count, overrides, replication };
        Ok(save(topic, |topic| Event::Created { topic, configs }))
    }

    /// Makes sure that a topic exists, with at least `partition_count` partitions if that is given.
    pub fn ensure(&self, name: &str, partition_count: Option<i32>, id: TopicId, settings: &Settings) -> Decision {
        match (self.get(name), partition_count) {
            (None, _) => self.create(&NewTopic::implied(name, partition_count, settings), id, settings),
            (Some(topic), Some(count)) if count > topic.partition_count => self.grow(name, count, None, settings),
            (Some(topic), _) => Ok(Step::reply(Arc::clone(topic))),
        }
    }

    /// `assignments` has the brokers of each added partition.
    pub fn grow(
        &self,
        name: &str,
        partition_count: i32,
        assignments: Option<&[Vec<i32>]>,
        settings: &Settings,
    ) -> Decision {
        let topic = self.require(name)?;
        let current = topic.partition_count;
        if partition_count <= current {
            return Err(TopicError::NoGrowth { current, asked: partition_count });
        }
        let added = partition_count - current;
        let (nodes, mut replication) = (self.nodes(settings), topic.replication.clone());
        if let Some(assignments) = assignments {
            if i32::try_from(assignments.len()) != Ok(added) {
                let given = assignments.len();
                return Err(TopicError::Assignment(format!(
                    "give {added} assignments, one for each new partition, not {given}"
                )));
            }
            let factor = replication.replicas(0, &nodes).len();
            assignments.iter().try_for_each(|replicas| check_new_replicas(replicas, factor, &nodes))?;
            replication.assigned.extend((current..).zip(assignments.iter().cloned()));
        }
        self.check_room(added)?;
        (current..partition_count).for_each(|partition| replication.fail_over(partition, &nodes));
        Ok(save(Topic { partition_count, replication, ..Topic::clone(topic) }, |topic| Event::Grown {
            topic,
            from: current,
        }))
    }

    pub fn reconfigure(&self, name: &str, alteration: &Alteration, settings: &Settings) -> Decision {
        // Kafka finds fault with the configs before it misses the topic.
        let overrides = alteration.on_topic(self.get(name).map_or(&Overrides::new(), |topic| &topic.overrides))?;
        check_name(name)?;
        TopicConfig::validate(settings, &overrides)?;
        let topic = self.require(name)?;
        Ok(match topic_difference(&topic.overrides, &overrides) {
            Some(difference) => {
                save(Topic { overrides, ..Topic::clone(topic) }, |topic| Event::Reconfigured { topic, difference })
            }
            None => Step::reply(Arc::clone(topic)),
        })
    }

    pub fn delete(&self, id: TopicId) -> Decision {
        let topic = self.by_id(id).ok_or(TopicError::UnknownId(id))?;
        Ok(Step::reply(Arc::clone(topic))
            .record(Record::Deleted(id))
            .effect(Effect::Deleted(Arc::clone(topic)))
            .event(Event::Deleted(Arc::clone(topic))))
    }

    /// Does nothing if the log start is that far already, or the topic is gone.
    pub fn move_log_start(&self, id: TopicPartition, offset: i64) -> Step<Self> {
        let exists = self.by_id(id.topic).is_some_and(|topic| topic.has_partition(id.partition));
        if !exists || offset <= self.log_start(id) {
            return Step::default();
        }
        Step::default().record(Record::LogStartMoved(id, offset)).effect(Effect::LogStartMoved(id, offset))
    }

    pub fn require(&self, name: &str) -> Result<&Arc<Topic>, TopicError> {
        self.get(name).ok_or_else(|| TopicError::UnknownName(name.to_owned()))
    }

    fn check_room(&self, added: i32) -> Result<(), TopicError> {
        let existing = self.partition_total();
        if added > MAX_PARTITIONS - existing { Err(TopicError::TooManyPartitions { existing, added }) } else { Ok(()) }
    }
}

fn save(topic: Topic, event: impl FnOnce(Arc<Topic>) -> Event) -> Step<Topics, Arc<Topic>> {
    let topic = Arc::new(topic);
    Step::reply(Arc::clone(&topic))
        .record(Record::Saved(Arc::clone(&topic)))
        .effect(Effect::Changed(Arc::clone(&topic)))
        .event(event(topic))
}
