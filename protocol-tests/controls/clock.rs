use std::time::Duration;

use ottla::Clock;

use super::start;
use crate::support::*;

const DAY: Duration = Duration::from_secs(24 * 3_600);

#[test]
fn retention_ages_only_what_is_stored_and_advances_add_up() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let (mut client, group) = (broker.client(), unique("group"));
    let topic = client.create_topic(1);
    client.produce(&topic, 0, &Batch::of(["old"])).unwrap();
    client.commit(&commit_request(&group, &topic, 0, 1)).unwrap();
    ottla.advance_clock(Clock::Retention, 4 * DAY).unwrap();
    assert_eq!((client.list_offset(&topic, 0, EARLIEST), client.committed(&group, &topic, 0)), (Ok(0), 1));

    client.produce(&topic, 0, &Batch::of(["new"])).unwrap();
    ottla.advance_clock(Clock::Retention, 4 * DAY).unwrap();
    assert_eq!((client.read_values(&topic, 0), client.committed(&group, &topic, 0)), (vec!["new".to_owned()], -1));
}

#[test]
fn each_clock_moves_only_its_own_deadlines() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let ([mut member], mut client) = (stable_group(&broker), broker.client());
    let (topic, mut transactor) =
        (client.create_topic(1), Transactor::start(&broker, Dialect::V2, &unique("id"), 900_000));
    transactor.write(&topic, 0, "aborted");
    client.produce(&topic, 0, &Batch::of(["plain"])).unwrap();

    ottla.advance_clock(Clock::Transactions, DAY).unwrap();
    assert_eq!(client.read_committed(&topic, 0), ["plain"]);
    assert_eq!(member.heartbeat(), Ok(()));

    ottla.advance_clock(Clock::Sessions, Duration::from_millis(FOREVER_MS as u64 / 2)).unwrap();
    assert_eq!(client.describe_group(&member.group()).members.len(), 1);
    ottla.advance_clock(Clock::Sessions, Duration::from_millis(FOREVER_MS as u64 / 2)).unwrap();
    assert_eq!(member.heartbeat(), Err(UnknownMemberId));
}

#[test]
fn a_share_groups_locks_expire_with_the_sessions_clock() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let mut sharer = Sharer::start(&broker, &[]);
    sharer.produce(1);
    assert_eq!(sharer.acquire(), [(0, 1)]);
    ottla.advance_clock(Clock::Sessions, Duration::from_secs(30)).unwrap();
    assert_eq!(sharer.poll(), [(0, 2)]);
}

#[test]
fn a_topic_is_compacted_on_request() {
    let (ottla, broker) = start(ottla::Broker::builder());
    let mut client = broker.client();
    let topic = client.create_topic_with(1, &[("cleanup.policy", "compact")]);
    for value in ["old", "new"] {
        client.produce(&topic, 0, &Batch::new([Record::new(value).key("key")])).unwrap();
    }
    ottla.compact(&topic.name).unwrap();
    assert_eq!(client.read_values(&topic, 0), ["new"]);
}
