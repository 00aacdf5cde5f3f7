//! The findings that need no time to pass. The rules for the others are tested beside their code.

use super::*;

/// Checks that the doctor has one finding, and that it holds `parts`.
#[track_caller]
fn expect_finding(site: &Site, kind: &str, parts: &[&str]) {
    let findings = &site.get("/api/findings")["findings"];
    assert_eq!(each(findings, "kind"), json!([kind]), "{findings}");
    assert_holds(findings.to_string(), parts);
}

#[test]
fn a_finding_fails_the_command_is_logged_once_and_can_be_cleared() {
    let mut site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    let _eager = sole_member(&site, "eager", &topic, &[0]);
    assert!(ottla(&site.broker, &["doctor"]).status.success());

    let mut odd = site.member("odd\x1b[2J", &topic);
    odd.join.protocols = vec![protocol("cooperative-sticky", subscription(&[&topic]))];
    (0..3).for_each(|_| assert_eq!(status(odd.client.call(9, &odd.join).error_code), Err(InconsistentGroupProtocol)));
    let report = ottla(&site.broker, &["doctor"]);
    assert_eq!(report.status.code(), Some(1));
    assert_holds(report.stdout, &["mixed-assignors", r"'odd\u{1b}[2J'", "range", "partition.assignment.strategy"]);

    assert!(ottla(&site.broker, &["doctor", "--clear"]).status.success());
    site.broker.process().terminate();
    assert_eq!(site.broker.process().log().iter().filter(|line| line.contains("doctor")).count(), 1);
}

fn produce_keys(site: &Site, client_id: &str, topic: &Topic, keys: std::ops::Range<i32>, hash: fn(&[u8]) -> u32) {
    let mut client = site.broker.client();
    client.client_id = Some(text(client_id));
    for key in keys.map(|number| format!("customer-{number}")) {
        client.produce(topic, (hash(key.as_bytes()) % 6) as i32, &Batch::new([Record::new("a").key(&key)])).unwrap();
    }
}

fn murmur2(key: &[u8]) -> u32 {
    murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7fff_ffff
}

#[test]
fn producers_with_different_hashes_are_named_even_if_they_share_no_key() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(6);
    produce_keys(&site, "java", &topic, 0..10, murmur2);
    produce_keys(&site, "java-too", &topic, 0..10, murmur2);
    produce_keys(&site, "by-hand", &topic, 0..10, |_| 3);
    assert_eq!(site.get("/api/findings")["findings"], json!([]));
    produce_keys(&site, "python", &topic, 10..20, crc_fast::crc32_iso_hdlc);
    expect_finding(
        &site,
        "partitioner-mismatch",
        &["'python' uses CRC32", "'java' uses Murmur2", "partitioner=murmur2_random"],
    );
}

#[test]
fn different_hashes_in_two_topics_matter_once_a_group_reads_both() {
    let site = Site::start(&[]);
    let [orders, customers] = [(); 2].map(|()| site.broker.client().create_topic(6));
    produce_keys(&site, "java", &orders, 0..10, murmur2);
    produce_keys(&site, "python", &customers, 0..10, crc_fast::crc32_iso_hdlc);
    assert_eq!(site.get("/api/findings")["findings"], json!([]));
    settle([&mut Consumer::new(&site.broker, &text("join"), &[&orders, &customers])], 12);
    expect_finding(&site, "partitioner-mismatch", &["'join' reads", "'python' uses CRC32"]);
}

#[test]
fn auto_creation_is_a_finding_after_a_deletion_or_beside_a_like_name() {
    let site = Site::start(&[]);
    let mut client = site.broker.client();
    let topic = client.create_named_topic("orders", 1, &[]);
    let ask =
        |client: &mut Client, name| client.call(12, &metadata_request(&[name]).with_allow_auto_topic_creation(true));
    ask(&mut client, "refunds");
    ask(&mut client, "oders");
    expect_finding(&site, "topic-near-miss", &["'protocol-tests' auto-created topic 'oders'", "'orders'"]);
    site.call("DELETE", "/api/topics/oders", "");
    site.call("DELETE", "/api/findings", "");
    client.delete_topic(&topic);
    ask(&mut client, "orders");
    expect_finding(&site, "topic-recreated", &["'orders' again", "auto.create.topics.enable"]);
}

#[test]
fn records_that_a_removed_member_had_are_reported_when_its_heir_fetches_them() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(1);
    site.broker.client().produce(&topic, 0, &Batch::of(["a"; 10])).unwrap();
    let mut tidy = sole_member(&site, "tidy", &topic, &[0]);
    tidy.client.fetch(&topic, 0, 9);
    tidy.commit(&topic, 0, 2).unwrap();
    tidy.leave().unwrap();

    let mut slow = sole_member(&site, "slow", &topic, &[0]);
    [2, 9].into_iter().for_each(|offset| _ = slow.client.fetch(&topic, 0, offset));
    assert_eq!(site.get("/api/findings")["findings"], json!([]), "fetching ahead is no fault");
    let leaving = leave_group_request::MemberIdentity::default().with_member_id(slow.id());
    let leaving = leaving.with_reason(Some(text("consumer poll timeout has expired.")));
    slow.client.call(5, &LeaveGroupRequest::default().with_group_id(slow.group()).with_members(vec![leaving]));
    sole_member(&site, "heir", &topic, &[0]).client.fetch(&topic, 0, 2);
    expect_finding(&site, "redelivery", &["up to 7 records", "'slow'", "poll timeout", "'heir'"]);
}

#[test]
fn http_and_tls_on_the_kafka_port_are_told_where_to_go() {
    let site = Site::start(&[]);
    let http_port = format!("port {}", site.address.rsplit(':').next().unwrap());
    for (start, fix) in
        [(&b"GET / HTTP/1.1\r\n\r\n"[..], &*http_port), (b"\x16\x03\x01\x02\x00\x01\x00\x01", "PLAINTEXT")]
    {
        site.call("DELETE", "/api/findings", "");
        let mut client = site.broker.client();
        client.send_bytes(start);
        client.expect_closed();
        expect_finding(&site, "wrong-protocol", &[fix]);
    }
}

#[test]
fn a_finding_does_not_show_a_key() {
    let site = Site::start(&[]);
    let topic = site.broker.client().create_topic(6);
    produce_keys(&site, "java", &topic, 0..20, murmur2);
    produce_keys(&site, "python", &topic, 0..20, crc_fast::crc32_iso_hdlc);
    let findings = site.get("/api/findings").to_string();
    assert!(findings.contains("went to partition") && !findings.contains("customer-"), "{findings}");
}
