use serde_json::json;

use super::*;

#[test]
fn a_topic_is_created_described_altered_and_deleted() {
    let (broker, name) = (Broker::start(), name("orders"));
    let created =
        run(&broker, &format!("topics create {name} -p 2 -c retention.ms=5000 -c cleanup.policy=compact,delete"));
    assert_eq!(created.ok(), format!("created topic '{name}'\n"));
    pipe(&broker, &format!("produce {name} -p 1 -k :"), "a:1\nb:2\n").ok();

    let listed = run(&broker, "topics list --json").json();
    let expected = json!({"name": name, "partitions": 2, "replication_factor": 1, "records": 2, "internal": false});
    assert!(listed.as_array().unwrap().contains(&expected), "{listed}");

    run(&broker, &format!("topics alter {name} -p 3 -c max.message.bytes=9000 --delete-config retention.ms")).ok();
    let described = run(&broker, &format!("topics describe {name}")).ok();
    assert_eq!(
        described.split_once("\n\n").unwrap().1,
        "PARTITION  LEADER  REPLICAS  IN SYNC  START  END
0          1       1         1        0      0
1          1       1         1        0      2
2          1       1         1        0      0

CONFIG             VALUE
cleanup.policy     compact,delete
max.message.bytes  9000
"
    );

    assert_eq!(run(&broker, &format!("topics delete {name} --json")).json(), json!({"deleted": [name]}));
    run(&broker, &format!("topics describe {name}")).fails(4, &["does not exist"]);
}

#[test]
fn a_refusal_gives_the_brokers_reason() {
    let broker = Broker::start();
    let (_, name) = topic(&broker, 2, &[]);
    run(&broker, &format!("topics create {name}")).fails(1, &["cannot create topic", "exists"]);
    assert_eq!(run(&broker, &format!("topics create {name} --if-not-exists")).ok(), "created no topic\n");
    run(&broker, &format!("topics alter {name} -p 1")).fails(1, &["cannot add partitions"]);
    run(&broker, &format!("topics alter {name} -c retention.ms=soon")).fails(1, &["retention.ms", "soon"]);
}

#[test]
fn one_misspelt_name_stops_a_deletion_before_it_starts() {
    let broker = Broker::start();
    let (_, name) = topic(&broker, 1, &[]);
    run(&broker, &format!("topics delete {name} zz-absent")).fails(4, &["'zz-absent' does not exist"]);
    assert_eq!(
        run(&broker, &format!("topics delete {name} zz-absent --if-exists")).ok(),
        format!("deleted topic '{name}'\n")
    );
}

#[test]
fn a_topic_that_is_deleted_during_a_listing_is_left_out() {
    let broker = Broker::ottla(&["--test-controls", "--topic=kept", "--topic=doomed"]);
    run(&broker, "fault add --api ListOffsets --topic doomed --error NOT_LEADER_OR_FOLLOWER").ok();
    let listing = start(&broker, "topics list --json");
    wait_until("the listing asks for offsets", || {
        run(&broker, "fault list --json").json()[0]["hits"].as_u64().unwrap() > 0
    });
    run(&broker, "topics delete doomed").ok();

    let listed = Ran::feed(listing, b"").json();
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(|topic| &topic["name"])), ["kept"]);
}
