"""A distributed Kafka Connect worker, with a source and a sink of our own."""

import json
import os
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from compat.harness import Broker, Process, Run, Scenario, builds, check, check_equal
from compat.harness.records import Records

HERE = Path(__file__).parent
STORES = ["config", "offset", "status"]


def start_worker(run: Run, broker: Broker, count_to: int) -> Process:
    settings = [
        f"bootstrap.servers={broker.address}",
        f"group.id={run.name}",
        *(f"{store}.storage.topic={run.name}-{store}" for store in STORES),
        *(f"{part}.converter=org.apache.kafka.connect.storage.StringConverter" for part in ("key", "value")),
        "exactly.once.source.support=enabled",
        "consumer.isolation.level=read_committed",
        "listeners=http://127.0.0.1:0",
        "plugin.discovery=service_load",
        # Otherwise the killed worker's tasks wait five minutes for it to return.
        "scheduled.rebalance.max.delay.ms=0",
    ]
    if run.on_kafka:
        # One Kafka node refuses the default of three replicas, and waits out the session of a killed sink.
        settings += [
            *(f"{store}.storage.replication.factor=1" for store in STORES),
            "consumer.session.timeout.ms=10000",
        ]
    # This folder is on the class path for the plugin lists in its META-INF.
    java = builds.java(f"{builds.kafka_jars()}{os.pathsep}{HERE}", *sorted(HERE.glob("*.java")))
    return run.start("the worker", [*java, f"-Dcount.to={count_to}", "Worker", *settings])


def put_connector(address: str, name: str, settings: dict[str, str]) -> bool:
    """Returns False if the worker is busy starting or rebalancing."""
    connection = HTTPConnection(address)
    connection.request("PUT", f"/connectors/{name}/config", json.dumps(settings), {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        check(response.status != HTTPStatus.BAD_REQUEST, f"the worker accepts {name}: {response.read().decode()}")
        return response.status in (HTTPStatus.OK, HTTPStatus.CREATED)


def every_number_reaches_the_sink_once_across_a_kill(run: Run) -> None:
    broker = run.broker()
    topic = f"{run.name}-numbers"
    output = run.folder / "numbers.txt"
    output.touch()
    # The source commits every ten numbers, so the last five stay in an open transaction.
    worker = start_worker(run, broker, count_to=55)
    records = Records(run, broker)
    records.create_topic(topic, 1)

    def in_topic(isolation: str) -> list[int]:
        return [int(value) for _, value in records.read(topic, isolation)]

    def in_file() -> list[int]:
        return [int(line.split()[1]) for line in output.read_text().split("\n")[:-1]]

    address = urlsplit(worker.expect("listening on ").text.split()[-1]).netloc
    source = {"connector.class": "NumberSource", "topic": topic, "transaction.boundary": "connector"}
    sink = {"connector.class": "FileSink", "topics": topic, "file": str(output)}
    run.wait_until("the worker has the source", lambda: put_connector(address, f"{run.name}-source", source))
    run.wait_until("the worker has the sink", lambda: put_connector(address, f"{run.name}-sink", sink))
    run.wait_until("the source is inside its sixth transaction", lambda: 55 in in_topic("read_uncommitted"))
    run.wait_until("the sink has what is committed", lambda: 50 in in_file())
    worker.kill()

    start_worker(run, broker, count_to=100)
    run.wait_until("the sink has the last number", lambda: 100 in in_file())
    check_equal(in_file(), [*range(1, 101)], "the sink's file")
    check_equal(in_topic("read_committed"), [*range(1, 101)], "the committed records")
    check(in_topic("read_uncommitted").count(55) > 1, "the killed worker left aborted records")


SCENARIOS = [Scenario("connect-exactly-once", every_number_reaches_the_sink_once_across_a_kill)]
