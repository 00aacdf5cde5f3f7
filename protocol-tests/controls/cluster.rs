use super::{node, start};
use crate::support::*;

/// Each partition's leader and epoch.
fn leaders(client: &mut Client, topic: &Topic) -> Vec<(i32, i32)> {
    client
        .describe_topic(&topic.name)
        .partitions
        .iter()
        .map(|partition| (partition.leader_id.0, partition.leader_epoch))
        .collect()
}

fn replicated(client: &mut Client, partition_count: i32, configs: &[(&str, &str)]) -> Topic {
    let created = client.try_create_topic(creatable("orders", partition_count, configs).with_replication_factor(3));
    Topic { name: created.name, id: created.topic_id }
}

#[test]
fn leaders_are_spread_and_only_they_take_requests() {
    let (ottla, first) = start(ottla::Broker::builder().brokers(3));
    let mut client = first.client();
    let topic = replicated(&mut client, 3, &[]);
    assert_eq!(leaders(&mut client, &topic), [(1, 0), (2, 0), (3, 0)]);
    let brokers = client.call(12, &metadata_request(&[])).brokers;
    assert_eq!(
        Vec::from_iter(brokers.iter().map(|node| format!("{}:{}", node.host, node.port))).join(","),
        ottla.bootstrap_servers()
    );

    assert_eq!(client.produce(&topic, 1, &Batch::of(["a"])), Err(NotLeaderOrFollower));
    assert_eq!(status(client.fetch(&topic, 1, 0).error_code), Err(NotLeaderOrFollower));
    assert_eq!(node(&ottla, 2).client().produce(&topic, 1, &Batch::of(["a"])), Ok(0));
}

#[test]
fn a_stopped_nodes_partitions_fail_over_in_a_new_epoch_and_return_by_election() {
    let (ottla, first) = start(ottla::Broker::builder().brokers(3));
    let (mut on_first, mut on_second) = (first.client(), node(&ottla, 2).client());
    let topic = replicated(&mut on_first, 1, &[]);
    on_first.produce(&topic, 0, &Batch::of(["a"])).unwrap();

    ottla.stop_node(1).unwrap();
    on_first.expect_closed();
    first.client().expect_closed();
    let partition = on_second.describe_topic(&topic.name).partitions.remove(0);
    assert_eq!((partition.leader_id.0, partition.leader_epoch), (2, 1));
    assert_eq!((partition.isr_nodes, partition.offline_replicas), (vec![2.into(), 3.into()], vec![1.into()]));
    assert_eq!(on_second.produce(&topic, 0, &Batch::of(["b"])), Ok(1));
    let mut end_of = |current, epoch| {
        on_second.call(4, &epoch_end_request(&topic, 0, current, epoch)).topics.remove(0).partitions.remove(0)
    };
    assert_eq!((end_of(1, 0).end_offset, end_of(1, 1).end_offset), (1, 2));
    assert_eq!(status(end_of(0, 0).error_code), Err(FencedLeaderEpoch));

    ottla.start_node(1).unwrap();
    assert_eq!(leaders(&mut on_second, &topic), [(2, 1)]);
    on_second.call(2, &elect_request(&topic, 0));
    assert_eq!(leaders(&mut on_second, &topic), [(1, 2)]);
    assert_eq!(first.client().read_values(&topic, 0), ["a", "b"]);
}

#[test]
fn writes_stop_while_too_few_replicas_are_running() {
    let (ottla, first) = start(ottla::Broker::builder().brokers(3));
    let mut client = first.client();
    let topic = replicated(&mut client, 1, &[("min.insync.replicas", "2")]);
    ottla.stop_node(2).unwrap();
    assert_eq!(client.produce(&topic, 0, &Batch::of(["a"])), Ok(0));
    ottla.stop_node(3).unwrap();
    assert_eq!(client.produce(&topic, 0, &Batch::of(["b"])), Err(NotEnoughReplicas));
    ottla.start_node(3).unwrap();
    assert_eq!(client.produce(&topic, 0, &Batch::of(["b"])), Ok(1));
}

#[test]
fn a_waiting_fetch_hears_that_its_leader_has_moved() {
    let (ottla, first) = start(ottla::Broker::builder().brokers(3));
    let mut client = first.client();
    let topic = replicated(&mut client, 1, &[]);
    client.send(12, &fetch_request(&topic, &[(0, 0)]).with_max_wait_ms(FOREVER_MS).with_min_bytes(1));
    ottla.move_leader(&topic.name, 0, 3).unwrap();
    assert_eq!(
        status(client.receive::<FetchRequest>().responses[0].partitions[0].error_code),
        Err(NotLeaderOrFollower)
    );
}

#[test]
fn a_group_keeps_its_members_when_its_coordinator_moves() {
    let (ottla, first) = start(ottla::Broker::builder().brokers(3));
    let group: GroupId = unique("group");
    ottla.move_coordinator(&group, 1).unwrap();
    let [mut member] = stable([Member::new(&first, &group)]);

    ottla.move_coordinator(&group, 3).unwrap();
    assert_eq!(member.heartbeat(), Err(NotCoordinator));
    assert_eq!(member.client.call(3, &FindCoordinatorRequest::default().with_key(group.0)).node_id.0, 3);
    member.client = node(&ottla, 3).client();
    assert_eq!(member.heartbeat(), Ok(()));
}

#[test]
fn a_group_can_be_rebalanced_and_a_member_evicted() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let [mut first, mut second] = stable_group(&broker);
    ottla.rebalance(&first.group()).unwrap();
    assert_eq!(first.heartbeat(), Err(RebalanceInProgress));
    assert_eq!(ottla.evict(&first.group(), &second.id()).unwrap(), 1);
    assert_eq!(second.heartbeat(), Err(UnknownMemberId));
}
