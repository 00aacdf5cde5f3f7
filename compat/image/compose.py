"""A typical compose file of each image's dialect: its variables, volume, health check and init container."""

import json
import re
import signal
from dataclasses import dataclass, field

from compat.harness import Failure, Process, Run, check, check_equal
from compat.harness.process import ROOT
from compat.image.engine import CONTAINER_ADDRESS, Container, Environment, Network


@dataclass(frozen=True)
class Service:
    name: str
    environment: Environment
    volume: str
    health_check: str
    # Runs in a container of its own, and leaves a topic named orders with six partitions.
    init: str
    files: dict[str, str] = field(default_factory=dict)
    client_settings: str = ""

    def _up(self, run: Run, network: Network) -> Process:
        container = Container(network, self.environment, {self.volume: "data"})
        for path, content in self.files.items():
            container.copy_in(path, content)
        process = container.start()
        run.wait_until("the image's own health check passes", container.is_healthy)
        container.shell(self.health_check)
        container.shell(f"nc -z {CONTAINER_ADDRESS} 8092")
        Container(network, {}).shell(self.init)
        return process

    def play(self, run: Run) -> None:
        network = Network(run)
        process = self._up(run, network)
        network.from_host(f"produce orders --partition 5 {self.client_settings}", "kept\n")
        check_equal(process.kill(signal.SIGTERM), 0, "the status after a stop")

        self._up(run, network)
        topic = json.loads(network.from_host(f"topics describe orders --json {self.client_settings}"))
        check_equal(len(topic["partitions"]), 6, "the partition count")
        check_equal(network.from_host(f"consume orders {self.client_settings}"), "kept\n", "what a new container has")


def example() -> Service:
    text = (ROOT / "image" / "compose.yaml").read_text()
    [volume], [command] = re.findall(r"- data:(.*)", text), re.findall(r"command: (.*)", text)
    return Service("example", dict(re.findall(r"(KAFKA_\w+): (.*)", text)), volume, "true", command)


CREATE = "--create --if-not-exists --topic orders --partitions 6 --replication-factor 1 --config retention.ms=3600000"
AS_APP = "-X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=PLAIN -X sasl.username=app -X sasl.password=secret"
CONTROLLER = {
    "NODE_ID": "0",
    "PROCESS_ROLES": "broker,controller",
    "CONTROLLER_LISTENER_NAMES": "CONTROLLER",
    "CONTROLLER_QUORUM_VOTERS": "0@kafka:9093",
    "LISTENERS": "INSIDE://kafka:29092,CONTROLLER://:9093,OUTSIDE://0.0.0.0:9092",
    "ADVERTISED_LISTENERS": "INSIDE://kafka:29092,OUTSIDE://localhost:9092",
    "LISTENER_SECURITY_PROTOCOL_MAP": "CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT",
    "INTER_BROKER_LISTENER_NAME": "INSIDE",
}


def prefixed(prefix: str, variables: dict[str, str]) -> dict[str, str]:
    return {prefix + name: value for name, value in variables.items()}


SERVICES = [
    example(),
    Service(
        "apache",
        prefixed("KAFKA_", CONTROLLER | {"LOG_DIRS": "/tmp/kraft-combined-logs"}),
        "/tmp/kraft-combined-logs",
        "/opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server localhost:9092 | grep -q 'Produce(0)'",
        f"/opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:29092 {CREATE}",
    ),
    Service(
        "apache-file",
        {},
        "/var/lib/kafka/data",
        "kafka-cluster.sh cluster-id --bootstrap-server localhost:9092",
        "kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic orders",
        files={"/mnt/shared/config/server.properties": "listeners=PLAINTEXT://:9092\r\nnum.partitions=6\r\n"},
    ),
    Service(
        "confluent",
        {
            "KAFKA_BROKER_ID": "1",
            "KAFKA_ZOOKEEPER_CONNECT": "zookeeper:2181",
            "KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://broker:29092,PLAINTEXT_HOST://localhost:9092",
            "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT",
            "KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR": "1",
            "KAFKA_JMX_PORT": "9101",
        },
        "/var/lib/kafka/data",
        "nc -z localhost 9092 && kafka-topics --bootstrap-server broker:29092 --list",
        f"bash -c 'cub kafka-ready -b broker:29092 1 20 && kafka-topics --bootstrap-server broker:29092 {CREATE}'",
    ),
    Service(
        "bitnami",
        prefixed(
            "KAFKA_CFG_",
            CONTROLLER
            | {"LISTENER_SECURITY_PROTOCOL_MAP": "CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT,OUTSIDE:SASL_PLAINTEXT"},
        )
        | {"ALLOW_PLAINTEXT_LISTENER": "yes", "KAFKA_CLIENT_USERS": "app", "KAFKA_CLIENT_PASSWORDS": "secret"},
        "/bitnami",
        "kafka-topics.sh --bootstrap-server kafka:29092 --list",
        f"/opt/bitnami/kafka/bin/kafka-topics.sh --bootstrap-server kafka:29092 {CREATE}",
        client_settings=AS_APP,
    ),
    Service(
        "bitnami-files",
        {},
        "/bitnami/kafka/data",
        "! kafka-topics.sh --bootstrap-server localhost:9092 --list",
        f"kafka-topics.sh --bootstrap-server kafka:29092 {CREATE}",
        files={
            "/bitnami/kafka/config/server.properties": "listeners=SASL_PLAINTEXT://:9092,PLAINTEXT://:29092\n"
            "sasl.enabled.mechanisms=PLAIN\n",
            "/opt/bitnami/kafka/config/kafka_jaas.conf": "KafkaServer {\n"
            'org.apache.kafka.common.security.plain.PlainLoginModule required user_app="secret";\n};\n',
        },
        client_settings=AS_APP,
    ),
    Service(
        "wurstmeister",
        {
            "KAFKA_ADVERTISED_HOST_NAME": CONTAINER_ADDRESS,
            "KAFKA_BROKER_ID": "-1",
            "KAFKA_ZOOKEEPER_CONNECT": "zookeeper:2181",
            "KAFKA_CREATE_TOPICS": "orders:6:1,prices:1:1:compact",
        },
        "/kafka",
        "kafka-topics.sh --zookeeper zookeeper:2181 --describe --topic prices | grep cleanup.policy=compact",
        "true",
    ),
]


def refusals(run: Run) -> None:
    """The container's user cannot change the image, and what the scripts cannot honour is an error."""
    container = Container(Network(run), {})
    check_equal(container.shell("id -u"), "1000\n", "the user")
    check(re.fullmatch(r"[\w-]{22}\n", container.shell("kafka-storage.sh random-uuid")), "an id has 22 characters")
    for script, cause in [
        ("touch /usr/bin/x", "Permission denied"),
        ("kafka-storage info", "supports only"),
        ("kafka-storage format -t id --feature a=1", "does not support --feature"),
        ("kafka-storage format -t id --add-scram 'SCRAM-SHA-256=[name=a,salt=b]'", "--add-scram takes"),
        ("cub zk-ready zookeeper:2181 20", "only this is supported"),
        ("cub kafka-ready -b kafka:9092 1 0", "cannot connect"),
        ("kafka-topics --bootstrap-server kafka:9092 --list --at-min-isr-partitions", "unexpected argument"),
        ("KAFKA_NUM_PARTITIONS=many /etc/kafka/docker/run", "KAFKA_NUM_PARTITIONS"),
        ("kafka-server-start --override num.partitions=many", "num.partitions"),
    ]:
        try:
            container.shell(script)
        except Failure as failure:
            check(cause in str(failure).partition("\n")[2], f"{script} says {cause!r}, in: {failure}")
        else:
            raise Failure(f"{script} succeeded")
