"""Turns the round's commands into runs of kcat, whose command is in $KCAT."""

import os
import re
import shlex
import subprocess
import sys
import threading
from collections.abc import Iterable, Sequence

from compat.round.program import Headers, Program, say


def report_assignments(log: Iterable[str]) -> None:
    for line in log:
        sys.stderr.write(line)
        if change := re.search(r"rebalanced .*: (assigned|revoked): (.*)", line):
            say("owns", *(re.findall(r"\[(\d+)\]", change[2]) if change[1] == "assigned" else []))


def relay(lines: Iterable[str]) -> None:
    for line in lines:
        say(line.rstrip())


class Kcat(Program):
    def command(self, *arguments: str) -> list[str]:
        return [*shlex.split(os.environ["KCAT"]), "-b", self.address, *arguments]

    def create(self, partition_count: int) -> None:
        # kcat has no admin calls. Asking for a topic's metadata makes the broker create it, with num.partitions.
        ask = self.command("-L", "-t", self.topic, "-m", "60", "-X", "allow.auto.create.topics=true")
        subprocess.run(ask, stdout=sys.stderr, check=True)

    def produce(self, codec: str, headers: Headers, records: Sequence[tuple[bytes, bytes]]) -> None:
        options = [f"-H{name}={value.decode()}" for name, value in headers]
        produce = self.command("-P", "-t", self.topic, "-K:", "-X", f"compression.type={codec}", *options)
        subprocess.run(produce, input=b"".join(b"%s:%s\n" % record for record in records), check=True)

    def consume(self, stop: threading.Event) -> None:
        # kcat cannot commit each record, so it commits often.
        settings = ["-X", "auto.offset.reset=earliest", "-X", "auto.commit.interval.ms=100"]
        consume = self.command(*settings, "-u", "-f", "record %p %o %k %s %h\n", "-G", self.group, self.topic)
        pipe = subprocess.PIPE
        with subprocess.Popen(consume, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True) as kcat:
            readers = [
                threading.Thread(target=relay, args=[kcat.stdout]),
                threading.Thread(target=report_assignments, args=[kcat.stderr]),
            ]
            for reader in readers:
                reader.start()
            while kcat.poll() is None and not stop.wait(0.05):
                pass
            kcat.terminate()
            for reader in readers:
                reader.join()
        if kcat.returncode or not stop.is_set():
            sys.exit(f"kcat ended with status {kcat.returncode}")


if __name__ == "__main__":
    Kcat(sys.argv[1:]).serve()
