"""Runs the `ottla` program, and reaches its test controls over HTTP."""

import base64
import json
import os
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

STOP_TIMEOUT_S = 10
CONTROL_TIMEOUT_S = 120


class OttlaError(Exception):
    """The broker could not start, or refused a control. The message gives the cause and the fix."""


@dataclass(frozen=True)
class FaultStatus:
    """A fault in force, with how many requests it has struck."""

    id: int
    api: str
    hits: int


@dataclass(frozen=True)
class Finding:
    """Something that the doctor has noticed about the broker's clients."""

    kind: str
    evidence: str
    fix: str


class Broker:
    """A broker on free ports that keeps nothing. Close it, or use it in a `with` block.

    `topics` gives each topic's partition count, `settings` are Kafka's broker properties, `load` is a file that
    `ottla dump` wrote, and `flags` are any other arguments of `ottla serve`. Durations are in seconds. If the broker
    demands a login, the controls use `login`, which is a name and a password.
    """

    #: The value for a client's `bootstrap.servers`.
    bootstrap_servers: str
    #: Where the console and the JSON API are.
    http_url: str

    def __init__(
        self,
        *flags: str,
        topics: Mapping[str, int] | None = None,
        brokers: int = 1,
        settings: Mapping[str, object] | None = None,
        load: str | os.PathLike[str] | None = None,
        login: tuple[str, str] | None = None,
    ) -> None:
        given = {flag.partition("=")[0] for flag in flags}
        defaults = {
            "--listen": "--listen=localhost:0",
            "--http": "--http=localhost:0",
            "--brokers": f"--brokers={brokers}",
            "--data-dir": "--ephemeral",
        }
        command = [
            *(str(_program()), "serve", "--json", "--exit-with-parent", "--test-controls"),
            *(default for flag, default in defaults.items() if flag not in given),
            *(f"--topic={name}:{partitions}" for name, partitions in (topics or {}).items()),
            *(f"--set={key}={value}" for key, value in (settings or {}).items()),
            *([] if load is None else ["--load", os.fspath(load)]),
            *flags,
        ]
        self._folder = tempfile.TemporaryDirectory(prefix="ottla-")
        self._log = Path(self._folder.name, "log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            self._process.wait()
            message = self.log().strip()
            self.close()
            raise OttlaError(message)
        ready = json.loads(line)
        self.bootstrap_servers, self.http_url = ready["bootstrap_servers"], ready["http"]
        # The broker is on this machine, whatever proxy the environment names.
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        if login is not None:
            self._opener.addheaders = [
                ("Authorization", f"Basic {base64.b64encode(':'.join(login).encode()).decode()}")
            ]

    def __enter__(self) -> "Broker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the broker."""
        with self._folder, self._process:
            self._process.terminate()
            try:
                self._process.wait(STOP_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def log(self) -> str:
        """What the broker has logged so far."""
        return self._log.read_text("utf-8", "replace")

    def findings(self) -> list[Finding]:
        """What `ottla doctor` would list."""
        found = self._call("GET", "findings")["findings"]
        return [Finding(each["kind"], each["evidence"], each["fix"]) for each in found]

    def rebalances(self, group: str) -> list[dict[str, Any]]:
        """The entries of `ottla groups explain --json`, oldest first."""
        return list(self._call("GET", "groups", group, "explain")["rebalances"])

    def add_fault(
        self,
        api: str,
        *,
        topic: str | None = None,
        group: str | None = None,
        client_id: str | None = None,
        error: str | None = None,
        delay: float | timedelta | None = None,
        drop: Literal["request", "response"] | None = None,
        times: int | None = None,
        probability: float | None = None,
        seed: int = 0,
    ) -> FaultStatus:
        """Makes matching requests fail with `error`, wait for `delay`, or lose what `drop` names."""
        only = {"topic": topic, "group": group, "client_id": client_id}
        effect = {"error": error, "delay_ms": None if delay is None else _milliseconds(delay), "drop": drop}
        return _status(
            self._call("POST", "faults", api=api, times=times, probability=probability, seed=seed, **only, **effect)
        )

    def faults(self) -> list[FaultStatus]:
        """The faults in force, oldest first."""
        return [_status(each) for each in self._call("GET", "faults")]

    def clear_faults(self) -> None:
        """Removes every fault."""
        self._call("DELETE", "faults")

    def stop_node(self, node: int) -> None:
        """Closes a node's connections, and hands its partitions and groups to other nodes."""
        self._call("POST", "cluster", "nodes", str(node), "stop")

    def start_node(self, node: int) -> None:
        """Starts a stopped node."""
        self._call("POST", "cluster", "nodes", str(node), "start")

    def move_leader(self, topic: str, partition: int, node: int) -> None:
        """Makes another replica the leader of a partition, in a new epoch."""
        self._call("POST", "cluster", "leader", topic=topic, partition=partition, node=node)

    def move_coordinator(self, id: str, node: int) -> None:
        """Makes another node the coordinator of a group or a transactional id."""
        self._call("POST", "cluster", "coordinator", id=id, node=node)

    def rebalance(self, group: str) -> None:
        """Starts a rebalance."""
        self._call("POST", "groups", group, "rebalance")

    def evict(self, group: str, member: str) -> int:
        """Removes the members that have `member` as their member id, instance id or client id, and counts them."""
        return int(self._call("POST", "groups", group, "evict", member=member)["evicted"])

    def advance_clock(
        self, clock: Literal["retention", "sessions", "transactions"], duration: float | timedelta
    ) -> None:
        """Lets time pass for one kind of deadline, and returns once the consequences have happened."""
        self._call("POST", "clock", "advance", clock=clock, duration_ms=_milliseconds(duration))

    def compact(self, topic: str) -> None:
        """Compacts a topic now."""
        self._call("POST", "topics", topic, "compact")

    def reset(self) -> None:
        """Deletes everything but the snapshots, makes the starting topics again, and closes every connection."""
        self._call("POST", "reset")

    def save_snapshot(self, name: str) -> None:
        """Saves topics, records, configs and offsets under a name."""
        self._call("POST", "snapshots", name, "save")

    def restore_snapshot(self, name: str) -> None:
        """Swaps the whole state for a snapshot's, and closes every connection."""
        self._call("POST", "snapshots", name, "restore")

    def _call(self, method: str, /, *path: str, **body: object) -> Any:
        url = "/".join([self.http_url, "api", *(quote(part, safe="") for part in path)])
        request = urllib.request.Request(url, json.dumps(body).encode() if body else None, method=method)
        try:
            with self._opener.open(request, timeout=CONTROL_TIMEOUT_S) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            with refusal:
                raise OttlaError(json.load(refusal)["error"]) from None


def _program() -> Path:
    """The one that was installed with this package, whether or not it is on the PATH."""
    files = distribution("ottla").files or []
    return next(Path(file.locate()) for file in files if file.name in ("ottla", "ottla.exe"))


def _milliseconds(duration: float | timedelta) -> int:
    return round(1000 * (duration.total_seconds() if isinstance(duration, timedelta) else duration))


def _status(fault: Mapping[str, Any]) -> FaultStatus:
    return FaultStatus(fault["id"], fault["api"], fault["hits"])
