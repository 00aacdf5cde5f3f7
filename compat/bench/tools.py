"""Stock tools from start to exit. Here the client is most of the work, so the broker's CPU time says the most."""

import time
from pathlib import Path

from compat.bench import report
from compat.bench.peers import KAFKA, OTTLA, Node, Site
from compat.bench.report import figure
from compat.harness import builds, check

RECORD_COUNT = 2_000_000
RECORD_BYTES = 100


def commands(node: Node, records: Path, topic: str) -> dict[str, tuple[list[str], str]]:
    """Each tool's command, and what it prints if it has handled every record."""
    java = ["java", "-Xmx512m", "-cp", builds.kafka_jars()]
    target = [f"--bootstrap-server={node.address}", f"--topic={topic}-java", f"--num-records={RECORD_COUNT}"]
    sizes = [f"--record-size={RECORD_BYTES}", "--throughput=-1"]
    kcat = [*builds.debian("kcat"), "-b", node.address, "-t", f"{topic}-kcat"]
    # By default librdkafka pauses for a second whenever its queue is full.
    reading = [
        "-C",
        "-c",
        str(RECORD_COUNT),
        "-X",
        f"queued.min.messages={RECORD_COUNT}",
        "-X",
        "queued.max.messages.kbytes=1000000",
    ]
    return {
        "ProducerPerformance": (
            [*java, "org.apache.kafka.tools.ProducerPerformance", *target, *sizes],
            f"{RECORD_COUNT} records sent",
        ),
        "ConsumerPerformance": ([*java, "org.apache.kafka.tools.ConsumerPerformance", *target], f" {RECORD_COUNT},"),
        "kcat, producing": ([*kcat, "-P", "-l", str(records)], ""),
        "kcat, consuming": ([*kcat, *reading, "-f", "."], "." * RECORD_COUNT),
    }


def run(site: Site) -> None:
    report.header("tool", "broker", "records/s", "CPU µs each")
    records = site.folder / "records"
    records.write_text(("x" * RECORD_BYTES + "\n") * RECORD_COUNT)
    for peer in site.chosen([OTTLA, KAFKA]):
        with site.node(peer) as (node, _):
            for topic in ("warm-up", "timed") if peer is KAFKA else ("timed",):
                for name, (command, proof) in commands(node, records, topic).items():
                    started_s, cpu_before_s = time.monotonic(), node.cpu_s()
                    check(proof in builds.output_of(command), f"{name} handled every record on {peer.name}")
                    rate, cpu_s = RECORD_COUNT / (time.monotonic() - started_s), node.cpu_s() - cpu_before_s
                    if topic == "timed":
                        report.row(name, peer.name, figure(rate), figure(cpu_s / RECORD_COUNT * 1e6))
