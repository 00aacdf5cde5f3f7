//! Writing and reading records over HTTP.

use super::*;

#[test]
fn records_come_back_as_they_were_written_and_keys_go_where_java_sends_them() {
    let site = Site::start(&["--topic", "orders:1000"]);
    let body = "\u{feff}{\"key\":\"order-1\",\"value\":{\"id\": 9007199254740993},\"headers\":{\"a\":\"b\"}}\r\n\
                {\"key\":\"order-1\",\"value_base64\":\"/wA=\"}\n{\"key\":\"order-1\",\"value\":null}";
    let written = site.call("POST", "/api/topics/orders/records", body);
    assert_eq!(written["records"][2], json!({ "partition": 326, "offset": 2 }));
    let records = &site.get("/api/topics/orders/records")["records"];
    assert_eq!(each(records, "value"), json!([r#"{"id": 9007199254740993}"#, null, null]));
    assert_eq!(
        (&records[0]["headers"], &records[1]["value_base64"]),
        (&json!([{ "key": "a", "value": "b" }]), &json!("/wA="))
    );
}

#[test]
fn one_bad_record_keeps_the_whole_request_out() {
    let site = Site::start(&["--topic", "orders:2"]);
    let huge = format!(r#"{{"partition":1,"value":"{}"}}"#, "x".repeat(1_100_000));
    for (second, status, cause) in [
        (r#"{"key":"a"}"#, 400, "record 2: it needs a"),
        (r#"{"value":"a","partition":2}"#, 404, "there is no partition 2"),
        ("hello", 400, "send records as JSON"),
        (&huge, 413, "max.message.bytes"),
    ] {
        let body = format!(r#"[{{"partition":0,"value":"fine"}},{second}]"#);
        site.expect_refusal("POST", "/api/topics/orders/records", &body, status, cause);
    }
    assert_eq!(site.get("/api/topics/orders")["records"], 0);
}

/// Follows the cursor to the end.
fn all_values(site: &Site, query: &str) -> Vec<String> {
    let (mut values, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = site.get(&format!("/api/topics/orders/records?{query}{cursor}"));
        values.extend(serde_json::from_value::<Vec<String>>(each(&page["records"], "value")).unwrap());
        if page["remaining"] == 0 {
            return values;
        }
        cursor = format!("&cursor={}", page["cursor"].as_str().unwrap());
    }
}

#[test]
fn pages_in_either_order_give_every_match_once() {
    let site = Site::start(&[]);
    let mut client = site.broker.client();
    let (topic, start_ms) = (client.create_named_topic("orders", 3, &[]), now_ms() - 1000);
    let values: Vec<_> = (0..300).map(|number| format!("Number {number}")).collect();
    for (batch, numbers) in Vec::from_iter(0..300).chunks(13).enumerate() {
        let records = numbers.iter().map(|&number| Record::new(&values[number]).at(start_ms + number as i64));
        client.produce(&topic, (batch * batch % 3) as i32, &Batch::new(records).compressed(Codec::Lz4)).unwrap();
    }
    for (search, limit) in [("", 7), ("", 1000), ("7", 4), ("299", 1)] {
        let mut expected: Vec<_> = values.iter().filter(|value| value.contains(search)).cloned().collect();
        assert_eq!(all_values(&site, &format!("search={search}&limit={limit}")), expected);
        expected.reverse();
        assert_eq!(all_values(&site, &format!("order=newest&search={search}&limit={limit}")), expected);
    }
    assert_eq!(all_values(&site, "search=nUMBER+42"), ["Number 42"]);
    assert_eq!(all_values(&site, &format!("timestamp={}", start_ms + 298)), values[298..]);
    assert_eq!(all_values(&site, "partition=1&offset=1&order=newest"), ["Number 14", "Number 13"]);
}

#[test]
fn a_record_tells_what_became_of_its_transaction() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_named_topic("orders", 1, &[]);
    let mut producer = Transactor::new(&site.broker, Dialect::V2);
    for outcome in [ABORT, COMMIT] {
        producer.write(&topic, 0, "a");
        producer.end(outcome).unwrap();
    }
    producer.write(&topic, 0, "a");
    let records = &site.get("/api/topics/orders/records")["records"];
    assert_eq!(each(records, "transaction"), json!(["aborted", "committed", "open"]));
}
