"""One run of a scenario: it owns what the scenario starts, and ends it all afterwards."""

import os
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from compat.harness.broker import Broker, Target
from compat.harness.process import PATIENCE_S, Command, Failure, Process

POLL_INTERVAL_S = 0.02

T = TypeVar("T")


def check(condition: object, promise: str) -> None:
    if not condition:
        raise Failure(f"not true: {promise}")


def check_equal(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise Failure(f"{what}:\n  expected {expected!r:.2000}\n  but got  {actual!r:.2000}")


class Run:
    def __init__(self, name: str, target: Target) -> None:
        self.name = name
        self.folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=target.folder))
        self.on_kafka = target.ottla is None
        self._target = target
        self._programs: list[Process] = []
        self._last_actions: list[Callable[[], object]] = []
        self._own_brokers: list[Broker] = []
        self._shared_brokers: list[Broker] = []

    def ottla(self) -> Path:
        """The binary under test, for a scenario that is `ottla_only`."""
        assert self._target.ottla
        return self._target.ottla

    def with_ottla_on_path(self) -> dict[str, str]:
        """An environment in which `ottla` is the binary under test."""
        (self.folder / "bin").mkdir()
        (self.folder / "bin" / "ottla").symlink_to(self.ottla())
        return {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def at_close(self, action: Callable[[], object]) -> None:
        self._last_actions.append(action)

    def broker(
        self, settings: Mapping[str, str] | None = None, *, private: bool = False, flags: Sequence[str] = ()
    ) -> Broker:
        """A ready broker. Ask for a private one in order to kill it.

        Kafka is slow to start, so scenarios share one unless they give settings or ask for a private one. They keep
        apart by putting `name` in their topics and groups.
        """
        if self.on_kafka and not settings and not private and not flags:
            self._shared_brokers = [self._target.shared_broker()]
            return self._shared_brokers[0]
        broker = Broker(self._target, settings or {}, flags)
        self._own_brokers.append(broker)
        broker.wait_until_ready()
        return broker

    def start(self, name: str, command: Command, environment: Mapping[str, str] | None = None) -> Process:
        """Starts a program in `folder`."""
        process = Process(name, command, self.folder / f"{len(self._programs)}.log", environment)
        self._programs.append(process)
        return process

    def wait_until(self, what: str, condition: Callable[[], T | None], timeout_s: float = PATIENCE_S) -> T:
        """Returns the first true value of `condition`. Fails at once if a program or a broker ends unasked."""
        deadline = time.monotonic() + timeout_s
        while True:
            ended = self._ended_unasked()
            if value := condition():
                return value
            if ended:
                raise Failure(f"{ended[0].name} ended before {what}")
            if time.monotonic() > deadline:
                raise Failure(f"waited {timeout_s:.0f} s in vain until {what}")
            time.sleep(POLL_INTERVAL_S)

    def attempt(self, action: Callable[["Run"], object]) -> str | None:
        """Returns None if the action succeeds and the brokers survive it, and otherwise the logs and the cause."""
        try:
            action(self)
            ended = self._ended_unasked()
            check(all(broker.process not in ended for broker in self._own_brokers), "the broker is still running")
        except Exception as error:
            cause = str(error) if isinstance(error, Failure) else traceback.format_exc()
            logs = [process.tail() for process in self._processes()]
            return "\n".join([*logs, f"---- {self.name} failed ----", cause, ""])
        return None

    def close(self) -> None:
        for process in [*self._programs, *(broker.process for broker in self._own_brokers)]:
            process.kill()
        for action in self._last_actions:
            action()

    def _processes(self) -> list[Process]:
        return [*self._programs, *(broker.process for broker in [*self._own_brokers, *self._shared_brokers])]

    def _ended_unasked(self) -> list[Process]:
        return [process for process in self._processes() if process.expected_to_run and process.has_ended()]


@dataclass(frozen=True)
class Scenario:
    name: str
    play: Callable[[Run], None]
    # False for one that runs only when named, because it is too slow or too sensitive to load for every change.
    by_default: bool = True
    # True for one that tests Ottla's own command line or image, and so has no meaning under --kafka.
    ottla_only: bool = False
