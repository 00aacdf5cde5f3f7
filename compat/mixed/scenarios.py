"""Java, librdkafka and franz-go together in one group, under load."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from compat.confluent_kafka import scenarios as confluent_kafka
from compat.franz_go import scenarios as franz_go
from compat.harness import Run, Scenario, check_equal
from compat.harness.tools import Tools, table
from compat.java import scenarios as java
from compat.round.driver import KEY_COUNT, PARTITIONS, Client, Program, Round
from compat.round.load import load, wait_until_working

MODERN = [java.CONSUMER_PROTOCOL, confluent_kafka.CONSUMER_PROTOCOL, franz_go.CONSUMER_PROTOCOL]
# A classic group needs an assignor that all its members have.
CLASSIC = [
    java.BY_ASSIGNOR["range"],
    confluent_kafka.CLIENTS[0],
    replace(franz_go.CLIENTS[0], settings=["partition.assignment.strategy=range"]),
]


def start_each(game: Round, clients: list[Client], role: str) -> list[Program]:
    return [program for client in clients for program in game.start(client, role)]


def a_group_migrates_to_the_consumer_protocol_and_back(run: Run) -> None:
    game = Round(run, run.broker())
    tools = Tools(run, game.broker)
    [producer] = game.start(franz_go.CLIENTS[0], "producer")
    classic, modern = start_each(game, CLASSIC, "member"), start_each(game, MODERN, "member")
    game.create_topic(producer)
    members = list(classic)

    def group_type() -> str:
        return next(row["TYPE"] for row in table(tools.call("GroupsCommand", "--list")) if row["GROUP"] == game.topic)

    def describe(*options: str) -> list[dict[str, str]]:
        return table(tools.call("consumer.group.ConsumerGroupCommand", "--describe", "--group", game.topic, *options))

    def roll(successors: list[Program], types: list[str]) -> None:
        for place, (successor, expected) in enumerate(zip(successors, types, strict=True)):
            members[place].close()
            members[place] = successor
            successor.consume()
            wait_until_working(game, *members)
            check_equal(group_type(), expected, f"the group's type once {successor.process.name} has joined")

    with load(game, producer):
        for member in members:
            member.consume()
        wait_until_working(game, *members)
        check_equal(group_type(), "Classic", "the group's type at first")

        roll(modern, ["Consumer"] * 3)
        shares = sorted(int(row["#PARTITIONS"]) for row in describe("--members"))
        check_equal(shares, [1, 1, 2], "the members' shares, as the tool shows them")
        roll(classic, ["Consumer", "Consumer", "Classic"])
    game.wait_until_committed()
    check_equal([row["LAG"] for row in describe()], ["0"] * len(PARTITIONS), "the lag")


def cooperative_members_come_and_go(run: Run) -> None:
    """A Java member with nothing to revoke is kept waiting in its sync, and must not lose or repeat anything by it."""
    game = Round(run, run.broker())
    [producer] = game.start(franz_go.CLIENTS[0], "producer")
    sticky = java.BY_ASSIGNOR["cooperative-sticky"]
    members = start_each(game, [sticky, sticky, confluent_kafka.COOPERATIVE, franz_go.CLIENTS[0]], "member")
    game.create_topic(producer)
    with load(game, producer):
        for count, member in enumerate(members, 1):
            member.consume()
            wait_until_working(game, *members[:count])
        while len(members) > 1:
            members.pop(0).close()
            wait_until_working(game, *members)


def ride_out(game: Round, clients: list[Client], disruptions: Sequence[Callable[[], object]]) -> None:
    """Each client produces and consumes throughout, and is back at work after each disruption."""
    producers, members = start_each(game, clients, "producer"), start_each(game, clients, "member")
    for program in producers:
        game.produce(program)
    with load(game, *producers):
        for member in members:
            member.consume()
        wait_until_working(game, *members)
        for disrupt in disruptions:
            disrupt()
            # A turn is counted when it begins, so one more than a turn each shows that all have ended one.
            goal = len(game.produced) + (len(producers) + 1) * KEY_COUNT
            game.run.wait_until("every producer has written again", partial(has_produced, game, goal))
            wait_until_working(game, *members)


def has_produced(game: Round, count: int) -> bool:
    return len(game.produced) >= count


def control(game: Round, *words: str) -> None:
    game.run.start(" ".join(words), [game.run.ottla(), *words, f"--http={game.broker.console}"]).finish()


def nothing_is_lost_in_a_rolling_restart(clients: list[Client], run: Run) -> None:
    game = Round(run, run.broker(flags=["--brokers=3", "--test-controls", "--http=localhost:0"]))
    replicated = [f"--partitions={len(PARTITIONS)}", "--replication-factor=3", "-b", game.broker.address]
    run.start("topics create", [run.ottla(), "topics", "create", game.topic, *replicated]).finish()
    ride_out(
        game,
        clients,
        [partial(control, game, "cluster", action, node) for node in "123" for action in ("stop", "start")],
    )


def nothing_is_lost_when_the_broker_is_killed(clients: list[Client], run: Run) -> None:
    game = Round(run, run.broker(private=True))
    game.create_topic(*game.start(franz_go.CLIENTS[0], "creator"))

    def kill_and_start() -> None:
        game.broker.kill()
        game.broker.start()

    ride_out(game, clients, [kill_and_start] * 2)


def groups_recover_after_a_night(clients: list[Client], run: Run) -> None:
    """Where the steady clock runs on while a machine sleeps, every session has ended when it wakes."""
    game = Round(run, run.broker(flags=["--test-controls", "--http=localhost:0"]))
    game.create_topic(*game.start(franz_go.CLIENTS[0], "creator"))
    ride_out(game, clients, [partial(control, game, "clock", "advance", "sessions", "8h")])


SCENARIOS = [
    Scenario("mixed-migration", a_group_migrates_to_the_consumer_protocol_and_back),
    Scenario("mixed-cooperative", cooperative_members_come_and_go),
    Scenario("rolling-restart-classic", partial(nothing_is_lost_in_a_rolling_restart, CLASSIC), ottla_only=True),
    Scenario("rolling-restart-consumer", partial(nothing_is_lost_in_a_rolling_restart, MODERN), ottla_only=True),
    Scenario("night-classic", partial(groups_recover_after_a_night, CLASSIC), ottla_only=True),
    Scenario("night-consumer", partial(groups_recover_after_a_night, MODERN), ottla_only=True),
    Scenario("broker-kill-classic", partial(nothing_is_lost_when_the_broker_is_killed, CLASSIC)),
    Scenario("broker-kill-consumer", partial(nothing_is_lost_when_the_broker_is_killed, MODERN)),
]
