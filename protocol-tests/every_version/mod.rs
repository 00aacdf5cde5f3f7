//! Every advertised API works at every advertised version. An API without a sample fails the test.

mod admin;
mod groups;
mod modern_groups;
mod records;
mod security;
mod transactions;

use bytes::Buf;

use crate::support::process::Kind;
use crate::support::*;

/// A short story that sends one API at the given version and checks the reply.
type Sample = fn(&Broker, i16);

const SAMPLES: &[(ApiKey, Sample)] = &[
    (ApiKey::Produce, records::produce),
    (ApiKey::Fetch, records::fetch),
    (ApiKey::ListOffsets, records::list_offsets),
    (ApiKey::AddPartitionsToTxn, transactions::add_partitions_to_txn),
    (ApiKey::AddOffsetsToTxn, transactions::add_offsets_to_txn),
    (ApiKey::TxnOffsetCommit, transactions::txn_offset_commit),
    (ApiKey::EndTxn, transactions::end_txn),
    (ApiKey::WriteTxnMarkers, transactions::write_txn_markers),
    (ApiKey::DescribeTransactions, transactions::describe_transactions),
    (ApiKey::ListTransactions, transactions::list_transactions),
    (ApiKey::OffsetForLeaderEpoch, records::offset_for_leader_epoch),
    (ApiKey::InitProducerId, |broker, version| {
        records::init_producer_id(broker, version);
        transactions::init_producer_id(broker, version);
    }),
    (ApiKey::DeleteRecords, records::delete_records),
    (ApiKey::DescribeProducers, records::describe_producers),
    (ApiKey::ApiVersions, admin::api_versions),
    (ApiKey::Metadata, admin::metadata),
    (ApiKey::CreateTopics, admin::create_topics),
    (ApiKey::DeleteTopics, admin::delete_topics),
    (ApiKey::CreatePartitions, admin::create_partitions),
    (ApiKey::DescribeTopicPartitions, admin::describe_topic_partitions),
    (ApiKey::DescribeConfigs, admin::describe_configs),
    (ApiKey::AlterConfigs, admin::alter_configs),
    (ApiKey::IncrementalAlterConfigs, admin::incremental_alter_configs),
    (ApiKey::ListConfigResources, admin::list_config_resources),
    (ApiKey::DescribeCluster, admin::describe_cluster),
    (ApiKey::DescribeLogDirs, admin::describe_log_dirs),
    (ApiKey::AlterReplicaLogDirs, admin::alter_replica_log_dirs),
    (ApiKey::ElectLeaders, admin::elect_leaders),
    (ApiKey::AlterPartitionReassignments, admin::alter_partition_reassignments),
    (ApiKey::ListPartitionReassignments, admin::list_partition_reassignments),
    (ApiKey::DescribeAcls, admin::describe_acls),
    (ApiKey::CreateAcls, security::create_acls),
    (ApiKey::DeleteAcls, security::delete_acls),
    (ApiKey::SaslHandshake, security::sasl_handshake),
    (ApiKey::SaslAuthenticate, security::sasl_authenticate),
    (ApiKey::AlterUserScramCredentials, security::credentials),
    (ApiKey::DescribeUserScramCredentials, security::credentials),
    (ApiKey::AlterClientQuotas, security::quotas),
    (ApiKey::DescribeClientQuotas, security::quotas),
    (ApiKey::FindCoordinator, groups::find_coordinator),
    (ApiKey::JoinGroup, groups::join_group),
    (ApiKey::SyncGroup, groups::sync_group),
    (ApiKey::Heartbeat, groups::heartbeat),
    (ApiKey::LeaveGroup, groups::leave_group),
    (ApiKey::OffsetCommit, groups::offset_commit),
    (ApiKey::OffsetFetch, groups::offset_fetch),
    (ApiKey::OffsetDelete, groups::offset_delete),
    (ApiKey::DescribeGroups, groups::describe_groups),
    (ApiKey::ListGroups, groups::list_groups),
    (ApiKey::DeleteGroups, groups::delete_groups),
    (ApiKey::ConsumerGroupHeartbeat, modern_groups::consumer_group_heartbeat),
    (ApiKey::ConsumerGroupDescribe, modern_groups::consumer_group_describe),
    (ApiKey::ShareGroupHeartbeat, modern_groups::share_group_heartbeat),
    (ApiKey::ShareGroupDescribe, modern_groups::share_group_describe),
    (ApiKey::ShareFetch, modern_groups::share_fetch),
    (ApiKey::ShareAcknowledge, modern_groups::share_acknowledge),
    (ApiKey::DescribeShareGroupOffsets, modern_groups::share_group_offsets),
    (ApiKey::AlterShareGroupOffsets, modern_groups::share_group_offsets),
    (ApiKey::DeleteShareGroupOffsets, modern_groups::delete_share_group_offsets),
    (ApiKey::StreamsGroupHeartbeat, modern_groups::streams_group_heartbeat),
    (ApiKey::StreamsGroupDescribe, modern_groups::streams_group_describe),
];

/// Plays every sample at every advertised version, and returns one request frame of each.
pub fn play_samples(broker: &mut Broker) -> Vec<Bytes> {
    let recorder = broker.record();
    let mut frames = Vec::new();
    for api in broker.client().call(0, &ApiVersionsRequest::default()).api_keys {
        let Some((key, sample)) = SAMPLES.iter().find(|(key, _)| *key as i16 == api.api_key) else {
            assert_eq!(broker.kind(), Kind::Kafka, "{:?} has no sample", ApiKey::try_from(api.api_key));
            continue;
        };
        for version in api.min_version..=api.max_version {
            println!("{key:?} v{version}");
            sample(broker, version);
            let is_sample = |mut frame: &[u8]| (frame.get_i16(), frame.get_i16()) == (api.api_key, version);
            let sent = recorder.lock().drain(..).rfind(|frame| is_sample(frame));
            frames.push(sent.expect("the sample did not send its API at that version"));
        }
    }
    frames
}

#[test]
fn every_advertised_version_of_every_api_is_served() {
    assert!(play_samples(&mut Broker::start()).len() > SAMPLES.len());
}
