//! Groups under the consumer protocol (KIP-848).

mod assignment;
mod membership;
mod migration;
mod offsets;

use crate::support::*;

/// A settled group of two that shares a new topic of four partitions.
fn pair(broker: &Broker) -> (Consumer, Consumer, Topic) {
    let (mut first, topic) = Consumer::alone(broker, 4);
    let mut second = Consumer::new(broker, &first.group(), &[&topic]);
    settle([&mut first, &mut second], 4);
    (first, second, topic)
}
