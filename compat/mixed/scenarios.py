"""Java, librdkafka and franz-go together in one group, under load."""

from dataclasses import replace

from compat.confluent_kafka import scenarios as confluent_kafka
from compat.franz_go import scenarios as franz_go
from compat.harness import Run, Scenario, check_equal
from compat.harness.tools import Tools, table
from compat.java import scenarios as java
from compat.round.driver import PARTITIONS, Client, Program, Round
from compat.round.load import load, wait_until_working

MODERN = [java.CONSUMER_PROTOCOL, confluent_kafka.CONSUMER_PROTOCOL, franz_go.CONSUMER_PROTOCOL]
# A classic group needs an assignor that all its members have.
CLASSIC = [
    java.CLIENTS[0],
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


SCENARIOS = [Scenario("mixed-migration", a_group_migrates_to_the_consumer_protocol_and_back)]
