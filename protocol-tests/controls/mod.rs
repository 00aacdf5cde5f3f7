//! A broker per test, and the controls by which a test breaks it. Kafka has none of these.

mod clock;
mod cluster;
mod commands;
mod faults;
mod library;
mod snapshots;

use crate::support::*;

/// A broker in this process, and a way to its first node.
fn start(builder: ottla::Builder) -> (ottla::Broker, Broker) {
    let ottla = builder.start().unwrap();
    let first = node(&ottla, 1);
    (ottla, first)
}

fn node(ottla: &ottla::Broker, id: i32) -> Broker {
    Broker::at(ottla.bootstrap_servers().split(',').nth(id as usize - 1).unwrap())
}

/// The topic as it is now, since a reset or a restore gives it a new id.
fn named(client: &mut Client, name: &str) -> Topic {
    let found = client.describe_topic(name);
    assert_eq!(status(found.error_code), Ok(()));
    Topic { name: text(name), id: found.topic_id }
}
