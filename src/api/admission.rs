//! The checks that a request passes before it touches anything.
//!
//! A handler admits each resource that its request names, and puts a refusal where its API carries errors.

use super::{ApiError, Call};
use crate::security::{Operation, Resource};

/// Stands for a set of operations that the client did not ask about.
const OPERATIONS_OMITTED: i32 = i32::MIN;

impl Call<'_> {
    pub fn admit(&self, operation: Operation, resource: Resource<'_>) -> Result<(), ApiError> {
        Ok(self.broker.authorize(&self.identity, operation, resource)?)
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
