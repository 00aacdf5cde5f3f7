"""Times produce, consume, dump and load beside kcat. Give the runner a release build with --ottla."""

import os
import random
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from compat.cli.commands import ottla
from compat.harness import Run, builds, check_equal

RECORDS = 2_000_000
PARTITIONS = 6
ROUNDS = 5


def timed(command: list[str], source: Path, sink: Path) -> tuple[float, float]:
    """Elapsed seconds, and the client's processor seconds."""
    with source.open("rb") as stdin, sink.open("wb") as stdout:
        started = time.monotonic()
        child = subprocess.Popen(command, stdin=stdin, stdout=stdout)
        _, status, usage = os.wait4(child.pid, 0)
        elapsed_s = time.monotonic() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    check_equal(child.returncode, 0, f"the status of {command}")
    return elapsed_s, usage.ru_utime + usage.ru_stime


def timings(run: Run) -> None:
    address = run.broker().address
    lines, dump, output, nothing = run.folder / "lines", run.folder / "dump", run.folder / "output", Path(os.devnull)
    generator = random.Random(1)
    with lines.open("w") as file:
        file.writelines(f"{number:08}:{generator.randbytes(50).hex()}\n" for number in range(RECORDS))

    def own(arguments: str) -> list[str]:
        return [str(run.ottla()), *arguments.split(), "-b", address]

    def kcat(arguments: str) -> list[str]:
        return [*builds.debian("kcat"), "-q", "-b", address, "-t", "timed", *arguments.split()]

    # By default librdkafka pauses for a second whenever its queue is full, and waits half a second at the end.
    tuned = "-X queued.min.messages=10000000 -X queued.max.messages.kbytes=1000000 -X fetch.wait.max.ms=10"
    # Each with its stdin and stdout. One that has input writes, and gets an empty topic.
    steps = {
        "kcat -P": (kcat("-P -K : -X enable.idempotence=true"), lines, output),
        "ottla produce": (own("produce timed -k :"), lines, output),
        "kcat -C": (kcat("-C -e -K :"), nothing, output),
        "kcat -C, tuned": (kcat(f"-C -e -K : {tuned}"), nothing, output),
        "ottla consume": (own("consume timed -k :"), nothing, output),
        "kcat -C -J, tuned": (kcat(f"-C -e -J {tuned}"), nothing, output),
        "ottla dump": (own("dump"), nothing, dump),
        "ottla load": (own("load"), dump, output),
    }
    results = defaultdict(list)
    for _ in range(ROUNDS):
        for name, (command, source, sink) in steps.items():
            if source != nothing:
                ottla(run.ottla(), address, "topics delete timed --if-exists")
                ottla(run.ottla(), address, f"topics create timed -p {PARTITIONS}")
            results[name].append(timed(command, source, sink))
            if source != nothing:
                check_equal(
                    ottla(run.ottla(), address, "topics list").split()[-1], str(RECORDS), f"records after {name}"
                )
            elif "-J" not in name and sink == output:
                check_equal(output.stat().st_size, lines.stat().st_size, f"the size of what {name} printed")
    print(f"{RECORDS} records, {PARTITIONS} partitions, medians of {ROUNDS}")
    for name, samples in results.items():
        elapsed_s, processor_s = map(statistics.median, zip(*samples, strict=True))
        print(f"{name:20}{elapsed_s:6.2f} s {processor_s:6.2f} s of processor")
