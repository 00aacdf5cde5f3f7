//! The checks that a request passes before it touches anything.
//!
//! A handler admits each resource that its request names, and puts a refusal where its API carries errors.

use std::sync::Arc;

use super::{ApiError, Call};
use crate::broker::{LiveTopic, TopicRef};
use crate::security::{Operation, Resource};

/// Stands for a set of operations that the client did not ask about.
const OPERATIONS_OMITTED: i32 = i32::MIN;

impl Call<'_> {
    pub fn admit(&self, operation: Operation, resource: Resource<'_>) -> Result<(), ApiError> {
        self.broker.authorize(&self.identity, operation, resource)?;
        self.meet_faults(Some(resource))
    }

    /// A name is admitted before it is looked up, so that a refusal does not tell whether the topic exists.
    pub fn topic(&self, operation: Operation, topic: &TopicRef) -> Result<Arc<LiveTopic>, ApiError> {
        match topic {
            TopicRef::Name(name) => self.topic_named(operation, name),
            TopicRef::Id(_) => {
                let topic = self.broker.topic(topic)?;
                self.admit(operation, Resource::topic(&topic.spec.name)).map(|()| topic)
            }
        }
    }

    pub fn topic_named(&self, operation: Operation, name: &str) -> Result<Arc<LiveTopic>, ApiError> {
        self.admit(operation, Resource::topic(name))?;
        Ok(self.broker.topic_named(name)?)
    }

    /// Narrows an admitted topic to a partition that this node leads, in the epoch that the client names, if any.
    pub fn led<'t>(
        &self,
        topic: &'t Result<Arc<LiveTopic>, ApiError>,
        partition: i32,
        epoch: Option<i32>,
    ) -> Result<&'t LiveTopic, ApiError> {
        let topic = topic.as_ref().map_err(Clone::clone)?;
        topic.check_leader(partition, self.connection.node, epoch)?;
        Ok(topic)
    }

    /// Admits a group or a transactional id, which this node must coordinate.
    pub fn admit_coordinated(&self, operation: Operation, resource: Resource<'_>) -> Result<(), ApiError> {
        self.admit(operation, resource)?;
        Ok(self.broker.check_coordinator(resource.name, self.connection.node)?)
    }

    /// Creating topics is allowed either by name or for the whole cluster.
    pub fn admit_creation(&self, topic: &str) -> Result<(), ApiError> {
        let anywhere = self.may(Operation::Create, Resource::CLUSTER);
        let resource = Resource::topic(topic);
        if anywhere { self.meet_faults(Some(resource)) } else { self.admit(Operation::Create, resource) }
    }

    /// For leaving out of a listing what the client may not know of.
    pub fn may(&self, operation: Operation, resource: Resource<'_>) -> bool {
        self.broker.allows(&self.identity, operation, resource)
    }

    /// The value for an `authorized_operations` field: a bit for each operation.
    pub fn authorized_operations(&self, wanted: bool, resource: Resource<'_>) -> i32 {
        if !wanted {
            return OPERATIONS_OMITTED;
        }
        let allowed = resource.kind.operations().iter().filter(|operation| self.may(**operation, resource));
        allowed.map(|operation| 1 << *operation as i32).sum()
    }
}
