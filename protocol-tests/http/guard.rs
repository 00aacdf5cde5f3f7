//! Who may use the HTTP port, and how commands find it.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

#[test]
fn another_sites_page_can_neither_read_nor_write() {
    let site = Site::start(&[]);
    let own_origin = format!("http://{}", site.address);
    for (header, value, expected) in [
        ("host", "rebound.example:8092", 403),
        ("host", "localhost.example", 403),
        ("origin", "https://site.example", 403),
        ("origin", "http://localhost:3000", 403),
        ("origin", "null", 403),
        ("host", "kafka:8092", 200),
        ("host", "[::1]:8092", 200),
        ("origin", &own_origin, 200),
    ] {
        assert_eq!(site.send("GET", "/api/topics", &[(header, value)], "").0, expected, "{value}");
        assert_eq!(site.send("POST", "/api/topics/a/records", &[(header, value)], r#"{"value":1}"#).0, expected);
    }
    assert_eq!(site.get("/api/topics/a")["records"], 3);
}

#[test]
fn a_broker_with_logins_asks_for_one_and_applies_its_acls() {
    let authorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let users = ["--user", "admin:one", "--user", "guest:two", "--set", authorizer, "--set", "super.users=User:admin"];
    let site = Site::start(&[&users[..], &["--topic", "orders"]].concat());
    let send = |login: &str, method, path, body| {
        site.send(method, path, &[("authorization", &format!("Basic {}", BASE64_STANDARD.encode(login)))], body)
    };
    assert_eq!(site.get("/healthz")["status"], "ok");
    for path in ["/", "/metrics", "/api/topics", "/api/findings", "/api/clients", "/api/topics/orders/records"] {
        site.expect_refusal("GET", path, "", 401, "password");
        assert_eq!(send("admin:one", "GET", path, "").0, 200, "{path}");
    }
    assert_eq!(send("admin:two", "GET", "/api/topics", "").0, 401);
    assert_eq!(send("guest:two", "GET", "/api/topics", ""), (200, r#"{"topics":[],"total":0}"#.into()));
    for path in ["/metrics", "/api/findings", "/api/clients", "/api/topics/orders/records", "/api/groups/g/explain"] {
        assert_eq!(send("guest:two", "GET", path, "").0, 403, "{path}");
    }
    assert_eq!(send("guest:two", "POST", "/api/topics/orders/records", r#"{"value":1}"#).0, 403);
    assert_eq!(send("guest:two", "DELETE", "/api/topics/orders", "").0, 403);

    let login =
        ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=admin", "sasl.password=one"];
    let arguments = [&["doctor"][..], &login.map(|property| ["-X", property]).concat()].concat();
    assert_holds(ottla(&site.broker, &arguments).stdout, &["No findings"]);
}

#[test]
fn a_command_says_when_http_is_off_and_takes_another_address() {
    let without = Broker::ottla(&["--http", "off"]);
    assert_holds(ottla(&without, &["doctor"]).stderr, &["HTTP, which is off"]);
    let site = Site::start(&[]);
    assert_holds(ottla(&without, &["doctor", "--http", &site.address]).stdout, &["No findings"]);
}

#[test]
fn a_port_that_was_asked_for_and_is_taken_stops_the_start() {
    let site = Site::start(&[]);
    let arguments = ["--ephemeral", "--listen", "localhost:0", "--http", &site.address];
    let second = Command::new(env!("CARGO_BIN_EXE_ottla")).args(arguments).output().unwrap();
    assert_holds(second.stderr, &["cannot serve HTTP on", "--http off"]);
}

#[test]
fn a_crowd_of_http_connections_leaves_storage_its_files() {
    let site = Site::of(Broker::own(launch(process::Kind::Ottla).open_file_limit(128)));
    let mut client = site.broker.client();
    let topic = client.create_topic(150);
    let crowd = [(); 120].map(|()| std::net::TcpStream::connect(&site.address).unwrap());
    site.broker.expect_log(&["new HTTP clients must wait"]);
    for partition in 0..150 {
        assert_eq!(client.produce(&topic, partition, &Batch::of(["a"])), Ok(0));
    }
    drop(crowd);
    assert_eq!(site.get("/healthz")["status"], "ok");
}

#[test]
fn a_group_shows_only_the_topics_that_the_caller_may_describe() {
    let authorizer = "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let site = Site::start(&[authorizer, "--set=allow.everyone.if.no.acl.found=true"]);
    let mut client = site.broker.client();
    let topic = client.create_topic(1);
    let mut member = sole_member(&site, "app", &topic, &[0]);
    member.commit(&topic, 0, 0).unwrap();
    client.grow_topic(&topic, 2).unwrap();
    member.send_join();
    assign(&topic, [(&mut member, &[0, 1])]);
    let naming = || {
        let paths = ["", "/billing", "/billing/explain", "/billing/timeline"];
        paths.map(|path| site.get(&format!("/api/groups{path}")).to_string().contains(topic.name.as_str()))
    };
    assert_eq!(naming(), [true; 4]);
    client.grant(&[security::allow("other", security::Operation::Read, security::On::Topic, &topic.name)]);
    wait_until("no route names the topic", || naming() == [false; 4]);
    site.expect_refusal("POST", "/api/groups/billing/offsets", r#"{"to":"start"}"#, 400, "no offsets to move");
}

#[test]
fn a_streams_groups_tasks_are_not_taken_for_topics() {
    let authorizer = "--set=authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let site = Site::start(&[authorizer, "--set=allow.everyone.if.no.acl.found=true"]);
    let (member, _) = Streamer::alone(&site.broker, 1);
    site.broker.client().grant(&[security::allow("other", security::Operation::Read, security::On::Topic, "task 0")]);
    let timeline = site.get(&format!("/api/groups/{}/timeline", member.group().as_str()));
    assert_eq!(timeline["lanes"][0]["topic"], "task 0");
}
