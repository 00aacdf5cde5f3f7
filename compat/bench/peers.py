"""The brokers that are measured, and how each is started."""

import json
import re
import shutil
import signal
import socket
import struct
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from compat.harness import Failure, Process, builds
from compat.harness.process import PATIENCE_S, ROOT

HERE = Path(__file__).parent
KAFKA_SETTINGS = (
    # As in Kafka's own image.
    "group.initial.rebalance.delay.ms=0",
    # Each trial's files go at once, and not a minute later in another trial.
    "log.segment.delete.delay.ms=100",
    "log.initial.task.delay.ms=0",
)
# Compaction is timed without the pause before it.
QUICK_CLEANER = "--set=log.cleaner.backoff.ms=50"


@dataclass(frozen=True)
class Peer:
    name: str
    product: str
    flags: tuple[str, ...] = ()
    slow_syncs: bool = False


NO_SYNC = Peer("ottla-no-sync", "ottla", ("--no-sync",))
OTTLA = Peer("ottla", "ottla")
EPHEMERAL = Peer("ottla-ephemeral", "ottla", ("--ephemeral",))
TLS = Peer("ottla-tls", "ottla", ("--no-sync", "--tls"))
SLOW_SYNC = Peer("ottla-slow-sync", "ottla", slow_syncs=True)
KAFKA = Peer("kafka", "kafka")
KAFKA_SYNC = Peer("kafka-sync", "kafka", ("--set=log.flush.interval.messages=1",))
KFAKE = Peer("kfake", "kfake")
PEERS = (NO_SYNC, OTTLA, EPHEMERAL, TLS, SLOW_SYNC, KAFKA, KAFKA_SYNC, KFAKE)


@cache
def go_program(name: str) -> list[str]:
    return builds.go(HERE / name)


@cache
def slow_sync_library() -> Path:
    source = HERE / "slow_sync.c"
    compiler = ["cc", "-shared", "-fPIC", str(source), "-o"]
    return builds.cached("slow-sync", [source], lambda folder: builds.output_of([*compiler, folder / "so"])) / "so"


class Node:
    """A broker process with a port and a folder, which it keeps from one start to the next."""

    def __init__(self, peer: Peer, ottla: Path, folder: Path) -> None:
        self.peer = peer
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port: int = listener.getsockname()[1]
        self.address = f"localhost:{self.port}"
        self.pid = 0
        data = [] if "--ephemeral" in peer.flags else [f"--data-dir={folder / 'data'}"]
        flags = [*data, QUICK_CLEANER, *peer.flags]
        match peer.product:
            case "ottla":
                self._command = [str(ottla), "serve", f"--listen={self.address}", *flags]
            case "kafka":
                launcher = [str(ROOT / "scripts" / "kafka"), "serve", "--tuned", f"--port={self.port}"]
                self._command = [*launcher, *flags, *(f"--set={each}" for each in KAFKA_SETTINGS)]
            case _:
                self._command = [*go_program("kfake"), str(self.port)]
        self._environment = {"TMPDIR": str(folder), "LD_PRELOAD": str(slow_sync_library()) if peer.slow_syncs else ""}

    def start(self) -> float:
        """Returns the seconds from starting the process to its first Metadata reply that lists a broker."""
        started_s = time.monotonic()
        self._process = Process(self.peer.name, self._command, self.folder / "broker.log", self._environment)
        while not (self._process.expect("  address") if self.peer is TLS else self._serves_metadata()):
            waited_s = time.monotonic() - started_s
            if self._process.has_ended() or waited_s > PATIENCE_S:
                raise Failure(f"{self.peer.name} did not start:\n{self._process.tail()}")
            time.sleep(waited_s / 100)
        ready_s = time.monotonic()
        is_kafka = self.peer.product == "kafka"
        self.pid = int(self._process.expect("  process").text.split()[1]) if is_kafka else self._process.pid
        return ready_s - started_s

    def _serves_metadata(self) -> bool:
        request = struct.pack(">ihhihi", 14, 3, 1, 0, -1, 0)
        with suppress(ConnectionError), socket.socket() as connection:
            connection.connect(("127.0.0.1", self.port))
            connection.sendall(request)
            return any(connection.recv(12, socket.MSG_WAITALL)[8:])
        return False

    def kill(self, number: signal.Signals = signal.SIGKILL) -> None:
        self._process.kill(number)

    def http_address(self) -> str:
        return self._process.expect("  console").text.split("//")[1].split()[0]

    def cpu_s(self) -> float:
        # This is the id that clock_getcpuclockid gives on Linux.
        return time.clock_gettime(~self.pid << 3 | 2)

    def memory_bytes(self, field: str) -> int:
        return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) * 1024

    def load(self, arguments: Sequence[str], threads: int = 1) -> list[dict[str, float]]:
        """Runs the load generator, and gives each trial's figures."""
        generator = ["env", f"GOMAXPROCS={threads}", "GOGC=400", *go_program("load")]
        trust = [f"-tls-authority={self.folder}/data/tls/ca.pem"] if self.peer is TLS else []
        output = builds.output_of([*generator, *trust, f"-address={self.address}", f"-pid={self.pid}", *arguments])
        return [json.loads(line) for line in output.splitlines()]


@dataclass(frozen=True)
class Site:
    """What a run's nodes share: Ottla's binary, the folder that their own go in, and the peers that were asked for."""

    ottla: Path
    folder: Path
    only: Sequence[str]

    def chosen(self, peers: Sequence[Peer]) -> list[Peer]:
        return [peer for peer in peers if not self.only or peer.name in self.only]

    @contextmanager
    def node(self, peer: Peer) -> Iterator[tuple[Node, float]]:
        """A started node on a new folder, and the seconds that its start took."""
        node = Node(peer, self.ottla, Path(tempfile.mkdtemp(dir=self.folder)))
        try:
            yield node, node.start()
        finally:
            node.kill()
            shutil.rmtree(node.folder)
