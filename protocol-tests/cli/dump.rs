use serde_json::json;

use super::*;

/// Loads `lines` from a file, with `@` standing for the topic.
fn load_file(broker: &Broker, options: &str, topic: &str, lines: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.replace('@', topic)).unwrap();
    run(broker, &format!("load {} {options}", file.path().display()))
}

fn configs(broker: &Broker, topic: &str) -> Value {
    run(broker, &format!("topics describe {topic} --json")).json()["configs"].take()
}

fn committed(broker: &Broker, group: &str) -> Vec<i64> {
    let described = run(broker, &format!("groups describe {group} --json")).json();
    described["offsets"].as_array().unwrap().iter().map(|offset| offset["committed"].as_i64().unwrap()).collect()
}

#[test]
fn records_come_back_exactly() {
    let (source, target) = (Broker::start(), Broker::ottla(&[]));
    let (topic, name) = topic(&source, 3, &[("retention.ms", "-1"), ("max.message.bytes", "50000")]);
    let headers =
        vec![("h".into(), Some(Bytes::from_static(b"\xff"))), ("h".into(), None), ("".into(), Some("".into()))];
    let written = [
        Record::new(b"\x00\xff\xfe").key(b"\xc3\x28").at(1),
        Record::new("").key("").at(-1),
        Record::tombstone("null"),
        Record { headers, ..Record::new("a \"line\"\r\n\\ \u{1b} größe").at(0) },
        Record::new("x".repeat(45_000)),
    ];
    source.client().produce(&topic, 2, &Batch::new(written).compressed(Codec::Gzip)).unwrap();

    let dump = run(&source, &format!("dump -t {name}")).ok();
    assert_eq!(pipe(&target, "load", &dump).ok(), "loaded 1 topic, 5 records and 0 groups\n");
    assert_eq!(records(&target, &topic, 2), records(&source, &topic, 2));
    assert!(target.client().read_log(&topic, 2).iter().all(|batch| batch.codec == Codec::Uncompressed));
    assert_eq!(run(&target, "dump").ok(), dump);
}

#[test]
fn each_group_resumes_at_the_same_record_where_offsets_shift() {
    let (source, target) = (Broker::start(), Broker::ottla(&[]));
    let (topic, name) = topic(&source, 1, &[]);
    source.client().produce(&topic, 0, &Batch::of(["deleted", "a"])).unwrap();
    source.client().delete_records(&topic, 0, 1).unwrap();
    let mut writer = Transactor::new(&source, Dialect::V2);
    for (value, outcome) in [("aborted", ABORT), ("b", COMMIT), ("c", COMMIT)] {
        writer.write(&topic, 0, value);
        writer.end(outcome).unwrap();
    }
    writer.write(&topic, 0, "open");
    let groups = (0..=9).map(|offset| {
        let group = self::name("group");
        source.client().commit(&commit_request(&text(&group), &topic, 0, offset)).unwrap();
        group
    });
    let groups: Vec<_> = groups.collect();

    let dump = run(&source, &format!("dump -t {name}"));
    assert!(dump.stderr.contains("has an open transaction"), "{dump:?}");
    pipe(&target, "load", dump.ok()).ok();
    assert_eq!(target.client().read_values(&topic, 0), ["a", "b", "c"]);
    let resumed = groups.iter().map(|group| target.client().committed(&text(group), &topic, 0));
    assert_eq!(Vec::from_iter(resumed), [0, 0, 1, 1, 1, 2, 2, 3, 3, 3]);
}

#[test]
fn a_topic_with_records_is_added_to_only_when_asked() {
    let (broker, name) = (Broker::start(), name("orders"));
    let lines = r#"{"topic":"@-new"}
{"topic":"@","partitions":2}
{"topic":"@","partition":0,"value":"a"}
{"topic":"@","partition":0,"value":{"b": 1}}
{"group":"@","topic":"@","partition":0,"offset":1}
{"group":"@","topic":"@","partition":1,"offset":7}"#;
    load_file(&broker, "", &name, lines).ok();
    assert_eq!(committed(&broker, &name), [1, 0]);
    run(&broker, &format!("topics delete {name}-new")).ok();

    load_file(&broker, "", &name, lines).fails(1, &["already has records", "--append"]);
    pipe(&broker, "load", lines.replace('@', &name)).fails(1, &["already has records"]);
    run(&broker, &format!("topics describe {name}-new")).fails(4, &[]);

    load_file(&broker, "--append", &name, lines).ok();
    assert_eq!(run(&broker, &format!("consume {name}")).ok(), "a\n{\"b\": 1}\n".repeat(2));
    assert_eq!(committed(&broker, &name), [3, 0]);
    load_file(&broker, "--append", &name, r#"{"topic":"@","partitions":3}"#).fails(1, &["has 2 partitions", "needs 3"]);
}

#[test]
fn a_bad_line_in_a_file_changes_nothing_and_in_a_pipe_stops_there() {
    let (broker, name) = (Broker::start(), name("orders"));
    let good = "{\"topic\":\"@\",\"partitions\":1}\n{\"topic\":\"@\",\"value\":1}\n";
    load_file(&broker, "", &name, &format!("{good}{{oops}}")).fails(1, &["line 3: column 2"]);
    load_file(&broker, "", &name, &format!(r#"{good}{{"topic":"@","partition":1,"value":1}}"#))
        .fails(1, &["line 3", "no partition 1"]);
    load_file(&broker, "", &name, &format!("{{\"ottla_dump\":1}}\n{good}")).fails(1, &["cut short"]);
    load_file(&broker, "", &name, &format!(r#"{good}{{"topic":"@2","configs":{{"nope":1}}}}"#)).fails(1, &["nope"]);
    run(&broker, &format!("topics describe {name}")).fails(4, &[]);

    pipe(&broker, "load", format!("{good}{{oops}}\n{good}").replace('@', &name))
        .fails(1, &["after 1 record", "line 3"]);
    assert_eq!(run(&broker, &format!("consume {name}")).ok(), "1\n");
}

#[test]
fn old_records_are_not_fed_to_retention_unasked() {
    let broker = Broker::start();
    let old = r#"{"topic":"@","timestamp":"2001-01-01T00:00:00Z","value":"old"}"#;
    let created = name("created");
    let loaded = load_file(&broker, "", &created, old);
    assert!(loaded.stderr.contains("now has retention.ms=-1"), "{loaded:?}");
    assert_eq!(configs(&broker, &created), json!({"retention.ms": "-1"}));

    let (existing, name) = topic(&broker, 1, &[]);
    load_file(&broker, "", &name, old).fails(1, &["line 1", "--old-records"]);
    let before = now_ms();
    load_file(&broker, "--old-records restamp", &name, old).ok();
    load_file(&broker, "--old-records expire --append", &name, old).ok();
    let stored = records(&broker, &existing, 0);
    assert!(stored[0].timestamp >= before && stored[1].timestamp == 978_307_200_000, "{stored:?}");
    assert_eq!(configs(&broker, &name), json!({}));

    let (_, compacted) = topic(&broker, 1, &[("cleanup.policy", "compact")]);
    load_file(&broker, "", &compacted, &old.replace("\"value", "\"key\":1,\"value")).ok();
}

#[test]
fn a_topic_that_stamps_its_records_keeps_the_dumped_times_and_its_config() {
    let (broker, name) = (Broker::start(), name("stamped"));
    let own = json!({"message.timestamp.before.max.ms": "1000", "message.timestamp.type": "LogAppendTime", "retention.ms": "-1"});
    let lines =
        format!("{}\n{}", json!({"topic": "@", "configs": own}), json!({"topic": "@", "timestamp": 5, "value": null}));
    load_file(&broker, "", &name, &lines).ok();
    assert_eq!(run(&broker, &format!("consume {name} --json")).json()["timestamp"], 5);
    wait_until("the configs are back", || configs(&broker, &name) == own);
}

#[test]
fn records_are_not_fed_to_a_size_limit_unasked() {
    let (broker, created) = (Broker::start(), name("created"));
    let records = format!("{}\n", json!({"topic": "@", "value": "x".repeat(600)})).repeat(3);
    let limited = json!({"topic": "@", "partitions": 1, "configs": {"retention.bytes": 1000}});
    let loaded = load_file(&broker, "", &created, &format!("{limited}\n{records}"));
    assert!(loaded.stderr.contains("now has retention.bytes=-1"), "{loaded:?}");
    wait_until("the limit is off", || configs(&broker, &created) == json!({"retention.bytes": "-1"}));

    let (existing, name) = topic(&broker, 1, &[("retention.bytes", "1000")]);
    load_file(&broker, "", &name, &records).fails(1, &["line 2", "retention.bytes", "--old-records"]);
    assert!(broker.client().read_values(&existing, 0).is_empty());
    load_file(&broker, "--old-records expire", &name, &records).ok();
    assert_eq!(configs(&broker, &name), json!({"retention.bytes": "1000"}));
}

#[test]
fn what_would_stop_a_file_halfway_is_found_before_any_write() {
    let broker = Broker::start();
    let limits = [("max.message.bytes", "1000"), ("message.timestamp.after.max.ms", "1000")];
    let ((existing, old), new) = (topic(&broker, 2, &limits), name("new"));
    let _member = super::groups::classic_owner(&broker, &text(&old), &existing);
    let good = format!("{}\n{}", json!({"topic": "@", "value": 1}), json!({"topic": old, "partition": 1, "value": 1}));
    for (bad, status, cause) in [
        (json!({"topic": "@", "partition": 1, "value": 1}), 1, "no partition 1"),
        (json!({"topic": old, "partition": 2, "value": 1}), 1, "no partition 2"),
        (json!({"topic": "@", "partition": 1, "group": "@", "offset": 0}), 1, "no partition 1"),
        (json!({"topic": "@-absent", "group": "@", "offset": 0}), 4, "-absent"),
        (json!({"topic": "@", "group": old, "offset": 0}), 1, "members"),
        (json!({"topic": "@", "group": old, "share": true, "offset": 0}), 1, "exists as a classic group"),
        (json!({"topic": old, "timestamp": 5, "value": 1}), 1, "--old-records"),
        (json!({"topic": old, "timestamp": now_ms() * 2, "value": 1}), 1, "after.max.ms"),
        (json!({"topic": old, "value": "x".repeat(1000)}), 1, "max.message.bytes"),
    ] {
        load_file(&broker, "", &new, &format!("{good}\n{bad}")).fails(status, &[cause]);
        run(&broker, &format!("topics describe {new}")).fails(4, &[]);
        assert!(broker.client().read_values(&existing, 1).is_empty(), "{bad}");
    }
    let piped = format!("{}\n{good}", json!({"topic": "@", "group": old, "offset": 0}));
    pipe(&broker, "load", piped.replace('@', &new)).fails(1, &["members"]);
    run(&broker, &format!("topics describe {new}")).fails(4, &[]);
}

#[test]
fn limits_that_a_new_topic_inherits_wait_until_its_records_are_in() {
    for setting in [
        ("log.message.timestamp.type", "LogAppendTime"),
        ("log.message.timestamp.before.max.ms", "1000"),
        ("message.max.bytes", "5000"),
    ] {
        let (broker, name) = (Broker::with(&[setting]), name("limited"));
        let times = [now_ms() - 60_000, now_ms() + 86_400_000];
        let lines = times.map(|time| json!({"topic": "@", "timestamp": time, "value": "x".repeat(6000)}).to_string());
        load_file(&broker, "", &name, &lines.join("\n")).ok();
        let stored = run(&broker, &format!("consume {name} --json")).ok();
        let stored = stored.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["timestamp"].take());
        assert_eq!(Vec::from_iter(stored), times, "{setting:?}");
        wait_until("it inherits again", || configs(&broker, &name) == json!({}));
    }
}

#[test]
fn a_group_with_an_empty_id_comes_back() {
    let (source, target) = (Broker::start(), Broker::ottla(&[]));
    let (topic, name) = topic(&source, 1, &[]);
    source.client().produce(&topic, 0, &Batch::of(["a", "b"])).unwrap();
    source.client().commit(&commit_request(&text(""), &topic, 0, 1)).unwrap();
    let dump = run(&source, &format!("dump -t {name}")).ok();
    for options in ["", "--append"] {
        pipe(&target, &format!("load {options}"), &dump).ok();
    }
    assert_eq!(target.client().committed(&text(""), &topic, 0), 3);
}

#[test]
fn json_output_cannot_steer_a_terminal() {
    let (broker, name, steering) = (Broker::start(), name("orders"), "é\u{7f}\u{9b}2J\u{202e}\u{2066}\u{200f}");
    let record = json!({"topic": "@", "key": steering, "value": steering, "headers": {steering: "\u{7f}"}});
    let group = json!({"topic": "@", "group": format!("@{steering}"), "offset": 0, "metadata": steering});
    load_file(&broker, "", &name, &format!("{record}\n{group}")).ok();
    for command in ["dump -t @", "consume @ --json", "groups list --json"] {
        let shown = run(&broker, &command.replace('@', &name)).ok();
        assert!(shown.contains(r"é\u007f\u009b2J\u202e\u2066\u200f"), "{shown:?}");
        assert!(
            !shown.contains(|it: char| it != 'é' && steering.contains(it) && !it.is_ascii_alphanumeric()),
            "{shown:?}"
        );
    }
    assert_eq!(run(&broker, &format!("consume {name} --json")).json()["value"], steering);
}
