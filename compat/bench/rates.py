"""Workloads, and the rate at which each broker gets through them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from compat.bench import report
from compat.bench.peers import EPHEMERAL, KAFKA, KAFKA_SYNC, KFAKE, NO_SYNC, OTTLA, SLOW_SYNC, TLS, Node, Peer, Site
from compat.bench.report import figure
from compat.harness import Failure

ALL = (NO_SYNC, OTTLA, KAFKA, KAFKA_SYNC, KFAKE)
UNSYNCED = (NO_SYNC, KAFKA)
SMALL = "-connections=4 -partitions=4"
BATCHES = "-connections=4 -partitions=8 -records=150"
# A program with a JIT compiler needs the full warm-up. The others only have to touch their memory.
NATIVE_WARM_UP_S = 0.5


@dataclass(frozen=True)
class Workload:
    name: str
    # The load generator's flags and subcommand.
    arguments: str
    unit: str = "records/s"
    peers: Sequence[Peer] = ALL
    # One is enough for the generator itself, and leaves the rest to the broker. A stock client gets two.
    threads: int = 1


MAIN = (
    Workload("produce-1", f"{SMALL} produce"),
    Workload("produce-16k", f"{BATCHES} produce", "MB/s", (*ALL, EPHEMERAL, TLS)),
    Workload("produce-lz4", f"{BATCHES} -codec=lz4 produce"),
    Workload("produce-900k", "-connections=2 -partitions=4 -records=900 -record-bytes=1000 produce", "MB/s"),
    Workload("produce-wide", "-connections=2 -partitions=64 -per-request=64 -records=10 produce"),
    Workload("fetch-1", "-connections=2 -partitions=4 fetch", "MB/s", (*UNSYNCED, OTTLA, KFAKE)),
    Workload("fetch-16k", "-connections=2 -partitions=4 -records=150 fetch", "MB/s", (*UNSYNCED, OTTLA, KFAKE, TLS)),
    Workload("commit", "-connections=8 commit", "commits/s"),
    Workload("round-trip", "round-trip", threads=2),
    Workload("transactions", "transactions", "transactions/s", threads=2),
    Workload("share", "-partitions=4 -records=150 share", peers=(*UNSYNCED, OTTLA, KFAKE), threads=2),
    Workload("compaction", "-records=1000 compaction", peers=(OTTLA, KAFKA)),
)
# These take paths that the main ones have warmed, so they get half the warm-up.
VARIATIONS = (
    *(
        Workload(f"produce-{codec}", f"{BATCHES} -codec={codec} produce", peers=UNSYNCED)
        for codec in ("gzip", "snappy", "zstd")
    ),
    Workload("produce-3k", "-connections=7 -partitions=21 -per-request=3 -records=9 -record-bytes=333 produce", "MB/s"),
    Workload("idle-consumers", f"{SMALL} -idle-consumers=1000 produce", peers=UNSYNCED),
    Workload("slow-reader", "-records=150 -partitions=4 -slow-reader fetch", "MB/s", UNSYNCED),
    Workload("read-committed", "-records=10 read-committed", "MB/s", UNSYNCED),
    Workload("time-lookup", "-records=150 time-lookup", "lookups/s", UNSYNCED),
    *(
        Workload(
            f"slow-sync-{count}", f"-in-flight=1 -partitions={count} -per-request={count} produce", peers=[SLOW_SYNC]
        )
        for count in (1, 16, 1000)
    ),
    Workload("slow-sync-producers", "-in-flight=1 -connections=64 -partitions=64 produce", peers=[SLOW_SYNC]),
    Workload("create-topics", "-partitions=3 create-topics", "topics/s", (OTTLA, SLOW_SYNC, KAFKA)),
    Workload("assign", "-partitions=10000 assign", "joins/s", [OTTLA]),
    # This is last because Kafka is busy deleting its partitions for long after.
    Workload("metadata", "-partitions=10000 metadata", "replies/s", UNSYNCED),
)
WORKLOADS = (*MAIN, *VARIATIONS)


@dataclass(frozen=True)
class Timing:
    warm_up_s: float
    trial_s: float
    trial_count: int


def median_trial(node: Node, workload: Workload, timing: Timing) -> dict[str, float]:
    warm_up_s = timing.warm_up_s if workload in MAIN else timing.warm_up_s / 2
    if node.peer.product != "kafka":
        warm_up_s = min(warm_up_s, NATIVE_WARM_UP_S)
    flags = [f"-warm-up={warm_up_s}s", f"-trial={timing.trial_s}s", f"-trials={timing.trial_count}"]
    trials = node.load([*flags, *workload.arguments.split()], workload.threads)
    for trial in trials:
        trial["rate"] = (trial["bytes"] / 1e6 if workload.unit == "MB/s" else trial["count"]) / trial["seconds"]
    return sorted(trials, key=lambda trial: trial["rate"])[len(trials) // 2]


def print_rows(workload: Workload, results: dict[Peer, dict[str, float]]) -> None:
    for peer, trial in results.items():
        ratios = [
            f"{figure(trial['rate'] / results[base]['rate'])}x" if base in results else ""
            for base in (KAFKA, KAFKA_SYNC)
        ]
        report.row(
            workload.name,
            peer.name,
            f"{figure(trial['rate'])} {workload.unit}",
            *ratios,
            figure(trial["cpu_seconds"] / trial["count"] * 1e6),
            figure(trial["p50_seconds"] * 1e3),
            figure(trial["p99_seconds"] * 1e3),
            figure(trial["peak_memory_kb"] * 1024 / 1e6),
        )


def run(site: Site, workloads: Sequence[Workload], timing: Timing) -> list[str]:
    """Prints a table, and returns what failed."""
    report.header(
        "workload", "broker", "rate", "to kafka", "to kafka-sync", "CPU µs each", "p50 ms", "p99 ms", "peak MB"
    )
    failures = []
    with ExitStack() as whole_run:
        # Kafka stays up, and so stays warm. The others start afresh, so that their memory is this workload's alone.
        kafkas: dict[Peer, Node] = {}
        for workload in workloads:
            results = {}
            for peer in site.chosen(workload.peers):
                with ExitStack() as this_workload:
                    if peer.product == "kafka" and peer not in kafkas:
                        kafkas[peer], _ = whole_run.enter_context(site.node(peer))
                    node = kafkas.get(peer) or this_workload.enter_context(site.node(peer))[0]
                    try:
                        results[peer] = median_trial(node, workload, timing)
                    except Failure as failure:
                        failures.append(f"{workload.name} on {peer.name}: {failure}")
            print_rows(workload, results)
    return failures
