//! Creating, growing and deleting topics, and deleting their oldest records.
//!
//! Each operation takes effect when it is called, so that those of one request can share a sync.

use std::sync::Arc;

use super::{Broker, LiveTopic, PartitionError};
use crate::model::{StorageError, TopicId};
use crate::topic::{NewTopic, Topic, TopicError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeleteRecordsError {
    #[error(transparent)]
    Partition(#[from] PartitionError),
    #[error("records cannot be deleted from an internal topic")]
    Internal,
    #[error("records cannot be deleted from a topic whose cleanup.policy is only compact")]
    CompactOnly,
}

impl From<StorageError> for DeleteRecordsError {
    fn from(error: StorageError) -> Self {
        Self::Partition(error.into())
    }
}

type Outcome = Result<Arc<Topic>, TopicError>;

impl Broker {
    pub fn create_topic(self: &Arc<Self>, new: &NewTopic, validate_only: bool) -> impl Future<Output = Outcome> {
        self.decide(move |state, _| {
            Ok(state.topics.create(new, TopicId::random(), &self.settings())?.unless(validate_only))
        })
    }

    /// Makes sure that a topic exists, with at least `partition_count` partitions if that is given.
    pub fn ensure_topic(self: &Arc<Self>, name: &str, partition_count: Option<i32>) -> impl Future<Output = Outcome> {
        self.decide(move |state, _| state.topics.ensure(name, partition_count, TopicId::random(), &self.settings()))
    }

    pub fn grow_topic(
        self: &Arc<Self>,
        name: &str,
        partition_count: i32,
        assignments: Option<Vec<Vec<i32>>>,
        validate_only: bool,
    ) -> impl Future<Output = Outcome> {
        self.decide(move |state, _| {
            Ok(state
                .topics
                .grow(name, partition_count, assignments.as_deref(), &self.settings())?
                .unless(validate_only))
        })
    }

    pub fn delete_topic(self: &Arc<Self>, id: TopicId) -> impl Future<Output = Outcome> {
        self.decide(move |state, _| {
            if self.settings().delete_topic_enable {
                state.topics.delete(id)
            } else {
                Err(TopicError::DeletionDisabled)
            }
        })
    }

    /// Deletes the records before `offset`, or all that there are, and gives the new log start.
    pub fn delete_records(
        self: &Arc<Self>,
        topic: &LiveTopic,
        partition: i32,
        offset: Option<i64>,
    ) -> Result<impl Future<Output = Result<i64, DeleteRecordsError>> + use<'_>, DeleteRecordsError> {
        let cell = topic.partition(partition)?;
        if topic.spec.is_internal() {
            return Err(DeleteRecordsError::Internal);
        }
        if topic.config.cleanup_policy.compact && !topic.config.cleanup_policy.delete {
            return Err(DeleteRecordsError::CompactOnly);
        }
        let (id, offsets) = (cell.id, topic.offsets(partition)?);
        let offset = offset.unwrap_or(offsets.high_watermark);
        if !(0..=offsets.high_watermark).contains(&offset) {
            return Err(PartitionError::OffsetOutOfRange.into());
        }
        Ok(self.decide(move |state, _| {
            Ok(state.topics.move_log_start(id, offset).map(|()| offset.max(offsets.log_start)))
        }))
    }
}
