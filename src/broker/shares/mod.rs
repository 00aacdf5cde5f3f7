//! Delivers records to share groups.

mod dead_letters;
mod fetch;
mod offsets;
mod sessions;

use std::sync::Arc;

pub use self::fetch::{ShareFetchLimits, SharedRecords};
pub use self::sessions::{ShareSessionError, ShareSessions, ShareTurn};
use super::control::{Control, Hosted};
use super::state::State;
use super::{Broker, PartitionError, TopicRef};
use crate::config::GroupConfig;
use crate::model::{Now, Quoted, StorageError, TopicPartition};
use crate::share::{Acknowledgement, Effect, Exhausted, Holder, Policy, ShareError, SharePartition, Shares};

/// Why one partition of a share request failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error(transparent)]
    Share(#[from] ShareError),
}

impl From<StorageError> for DeliveryError {
    fn from(error: StorageError) -> Self {
        Self::Partition(error.into())
    }
}

fn policy(config: &GroupConfig) -> Policy {
    Policy {
        lock_duration_ms: config.share_record_lock_duration_ms,
        delivery_limit: config.share_delivery_count_limit.try_into().unwrap_or(i16::MAX),
        max_locks: config.share_partition_max_record_locks.into(),
        renewable: config.share_renew_acknowledge_enable,
        dead_letters: !config.errors_deadletterqueue_topic_name.is_empty(),
    }
}

impl Broker {
    fn group_config(&self, state: &State, group: &str) -> Arc<GroupConfig> {
        Arc::new(state.configs.group_config(&self.settings(), group))
    }

    /// Applies a member's verdicts now. The future ends when they are durable.
    pub fn acknowledge_shared(
        self: &Arc<Self>,
        turn: &ShareTurn,
        partition: TopicPartition,
        acknowledgements: Vec<Acknowledgement>,
    ) -> impl Future<Output = Result<(), DeliveryError>> {
        self.decide(move |state, now| {
            self.cell(partition)?;
            let key = turn.key(partition);
            Ok(state.shares.acknowledge(&key, turn.holder, &acknowledgements, &policy(&turn.config), now)?)
        })
    }

    /// Releases a closed session's records now. If that cannot be journaled, their locks still expire.
    fn release_shared(
        self: &Arc<Self>,
        group: &Arc<str>,
        holder: Holder,
    ) -> impl Future<Output = Result<(), StorageError>> {
        self.decide(move |state, _| {
            Ok(state.shares.release_all(group, holder, &policy(&self.group_config(state, group))))
        })
    }

    fn describe_share(&self, key: &SharePartition) -> String {
        let id = TopicRef::Id(key.partition.topic);
        let topic = self.topic(&id).map_or(id, |topic| TopicRef::Name(Arc::clone(&topic.spec.name)));
        format!("share group {}, topic {topic}, partition {}", Quoted(&key.group), key.partition.partition)
    }
}

impl Hosted for Shares {
    fn resume(broker: &Arc<Broker>, control: &mut Control, _now: Now) -> Result<(), StorageError> {
        control.commit(broker, control.state.shares.resume())
    }

    fn on_timer(
        broker: &Arc<Broker>,
        control: &mut Control,
        key: SharePartition,
        now: Now,
    ) -> Result<(), StorageError> {
        let policy = policy(&broker.group_config(&control.state, &key.group));
        control.commit(broker, control.state.shares.expire_locks(&key, &policy, now))
    }

    fn on_effect(broker: &Arc<Broker>, control: &mut Control, effect: Effect) {
        match effect {
            Effect::Available(partition) => {
                if let Ok(cell) = broker.cell(partition) {
                    cell.tell_watchers(false);
                }
            }
            Effect::DeadLetter(key, letters) => {
                let config = broker.group_config(&control.state, &key.group);
                broker.spawn(Arc::clone(broker).send_dead_letters(key, letters, config));
            }
        }
    }

    fn on_event(broker: &Arc<Broker>, _state: &State, event: Exhausted) {
        let Exhausted { key, first_offset, count, deliveries } = event;
        tracing::info!(
            "{}: gave up on {count} from offset {first_offset} after {deliveries} deliveries (share.delivery.count.limit)",
            broker.describe_share(&key)
        );
    }
}
