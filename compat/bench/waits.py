"""How long a group of librdkafka consumers, with default settings, takes to settle after a change."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import mean

from compat.bench import report
from compat.bench.peers import KAFKA, KFAKE, OTTLA, Node, Site
from compat.bench.report import figure
from compat.confluent_kafka.scenarios import build
from compat.harness import Failure, Process
from compat.harness.process import PATIENCE_S
from compat.round.driver import PARTITIONS, Program

# A protocol's consumer settings, and the seconds between its heartbeats on Kafka.
PROTOCOLS = {
    "eager": ([], 3),
    "cooperative": (["partition.assignment.strategy=cooperative-sticky"], 3),
    "consumer": (["group.protocol=consumer"], 5),
}
# A wait depends on how soon the next heartbeat is due, so the changes are spread evenly over that interval.
PHASES = (1 / 6, 3 / 6, 5 / 6)


@contextmanager
def two_members(node: Node, name: str, settings: Sequence[str]) -> Iterator[list[Program]]:
    """Two clients of a new topic, of which the first is consuming. Their id tells them from other groups' clients."""
    command = [*build(), node.address, name, name, f"client.id={name}", *settings]
    members = [
        Program(Process(f"{name} on {node.peer.name}", command, node.folder / f"{name}-{index}.log"))
        for index in range(2)
    ]
    try:
        for member in members:
            member.process.expect("ready")
        members[0].process.send(f"create {len(PARTITIONS)}")
        members[0].process.expect("created")
        # This returns once the topic is served.
        members[0].process.send("produce none name=value key:value")
        members[0].process.expect("produced")
        members[0].consume()
        yield members
    finally:
        for member in members:
            member.process.kill()


def shared_at(*members: Program) -> float:
    """Waits until the members share all partitions, and gives the moment when the last of them said so."""
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline and not any(member.process.has_ended() for member in members):
        for member in members:
            member.catch_up()
        shares = [member.partitions for member in members]
        if all(shares) and sorted(partition for share in shares for partition in share) == list(PARTITIONS):
            return max(member.process.lines[-1].arrived_s for member in members)
        time.sleep(0.1)
    raise Failure("\n".join(["the group did not settle", *(member.process.tail() for member in members)]))


def sleep_until(moment_s: float) -> float:
    time.sleep(max(0, moment_s - time.monotonic()))
    return time.monotonic()


def join_and_leave(node: Node, protocol: str, phase: float) -> tuple[float, float]:
    settings, interval_s = PROTOCOLS[protocol]
    pause_s = interval_s * (1 + phase)
    with two_members(node, f"{protocol}-{phase:.2f}", settings) as (first, second):
        joined_s = sleep_until(shared_at(first) + pause_s)
        second.consume()
        shared_s = shared_at(first, second)
        left_s = sleep_until(shared_s + pause_s)
        second.close()
        return shared_s - joined_s, shared_at(first) - left_s


def kill_and_restart(node: Node) -> float:
    with two_members(node, "restart", []) as (first, second):
        killed_s = sleep_until(shared_at(first) + 1)
        first.process.kill()
        second.consume()
        return shared_at(second) - killed_s


def measure(node: Node) -> dict[str, float]:
    waits_s: dict[str, float] = {}
    with ThreadPoolExecutor(len(PHASES) + 1) as pool:
        restart = pool.submit(kill_and_restart, node)
        for protocol in PROTOCOLS:
            joins, leaves = zip(*pool.map(partial(join_and_leave, node, protocol), PHASES), strict=True)
            waits_s |= {f"{protocol} join": mean(joins), f"{protocol} leave": mean(leaves)}
        return waits_s | {"kill and restart": restart.result()}


def run(site: Site) -> None:
    peers = site.chosen([OTTLA, KAFKA, KFAKE])
    report.header("wait, ms", *(peer.name for peer in peers))
    # Nearly all of this is waiting, which the brokers can do at the same time.
    with ExitStack() as nodes, ThreadPoolExecutor() as pool:
        columns = list(pool.map(measure, [nodes.enter_context(site.node(peer))[0] for peer in peers]))
    for name in columns[0] if columns else []:
        report.row(name, *(figure(column[name] * 1e3) for column in columns))
