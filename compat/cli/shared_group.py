"""Ottla's console consumer in one group with Kafka's, under each protocol, and as leader and as follower."""

import json
import signal
from pathlib import Path

from compat.cli.commands import ottla
from compat.harness import Run, builds, check_equal, tools
from compat.harness.process import Process

STRATEGY = "partition.assignment.strategy=org.apache.kafka.clients.consumer"
# The settings of Kafka's tool, and whether it joins first and so leads.
ROUNDS = {
    "range": (f"{STRATEGY}.RangeAssignor", True),
    "cooperative": (f"{STRATEGY}.CooperativeStickyAssignor", True),
    "cooperative-led": (f"{STRATEGY}.CooperativeStickyAssignor", False),
    "consumer": ("group.protocol=consumer", True),
}
PARTITIONS = 4


def share(run: Run, address: str, name: str, setting: str, java_leads: bool) -> None:
    def wait_for(*shares: int) -> None:
        def is_divided() -> bool:
            if name not in ottla(run.ottla(), address, "groups list").split():
                return False
            group = json.loads(ottla(run.ottla(), address, f"groups describe {name} --json"))
            return group["state"] == "Stable" and tuple(len(it["assignment"]) for it in group["members"]) == shares

        run.wait_until(f"group {name} is divided as {shares}", is_divided)

    def write(letter: str) -> list[str]:
        for partition in range(PARTITIONS):
            ottla(run.ottla(), address, f"produce {name} -p {partition}", f"record {letter}{partition}\n")
        return [f"record {letter}{partition}" for partition in range(PARTITIONS)]

    def read(*processes: Process, count: int) -> list[str]:
        return sorted(process.expect("record ").text for process in processes for _ in range(count))

    ottla(run.ottla(), address, f"topics create {name} -p {PARTITIONS}")
    flags = ["--bootstrap-server", address, "--topic", name, "--group", name, "--from-beginning"]
    java = builds.java(builds.kafka_jars(), Path(tools.__file__).with_name("ToolShell.java"))
    commands = {
        "java": [*java, "org.apache.kafka.tools.consumer.ConsoleConsumer", *flags, "--command-property", setting],
        "own": [str(run.folder / "kafka-console-consumer"), *flags],
    }
    members: dict[str, Process] = {}
    for member in sorted(commands, reverse=not java_leads):
        members[member] = run.start(f"{name}-{member}", commands[member])
        wait_for(*[PARTITIONS // len(members)] * len(members))
    written = write("a")
    check_equal(read(*members.values(), count=PARTITIONS // 2), written, "what the two read between them")

    check_equal(members["own"].kill(signal.SIGINT), 130, "the exit status after Ctrl-C")
    wait_for(PARTITIONS)
    written = write("b")
    check_equal(read(members["java"], count=PARTITIONS), written, "what the one that is left reads")
    members["java"].kill()


def shared_group(run: Run) -> None:
    (run.folder / "kafka-console-consumer").symlink_to(run.ottla())
    address = run.broker().address
    for name, (setting, java_leads) in ROUNDS.items():
        share(run, address, name, setting, java_leads)
