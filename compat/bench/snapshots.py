"""How long the test controls take to save, reset and restore a fixture: 10 topics of 3 partitions, 10,000 records."""

import json
import time
from dataclasses import replace
from http.client import HTTPConnection
from statistics import median

from compat.bench import report
from compat.bench.peers import EPHEMERAL, OTTLA, Node, Site
from compat.bench.report import figure
from compat.harness import check, check_equal

TOPIC_COUNT = 10
REPEAT_COUNT = 11
# Each step, and the number of topics that it leaves.
STEPS = {"snapshots/fixture/save": TOPIC_COUNT, "reset": 0, "snapshots/fixture/restore": TOPIC_COUNT}


def request(connection: HTTPConnection, method: str, path: str) -> bytes:
    connection.request(method, f"/api/{path}", headers={"Content-Type": "application/json"})
    reply = connection.getresponse()
    body = reply.read()
    check(reply.status < 300, f"{path} succeeds, but it gave {body!r}")
    return body


def measure(node: Node) -> list[float]:
    for _ in range(TOPIC_COUNT):
        node.load(["-partitions=3", "-per-request=3", "-records=334", "-in-flight=1", "-fill-bytes=1", "fill"])
    connection = HTTPConnection(node.http_address())
    times_s: dict[str, list[float]] = {step: [] for step in STEPS}
    for _ in range(REPEAT_COUNT):
        for step, topic_count in STEPS.items():
            started_s = time.monotonic()
            request(connection, "POST", step)
            times_s[step].append(time.monotonic() - started_s)
            check_equal(
                json.loads(request(connection, "GET", "topics"))["total"], topic_count, f"the topics after {step}"
            )
    return [median(each) for each in times_s.values()]


def run(site: Site) -> None:
    report.header("broker", "save, ms", "reset, ms", "restore, ms")
    for peer in site.chosen([OTTLA, EPHEMERAL]):
        with site.node(replace(peer, flags=(*peer.flags, "--test-controls"))) as (node, _):
            report.row(peer.name, *(figure(time_s * 1e3) for time_s in measure(node)))
