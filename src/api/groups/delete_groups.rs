use std::ops::RangeInclusive;

use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse};

use crate::api::{Call, Handler, Status, distinct, finish};
use crate::security::{Operation, Resource};

impl Handler for DeleteGroupsRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=3;

    async fn handle(self, call: &Call<'_>) -> DeleteGroupsResponse {
        let mut started = Vec::new();
        for (id, _) in distinct(&self.groups_names, |id| *id) {
            let admitted = call.admit_coordinated(Operation::Delete, Resource::group(id));
            started.push((id, admitted.map(|()| call.broker.delete_group(id))));
        }
        let mut response = DeleteGroupsResponse::default();
        for (id, deletion) in started {
            let outcome = finish(deletion).await;
            let result = DeletableGroupResult::default().with_group_id(id.clone()).with_error_code(outcome.code());
            response.results.push(result.with_error_message(outcome.message().filter(|_| call.version >= 3)));
        }
        response
    }
}
