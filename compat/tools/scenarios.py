"""Kafka's own command-line tools, as an operator would use them."""

import json
import re
from collections.abc import Callable
from functools import partial

from compat.harness import Run, Scenario, check, check_equal, wire
from compat.harness.tools import Tools, table
from compat.java.scenarios import CLIENTS as JAVA_CLIENTS
from compat.round.driver import PARTITIONS, Round


class Operator:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.broker = run.broker()
        tools = Tools(run, self.broker)
        self.call = tools.call
        self.attempt = tools.attempt
        self.topics = partial(tools.call, "TopicCommand")
        self.configs = partial(tools.call, "ConfigCommand")
        self.groups = partial(tools.call, "consumer.group.ConsumerGroupCommand")

    def see(self, what: str, read: Callable[[], object], expected: object) -> None:
        """Checks the result of a change, which Kafka applies a moment after it answers and Ottla before."""
        if self.run.on_kafka:
            self.run.wait_until(f"{what} is {expected!r}", lambda: read() == expected)
        check_equal(read(), expected, what)

    def create_topic(self, topic: str, *options: str) -> None:
        self.topics("--create", "--topic", topic, *options)
        self.see("the topic being served", lambda: wire.stored_batches(self.broker, topic, 0), [])

    def described_configs(self, *entity: str) -> dict[str, str]:
        return dict(re.findall(r"^  (\S+?)=(\S*) sensitive=", self.configs("--describe", *entity), re.MULTILINE))

    def offset(self, topic: str, time: str) -> str:
        return self.call("GetOffsetShell", "--topic", topic, "--time", time).strip()


def topics_are_created_grown_and_deleted(operator: Operator) -> None:
    topic = "tools-topic"

    def describe() -> str:
        return operator.topics("--describe", "--topic", topic)

    operator.create_topic(topic, "--partitions", "2", "--config", "retention.ms=86400000")
    check(topic in operator.topics("--list").split(), "the topic is listed")
    check("retention.ms=86400000" in describe(), "the topic is described with its config")
    status, output = operator.attempt("TopicCommand", "--create", "--topic", topic)
    check(status == 1 and "already exists" in output, "a second topic of that name is refused")
    operator.topics("--create", "--topic", topic, "--if-not-exists")

    operator.topics("--alter", "--topic", topic, "--partitions", "3")
    led_partition = re.compile(r"Partition: (\d+)\tLeader: (\d+)\tReplicas: \2\tIsr: \2\t")
    operator.see("the led partitions", lambda: [each[0] for each in led_partition.findall(describe())], ["0", "1", "2"])

    operator.topics("--delete", "--topic", topic)
    operator.see("the topic being listed", lambda: topic in operator.topics("--list").split(), False)


def configs_are_set_described_and_deleted(operator: Operator) -> None:
    topic = ("--topic", "tools-configs")
    operator.create_topic(topic[1], "--config", "retention.ms=86400000")
    changes = (
        "--add-config",
        "max.message.bytes=2000,cleanup.policy=[compact,delete]",
        "--delete-config",
        "retention.ms",
    )
    operator.configs("--alter", *topic, *changes)
    expected = {"cleanup.policy": "compact,delete", "max.message.bytes": "2000"}
    operator.see("the topic's own configs", lambda: operator.described_configs(*topic), expected)
    check_equal(operator.described_configs(*topic, "--all")["retention.ms"], "604800000", "the default retention")
    status, _ = operator.attempt("ConfigCommand", "--alter", *topic, "--add-config", "retention.ms=soon")
    check_equal(status, 1, "the status for a bad value")

    operator.configs("--alter", "--broker-defaults", "--add-config", "log.retention.ms=99999999")
    operator.see(
        "the inherited retention", lambda: operator.described_configs(*topic, "--all")["retention.ms"], "99999999"
    )
    check_equal(
        operator.described_configs("--broker-defaults")["log.retention.ms"], "99999999", "the cluster's default"
    )
    operator.configs("--alter", "--broker-defaults", "--delete-config", "log.retention.ms")


def records_are_written_read_measured_and_deleted(operator: Operator) -> None:
    topic = "tools-records"
    operator.create_topic(topic)
    lines = [f"number:{n}\tkey-{n}\tvalue-{n}" for n in range(6)]
    parsing = ("--reader-property", "parse.key=true", "--reader-property", "parse.headers=true")
    operator.call("ConsoleProducer", "--topic", topic, "--compression-codec", "lz4", *parsing, stdin="\n".join(lines))
    check_equal({batch.codec for batch in wire.stored_batches(operator.broker, topic, 0) or []}, {"lz4"}, "the codecs")

    def consume(count: int) -> list[str]:
        printing = ("--formatter-property", "print.key=true", "--formatter-property", "print.headers=true")
        options = ("--topic", topic, "--from-beginning", "--max-messages", str(count), *printing)
        return operator.call("consumer.ConsoleConsumer", *options).splitlines()

    check_equal(consume(6), lines, "the console consumer's output")
    check_equal(operator.offset(topic, "latest"), f"{topic}:0:6", "the latest offset")
    check_equal(operator.offset(topic, "1"), f"{topic}:0:0", "the first offset after the year 1970")

    report = json.loads(operator.call("LogDirsCommand", "--describe", "--topic-list", topic).splitlines()[-1])
    [partition] = report["brokers"][0]["logDirs"][0]["partitions"]
    stored_bytes = sum(batch.size_bytes for batch in wire.stored_batches(operator.broker, topic, 0) or [])
    check_equal((partition["partition"], partition["size"]), (f"{topic}-0", stored_bytes), "the partition's size")

    offsets = operator.run.folder / "offsets.json"
    offsets.write_text(json.dumps({"version": 1, "partitions": [{"topic": topic, "partition": 0, "offset": 4}]}))
    deletion = operator.call("DeleteRecordsCommand", "--offset-json-file", str(offsets))
    check("low_watermark: 4" in deletion, "the deletion reports the new log start")
    check_equal(operator.offset(topic, "earliest"), f"{topic}:0:4", "the earliest offset")
    check_equal(consume(2), lines[4:], "what is left to consume")


def groups_are_described_reset_and_deleted(operator: Operator) -> None:
    game = Round(operator.run, operator.broker)
    producer, member = game.start(JAVA_CLIENTS[0], "producer", "member")
    game.create_topic(producer)
    game.produce(producer)
    member.consume()
    game.wait_until_consumed()
    group = ("--group", game.topic)

    def column(heading: str) -> dict[int, str]:
        return {int(row["PARTITION"]): row[heading] for row in table(operator.groups("--describe", *group))}

    ends = column("LOG-END-OFFSET")
    check_equal(sum(map(int, ends.values())), len(game.produced), "the sum of the log ends")
    check_equal(column("LAG"), dict.fromkeys(PARTITIONS, "0"), "the lag")
    [described] = table(operator.groups("--describe", "--members", *group))
    check_equal(column("CONSUMER-ID"), dict.fromkeys(PARTITIONS, described["CONSUMER-ID"]), "the owners")
    check_equal(operator.groups("--describe", "--state", *group).split()[-3:], ["range", "Stable", "1"], "the state")
    check(game.topic in operator.groups("--list", "--state", "Stable").split(), "the group is listed as stable")
    _, refusal = operator.attempt("consumer.group.ConsumerGroupCommand", "--delete", *group)
    check("GroupNotEmptyException" in refusal, "a group with a member cannot be deleted")

    member.close()
    reset = ("--reset-offsets", *group, "--topic", game.topic)
    operator.groups(*reset, "--to-earliest", "--dry-run")
    check_equal(column("CURRENT-OFFSET"), ends, "the offsets after a dry run")
    operator.groups(*reset, "--to-earliest", "--execute")
    check_equal(column("LAG"), ends, "the lag after a reset")
    operator.groups(*reset, "--shift-by", "1", "--execute")
    check_equal(column("CURRENT-OFFSET"), dict.fromkeys(PARTITIONS, "1"), "the offsets after a shift")

    operator.groups("--delete-offsets", *group, "--topic", f"{game.topic}:0")
    check_equal(sorted(column("CURRENT-OFFSET")), [1, 2, 3], "the partitions that still have offsets")
    operator.groups("--delete", *group)
    check(game.topic not in operator.groups("--list").split(), "the deleted group is not listed")


def the_cluster_describes_itself(operator: Operator) -> None:
    cluster_id = operator.call("ClusterTool", "cluster-id", "@")
    check(re.fullmatch(r"Cluster ID: [\w-]{22}\n", cluster_id), "the cluster has an id")
    [node] = table(operator.call("ClusterTool", "list-endpoints", "@"))
    check_equal((f"{node['HOST']}:{node['PORT']}", node["STATE"]), (operator.broker.address, "unfenced"), "the node")
    node_configs = operator.described_configs("--broker", node["ID"], "--all")
    check_equal(node_configs["node.id"], node["ID"], "the node's id in its configs")

    features = operator.call("FeatureCommand", "describe")
    check(re.search(r"metadata\.version .* FinalizedVersionLevel: 4\.4-IV2", features), "the release is 4.4")
    versions = operator.call("BrokerApiVersionsCommand")
    for api in ("Produce(0): 0 to 13 [usable: 13]", "Fetch(1): 4 to 18 [usable: 18]"):
        check(api in versions, f"the broker offers {api}")


def operate(run: Run) -> None:
    operator = Operator(run)
    the_cluster_describes_itself(operator)
    topics_are_created_grown_and_deleted(operator)
    configs_are_set_described_and_deleted(operator)
    records_are_written_read_measured_and_deleted(operator)
    groups_are_described_reset_and_deleted(operator)


SCENARIOS = [Scenario("tools", operate)]
