"""The command loop of the Python programs. driver.py describes the commands."""

import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

Headers = Sequence[tuple[str, bytes]]


class Program(ABC):
    def __init__(self, arguments: Sequence[str]) -> None:
        self.address, self.topic, self.group, *settings = arguments
        self.settings = dict(setting.split("=", 1) for setting in settings)

    @abstractmethod
    def create(self, partition_count: int) -> None: ...

    @abstractmethod
    def produce(self, codec: str, headers: Headers, records: Sequence[tuple[bytes, bytes]]) -> None: ...

    @abstractmethod
    def consume(self, stop: threading.Event) -> None: ...

    def serve(self) -> None:
        say("ready")
        for line in sys.stdin:
            match line.split():
                case ["create", partition_count]:
                    self.create(int(partition_count))
                    say("created")
                case ["produce", codec, headers, *records]:
                    named = [(name.decode(), value) for name, value in split_pairs(headers.split(","), b"=")]
                    self.produce(codec, named, split_pairs(records, b":"))
                    say("produced")
                case ["consume"]:
                    self.consume(next_line_event())
                    say("closed")
                case _:
                    sys.exit(f"unknown command {line!r}")


def split_pairs(pairs: Iterable[str], separator: bytes) -> list[tuple[bytes, bytes]]:
    return [pair.encode().partition(separator)[::2] for pair in pairs]


def next_line_event() -> threading.Event:
    event = threading.Event()

    def wait() -> None:
        sys.stdin.readline()
        event.set()

    threading.Thread(target=wait, daemon=True).start()
    return event


def say(*words: object) -> None:
    # One write for each line, since several threads may speak.
    print(" ".join(map(str, words)) + "\n", end="", flush=True)


def say_record(partition: int, offset: int, key: bytes, value: bytes, headers: Headers) -> None:
    joined = ",".join(f"{name}={content.decode()}" for name, content in headers)
    say("record", partition, offset, key.decode(), value.decode(), joined)
