use std::ops::RangeInclusive;

use kafka_protocol::messages::{ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse};

use crate::api::{Call, Handler, Status};
use crate::security::{Operation, Resource};

impl Handler for ListPartitionReassignmentsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;

    async fn handle(self, call: &Call<'_>) -> ListPartitionReassignmentsResponse {
        // The nodes share one store, so a reassignment has nothing to copy and is over when it is answered.
        let admitted = call.admit(Operation::Describe, Resource::CLUSTER);
        ListPartitionReassignmentsResponse::default()
            .with_error_code(admitted.code())
            .with_error_message(admitted.message())
    }
}
