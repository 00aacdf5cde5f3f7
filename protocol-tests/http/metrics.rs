use super::*;

#[test]
fn metrics_count_rebalances_lag_bytes_requests_and_errors() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_named_topic("orders", 1, &[]);
    let mut member = sole_member(&site, "worker", &topic, &[0]);
    let batch = Batch::of(["a", "b", "c"]);
    member.client.produce(&topic, 0, &batch).unwrap();
    member.client.produce(&topic, 9, &batch).unwrap_err();
    member.client.fetch(&topic, 0, 0);
    member.commit(&topic, 0, 1).unwrap();
    member.leave().unwrap();
    member.client.commit(&commit_request(&text("a\"\nb"), &topic, 0, 0)).unwrap();

    let size = batch.encode().len();
    let expected = [
        r#"ottla_group_rebalances_total{group="billing",cause="joined"} 1"#,
        r#"ottla_group_rebalances_total{group="billing",cause="left"} 1"#,
        "ottla_group_rebalance_duration_seconds_count 2",
        r#"ottla_group_lag{group="billing",topic="orders",partition="0"} 2"#,
        r#"ottla_group_lag{group="a\"\nb",topic="orders",partition="0"} 3"#,
        &format!("ottla_produced_bytes_total {size}\n"),
        &format!("ottla_fetched_bytes_total {size}\n"),
        r#"ottla_request_duration_seconds_count{api="Produce"} 2"#,
        r#"ottla_request_errors_total{api="Produce",error="UnknownTopicOrPartition"} 1"#,
    ];
    assert_holds(site.send("GET", "/metrics", &[], "").1, &expected);
}
