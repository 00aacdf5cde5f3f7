//! Transactions under both protocols.

mod admin;
mod fencing;
mod isolation;
mod offsets;
mod protocols;
mod restarts;

use crate::support::*;

/// A producer with a new id, and a new topic of two partitions.
fn producer_and_topic(broker: &Broker, dialect: Dialect) -> (Transactor, Topic) {
    let mut producer = Transactor::new(broker, dialect);
    let topic = producer.client.create_topic(2);
    (producer, topic)
}

/// The producer epoch on each marker in partition 0.
fn marker_epochs(client: &mut Client, topic: &Topic) -> Vec<i16> {
    let markers = client.read_log(topic, 0).into_iter().filter(|batch| batch.flags & Batch::CONTROL != 0);
    markers.map(|marker| marker.producer_epoch).collect()
}
