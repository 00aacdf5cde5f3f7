"""Measures Ottla, Apache Kafka and kfake side by side, and prints Markdown tables.

docs/performance.md gives the method. Needs Linux, Rust, Go, and Java with Maven.
The brokers' data goes in $TMPDIR, which should be on a real disk.
"""

import argparse
import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

from compat.bench import rates, snapshots, startup, tools, waits
from compat.bench.peers import PEERS, Site
from compat.harness import Failure, process
from compat.harness.runner import abandon, build_ottla

SECTIONS = {"startup": startup.run, "snapshots": snapshots.run, "waits": waits.run, "tools": tools.run}


def parse_options() -> argparse.Namespace:
    names = [*SECTIONS, *(workload.name for workload in rates.WORKLOADS)]
    peers = [peer.name for peer in PEERS]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--peer", action="append", default=[], choices=peers, help="a broker to measure (default: all)")
    parser.add_argument("--ottla", type=Path, metavar="BINARY", help="default: build and use the release binary")
    parser.add_argument("--warm-up", type=float, default=10, metavar="SECONDS", help="for each workload (default: 10)")
    parser.add_argument("--trial", type=float, default=1, metavar="SECONDS", help="the length of a trial (default: 1)")
    parser.add_argument("--trials", type=int, default=5, metavar="N", help="the median one counts (default: 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"nothing is named {unknown[0]!r}; choose from {', '.join(names)}")
    if options.trials < 1 or options.trial <= 0:
        parser.error("--trials and --trial must be above 0")
    if options.ottla and not options.ottla.is_file():
        parser.error(f"{options.ottla} is not a program")
    options.names = options.names or names
    return options


def main() -> int:
    options = parse_options()
    ottla = (options.ottla or build_ottla("release")).resolve()
    failures = []
    with tempfile.TemporaryDirectory(prefix="ottla-bench-") as folder:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, partial(abandon, Path(folder)))
        site = Site(ottla, Path(folder), options.peer)
        try:
            for name, section in SECTIONS.items():
                if name in options.names:
                    section(site)
            if workloads := [workload for workload in rates.WORKLOADS if workload.name in options.names]:
                failures += rates.run(site, workloads, rates.Timing(options.warm_up, options.trial, options.trials))
        except Failure as failure:
            failures.append(str(failure))
        finally:
            process.kill_all()
    for cause in failures:
        print(f"error: {cause}", file=sys.stderr)
    return 1 if failures else 0
