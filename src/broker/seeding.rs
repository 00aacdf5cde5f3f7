//! Marks a data folder while `--load` fills it, so that a load which was cut off is never taken for a whole one.
//!
//! The mark is set only where there are no topics, and no client is served until it is gone. So every topic beside it
//! is the load's.

use std::path::Path;
use std::sync::Arc;

use super::Broker;
use crate::model::StorageError;
use crate::topic::TopicError;

const MARK: &str = "unfinished-load";

impl Broker {
    pub fn has_unfinished_load(&self) -> Result<bool, StorageError> {
        Ok(self.disk().list(Path::new(""))?.iter().any(|name| name == MARK))
    }

    pub fn begin_load(&self) -> Result<(), StorageError> {
        self.disk().create(Path::new(MARK))?;
        self.disk().sync_folder(Path::new(""))
    }

    pub fn end_load(&self) -> Result<(), StorageError> {
        self.disk().remove(Path::new(MARK))?;
        self.disk().sync_folder(Path::new(""))
    }

    /// Deletes the load's topics with their offsets, whatever `delete.topic.enable` says.
    pub async fn undo_load(self: &Arc<Self>) -> Result<(), TopicError> {
        for id in self.topics().iter().filter(|topic| !topic.spec.is_internal()).map(|topic| topic.spec.id) {
            self.decide(move |state, _| state.topics.delete(id)).await?;
        }
        Ok(())
    }
}
