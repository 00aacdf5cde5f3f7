//! Where each response carries errors, so that the metrics and the console see what clients are told, and whether it
//! carries a throttle time.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::*;

use super::Call;
use super::dispatch::name;

pub trait Failures {
    /// Gives `found` every error code, zero or not, with its message.
    fn each_code(&self, found: &mut impl FnMut(i16, Option<&str>));

    fn throttle_time_ms(&mut self) -> Option<&mut i32>;
}

impl Call<'_> {
    /// A run of equal errors, as for the partitions of one topic, counts once.
    pub(super) fn note_failures(&self, key: i16, response: &impl Failures) {
        let mut previous = 0;
        response.each_code(&mut |code, message| {
            if code != 0
                && std::mem::replace(&mut previous, code) != code
                && let Some(error) = ResponseError::try_from_code(code)
            {
                let is_routine = matches!(error, ResponseError::MemberIdRequired | ResponseError::RebalanceInProgress);
                let message = message.filter(|message| !message.is_empty());
                self.broker.note_error(self.connection, &name(key), &error.to_string(), message, is_routine);
            }
        });
    }
}

/// A path leads through lists to a `code`, or to one that is `told` with a message.
macro_rules! failures {
    ($($response:ident $(($mark:ident))? { $([$($path:tt)*])* })*) => {$(
        impl Failures for $response {
            fn each_code(&self, found: &mut impl FnMut(i16, Option<&str>)) {
                $(failures!(@ self, found, $($path)*);)*
            }

            fn throttle_time_ms(&mut self) -> Option<&mut i32> {
                failures!(@ throttle self $($mark)?)
            }
        }
    )*};
    (@ throttle $value:ident) => { Some(&mut $value.throttle_time_ms) };
    (@ throttle $value:ident unthrottled) => { None };
    (@ $value:ident, $found:ident, code) => { $found($value.error_code, None) };
    (@ $value:ident, $found:ident, told) => { $found($value.error_code, $value.error_message.as_deref()) };
    (@ $value:ident, $found:ident, $list:ident . $($rest:tt)*) => {
        for entry in &$value.$list {
            failures!(@ entry, $found, $($rest)*)
        }
    };
}

failures! {
    ProduceResponse { [responses.partition_responses.told] }
    FetchResponse { [code] [responses.partitions.code] }
    ListOffsetsResponse { [topics.partitions.code] }
    OffsetForLeaderEpochResponse { [topics.partitions.code] }
    DeleteRecordsResponse { [topics.partitions.code] }
    DescribeProducersResponse { [topics.partitions.told] }
    MetadataResponse { [code] [topics.code] [topics.partitions.code] }
    DescribeTopicPartitionsResponse { [topics.code] [topics.partitions.code] }
    CreateTopicsResponse { [topics.told] }
    DeleteTopicsResponse { [responses.told] }
    CreatePartitionsResponse { [results.told] }
    AlterConfigsResponse { [responses.told] }
    IncrementalAlterConfigsResponse { [responses.told] }
    DescribeConfigsResponse { [results.told] }
    ListConfigResourcesResponse { [code] }
    DescribeClusterResponse { [told] }
    DescribeLogDirsResponse { [code] [results.code] }
    AlterReplicaLogDirsResponse { [results.partitions.code] }
    ElectLeadersResponse { [code] [replica_election_results.partition_result.told] }
    AlterPartitionReassignmentsResponse { [told] [responses.partitions.told] }
    ListPartitionReassignmentsResponse { [told] }
    SaslHandshakeResponse (unthrottled) { [code] }
    SaslAuthenticateResponse (unthrottled) { [told] }
    DescribeAclsResponse { [told] }
    CreateAclsResponse { [results.told] }
    DeleteAclsResponse { [filter_results.told] [filter_results.matching_acls.told] }
    DescribeUserScramCredentialsResponse { [told] [results.told] }
    AlterUserScramCredentialsResponse { [results.told] }
    DescribeClientQuotasResponse { [told] }
    AlterClientQuotasResponse { [entries.told] }
    FindCoordinatorResponse { [told] [coordinators.told] }
    JoinGroupResponse { [code] }
    SyncGroupResponse { [code] }
    HeartbeatResponse { [code] }
    LeaveGroupResponse { [code] [members.code] }
    DescribeGroupsResponse { [groups.told] }
    ListGroupsResponse { [code] }
    DeleteGroupsResponse { [results.told] }
    OffsetCommitResponse { [topics.partitions.code] }
    TxnOffsetCommitResponse { [topics.partitions.code] }
    OffsetDeleteResponse { [code] [topics.partitions.code] }
    OffsetFetchResponse { [code] [topics.partitions.code] [groups.code] [groups.topics.partitions.code] }
    InitProducerIdResponse { [code] }
    AddOffsetsToTxnResponse { [code] }
    AddPartitionsToTxnResponse { [code] }
    EndTxnResponse { [code] }
    WriteTxnMarkersResponse (unthrottled) { [markers.topics.partitions.code] }
    DescribeTransactionsResponse { [transaction_states.code] }
    ListTransactionsResponse { [code] }
    ConsumerGroupHeartbeatResponse { [told] }
    ShareGroupHeartbeatResponse { [told] }
    ConsumerGroupDescribeResponse { [groups.told] }
    ShareGroupDescribeResponse { [groups.told] }
    StreamsGroupHeartbeatResponse { [told] }
    StreamsGroupDescribeResponse { [groups.told] }
    ShareFetchResponse { [told] [responses.partitions.told] }
    ShareAcknowledgeResponse { [told] [responses.partitions.told] }
    DescribeShareGroupOffsetsResponse { [groups.told] [groups.topics.partitions.told] }
    AlterShareGroupOffsetsResponse { [told] [responses.partitions.told] }
    DeleteShareGroupOffsetsResponse { [told] [responses.told] }
    ApiVersionsResponse { [code] }
}
