use std::ops::RangeInclusive;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};

use crate::api::{ApiError, Call, Handler, text};
use crate::group::Claim;
use crate::group::classic::Sync;
use crate::security::{Operation, Resource};

impl Handler for SyncGroupRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=5;

    async fn handle(self, call: &Call<'_>) -> SyncGroupResponse {
        let is_java = call.connection.software.get().is_some_and(|(name, _)| name == "apache-kafka-java");
        let sync = Sync {
            claim: Claim {
                group: &self.group_id,
                member: &self.member_id,
                instance: self.group_instance_id.as_deref(),
                generation: self.generation_id,
            },
            connection: call.connection.id,
            protocol_type: self.protocol_type.as_deref(),
            protocol: self.protocol_name.as_deref(),
            assignments: self
                .assignments
                .iter()
                .map(|each| (each.member_id.as_str(), each.assignment.clone()))
                .collect(),
            // librdkafka gives up all its partitions when a sync fails.
            can_wait_for_second_round: is_java && !call.broker.settings().strict,
        };
        let synced = async {
            if call.version >= 5 && (sync.protocol_type.is_none() || sync.protocol.is_none()) {
                return Err(ResponseError::InconsistentGroupProtocol.into());
            }
            call.admit_coordinated(Operation::Read, Resource::group(&self.group_id))?;
            Ok::<_, ApiError>(call.broker.sync_group(&sync, call.connection).await?)
        };
        match synced.await {
            Ok(synced) => SyncGroupResponse::default()
                .with_protocol_type(synced.protocol_type.map(text))
                .with_protocol_name(synced.protocol.map(text))
                .with_assignment(synced.assignment),
            Err(error) => SyncGroupResponse::default().with_error_code(error.code()),
        }
    }
}
