//! Creating, growing and deleting topics.

use std::sync::Arc;

use uuid::Uuid;

use super::Broker;
use crate::model::TopicId;
use crate::topic::{Topic, TopicError};

impl Broker {
    pub async fn ensure_topic(
        self: &Arc<Self>,
        name: &str,
        partition_count: Option<i32>,
    ) -> Result<Arc<Topic>, TopicError> {
        self.decide(|state, _| state.topics.ensure(name, partition_count, TopicId(Uuid::new_v4()), &self.settings()))
            .await
    }
}
