//! The program under the names of Kafka's tools. `compat/cli` compares many more calls with the tools themselves.

use std::os::unix::process::CommandExt;

use super::groups::classic_owner;
use super::*;

/// `call` starts with the tool's name.
fn tool(broker: &Broker, call: &str, input: &str) -> Ran {
    let (name, arguments) = call.split_once(' ').unwrap();
    let mut command = command(arguments);
    command.arg0(format!("/opt/kafka/bin/{name}")).args(["--bootstrap-server", broker.address()]);
    Ran::feed(spawn(&mut command), input.as_bytes())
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
    tool(&broker, "kafka-configs --alter --user a --add-config producer_byte_rate=1", "").fails(1, &["only SCRAM"]);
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
    tool(&broker, &format!("{consume} --max-messages 1"), "").fails(1, &["has members"]);
    let described = tool(&broker, &format!("kafka-consumer-groups --describe --group {name}"), "").ok();
    let cells = Vec::from_iter(described.lines().nth(2).unwrap().split_whitespace().take(7));
    assert_eq!(cells, [&name, &name, "0", "3", "3", "0", member.id().as_str()]);
}
