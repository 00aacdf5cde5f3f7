//! Topics, groups' offsets, transactions and clients in the JSON API.

use super::*;

#[test]
fn topics_are_created_listed_configured_and_deleted() {
    let site = Site::start(&["--topic", "refunds", "--topic", "orders-old"]);
    site.call("POST", "/api/topics", r#"{"name":"orders","partitions":3,"configs":{"retention.ms":60000}}"#);
    site.expect_refusal("POST", "/api/topics", r#"{"name":"orders"}"#, 409, "orders");
    site.expect_refusal("POST", "/api/topics", r#"{"name":"a","partition":3}"#, 400, "unknown field `partition`");
    let page = site.get("/api/topics?search=ORD&limit=1");
    assert_eq!((&page["total"], each(&page["topics"], "name")), (&json!(2), json!(["orders"])));

    let changed =
        site.call("POST", "/api/topics/orders/configs", r#"{"retention.ms":null,"cleanup.policy":"compact"}"#);
    assert_eq!(changed["configs"], json!({ "cleanup.policy": "compact" }));
    assert_eq!(each(&site.get("/api/topics/orders")["partitions"], "end_offset"), json!([0, 0, 0]));
    site.call("DELETE", "/api/topics/orders", "");
    site.expect_refusal("GET", "/api/topics/orders", "", 404, "there is no topic");
}

#[test]
fn offsets_are_reset_only_once_the_members_have_stopped() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    let mut member = sole_member(&site, "worker", &topic, &[0]);
    member.client.produce(&topic, 0, &Batch::of(["a", "b", "c"])).unwrap();
    member.commit(&topic, 0, 2).unwrap();
    assert_eq!(each(&site.get("/api/groups")["groups"], "lag"), json!([1]));
    assert_eq!(each(&site.get("/api/groups/billing")["members"], "client_id"), json!(["worker"]));

    site.expect_refusal("POST", "/api/groups/billing/offsets", r#"{"to":"start"}"#, 409, "stop them first");
    member.leave().unwrap();
    for (to, expected) in
        [(r#""start""#, 0), (r#"{"offset":1}"#, 1), (r#"{"offset":99}"#, 3), (r#"{"timestamp":0}"#, 0)]
    {
        site.call("POST", "/api/groups/billing/offsets", &format!(r#"{{"to":{to}}}"#));
        assert_eq!(member.client.committed(&member.group(), &topic, 0), expected);
    }
}

#[test]
fn a_client_is_listed_with_its_errors_and_its_open_transaction() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    let mut producer = Transactor::new(&site.broker, Dialect::V2);
    producer.write(&topic, 0, "a");
    let open = site.get("/api/transactions");
    assert_eq!(open["transactions"][0]["partitions"], json!([{ "topic": topic.name.as_str(), "partition": 0 }]));

    let mut client = site.broker.client();
    client.client_id = Some(text("clumsy"));
    (0..2).for_each(|_| _ = client.produce(&topic, 7, &Batch::of(["a"])).unwrap_err());
    let clumsy = &site.get("/api/clients")["clients"][0];
    assert_eq!((&clumsy["client_id"], each(&clumsy["errors"], "count")), (&json!("clumsy"), json!([2])));
    assert_holds(clumsy["errors"].to_string(), &["Produce", "UnknownTopicOrPartition", "there is no partition 7"]);
}

#[test]
fn a_share_groups_records_are_counted_by_state() {
    let site = Site::start(&[]);
    let mut member = Sharer::start(&site.broker, &[]);
    member.produce(6);
    member.acquire();
    member.acknowledge(&[(0..=3, &[ACCEPT, RELEASE, ACCEPT, REJECT])]).unwrap();
    let group = &site.get("/api/groups")["groups"][0];
    let offset = &site.get(&format!("/api/groups/{}", group["name"].as_str().unwrap()))["offsets"][0];
    assert_eq!((&offset["offset"], &offset["lag"]), (&json!(1), &json!(3)));
    assert_eq!(offset["records"], json!({ "acquired": 2, "released": 1, "finished": 2, "dead_lettering": 0 }));
}

#[test]
fn records_that_a_member_has_not_committed_are_lag_even_before_its_first_commit() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    site.broker.client().produce(&topic, 0, &Batch::of(["a", "b"])).unwrap();
    let _member = sole_member(&site, "worker", &topic, &[0]);
    let group = site.get("/api/groups/billing");
    assert_eq!((&group["lag"], each(&group["offsets"], "offset")), (&json!(2), json!([null])));
    assert_eq!(site.get("/api/groups")["groups"][0]["lag"], 2);
}

#[test]
fn a_path_that_cannot_be_read_is_refused_in_json() {
    Site::start(&[]).expect_refusal("GET", "/api/topics/%ff", "", 400, r#"{"error":"#);
}
