"""Times what a broker's shortcuts could slow down in a client: commits, closing and rebalances. Nothing is asserted."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from statistics import median

from compat.harness import Run
from compat.harness.broker import Target
from compat.round.driver import Client, Round

RECORD_COUNT = 1000
SAMPLE_COUNT, SLOW_SAMPLE_S = 20, 3.0
# Just over the usual heartbeat interval, so that a heartbeat is in flight if the broker holds them.
IDLE_S = 3.3
# Where a rebalance falls between two heartbeats is chance.
REPETITIONS = 3
COLUMNS = ("first join", "commits/s", "longest pause", "second join", "close", "takeover", "restart")


class Trial:
    """One client's way through the measurements, a step at a time."""

    def __init__(self, client: Client, target: Target) -> None:
        self.client = client
        self.run = Run(client.name, target)
        self.figures: defaultdict[str, list[float]] = defaultdict(list)
        self.failure: str | None = None
        self._settled_s = 0.0

    def take(self, step: Callable[["Trial"], None]) -> None:
        self.failure = self.failure or self.run.attempt(lambda _: step(self))

    @contextmanager
    def timing(self, column: str) -> Iterator[None]:
        started_s = time.monotonic()
        yield
        self._settled_s = time.monotonic()
        self.figures[column].append(self._settled_s - started_s)

    def cell(self, column: str) -> str:
        if self.failure or not self.figures[column]:
            return "failed" if self.failure else "-"
        return f"{median(self.figures[column]):.{0 if column == 'commits/s' else 2}f}"

    def idle(self) -> None:
        time.sleep(max(0, self._settled_s + IDLE_S - time.monotonic()))

    def start(self) -> None:
        self.game = Round(self.run, self.run.broker(self.client.broker_settings))
        self.producer, self.first, self.second = self.game.start(self.client, "producer", "first", "second")
        self.game.create_topic(self.producer)
        self.game.produce(self.producer)

    def warm_up(self) -> None:
        """Keeps the loading of the client's code out of the figures, unless that would leave members behind."""
        for member in (self.first, self.second) if self.client.leaves else ():
            member.consume()
            self.game.wait_until_shared_by(member)
            self.game.wait_until_consumed()
            member.close()

    def join_first(self) -> None:
        with self.timing("first join"):
            self.first.consume()
            self.game.wait_until_shared_by(self.first)
        self.game.wait_until_consumed()

    def commit_each_record(self) -> None:
        self.idle()
        started_s = time.monotonic()
        # A few records come first, so that a slow client is not given hours of work.
        for count in (SAMPLE_COUNT, RECORD_COUNT):
            self.game.produce(self.producer, count=count)
            self.game.wait_until_consumed()
            if time.monotonic() > started_s + SLOW_SAMPLE_S:
                break
        arrivals_s = [delivery.arrived_s for delivery in self.game.deliveries()[-count:]]
        self._settled_s = arrivals_s[-1]
        self.figures["commits/s"].append((count - 1) / (arrivals_s[-1] - arrivals_s[0]))
        self.figures["longest pause"].append(max(b - a for a, b in pairwise(arrivals_s)))

    def join_second(self) -> None:
        if self.figures["second join"] and not self.client.leaves:
            # Its predecessor is still a member, so this would be a restart.
            return
        self.idle()
        with self.timing("second join"):
            self.second.consume()
            self.game.wait_until_shared_by(self.first, self.second)

    def leave(self) -> None:
        if not self.second.partitions:
            return
        self.idle()
        with self.timing("close"):
            self.second.close()
        self.second.catch_up()
        if self.client.leaves:
            with self.timing("takeover"):
                self.game.wait_until_shared_by(self.first)

    def restart(self) -> None:
        self.first.process.kill()
        with self.timing("restart"):
            self.second.consume()
            self.game.wait_until_shared_by(self.second)
        self.game.produce(self.producer)
        self.game.wait_until_consumed()


def take_together(step: Callable[[Trial], None], trials: list[Trial], at_once: int) -> None:
    with ThreadPoolExecutor(max(at_once, 1)) as pool:
        for trial in trials:
            pool.submit(trial.take, step)


def report(targets: list[Target], clients: list[Client]) -> list[bool]:
    """Prints a table for each target, with times in seconds, and returns whether each client came through."""
    by_target = [[Trial(client, target) for client in clients] for target in targets]
    by_client = [trial for trials in zip(*by_target, strict=True) for trial in trials]

    def take(*steps: Callable[[Trial], None]) -> None:
        # A rebalance is mostly a wait, and with Kafka's timing a long one that all can share.
        for target, trials in zip(targets, by_target, strict=True):
            for step in steps:
                take_together(step, trials, len(trials) if target.strict else 3)

    take(Trial.start, Trial.warm_up, Trial.join_first)
    # A client's modes take turns, so that a change in the machine's load meets them alike.
    take_together(Trial.commit_each_record, by_client * REPETITIONS, 1)
    take(*[Trial.join_second, Trial.leave] * REPETITIONS, Trial.restart)
    for trial in by_client:
        trial.run.close()
        print(trial.failure or "", end="")
    for target, trials in zip(targets, by_target, strict=True):
        print_table("Kafka" if target.ottla is None else "ottla --strict" if target.strict else "ottla", trials)
    return [trial.failure is None for trial in by_client]


def print_table(title: str, trials: list[Trial]) -> None:
    rows = [[trial.client.name, *map(trial.cell, COLUMNS)] for trial in trials]
    for name, *cells in [[title, *COLUMNS], ["---"] * (len(COLUMNS) + 1), *rows]:
        print(f"| {name:<33} |", *(f"{cell:>{len(title) + 2}} |" for cell, title in zip(cells, COLUMNS, strict=True)))
    print(flush=True)
