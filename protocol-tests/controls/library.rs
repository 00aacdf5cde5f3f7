use std::net::TcpStream;

use super::{named, start};
use crate::support::*;

#[test]
fn two_hundred_brokers_run_at_once_and_keep_apart() {
    let brokers = [(); 200].map(|()| start(ottla::Broker::builder().topic("orders", 1)));
    for (_, broker) in &brokers {
        let mut client = broker.client();
        let orders = named(&mut client, "orders");
        assert_eq!(client.produce(&orders, 0, &Batch::of(["a"])), Ok(0));
    }
}

#[tokio::test]
async fn a_broker_works_inside_an_async_test_and_stops_when_dropped() {
    let (ottla, broker) = start(ottla::Broker::builder());
    ottla.reset().unwrap();
    let mut client = broker.client();
    client.create_topic(1);
    let http = TcpStream::connect(ottla.http_url().unwrap().trim_start_matches("http://"));
    assert!(http.is_ok());
    drop(ottla);
    client.expect_closed();
}

#[test]
fn a_dropped_broker_frees_its_data_folder_for_the_next() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ottla::Broker::builder().topic("orders", 1).flag("--data-dir").flag(folder.path());
    for expected in [0, 1] {
        let (_ottla, broker) = start(builder.clone());
        let mut client = broker.client();
        let orders = named(&mut client, "orders");
        assert_eq!(client.produce(&orders, 0, &Batch::of(["a"])), Ok(expected));
    }
}

#[test]
fn a_dump_seeds_a_broker_whatever_address_it_advertises() {
    let dump = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&dump, "{\"topic\":\"orders\",\"value\":\"seeded\"}\n").unwrap();
    let (_ottla, broker) =
        start(ottla::Broker::builder().set("advertised.listeners", "PLAINTEXT://localhost:1").load(&dump));
    let mut client = broker.client();
    let orders = named(&mut client, "orders");
    assert_eq!(client.read_values(&orders, 0), ["seeded"]);
}

#[test]
fn a_bad_setting_is_an_error_that_names_the_fix() {
    let error = ottla::Broker::builder().set("num.partitons", 3).start().err().unwrap();
    assert!(error.to_string().contains("Did you mean num.partitions?"), "{error}");
}
