"""What each Testcontainers module does to its Kafka image: start a waiting shell, copy in a script, watch the log."""

import re
from dataclasses import dataclass

from compat.harness import Run, check, check_equal
from compat.image.engine import Container, Environment, Network

MAPPED_PORT = 32768
CLUSTER_ID = "b3R0bGEtaW1hZ2UtdGVzdA"
CONFLUENT = "/etc/confluent/docker"
RUNNING = "Transitioning from RECOVERY to RUNNING"

ZOOKEEPER_MODE = {
    "KAFKA_LISTENERS": "PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092",
    "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
    "KAFKA_INTER_BROKER_LISTENER_NAME": "BROKER",
    "KAFKA_BROKER_ID": "1",
    "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR": "1",
    "KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS": "1",
    "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR": "1",
    "KAFKA_LOG_FLUSH_INTERVAL_MESSAGES": str(2**63 - 1),
    "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS": "0",
    "KAFKA_CONFLUENT_SUPPORT_METRICS_ENABLE": "false",
}


def kraft(listeners: str, protocols: str = "") -> Environment:
    return ZOOKEEPER_MODE | {
        "KAFKA_LISTENERS": f"{listeners},CONTROLLER://0.0.0.0:9094",
        "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": f"BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT{protocols}",
        "KAFKA_NODE_ID": "1",
        "KAFKA_PROCESS_ROLES": "broker,controller",
        "KAFKA_CONTROLLER_LISTENER_NAMES": "CONTROLLER",
        "KAFKA_CONTROLLER_QUORUM_VOTERS": "1@localhost:9094",
        "CLUSTER_ID": CLUSTER_ID,
    }


def advertise(others: str) -> str:
    return f"export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:{MAPPED_PORT},{others}"


def format_storage(arguments: str) -> list[str]:
    command = f"kafka-storage format --ignore-formatted -c /etc/kafka/kafka.properties {arguments}"
    return [f"sed -i '/KAFKA_ZOOKEEPER_CONNECT/d' {CONFLUENT}/configure", f"echo '{command}' >> {CONFLUENT}/configure"]


SKIP_CHECKS = f"echo '' > {CONFLUENT}/ensure"
START_ZOOKEEPER = ["echo clientPort=2181 > zookeeper.properties", "zookeeper-server-start zookeeper.properties &"]
STEP_BY_STEP = [f". {CONFLUENT}/bash-config", f"{CONFLUENT}/configure", f"{CONFLUENT}/launch"]


@dataclass(frozen=True)
class Module:
    name: str
    environment: Environment
    port: int
    script_path: str
    script: list[str]
    # A pattern in stdout, or None for the image's health check.
    awaited: str | None
    interpreter: str = ""
    # Whether the container's own user writes the script, rather than the engine.
    writes_inside: bool = False
    # What the module runs in the started container, and the client settings that the mapped port then needs.
    afterwards: str = ""
    client_settings: str = ""
    # What it then looks for in the whole of stdout.
    awaited_afterwards: str = ""

    def play(self, run: Run) -> None:
        network = Network(run)
        container = Container(network, self.environment)
        path = self.script_path
        process = container.start(["sh", "-c", f"until [ -x {path} ]; do sleep 0.1; done; {self.interpreter} {path}"])
        check(not container.is_healthy(), "the container is not healthy before its broker starts")
        # Stricter than the modules, so that a step which fails cannot go unnoticed.
        script = "\n".join(["#!/usr/bin/env bash", "set -e", *self.script, ""])
        if self.writes_inside:
            container.shell(f"cat > {path} && chmod 755 {path}", script)
        else:
            container.copy_in(path, script)

        def sightings() -> int:
            return sum(bool(re.search(self.awaited or RUNNING, line.text)) for line in process.lines)

        run.wait_until("the module sees the broker ready", sightings if self.awaited else container.is_healthy)
        if self.afterwards:
            container.shell(self.afterwards)
        # A container can be healthy a moment before its log says so.
        run.wait_until("the log shows the broker ready", sightings)
        check(any(self.awaited_afterwards in line.text for line in process.lines), "the second awaited line is there")
        network.publish(MAPPED_PORT, self.port)
        broker = f"-b localhost:{MAPPED_PORT} {self.client_settings}"
        network.from_host(f"produce greetings {broker}", "hello\n")
        check_equal(network.from_host(f"consume greetings {broker}"), "hello\n", "what the host reads back")
        check(container.is_healthy(), "the container is healthy")
        check_equal(sightings(), 1, "how often the awaited line is printed")


HOST_FIRST = kraft("PLAINTEXT://:9092,BROKER://:9093,TC-0://kafka:19092", ",TC-0:PLAINTEXT")
BROKER_FIRST = kraft("PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092")
SCRAM = {
    "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP": "BROKER:PLAINTEXT,PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "KAFKA_SASL_ENABLED_MECHANISMS": "SCRAM-SHA-512",
    "KAFKA_LISTENER_NAME_PLAINTEXT_SCRAM-SHA-512_SASL_JAAS_CONFIG": (
        "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    ),
}
AS_ALICE = (
    "-X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=SCRAM-SHA-512 -X sasl.username=alice -X sasl.password=s3$ret"
)
JAVA_LISTENERS = advertise("BROKER://0123456789ab:9093,TC-0://kafka:19092")
OTHER_LISTENERS = advertise("BROKER://$(hostname -i):9092")

MODULES = [
    Module(
        "java-apache",
        HOST_FIRST,
        9092,
        "/tmp/start.sh",
        [JAVA_LISTENERS, "/etc/kafka/docker/run"],
        RUNNING,
        afterwards=f"kafka-cluster.sh cluster-id -b kafka:19092 | grep -x 'Cluster ID: {CLUSTER_ID}'",
    ),
    Module("java-confluent", HOST_FIRST, 9092, "/tmp/start.sh", [JAVA_LISTENERS, f"{CONFLUENT}/run"], RUNNING),
    Module(
        "go",
        {**BROKER_FIRST, "CLUSTER_ID": ""},
        9093,
        "/usr/sbin/start.sh",
        [OTHER_LISTENERS, *format_storage('-t "$(kafka-storage random-uuid)"'), SKIP_CHECKS, *STEP_BY_STEP],
        RUNNING,
        interpreter="bash",
    ),
    Module(
        "python",
        ZOOKEEPER_MODE,
        9093,
        "/start.sh",
        [*START_ZOOKEEPER, "export KAFKA_ZOOKEEPER_CONNECT=localhost:2181", OTHER_LISTENERS, *STEP_BY_STEP],
        r"\[KafkaServer id=\d+\] started",
        interpreter="sh",
    ),
    Module(
        "python-kraft",
        BROKER_FIRST,
        9093,
        "/start.sh",
        [*format_storage(f"-t {CLUSTER_ID}"), OTHER_LISTENERS, *STEP_BY_STEP],
        "Kafka Server started",
        interpreter="sh",
    ),
    Module(
        "node",
        ZOOKEEPER_MODE | SCRAM | {"KAFKA_ZOOKEEPER_CONNECT": "localhost:2181"},
        9093,
        "/start.sh",
        [OTHER_LISTENERS, SKIP_CHECKS, *START_ZOOKEEPER, f"{CONFLUENT}/run"],
        None,
        afterwards="nc -z localhost 2181 && kafka-configs --alter --zookeeper localhost:2181 --entity-type users"
        " --entity-name alice --add-config 'SCRAM-SHA-512=[password=s3$ret]'",
        client_settings=AS_ALICE,
    ),
    Module(
        "node-kraft",
        {**BROKER_FIRST, **SCRAM},
        9093,
        "/start.sh",
        [
            OTHER_LISTENERS,
            *format_storage(f'-t {CLUSTER_ID} --add-scram "SCRAM-SHA-512=[name=alice,password=s3\\$ret]"'),
            f"{CONFLUENT}/run",
        ],
        None,
        client_settings=AS_ALICE,
    ),
    Module(
        "rust",
        kraft("PLAINTEXT://0.0.0.0:9092,BROKER://0.0.0.0:9093"),
        9092,
        "/opt/kafka/start.sh",
        [advertise("BROKER://localhost:9093"), "/etc/kafka/docker/run"],
        "Kafka Server started",
        writes_inside=True,
    ),
    # It learns the mapped port only after the start, and sets it in the running broker.
    Module(
        "rust-confluent",
        ZOOKEEPER_MODE
        | {
            "KAFKA_ZOOKEEPER_CONNECT": "localhost:2181",
            "KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://localhost:9093,BROKER://localhost:9092",
        },
        9093,
        "/start.sh",
        [*START_ZOOKEEPER, *STEP_BY_STEP],
        "Creating new log file",
        afterwards="kafka-configs --alter --bootstrap-server 0.0.0.0:9092 --entity-type brokers --entity-name 1"
        f" --add-config 'advertised.listeners=[PLAINTEXT://127.0.0.1:{MAPPED_PORT},BROKER://localhost:9092]'",
        awaited_afterwards="Checking need to trigger auto leader balancing",
    ),
]
