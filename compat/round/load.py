"""A steady flow of records through a group that is changing, and what must hold of it afterwards."""

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle

from compat.harness import check_equal
from compat.round.driver import KEY_COUNT, Program, Round

# At most 400 records a second, which members that commit each one can follow on a busy machine.
PAUSE_S = 0.05


@contextmanager
def load(game: Round, *producers: Program) -> Iterator[None]:
    """Has the producers take turns while the block runs, and then checks that the group lost nothing."""
    stop = threading.Event()

    def produce() -> None:
        for producer in cycle(producers):
            game.produce(producer, count=KEY_COUNT)
            if stop.wait(PAUSE_S):
                return

    with ThreadPoolExecutor(1) as pool:
        flow = pool.submit(produce)
        try:
            yield
        finally:
            stop.set()
            flow.result()
    game.run.wait_until("every record is consumed", lambda: len(places(game)) >= len(game.produced))
    check_nothing_is_lost(game)


def wait_until_working(game: Round, *members: Program) -> None:
    """Waits until the members share the topic, and each has since consumed something."""
    game.wait_until_shared_by(*members)
    counts = {member: len(member.deliveries) for member in members}
    game.run.wait_until(
        f"each of {len(members)} members consumes",
        lambda: game.deliveries() and all(len(member.deliveries) > count for member, count in counts.items()),
    )


def places(game: Round) -> Counter[tuple[int, int]]:
    """How often each partition and offset was delivered."""
    return Counter((delivery.partition, delivery.offset) for delivery in game.deliveries())


def check_nothing_is_lost(game: Round) -> None:
    """The log holds every record once, each was delivered, and one came again only if its commit was refused."""
    stored = {(delivery.partition, delivery.offset): delivery.record for delivery in game.deliveries()}
    differences = Counter(stored.values())
    differences.subtract(game.produced)
    check_equal({record: count for record, count in differences.items() if count}, {}, "the extra and missing records")

    refused = Counter(place for program in game.programs for place in program.refused_commits)
    repeated = sorted(place for place, count in places(game).items() if count > 1 + refused[place])
    check_equal(repeated, [], "the partitions and offsets that came again after their commit")
