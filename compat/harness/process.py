"""Child processes that are talked to line by line, and that never outlive the runner."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Long enough for a JVM on an overloaded machine, and for Kafka's 45 s session timeout. Only a failure waits it out.
PATIENCE_S = 180.0
MAX_SHOWN_LINE_LENGTH = 300

Command = Sequence[str | Path]


class Failure(Exception):
    """A promise of a scenario does not hold."""


@dataclass(frozen=True)
class Line:
    text: str
    arrived_s: float


class Process:
    """A program and its children. Its stdout is kept in `lines`; stdout and stderr both go to the file `log`."""

    def __init__(self, name: str, command: Command, log: Path, environment: Mapping[str, str] | None = None) -> None:
        self.name = name
        self.log = log
        self.lines: list[Line] = []
        self.expected_to_run = True
        self._next_line = 0
        self._output_ended = False
        self._changed = threading.Condition()
        with log.open("ab") as errors:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=log.parent,
                env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1", **(environment or {})},
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        self.pid = self._child.pid
        _running.add(self)
        threading.Thread(target=self._read_output, daemon=True).start()

    def _read_output(self) -> None:
        assert self._child.stdout
        with self._child.stdout as output, self.log.open("a", buffering=1) as log:
            for text in output:
                log.write(text)
                with self._changed:
                    self.lines.append(Line(text.rstrip("\n"), time.monotonic()))
                    self._changed.notify_all()
        with self._changed:
            self._output_ended = True
            self._changed.notify_all()

    def send(self, line: str) -> None:
        assert self._child.stdin
        try:
            self._child.stdin.write(line + "\n")
            self._child.stdin.flush()
        except BrokenPipeError:
            raise Failure(f"{self.name} has ended") from None

    def expect(self, prefix: str, timeout_s: float = PATIENCE_S) -> Line:
        """Waits for a line that starts with `prefix` and comes after the line last expected."""
        deadline = time.monotonic() + timeout_s
        with self._changed:
            while True:
                while self._next_line < len(self.lines):
                    line = self.lines[self._next_line]
                    self._next_line += 1
                    if line.text.startswith(prefix):
                        return line
                if self._output_ended:
                    raise Failure(f"{self.name} ended without printing {prefix!r}")
                if not self._changed.wait(deadline - time.monotonic()):
                    raise Failure(f"{self.name} did not print {prefix!r} within {timeout_s:.0f} s")

    def has_ended(self) -> bool:
        return self._output_ended

    def wait(self, timeout_s: float = PATIENCE_S) -> int:
        """Closes stdin, waits for the program to end, and returns its exit status."""
        self.expected_to_run = False
        assert self._child.stdin
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        with self._changed:
            if not self._changed.wait_for(self.has_ended, timeout_s):
                raise Failure(f"{self.name} did not end within {timeout_s:.0f} s")
        status = self._child.wait()
        _running.discard(self)
        return status

    def finish(self, timeout_s: float = PATIENCE_S) -> list[str]:
        """Like `wait`, but requires success and returns the lines of stdout."""
        if status := self.wait(timeout_s):
            raise Failure(f"{self.name} ended with status {status}")
        return [line.text for line in self.lines]

    def kill(self, number: signal.Signals = signal.SIGKILL) -> int:
        """Signals the program and its children, and returns its exit status."""
        self.expected_to_run = False
        # Once the child is reaped, its id may belong to a stranger.
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)
        return self.wait()

    def tail(self, line_count: int = 60) -> str:
        lines = self.log.read_text(errors="replace").splitlines()[-line_count:]
        return "\n".join([f"---- {self.name} ----", *(line[:MAX_SHOWN_LINE_LENGTH] for line in lines)])


_running: set[Process] = set()


def kill_all() -> None:
    while _running:
        _running.pop().kill()
