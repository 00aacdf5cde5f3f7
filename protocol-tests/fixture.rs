//! A data folder with every kind of record and file, as the first release wrote it. Every later one must open it whole.
//!
//! A release never changes a fixture. Until the first, and under a new name after a change of format, make one with:
//!
//! ```text
//! cargo test --test protocol fixture::write -- --ignored
//! ```

use std::fs;
use std::path::Path;

use crate::support::security::*;
use crate::support::*;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/protocol-tests/fixtures/format-1");
const NEVER: &str = "9223372036854775807";
/// The record that the idempotent producer wrote.
const IDEMPOTENT_OFFSET: i64 = 2;

fn start(more_settings: &[(&str, &str)]) -> Broker {
    let settings = [
        ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
        ("super.users", "User:ANONYMOUS"),
        ("log.retention.ms", "-1"),
        ("offsets.retention.minutes", "2147483647"),
    ];
    Broker::own(launch(process::Kind::Ottla).settings(&settings).settings(more_settings))
}

fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.file_name() {
            name if name == ".gitignore" || name == "reserve" => {}
            name if entry.path().is_dir() => copy_tree(&entry.path(), &to.join(name)),
            name => drop(fs::copy(entry.path(), to.join(name)).unwrap()),
        }
    }
}

fn topic(client: &mut Client, name: &str) -> Topic {
    Topic { name: text(name), id: client.describe_topic(name).topic_id }
}

#[test]
fn the_first_format_opens_whole() {
    let mut broker = start(&[]);
    broker.process().kill();
    fs::remove_dir_all(broker.process().data_dir()).unwrap();
    copy_tree(Path::new(FIXTURE), broker.process().data_dir());
    broker.process().start_again();
    let mut client = broker.client();

    let topics = client.call(12, &MetadataRequest::default().with_topics(None)).topics;
    let mut names: Vec<_> =
        topics.iter().filter(|it| !it.is_internal).map(|it| it.name.clone().unwrap().to_string()).collect();
    names.sort();
    assert_eq!(names, ["orders", "queue", "table"]);
    let [orders, queue, table] = ["orders", "queue", "table"].map(|name| topic(&mut client, name));

    assert_eq!(client.read_values(&orders, 0), ["kept", "idempotent"]);
    let idempotent = client.read_log(&orders, 0).pop().unwrap();
    assert_eq!(client.produce(&orders, 0, &Batch { base_offset: 0, ..idempotent }), Ok(IDEMPOTENT_OFFSET));
    assert_eq!(client.read_committed(&orders, 1), ["committed"]);
    assert_eq!(client.read_values(&orders, 1), ["aborted", "committed", "open"]);
    assert_eq!(client.read_values(&table, 0), ["2", "", "1"]);

    let config = |client: &mut Client, resource, key| client.config(&resource, key).unwrap().value.unwrap().to_string();
    assert_eq!(config(&mut client, table.resource(), "cleanup.policy"), "compact");
    assert_eq!(config(&mut client, queue.resource(), "max.message.bytes"), "2000000");
    assert_eq!(config(&mut client, Resource::group(&text("sharers")), "share.auto.offset.reset"), "earliest");

    for (group, kind) in
        [("classic", "classic"), ("consumers", "consumer"), ("sharers", "share"), ("streams", "streams")]
    {
        assert_eq!(client.listed_group(&text(group)), [kind, "Stable"]);
    }
    assert_eq!([0, 1].map(|partition| client.committed(&text("classic"), &orders, partition)), [3, 4]);
    assert_eq!(client.committed(&text("transactional"), &orders, 0), 5);
    assert_eq!(client.committed(&text("trimmed"), &orders, 0), -1);
    assert_eq!(client.committed(&text("deleted"), &orders, 0), -1);
    assert_eq!(client.share_progress(&text("sharers"), &queue).0, 3);

    assert_eq!(client.acl_names(&acls_request("ann")), ["orders"]);
    assert_eq!(status(client.call(0, &credentials_request(&["ann"])).results[0].error_code), Ok(()));
    assert_eq!(client.call(1, &quotas_request("user", "ann")).entries.unwrap()[0].values[0].value, 1e9);
}

#[test]
#[ignore = "it replaces the fixture"]
fn write() {
    let mut broker = start(&[("log.cleaner.backoff.ms", "10"), ("transactional.id.expiration.ms", "1000")]);
    write_checkpointed_part(&broker);
    assert!(broker.process().terminate().success());
    broker.process().start_again();

    write_topics_and_access(&broker);
    write_transactions(&broker);
    let _connected_members = write_groups(&broker);
    // A kill leaves the write-ahead file, and batches that follow the checkpoints.
    broker.process().kill();
    _ = fs::remove_dir_all(FIXTURE);
    copy_tree(broker.process().data_dir(), Path::new(FIXTURE));
}

/// A compacted segment, producers and an aborted transaction in checkpoints, and a snapshot in the journal.
fn write_checkpointed_part(broker: &Broker) {
    let mut client = broker.client();
    let configs = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("delete.retention.ms", NEVER)];
    let table = client.create_named_topic("table", 1, &configs);
    let records = [Record::new("1").key("a"), Record::new("2").key("a"), Record::tombstone("b")];
    client.produce(&table, 0, &Batch::new(records).compressed(Codec::Zstd)).unwrap();
    client.produce(&table, 0, &Batch::new([Record::new("1").key("c").at(now_ms() + 1000)])).unwrap();
    wait_until("the table is compacted", || client.read_values(&table, 0).len() == 3);

    let (orders, producer_id) = (client.create_named_topic("orders", 2, &[]), client.new_producer_id());
    client.produce(&orders, 0, &Batch::of(["deleted"])).unwrap();
    client.produce(&orders, 0, &Batch::of(["kept"])).unwrap();
    assert_eq!(
        client.produce(&orders, 0, &Batch::of(["idempotent"]).producer(producer_id, 0, 0)),
        Ok(IDEMPOTENT_OFFSET)
    );
    let mut producer = Transactor::new(broker, Dialect::OLD);
    producer.write(&orders, 1, "aborted");
    producer.end(ABORT).unwrap();

    let mut bulky = commit_request(&text("deleted"), &orders, 0, 1);
    bulky.topics[0].partitions[0].committed_metadata = Some(text(&"x".repeat(4000)));
    (0..265).for_each(|_| client.commit(&bulky).unwrap());
}

fn write_topics_and_access(broker: &Broker) {
    let mut client = broker.client();
    let (orders, gone) = (topic(&mut client, "orders"), client.create_named_topic("gone", 1, &[]));
    client.delete_topic(&gone);
    client.delete_records(&orders, 0, 1).unwrap();
    client.set_config(&Resource { kind: Resource::BROKER, name: text("") }, "message.max.bytes", "2000000");

    client.grant(&[allow("ann", Operation::Read, On::Topic, "orders")]);
    client.grant(&[allow("bob", Operation::Read, On::Topic, "orders")]);
    client.call(3, &delete_acls_request(acls_request("bob")));
    client.set_password("ann", "not a secret");
    client.set_quota("user", "ann", "producer_byte_rate", Some(1e9));
}

fn write_transactions(broker: &Broker) {
    let orders = topic(&mut broker.client(), "orders");
    let mut producer = Transactor::new(broker, Dialect::V2);
    producer.write(&orders, 1, "committed");
    producer.write_offset(&text("transactional"), &orders, 5);
    producer.end(COMMIT).unwrap();
    wait_until("its id has expired", || status(producer.describe().error_code) == Err(TransactionalIdNotFound));

    let mut producer = Transactor::new(broker, Dialect::V2);
    producer.write(&orders, 1, "open");
    producer.write_offset(&text("transactional"), &orders, 6);
}

fn write_groups(broker: &Broker) -> impl Sized + use<> {
    let mut client = broker.client();
    let (orders, queue) = (topic(&mut client, "orders"), client.create_named_topic("queue", 1, &[]));
    client.delete_group(&text("deleted")).unwrap();
    client.commit(&commit_request(&text("trimmed"), &orders, 0, 1)).unwrap();
    client.delete_offset(&text("trimmed"), &orders).unwrap();

    let [mut classic] = stable([Member::new(broker, &text("classic")).subscribed_to(&orders).instance("static")]);
    classic.commit(&orders, 0, 3).and_then(|()| classic.commit(&orders, 1, 4)).unwrap();
    let mut consumer = Consumer::new(broker, &text("consumers"), &[&orders]);
    settle([&mut consumer], 2);
    let mut streamer = Streamer::new(broker, &text("streams"), vec![subtopology("0", &[&orders])]);
    settle([&mut streamer], 2);

    let group = text("sharers");
    client.alter_share_offset(&group, &orders, 1).and_then(|()| client.delete_share_offsets(&group, &orders)).unwrap();
    client.configure_group(&group, &[("share.auto.offset.reset", "earliest")]);
    let mut sharer = Sharer::new(broker, &group, &queue).joined();
    sharer.poll();
    (0..4).for_each(|_| sharer.produce(1));
    client.delete_records(&queue, 0, 2).unwrap();
    assert_eq!(sharer.acquire(), delivered(2..=3, 1));
    sharer.acknowledge(&[(2..=2, &[ACCEPT]), (3..=3, &[RELEASE])]).unwrap();
    (classic, consumer, streamer, sharer)
}
