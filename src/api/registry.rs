//! The one list of the APIs that Ottla serves. Dispatch and ApiVersions both read it.

use std::ops::RangeInclusive;

use kafka_protocol::messages::*;

use super::dispatch::{Api, api};

pub(super) static APIS: &[Api] = &[
    api::<ProduceRequest>(),
    api::<FetchRequest>(),
    api::<ListOffsetsRequest>(),
    api::<OffsetForLeaderEpochRequest>(),
    api::<DeleteRecordsRequest>(),
    api::<DescribeProducersRequest>(),
    api::<MetadataRequest>(),
    api::<DescribeTopicPartitionsRequest>(),
    api::<CreateTopicsRequest>(),
    api::<DeleteTopicsRequest>(),
    api::<CreatePartitionsRequest>(),
    api::<AlterConfigsRequest>(),
    api::<IncrementalAlterConfigsRequest>(),
    api::<DescribeConfigsRequest>(),
    api::<ListConfigResourcesRequest>(),
    api::<DescribeClusterRequest>(),
    api::<DescribeLogDirsRequest>(),
    api::<AlterReplicaLogDirsRequest>(),
    api::<ElectLeadersRequest>(),
    api::<AlterPartitionReassignmentsRequest>(),
    api::<ListPartitionReassignmentsRequest>(),
    api::<SaslHandshakeRequest>(),
    api::<SaslAuthenticateRequest>(),
    api::<DescribeAclsRequest>(),
    api::<CreateAclsRequest>(),
    api::<DeleteAclsRequest>(),
    api::<DescribeUserScramCredentialsRequest>(),
    api::<AlterUserScramCredentialsRequest>(),
    api::<DescribeClientQuotasRequest>(),
    api::<AlterClientQuotasRequest>(),
    api::<ApiVersionsRequest>(),
];

/// The feature levels that are finalized, with the range that is supported. Clients choose protocols by these.
pub(super) static FEATURES: &[(&str, RangeInclusive<i16>)] = &[
    // Level 33 is Kafka 4.4, and 7 is the oldest that it runs at.
    ("metadata.version", 7..=33),
];
