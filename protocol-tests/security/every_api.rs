//! No advertised API skips the login or its ACLs. One without a row in the table fails the test.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use Operation::*;
use bytes::Buf;
use kafka_protocol::messages::{add_partitions_to_txn_request::AddPartitionsToTxnTransaction, offset_fetch_request::*};
use regex::Regex;

use super::*;

/// What a row's request is about. All of it exists, and is the row's own.
struct Stage {
    topic: Topic,
    group: GroupId,
    producer: Transactor,
    consumer: Consumer,
    sharer: Sharer,
    streamer: Streamer,
    member: Member,
}

/// The request, sent at one version. It gives whether the broker refused it or hid what it asks about.
type Attempt = fn(&mut Client, i16, &Stage) -> bool;

struct Row {
    key: ApiKey,
    versions: RangeInclusive<i16>,
    /// Together these are enough, and each is needed.
    needs: &'static [(Operation, On)],
    attempt: Attempt,
}

fn is_refusal(reply: &impl Debug) -> bool {
    static CODES: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[ _]error_code: (29|30|31|53)\b").unwrap());
    CODES.is_match(&format!("{reply:?}").replace("topic_config_error_code", ""))
}

fn mentions(reply: &impl Debug, name: &str) -> bool {
    format!("{reply:?}").contains(&format!("\"{name}\""))
}

/// `key versions [needs] |stage| request`, and `, hides name` for a listing that leaves out what it would refuse.
macro_rules! rows {
    ($($key:ident $versions:expr, [$($operation:ident $on:ident),*] |$stage:pat_param| $request:expr $(, hides $name:expr)?;)*) => {
        &[$(Row {
            key: ApiKey::$key,
            versions: $versions,
            needs: &[$(($operation, On::$on)),*],
            attempt: |client, version, $stage| {
                let reply = client.call(version, &$request);
                is_refusal(&reply) $(|| !mentions(&reply, &$name))?
            },
        }),*]
    };
}

const ALL: RangeInclusive<i16> = 0..=i16::MAX;
/// Needs neither a login nor an ACL.
const OPEN: [ApiKey; 3] = [ApiKey::ApiVersions, ApiKey::SaslHandshake, ApiKey::SaslAuthenticate];

const ROWS: &[Row] = rows! {
    Produce 3..=13, [Write Topic] |it| produce_request(&it.topic, 0, Batch::of(["a"]).encode());
    Produce 3..=13, [Write Topic, Write Transaction] |it| it.producer.produce_request(&it.topic, 0, Batch::of(["a"]), 0);
    Fetch ALL, [Read Topic] |it| fetch_request(&it.topic, &[(0, 0)]).with_max_wait_ms(0);
    ListOffsets ALL, [Describe Topic] |it| list_offsets_request(&it.topic, 0, LATEST);
    OffsetForLeaderEpoch ALL, [Describe Topic] |it| epoch_end_request(&it.topic, 0, 0, 0);
    DeleteRecords ALL, [Delete Topic] |it| delete_records_request(&it.topic, 0, 0);
    DescribeProducers ALL, [Read Topic] |it| describe_producers_request(&it.topic, 0);

    Metadata 4..=13, [Describe Topic] |it| metadata_request(&[&it.topic.name]);
    Metadata 1..=13, [Describe Topic] |it| MetadataRequest::default().with_topics(None), hides it.topic.name;
    DescribeTopicPartitions ALL, [Describe Topic] |it| describe_partitions_request(&[&it.topic]);
    CreateTopics 2..=7, [Create Topic] |it| CreateTopicsRequest::default().with_topics(vec![creatable(&it.topic.name, 1, &[])]);
    CreateTopics 2..=7, [Create Cluster] |it| CreateTopicsRequest::default().with_topics(vec![creatable(&it.topic.name, 1, &[])]);
    CreatePartitions ALL, [Alter Topic] |it| grow_request(&it.topic, 1);
    DeleteTopics 1..=5, [Delete Topic] |it| DeleteTopicsRequest::default().with_topic_names(vec![it.topic.name.clone()]).with_timeout_ms(60_000);
    DeleteTopics 6..=6, [Delete Topic] |it| delete_by_id_request(it.topic.id);

    DescribeConfigs ALL, [DescribeConfigs Topic] |it| describe_configs_request(&it.topic.resource());
    DescribeConfigs ALL, [DescribeConfigs Group] |it| describe_configs_request(&Resource::group(&it.group));
    DescribeConfigs ALL, [DescribeConfigs Cluster] |_| describe_configs_request(&Resource::broker("1"));
    AlterConfigs ALL, [AlterConfigs Topic] |it| replace_configs_request(&it.topic.resource(), &[]);
    AlterConfigs ALL, [AlterConfigs Cluster] |_| replace_configs_request(&Resource::broker(""), &[]);
    IncrementalAlterConfigs ALL, [AlterConfigs Topic] |it| incremental_alter_request(&it.topic.resource(), &[]);
    IncrementalAlterConfigs ALL, [AlterConfigs Group] |it| incremental_alter_request(&Resource::group(&it.group), &[]);
    IncrementalAlterConfigs ALL, [AlterConfigs Cluster] |_| incremental_alter_request(&Resource::broker(""), &[]);
    ListConfigResources ALL, [DescribeConfigs Cluster] |_| ListConfigResourcesRequest::default();

    DescribeCluster ALL, [] |_| DescribeClusterRequest::default();
    DescribeLogDirs ALL, [Describe Cluster] |it| log_dirs_request(&it.topic, &[0]), hides it.topic.name;
    AlterReplicaLogDirs ALL, [Alter Cluster] |it| move_replica_request(&it.topic, 0, "/nowhere");
    ElectLeaders ALL, [Alter Cluster] |it| elect_request(&it.topic, 0);
    AlterPartitionReassignments ALL, [Alter Cluster] |it| reassign_request(&it.topic, 0, None);
    ListPartitionReassignments ALL, [Describe Cluster] |_| ListPartitionReassignmentsRequest::default();

    DescribeAcls ALL, [Describe Cluster] |_| acls_request("nobody");
    CreateAcls ALL, [Alter Cluster] |_| create_acls_request(&[allow("nobody", Read, On::Topic, "a")]);
    DeleteAcls ALL, [Alter Cluster] |_| delete_acls_request(acls_request("nobody"));
    DescribeUserScramCredentials ALL, [Describe Cluster] |_| credentials_request(&["nobody"]);
    AlterUserScramCredentials ALL, [Alter Cluster] |_| set_password_request("", "secret");
    DescribeClientQuotas ALL, [DescribeConfigs Cluster] |_| quotas_request("user", "nobody");
    AlterClientQuotas ALL, [AlterConfigs Cluster] |_| set_quota_request(&[("user", Some("nobody"))], "producer_byte_rate", None);

    FindCoordinator 0..=3, [Describe Group] |it| FindCoordinatorRequest::default().with_key(it.group.0.clone());
    FindCoordinator 4..=6, [Describe Group] |it| FindCoordinatorRequest::default().with_coordinator_keys(vec![it.group.0.clone()]);
    FindCoordinator 1..=3, [Describe Transaction] |it| FindCoordinatorRequest::default().with_key_type(1).with_key(it.producer.id.0.clone());
    JoinGroup ALL, [Read Group] |it| it.member.join.clone().with_member_id(text("unknown"));
    SyncGroup ALL, [Read Group] |it| it.member.sync_request(&[]).with_protocol_type(Some(text("consumer"))).with_protocol_name(Some(text("range")));
    Heartbeat ALL, [Read Group] |it| it.member.heartbeat_request();
    LeaveGroup ALL, [Read Group] |it| LeaveGroupRequest::default().with_group_id(it.group.clone());
    OffsetCommit ALL, [Read Group, Read Topic] |it| commit_request(&it.group, &it.topic, 0, 1);
    OffsetFetch 1..=7, [Describe Group, Describe Topic] |it| offset_fetch_request(&it.group, &it.topic, 0);
    OffsetFetch 8..=10, [Describe Group, Describe Topic] |it| batched_offset_fetch(it, true);
    OffsetFetch 8..=9, [Describe Group, Describe Topic] |it| batched_offset_fetch(it, false), hides it.topic.name;
    OffsetDelete ALL, [Delete Group, Read Topic] |it| offset_delete_request(&it.group, &it.topic, 0);
    DescribeGroups ALL, [Describe Group] |it| DescribeGroupsRequest::default().with_groups(vec![it.group.clone()]);
    ListGroups ALL, [Describe Group] |it| ListGroupsRequest::default(), hides it.group;
    ListGroups ALL, [Describe Cluster] |it| ListGroupsRequest::default(), hides it.group;
    DeleteGroups ALL, [Delete Group] |it| DeleteGroupsRequest::default().with_groups_names(vec![it.group.clone()]);
    ConsumerGroupHeartbeat ALL, [Read Group, Describe Topic] |it| it.consumer.join;
    ConsumerGroupDescribe ALL, [Describe Group] |it| ConsumerGroupDescribeRequest::default().with_group_ids(vec![it.group.clone()]);

    InitProducerId ALL, [IdempotentWrite Cluster] |_| InitProducerIdRequest::default().with_transactional_id(None);
    InitProducerId ALL, [Write Transaction] |it| init_request(&it.producer.id, 60_000);
    AddPartitionsToTxn 0..=3, [Write Transaction, Write Topic] |it| it.producer.add_request(&it.topic, &[0]);
    AddPartitionsToTxn 4..=5, [ClusterAction Cluster] |it| add_as_a_broker(it);
    AddOffsetsToTxn ALL, [Write Transaction, Read Group] |it| AddOffsetsToTxnRequest::default().with_transactional_id(it.producer.id.clone()).with_group_id(it.group.clone());
    TxnOffsetCommit ALL, [Write Transaction, Read Group, Read Topic] |it| it.producer.offset_request(&it.group, &it.topic, 1);
    EndTxn ALL, [Write Transaction] |it| it.producer.end_request(ABORT);
    WriteTxnMarkers ALL, [Alter Cluster] |it| WriteTxnMarkersRequest::default().with_markers(vec![it.producer.abort_marker(&it.topic, 0)]);
    DescribeTransactions ALL, [Describe Transaction] |it| DescribeTransactionsRequest::default().with_transactional_ids(vec![it.producer.id.clone()]);
    ListTransactions ALL, [Describe Transaction] |it| ListTransactionsRequest::default(), hides it.producer.id;

    ShareGroupHeartbeat ALL, [Read Group, Describe Topic] |it| it.sharer.heartbeat_request(0);
    ShareGroupDescribe ALL, [Describe Group] |it| ShareGroupDescribeRequest::default().with_group_ids(vec![it.group.clone()]);
    ShareFetch ALL, [Read Group, Read Topic] |it| it.sharer.fetch_request(&[]).with_max_wait_ms(0);
    ShareAcknowledge ALL, [Read Group] |it| it.sharer.acknowledge_request(&[]);
    DescribeShareGroupOffsets ALL, [Describe Group, Describe Topic] |it| share_offsets_request(&it.group, &it.topic);
    AlterShareGroupOffsets ALL, [Read Group, Read Topic] |it| alter_share_offset_request(&text(&share_group(it)), &it.topic, 0);
    DeleteShareGroupOffsets ALL, [Delete Group] |it| delete_share_offsets_request(&it.group, &it.topic);
    StreamsGroupHeartbeat ALL, [Read Group, Describe Topic] |it| it.streamer.join;
    StreamsGroupDescribe ALL, [Describe Group] |it| StreamsGroupDescribeRequest::default().with_group_ids(vec![it.group.clone()]);
};

/// The group that has an offset cannot become a share group. ACLs cover both by their prefix.
fn share_group(stage: &Stage) -> String {
    format!("{}share", stage.group.0)
}

fn batched_offset_fetch(stage: &Stage, names_the_topic: bool) -> OffsetFetchRequest {
    let topic = OffsetFetchRequestTopics::default().with_name(stage.topic.name.clone()).with_topic_id(stage.topic.id);
    let topics = names_the_topic.then(|| vec![topic.with_partition_indexes(vec![0])]);
    let group = OffsetFetchRequestGroup::default().with_group_id(stage.group.clone()).with_topics(topics);
    OffsetFetchRequest::default().with_groups(vec![group])
}

fn add_as_a_broker(stage: &Stage) -> AddPartitionsToTxnRequest {
    let transaction = AddPartitionsToTxnTransaction::default().with_transactional_id(stage.producer.id.clone());
    let transaction = transaction.with_topics(vec![transaction_topic(&stage.topic, &[0])]);
    AddPartitionsToTxnRequest::default().with_transactions(vec![transaction])
}

impl Stage {
    fn new(broker: &Broker) -> Self {
        let mut admin = broker.client();
        let (topic, group) = (admin.create_topic(1), text(&format!("{}.", unique::<StrBytes>("group"))));
        admin.commit(&commit_request(&group, &topic, 0, 0)).unwrap();
        Self {
            producer: Transactor::new(broker, Dialect::OLD),
            consumer: Consumer::new(broker, &group, &[&topic]),
            sharer: Sharer::new(broker, &group, &topic),
            streamer: Streamer::new(broker, &group, vec![subtopology("0", &[&topic])]),
            member: Member::new(broker, &group),
            topic,
            group,
        }
    }

    /// A client that has exactly these rights.
    fn client(&self, broker: &Broker, rights: impl Iterator<Item = (Operation, On)>) -> Client {
        let user = new_user();
        let acls = rights.map(|(operation, on)| match on {
            On::Topic => allow(&user, operation, on, &self.topic.name),
            On::Group => allow(&user, operation, on, &self.group).with_resource_pattern_type(PREFIXED),
            On::Transaction => allow(&user, operation, on, &self.producer.id),
            On::Cluster => allow(&user, operation, on, "kafka-cluster"),
        });
        broker.client().grant(&acls.collect::<Vec<_>>());
        client_as(broker, &user)
    }
}

/// The operations that do not imply `needed`.
fn all_but(needed: Operation) -> impl Iterator<Item = Operation> {
    let every = [Read, Write, Create, Delete, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs];
    every.into_iter().filter(move |&other| match (needed, other) {
        (Describe, Read | Write | Delete | Alter) | (DescribeConfigs, AlterConfigs) => false,
        // Kafka takes either for WriteTxnMarkers.
        (Alter, ClusterAction) => false,
        _ => other != needed,
    })
}

#[test]
fn every_api_needs_a_login_and_exactly_its_acls() {
    let mut broker = Broker::own(secure_launch());
    let recorder = broker.record();
    let mut faults = Vec::new();
    for api in broker.client().call(0, &ApiVersionsRequest::default()).api_keys {
        let key = ApiKey::try_from(api.api_key).unwrap();
        let rows: Vec<_> = ROWS.iter().filter(|row| row.key == key).collect();
        assert!(!rows.is_empty() || OPEN.contains(&key) || broker.kind() == Kind::Kafka, "{key:?} has no row");
        for Row { versions, needs, attempt, .. } in rows {
            println!("{key:?} with {needs:?}");
            let stage = Stage::new(&broker);
            let versions = (api.min_version..=api.max_version).filter(|version| versions.contains(version));
            for &(missing, on) in *needs {
                let others = needs.iter().copied().filter(|need| *need != (missing, on));
                let mut client = stage.client(&broker, others.chain(all_but(missing).map(|other| (other, on))));
                let served = versions.clone().filter(|version| !attempt(&mut client, *version, &stage));
                faults.extend(
                    served.map(|version| format!("{key:?} v{version} is served without {missing:?} on {on:?}")),
                );
            }
            let mut client = stage.client(&broker, needs.iter().copied());
            let refused = versions.filter(|version| attempt(&mut client, *version, &stage));
            faults.extend(refused.map(|version| format!("{key:?} v{version} is refused despite {needs:?}")));

            let frame = recorder.lock().drain(..).next_back().unwrap();
            assert_eq!(frame.clone().get_i16(), api.api_key);
            let mut stranger = broker.client_of("SECURE");
            stranger.send_frame(&frame);
            faults.extend(stranger.receive_frame().map(|_| format!("{key:?} is served without a login")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
