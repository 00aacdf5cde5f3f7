"""Small applications on librdkafka, and the broker's JSON API."""

# What it imports is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import json
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from confluent_kafka import Consumer, Producer

ADDRESS, CONSOLE = sys.argv[1:3]


def api(path: str, body: object = None) -> Any:
    request = Request(f"{CONSOLE}/api/{path}", None if body is None else json.dumps(body).encode())
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def wait_until(what: str, condition: Callable[[], Any], timeout_s: float = 90) -> Any:
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return value


def settings(client_id: str, **more: object) -> dict[str, Any]:
    named = {key.replace("_", "."): value for key, value in more.items()}
    return {"bootstrap.servers": ADDRESS, "client.id": client_id, "log_level": 0, **named}


def producer(client_id: str, **more: object) -> Producer:
    return Producer(settings(client_id, **more))


class Worker(threading.Thread):
    """A consumer that polls until it is closed, and takes `work_s` over each record."""

    def __init__(self, client_id: str, group: str, topic: str, work_s: float = 0, **more: object) -> None:
        super().__init__(daemon=True)
        self.consumer = Consumer(settings(client_id, group_id=group, auto_offset_reset="earliest", **more))
        self.consumer.subscribe([topic])
        self.work_s = work_s
        self.closing = threading.Event()
        self.start()

    def run(self) -> None:
        while not self.closing.is_set():
            record = self.consumer.poll(0.02)
            if record and not record.error():
                self.closing.wait(self.work_s)
        self.consumer.close()

    def close(self) -> None:
        self.closing.set()
        self.join()
