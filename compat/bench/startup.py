"""How soon a broker answers after it is started, and how much memory it then holds."""

import time
from statistics import median

from compat.bench import report
from compat.bench.peers import EPHEMERAL, KAFKA, KFAKE, NO_SYNC, OTTLA, SLOW_SYNC, Site
from compat.bench.report import figure

START_COUNT = 21
IDLE_S = 1
FILL = ["-connections=4", "-partitions=8", "-records=150", "fill"]


def run(site: Site) -> None:
    report.header("broker", "start ms", "with 1 GB ms", "idle MB")
    for peer in site.chosen([OTTLA, NO_SYNC, EPHEMERAL, SLOW_SYNC, KAFKA, KFAKE]):
        count = 1 if peer is KAFKA else START_COUNT
        fresh_s, stored_s = [], []
        for _ in range(count):
            with site.node(peer) as (_, start_s):
                fresh_s.append(start_s)
        with site.node(peer) as (node, _):
            time.sleep(IDLE_S)
            idle_bytes = node.resident_bytes()
            if peer in (OTTLA, KAFKA):
                node.load(FILL)
                for _ in range(count):
                    node.kill()
                    stored_s.append(node.start())
        stored = figure(median(stored_s) * 1e3) if stored_s else ""
        report.row(peer.name, figure(median(fresh_s) * 1e3), stored, figure(idle_bytes / 1e6))
