use super::*;

#[test]
fn metadata_and_describe_cluster_agree_on_the_cluster_and_a_reachable_controller() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (metadata, cluster) =
        (client.call(13, &metadata_request(&[])), client.call(2, &DescribeClusterRequest::default()));
    assert_eq!(cluster.cluster_id.len(), 22, "a UUID in base64");
    assert_eq!(metadata.cluster_id, Some(cluster.cluster_id));
    assert_eq!((metadata.controller_id.0, cluster.controller_id.0), (NODE, NODE));
    assert_eq!(format!("{}:{}", cluster.brokers[0].host, cluster.brokers[0].port), broker.address());
}

#[test]
fn a_broker_does_not_describe_controller_endpoints() {
    let broker = Broker::start();
    for (endpoint_type, expected) in [(2, MismatchedEndpointType), (9, UnsupportedEndpointType)] {
        let request = DescribeClusterRequest::default().with_endpoint_type(endpoint_type);
        assert_eq!(status(broker.client().call(2, &request).error_code), Err(expected));
    }
}

#[test]
fn log_dirs_give_each_partitions_bytes() {
    let broker = Broker::start();
    let mut client = broker.client();
    let (topic, batch) = (client.create_topic(2), Batch::of(["a", "b"]));
    client.produce(&topic, 1, &batch).unwrap();
    for request in [log_dirs_request(&topic, &[0, 1, 2]), DescribeLogDirsRequest::default().with_topics(None)] {
        let topics = client.call(4, &request).results.remove(0).topics;
        let partitions = &topics.iter().find(|listed| listed.name == topic.name).unwrap().partitions;
        let mut sizes = Vec::from_iter(partitions.iter().map(|listed| (listed.partition_index, listed.partition_size)));
        sizes.sort_unstable();
        assert_eq!(sizes, [(0, 0), (1, batch.encode().len() as i64)]);
    }
}

#[test]
fn a_replica_cannot_move_to_a_folder_that_the_broker_lacks() {
    let broker = Broker::start();
    let mut client = broker.client();
    let request = move_replica_request(&client.create_topic(1), 0, "/no/such/folder");
    assert_eq!(status(client.call(2, &request).results[0].partitions[0].error_code), Err(LogDirNotFound));
}

#[test]
fn no_election_is_needed_while_the_preferred_leader_leads() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for (partition, expected) in [(0, ElectionNotNeeded), (1, UnknownTopicOrPartition)] {
        let reply = client.call(2, &elect_request(&topic, partition));
        assert_eq!(status(reply.replica_election_results[0].partition_result[0].error_code), Err(expected));
    }
}

#[test]
fn a_partition_is_reassigned_only_to_nodes_that_exist() {
    let broker = Broker::start();
    let mut client = broker.client();
    let topic = client.create_topic(1);
    for (partition, replicas, expected) in [
        (0, Some(&[NODE][..]), Ok(())),
        (0, Some(&[99]), Err(InvalidReplicaAssignment)),
        (0, Some(&[]), Err(InvalidReplicaAssignment)),
        (0, None, Err(NoReassignmentInProgress)),
        (1, Some(&[NODE]), Err(UnknownTopicOrPartition)),
    ] {
        let reply = client.call(1, &reassign_request(&topic, partition, replicas));
        assert_eq!(status(reply.responses[0].partitions[0].error_code), expected, "{replicas:?}");
    }
}
