use std::ops::RangeInclusive;

use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use kafka_protocol::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};

use super::outcome;
use crate::api::{Call, Handler, Status, finish};
use crate::model::Producer;
use crate::security::{Operation, Resource};
use crate::transaction::Protocol;

impl Handler for WriteTxnMarkersRequest {
    const VERSIONS: RangeInclusive<i16> = 1..=2;

    async fn handle(self, call: &Call<'_>) -> WriteTxnMarkersResponse {
        let operation =
            if call.may(Operation::Alter, Resource::CLUSTER) { Operation::Alter } else { Operation::ClusterAction };
        let admitted = call.admit(operation, Resource::CLUSTER);
        let mut response = WriteTxnMarkersResponse::default();
        for wanted in self.markers {
            let producer = Producer { id: wanted.producer_id.0, epoch: wanted.producer_epoch };
            let marker = (producer, outcome(wanted.transaction_result), wanted.coordinator_epoch);
            let protocol = if wanted.transaction_version >= 2 { Protocol::V2 } else { Protocol::Old };
            let mut result = WritableTxnMarkerResult::default().with_producer_id(wanted.producer_id);
            for named in wanted.topics {
                let topic = admitted.clone().and_then(|()| Ok(call.broker.topic_named(&named.name)?));
                let mut results = WritableTxnMarkerTopicResult::default().with_name(named.name);
                for index in named.partition_indexes {
                    let written = finish(
                        call.led(&topic, index, None)
                            .map(|topic| call.broker.write_marker(topic, index, marker, protocol)),
                    )
                    .await;
                    results.partitions.push(
                        WritableTxnMarkerPartitionResult::default()
                            .with_partition_index(index)
                            .with_error_code(written.code()),
                    );
                }
                result.topics.push(results);
            }
            response.markers.push(result);
        }
        response
    }
}
