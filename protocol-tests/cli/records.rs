use std::io::{BufRead, BufReader};

use super::*;

fn numbers(range: std::ops::Range<u32>) -> String {
    range.map(|number| format!("{number:0100}\n")).collect()
}

#[test]
fn keys_go_where_java_puts_them_and_other_records_take_turns() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 4, &[]);
    pipe(&broker, &format!("produce {name} -k :"), "a:x:y\r\n\norder-1:\n:z").ok();
    pipe(&broker, &format!("produce {name}"), "0\n1\n2\n3\n4\n").ok();
    let values = [0, 1, 2, 3].map(|partition| broker.client().read_values(&topic, partition));
    assert_eq!(values, [vec!["x:y", "0", "4"], vec!["z", "1"], vec!["", "2"], vec!["3"]]);
}

#[test]
fn headers_nulls_and_codecs_reach_the_log() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 1, &[]);
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        pipe(&broker, &format!("produce {name} -k : --null - -H h=1 -H h=2 -z {codec}"), format!("{codec}:-\n")).ok();
    }
    let batches = broker.client().read_log(&topic, 0);
    let codecs = Vec::from_iter(batches.iter().map(|batch| batch.codec));
    assert_eq!(codecs, [Codec::Uncompressed, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd]);
    assert_eq!(batches[0].records[0].headers, ["1", "2"].map(|value| (Bytes::from("h"), Some(Bytes::from(value)))));
    let printed = run(&broker, &format!("consume {name} -k = --null NULL")).ok();
    assert_eq!(printed, "none=NULL\ngzip=NULL\nsnappy=NULL\nlz4=NULL\nzstd=NULL\n");
}

#[test]
fn a_bad_line_stops_the_input_there_and_is_named() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 1, &[("max.message.bytes", "1000")]);
    pipe(&broker, &format!("produce {name} -k :"), "a:1\n\nb\nc:3\n").fails(1, &["after 1 record", "line 3", "no ':'"]);
    let input = format!("{}{}\n{}", numbers(0..50), "x".repeat(1000), numbers(50..99));
    pipe(&broker, &format!("produce {name}"), input).fails(1, &["after 50 records", "line 51 ", "max.message.bytes"]);
    assert_eq!(records(&broker, &topic, 0).len(), 51);
}

#[test]
fn a_topic_is_created_by_writing_only_where_the_broker_allows() {
    let name = name("new");
    let (open, closed) = (Broker::start(), Broker::with(CUSTOMISED));
    run(&open, &format!("consume {name}")).fails(4, &["does not exist"]);
    pipe(&open, &format!("produce {name}"), "1\n").ok();
    assert_eq!(run(&open, &format!("consume {name}")).ok(), "1\n");
    pipe(&open, &format!("produce {name} -p 1"), "1\n").fails(4, &["there is no partition 1"]);
    pipe(&closed, &format!("produce {name}"), "1\n").fails(4, &["does not exist"]);
}

#[test]
fn consuming_starts_at_an_offset_a_time_or_the_newest_records() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 2, &[("retention.ms", "-1")]);
    for (partition, seconds) in [(0, [1, 4, 5]), (1, [2, 3, 6])] {
        let batch = Batch::new(seconds.map(|second| Record::new(second.to_string()).at(second * 1000)));
        broker.client().produce(&topic, partition, &batch).unwrap();
    }
    let consume = |options: &str| run(&broker, &format!("consume {name} {options}")).ok().replace('\n', "");
    assert_eq!(consume("-p 1 --from 1"), "36");
    assert_eq!(consume("-p 0 --from 1970-01-01T00:00:02Z"), "45");
    assert_eq!(consume("-p 0 -n 2"), "14");
    assert_eq!(consume("--last 4"), "3456");
    assert_eq!(consume("--last 99"), "123456");
    assert_eq!([consume("--from end"), consume("--from 99"), consume("--from 1h"), consume("--last 0")], [""; 4]);
    let expected = format!(r#"{{"topic":"{name}","partition":1,"offset":2,"timestamp":6000,"value":"6"}}"#);
    assert_eq!(consume("--last 1 --json"), expected);
}

#[test]
fn only_committed_records_are_shown_and_counted() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 1, &[]);
    let mut writer = Transactor::new(&broker, Dialect::V2);
    for (value, outcome) in [("a", COMMIT), ("b", ABORT), ("c", COMMIT), ("d", ABORT), ("e", ABORT)] {
        writer.write(&topic, 0, value);
        writer.end(outcome).unwrap();
    }
    writer.write(&topic, 0, "open");
    assert_eq!(run(&broker, &format!("consume {name}")).ok(), "a\nc\n");
    assert_eq!(run(&broker, &format!("consume {name} --last 2")).ok(), "a\nc\n");
    assert_eq!(run(&broker, &format!("consume {name} --uncommitted --last 2")).ok(), "e\nopen\n");
    run(&broker, &format!("wait --topic {name} --records 3 --timeout 0s")).fails(5, &["has 2 records, not 3"]);
}

#[test]
fn each_line_gets_through_as_it_is_written() {
    let broker = Broker::start();
    let (_, name) = topic(&broker, 3, &[]);
    let mut producer = start(&broker, &format!("produce {name}"));
    let mut consumer = start(&broker, &format!("consume {name} --follow -n 3"));
    let mut printed = BufReader::new(consumer.stdout.take().unwrap()).lines();
    for line in ["one", "two", "three"] {
        writeln!(producer.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(printed.next().unwrap().unwrap(), line);
    }
    assert!(consumer.wait().unwrap().success() && producer.wait().unwrap().success());
}

#[test]
fn a_broker_killed_midway_costs_no_record_and_repeats_none() {
    let mut broker = Broker::restartable(&[]);
    let (_, name) = topic(&broker, 1, &[("max.message.bytes", "4000")]);
    let producer = start(&broker, &format!("produce {name}"));
    let consumer = start(&broker, &format!("consume {name} --follow -n 20000"));
    let (first, rest) = (numbers(0..10_000), numbers(10_000..20_000));
    let consumed = std::thread::spawn(|| Ran::feed(consumer, b""));
    producer.stdin.as_ref().unwrap().write_all(first.as_bytes()).unwrap();
    run(&broker, &format!("wait --topic {name} --records 100 --timeout 2m")).ok();
    broker.restart();
    Ran::feed(producer, rest.as_bytes()).ok();
    let all = first + &rest;
    assert!(run(&broker, &format!("consume {name}")).ok() == all);
    assert!(consumed.join().unwrap().ok() == all);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let broker = Broker::start();
    let (_, name) = topic(&broker, 1, &[]);
    pipe(&broker, &format!("produce {name}"), numbers(0..5000)).ok();
    for arguments in [format!("consume {name} --follow"), format!("dump -t {name}"), "topics list".into()] {
        let mut child = start(&broker, &arguments);
        drop(child.stdout.take());
        let ran = Ran::feed(child, b"");
        assert_eq!((ran.status, ran.stderr.as_str()), (0, ""), "{arguments}");
    }
}

#[test]
fn lost_replies_and_passing_errors_neither_repeat_nor_reorder_records() {
    let broker = Broker::ottla(&["--test-controls", "--brokers=3"]);
    run(&broker, "topics create orders -p 3 -c max.message.bytes=2000").ok();
    for fault in [
        "Produce --drop response --times 3",
        "Produce --drop request --times 3",
        "Produce --error NOT_LEADER_OR_FOLLOWER --times 3",
        "Fetch --drop response --times 2",
    ] {
        run(&broker, &format!("fault add --api {fault}")).ok();
    }
    let all = numbers(0..1500);
    pipe(&broker, "produce orders", &all).ok();
    for partition in 0..3 {
        let expected: String = all.split_inclusive('\n').skip(partition).step_by(3).collect();
        assert!(run(&broker, &format!("consume orders -p {partition}")).ok() == expected, "partition {partition}");
    }
}
