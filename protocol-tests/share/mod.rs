//! Share groups (KIP-932).

mod dead_letters;
mod delivery;
mod membership;
mod offsets;
mod sessions;

use crate::support::*;

/// The only member of a new group, holding offsets 0 up to `count` on their first delivery.
fn holding(broker: &Broker, count: usize, configs: &[(&str, &str)]) -> Sharer {
    let mut member = Sharer::start(broker, configs);
    member.produce(count);
    assert_eq!(member.acquire(), delivered(0..=count as i64 - 1, 1));
    member
}
