"""The broker under test: Ottla, or Apache Kafka to show that a scenario asks nothing that Kafka would not give."""

import json
import signal
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from compat.harness.process import ROOT, Command, Process

ADDRESS_PREFIX = "  address  "


class Broker:
    """One node on loopback. It keeps its address and its data from one start to the next."""

    def __init__(self, target: "Target", settings: Mapping[str, str], flags: Sequence[str] = ()) -> None:
        self._flags = flags
        self._target = target
        self._settings = settings
        self._folder = Path(tempfile.mkdtemp(prefix="broker-", dir=target.folder))
        self.port = 0
        self.process = self._launch()

    @property
    def address(self) -> str:
        return f"localhost:{self.port}"

    @property
    def console(self) -> str:
        """The URL of Ottla's HTTP port."""
        return [line.text for line in self.process.lines if line.text.startswith("  console  ")][-1].split()[1]

    def findings(self) -> list[str]:
        """The evidence of each of Ottla's findings."""
        with build_opener(ProxyHandler({})).open(f"{self.console}/api/findings") as response:
            return [finding["evidence"] for finding in json.load(response)["findings"]]

    def _launch(self) -> Process:
        settings = [f"--set={key}={value}" for key, value in self._settings.items()]
        command = [*self._target.command(self.port), "--data-dir", self._folder / "data", *settings, *self._flags]
        # A killed launcher cannot remove its temporary files, so they go where the runner will.
        return Process("the broker", command, self._folder / "broker.log", {"TMPDIR": str(self._folder)})

    def wait_until_ready(self) -> None:
        if not self.port:
            self.port = int(self.process.expect(ADDRESS_PREFIX).text.split()[1].rpartition(":")[2])

    def kill(self) -> None:
        self.process.kill(signal.SIGKILL)

    def start(self) -> None:
        """Starts again after `kill`."""
        self.process = self._launch()
        self.process.expect(ADDRESS_PREFIX)


@dataclass
class Target:
    """Which broker to run. `ottla` is the path of its binary, or None for Kafka."""

    folder: Path
    ottla: Path | None
    strict: bool = False
    _shared: Broker | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def command(self, port: int) -> Command:
        if self.ottla is None:
            return [ROOT / "scripts" / "kafka", "serve", f"--port={port}"]
        return [self.ottla, "serve", f"--listen=localhost:{port}", *(["--strict"] if self.strict else [])]

    def shared_broker(self) -> Broker:
        with self._lock:
            self._shared = self._shared or Broker(self, {})
            self._shared.wait_until_ready()
            return self._shared
