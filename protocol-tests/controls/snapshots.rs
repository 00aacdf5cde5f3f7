use ottla::Fault;

use super::{named, start};
use crate::support::*;

#[test]
fn a_reset_leaves_only_the_start_topics_empty_under_new_ids() {
    let (ottla, broker) = start(ottla::Broker::builder().topic("orders", 2));
    let (mut client, group) = (broker.client(), unique("group"));
    let (orders, other, producer_id) = (named(&mut client, "orders"), client.create_topic(1), client.new_producer_id());
    client.produce(&orders, 0, &Batch::of(["a"])).unwrap();
    client.commit(&commit_request(&group, &orders, 0, 1)).unwrap();
    let cluster_id = client.call(12, &metadata_request(&[])).cluster_id;
    ottla.add_fault(Fault::on("Metadata").error("REQUEST_TIMED_OUT")).unwrap();

    ottla.reset().unwrap();
    client.expect_closed();
    let mut client = broker.client();
    let fresh = named(&mut client, "orders");
    assert_ne!(fresh.id, orders.id);
    assert_eq!((client.list_offset(&fresh, 1, LATEST), client.list_offset(&fresh, 0, LATEST)), (Ok(0), Ok(0)));
    assert_eq!(client.committed(&group, &fresh, 0), -1);
    assert_eq!(status(client.describe_topic(&other.name).error_code), Err(UnknownTopicOrPartition));
    assert_eq!(client.call(12, &metadata_request(&[])).cluster_id, cluster_id);
    assert!(client.new_producer_id() > producer_id);
}

#[test]
fn a_restore_brings_back_records_configs_and_offsets_but_no_members_or_open_transactions() {
    let folder = tempfile::tempdir().unwrap();
    let builder = ottla::Broker::builder().flag("--data-dir").flag(folder.path());
    let (ottla, broker) = start(builder.clone());
    let ([mut member], mut client) = (stable_group(&broker), broker.client());
    let topic = client.create_named_topic("orders", 1, &[("retention.ms", "86400000")]);
    ["deleted", "saved"].iter().for_each(|value| _ = client.produce(&topic, 0, &Batch::of([value])).unwrap());
    client.delete_records(&topic, 0, 1).unwrap();
    member.commit(&topic, 0, 2).unwrap();
    Transactor::new(&broker, Dialect::V2).write(&topic, 0, "open");
    ottla.save_snapshot("Seeded").unwrap();

    let is_as_saved = |broker: &Broker| {
        let mut client = broker.client();
        let topic = named(&mut client, "orders");
        assert_eq!(client.list_offset(&topic, 0, EARLIEST), Ok(1));
        assert_eq!(client.config(&topic.resource(), "retention.ms").unwrap().value.as_deref(), Some("86400000"));
        assert_eq!(client.committed(&member.group(), &topic, 0), 2);
        assert_eq!(client.describe_group(&member.group()).group_state, *"Empty");
        let fetched = client.fetch_committed(&topic, 0, 1);
        assert_eq!((fetched.last_stable_offset, fetched.aborted_transactions.unwrap().len()), (4, 1));
        (client, topic)
    };
    for _ in 0..2 {
        ottla.restore_snapshot("Seeded").unwrap();
        let (mut client, topic) = is_as_saved(&broker);
        assert_eq!(client.produce(&topic, 0, &Batch::of(["later"])), Ok(4));
    }
    assert_eq!(ottla.restore_snapshot("seeded").unwrap_err().to_string(), "there is no snapshot 'seeded'");

    drop(ottla);
    let (ottla, _) = start(builder.clone());
    ottla.restore_snapshot("Seeded").unwrap();
    drop(ottla);
    is_as_saved(&start(builder).1);
}

#[test]
fn a_snapshots_name_cannot_reach_outside_the_data_folder() {
    let (ottla, _) = start(ottla::Broker::builder());
    assert!(ottla.save_snapshot("../format").unwrap_err().to_string().contains("cannot name a snapshot"));
}
