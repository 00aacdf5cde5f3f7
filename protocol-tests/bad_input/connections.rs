use super::*;

/// A client that has asked something, and may or may not have been let in.
fn asking(broker: &Broker) -> Client {
    let mut client = broker.client();
    client.send(0, &ApiVersionsRequest::default());
    client
}

#[test]
fn beyond_max_connections_a_client_waits_until_another_leaves() {
    let broker = Broker::ottla(&["--set=max.connections=2"]);
    let [mut first, mut second] = [(); 2].map(|()| asking(&broker));
    first.receive::<ApiVersionsRequest>();
    second.receive::<ApiVersionsRequest>();
    let mut third = asking(&broker);
    broker.expect_log(&["new clients must wait: max.connections allows 2"]);
    assert!(third.is_waiting());
    drop(first);
    third.receive::<ApiVersionsRequest>();
}

#[test]
fn beyond_its_share_an_address_is_turned_away() {
    for setting in ["max.connections.per.ip=1", "max.connections.per.ip.overrides=192.0.2.1:9,localhost:1"] {
        let broker = Broker::ottla(&["--set", setting]);
        let mut first = asking(&broker);
        first.receive::<ApiVersionsRequest>();
        asking(&broker).expect_closed();
        broker.expect_log(&["it has max.connections.per.ip (1) open"]);
        drop(first);
        wait_until("its place is free", || asking(&broker).try_receive::<ApiVersionsRequest>().is_some());
    }
}

#[test]
fn a_crowd_of_connections_leaves_storage_its_files() {
    let broker = Broker::own(launch(process::Kind::Ottla).open_file_limit(128));
    let mut client = broker.client();
    let topic = client.create_topic(150);
    let crowd = [(); 150].map(|()| asking(&broker));
    broker.expect_log(&["new clients must wait: the limit on open files"]);
    for partition in 0..150 {
        assert_eq!(client.produce(&topic, partition, &Batch::of(["a"])), Ok(0));
    }
    drop(crowd);
    Witness::new(&broker).is_served();
}
