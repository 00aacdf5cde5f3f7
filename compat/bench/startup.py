"""How soon a broker answers after it is started, and how much memory it then holds."""

import signal
import time
from statistics import median

from compat.bench import report
from compat.bench.peers import EPHEMERAL, KAFKA, KFAKE, NO_SYNC, OTTLA, SLOW_SYNC, Node, Site
from compat.bench.report import figure

START_COUNT = 21
IDLE_S = 1
FILL = ["-connections=4", "-partitions=8", "-records=150", "fill"]


def restart_ms(node: Node, stop: signal.Signals) -> str:
    starts_s = []
    for _ in range(START_COUNT):
        node.kill(stop)
        starts_s.append(node.start())
    return figure(median(starts_s) * 1e3)


def run(site: Site) -> None:
    report.header("broker", "new folder, ms", "1 GB, killed", "1 GB, stopped", "idle MB", "of it, private")
    for peer in site.chosen([OTTLA, NO_SYNC, EPHEMERAL, SLOW_SYNC, KAFKA, KFAKE]):
        starts_s = []
        for _ in range(0 if peer is KAFKA else START_COUNT - 1):
            with site.node(peer) as (_, start_s):
                starts_s.append(start_s)
        with site.node(peer) as (node, start_s):
            time.sleep(IDLE_S)
            idle_mb = [figure(node.memory_bytes(field) / 1e6) for field in ("VmRSS", "RssAnon")]
            restarts = ["", ""]
            if peer in (OTTLA, NO_SYNC):
                node.load(FILL)
                restarts = [restart_ms(node, stop) for stop in (signal.SIGKILL, signal.SIGTERM)]
        report.row(peer.name, figure(median([*starts_s, start_s]) * 1e3), *restarts, *idle_mb)
