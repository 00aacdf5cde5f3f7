//! The program under the names of Kafka's tools. `compat/cli` compares many more calls with the tools themselves.

use std::os::unix::process::CommandExt;

use super::groups::classic_owner;
use super::*;

/// `call` starts with the tool's name.
fn start_tool(broker: &Broker, call: &str) -> Child {
    let (name, arguments) = call.split_once(' ').unwrap();
    let mut command = command(arguments);
    command.arg0(format!("/opt/kafka/bin/{name}")).args(["--bootstrap-server", broker.address()]);
    spawn(&mut command)
}

fn tool(broker: &Broker, call: &str, input: &str) -> Ran {
    Ran::feed(start_tool(broker, call), input.as_bytes())
}

#[test]
fn an_init_container_can_run_twice() {
    let (broker, name) = (Broker::start(), name("orders"));
    let create = format!("kafka-topics.sh --create --topic {name} --partitions 2 --replication-factor 1");
    assert_eq!(tool(&broker, &format!("{create} --if-not-exists"), "").ok(), format!("Created topic {name}.\n"));
    assert_eq!(tool(&broker, &format!("{create} --if-not-exists"), "").ok(), "");
    let again = tool(&broker, &create, "");
    let complaint = format!("Error while executing topic command : Topic '{name}' already exists.\n");
    assert_eq!((again.status, again.stdout), (1, complaint));
    assert_eq!(tool(&broker, &format!("kafka-topics --list --topic {name}"), "").ok(), format!("{name}\n"));
}

#[test]
fn what_is_not_supported_is_an_error() {
    let broker = Broker::start();
    tool(&broker, "kafka-topics --describe --under-replicated-partitions", "")
        .fails(2, &["--under-replicated-partitions"]);
    tool(&broker, "kafka-console-consumer --topic a --property print.epoch=true", "")
        .fails(1, &["'print.epoch' is not"]);
    tool(&broker, "kafka-configs --describe --entity-type client-metrics", "").fails(2, &["client-metrics"]);
}

#[test]
fn a_quota_goes_to_the_types_and_names_in_the_order_that_they_were_typed() {
    let (broker, name) = (Broker::start(), name("app"));
    let entity = format!("--entity-type users --entity-default --entity-type clients --entity-name {name}");
    tool(&broker, &format!("kafka-configs --alter {entity} --add-config producer_byte_rate=20000000"), "").ok();
    let expected =
        format!("Quota configs for the default user-principal, client-id '{name}' are producer_byte_rate=2.0E7\n");
    let describe = || tool(&broker, &format!("kafka-configs --describe --client {name} --user-defaults"), "").ok();
    wait_until("the quota is described", || describe() == expected);
    let delete = format!("kafka-configs --alter {entity} --delete-config producer_byte_rate");
    tool(&broker, &delete, "").ok();
    wait_until("the quota is gone", || describe().is_empty());
    tool(&broker, &delete, "").fails(1, &["no quota 'producer_byte_rate'"]);
}

#[test]
fn a_console_consumer_in_a_group_reads_partitions_that_are_added() {
    let broker = Broker::start();
    let ((topic, name), mut client) = (topic(&broker, 1, &[]), broker.client());
    let consumer = start_tool(
        &broker,
        &format!("kafka-console-consumer --topic {name} --group {name} --from-beginning --max-messages 1"),
    );
    client.wait_for_group(&text(&name), "Stable", 1);
    client.grow_topic(&topic, 2).unwrap();
    wait_until("the partition takes a record", || client.produce(&topic, 1, &Batch::of(["new"])).is_ok());
    assert_eq!(Ran::feed(consumer, b"").ok(), "new\n");
}

#[test]
fn console_consumers_in_one_group_share_its_partitions_and_take_over_from_each_other() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 2, &[]);
    let consume = |count: u8| {
        let flags = format!("--topic {name} --group {name} --from-beginning --max-messages {count}");
        start_tool(&broker, &format!("kafka-console-consumer {flags}"))
    };
    let (first, second, mut client) = (consume(1), consume(3), broker.client());
    client.wait_for_group(&text(&name), "Stable", 2);
    (0..2).for_each(|partition| _ = client.produce(&topic, partition, &Batch::of([format!("a{partition}")])).unwrap());
    let first = Ran::feed(first, b"").ok();
    (0..2).for_each(|partition| _ = client.produce(&topic, partition, &Batch::of([format!("b{partition}")])).unwrap());
    let both = first + &Ran::feed(second, b"").ok();
    let mut lines = Vec::from_iter(both.lines());
    lines.sort_unstable();
    assert_eq!(lines, ["a0", "a1", "b0", "b1"]);
    client.wait_for_group(&text(&name), "Empty", 0);
}

#[test]
fn the_console_consumer_resumes_where_its_group_stopped() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 1, &[]);
    tool(&broker, &format!("kafka-console-producer --topic {name} --property parse.key=true"), "a\t1\nb\t2\nc\t3\n")
        .ok();
    let consume =
        format!("kafka-console-consumer --topic {name} --group {name} --from-beginning --property print.key=true");
    assert_eq!(tool(&broker, &format!("{consume} --max-messages 2"), "").ok(), "a\t1\nb\t2\n");
    assert_eq!(tool(&broker, &format!("{consume} --max-messages 1"), "").ok(), "c\t3\n");

    let member = classic_owner(&broker, &text(&name), &topic);
    let described = tool(&broker, &format!("kafka-consumer-groups --describe --group {name}"), "").ok();
    let cells = Vec::from_iter(described.lines().nth(2).unwrap().split_whitespace().take(7));
    assert_eq!(cells, [&name, &name, "0", "3", "3", "0", member.id().as_str()]);
}

#[test]
fn a_flag_that_would_narrow_a_deletion_stops_it() {
    let broker = Broker::start();
    let (topic, name) = topic(&broker, 1, &[]);
    broker.client().commit(&commit_request(&text(&name), &topic, 0, 0)).unwrap();
    for flag in ["--topic a", "--all-topics", "--dry-run", "--offsets", "--to-earliest"] {
        tool(&broker, &format!("kafka-consumer-groups --delete --group {name} {flag}"), "")
            .fails(2, &["cannot be used"]);
    }
    tool(&broker, &format!("kafka-topics --delete --topic {name} --partitions 1"), "").fails(2, &["cannot be used"]);
    assert_eq!(broker.client().committed(&text(&name), &topic, 0), 0);
    tool(&broker, &format!("kafka-consumer-groups --delete --group {name}"), "").ok();
}

#[test]
fn a_pattern_reads_the_topics_that_match_it_whole_also_later_ones() {
    let broker = Broker::start();
    for has_group in [false, true] {
        let name = name("orders");
        let write = |suffix: &str| pipe(&broker, &format!("produce {name}-{suffix}"), suffix).ok();
        let group = if has_group { format!("--group {name}") } else { String::new() };
        _ = [write("ab"), write("a")];
        let call = format!("kafka-console-consumer --include {name}-[ab] --from-beginning --max-messages 2 {group}");
        let mut consumer = start_tool(&broker, &call);
        let mut first = [0; 2];
        std::io::Read::read_exact(consumer.stdout.as_mut().unwrap(), &mut first).unwrap();
        write("b");
        assert_eq!((&first, Ran::feed(consumer, b"").ok()), (b"a\n", "b\n".into()));
    }
}

#[test]
fn a_tool_gives_kafkas_version_and_a_groups_details_when_asked() {
    let broker = Broker::start();
    assert_eq!(Ran::feed(spawn(command("--version").arg0("kafka-topics")), b"").ok(), "4.4.0\n");
    let (topic, name) = topic(&broker, 1, &[]);
    let _member = classic_owner(&broker, &text(&name), &topic);
    let described =
        tool(&broker, &format!("kafka-consumer-groups --describe --group {name} --members --verbose"), "").ok();
    let cells = Vec::from_iter(described.lines().nth(2).unwrap().split_whitespace().skip(4));
    assert_eq!(cells, ["1", "-", &format!("{name}:0"), "-", "-"]);
}
