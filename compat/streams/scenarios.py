"""Kafka Streams with exactly_once_v2: a join, two repartitions and an aggregation."""

import tempfile
from functools import partial
from pathlib import Path

from compat.harness import Process, Run, Scenario, builds, check, check_equal, wire
from compat.harness.records import Records
from compat.harness.tools import Tools, table
from compat.round.driver import Client

HERE = Path(__file__).parent
REGIONS = ["north", "south", "west"]
# An order's number is also its amount. Order n is from customer n % 12, who lives in region n % 3.
CUSTOMER_COUNT = 12
ORDERS_PER_REGION = 100
TASK_COUNT = 8


class Application:
    """The topics of RegionTotals.java, and its runs."""

    def __init__(self, run: Run, group_protocol: str) -> None:
        self.name = run.name
        self.broker = run.broker()
        self._run = run
        self._group_protocol = group_protocol
        self._records = Records(run, self.broker)
        for topic, partition_count in [("orders", 2), ("customers", 3), ("totals", 2)]:
            self._records.create_topic(f"{self.name}-{topic}", partition_count)
        customers = [(f"customer-{number}", REGIONS[number % len(REGIONS)]) for number in range(CUSTOMER_COUNT)]
        self._records.write(f"{self.name}-customers", customers)

    def start(self, *java_flags: str) -> Process:
        """Starts it with no local state."""
        settings = [
            f"bootstrap.servers={self.broker.address}",
            f"application.id={self.name}",
            f"group.protocol={self._group_protocol}",
            f"state.dir={tempfile.mkdtemp(dir=self._run.folder)}",
        ]
        if self._run.on_kafka and self._group_protocol == "classic":
            # Kafka waits out the session of the run that was killed.
            settings.append("session.timeout.ms=10000")
        java = builds.java(builds.kafka_jars(), HERE / "RegionTotals.java")
        return self._run.start("the application", [*java, *java_flags, "RegionTotals", *settings])

    def order(self, first_per_region: int, end_per_region: int) -> None:
        numbers = range(first_per_region * len(REGIONS), end_per_region * len(REGIONS))
        orders = [(f"order-{number}", f"customer-{number % CUSTOMER_COUNT} {number}") for number in numbers]
        self._records.write(f"{self.name}-orders", orders)

    def totals(self, isolation: str = "read_committed") -> dict[str, list[tuple[int, int]]]:
        """Each region's counts and sums, in the order written."""
        totals: dict[str, list[tuple[int, int]]] = {region: [] for region in REGIONS}
        for region, total in self._records.read(f"{self.name}-totals", isolation):
            count, amount = map(int, total.split())
            totals[region].append((count, amount))
        return totals

    def wait_for_totals(self, per_region: int) -> None:
        self._run.wait_until(
            f"each region has {per_region} committed totals",
            lambda: all(len(totals) >= per_region for totals in self.totals().values()),
        )

    def check_totals(self, passes: int) -> None:
        """Checks that each pass over the input counted every order once."""
        for index, (region, totals) in enumerate(self.totals().items()):
            counts = [count for count, _ in totals]
            check_equal(counts, [*range(1, ORDERS_PER_REGION + 1)] * passes, f"the counts of {region}")
            final_sums = [amount for count, amount in totals if count == ORDERS_PER_REGION]
            amounts = range(index, ORDERS_PER_REGION * len(REGIONS), len(REGIONS))
            check_equal(final_sums, [sum(amounts)] * passes, f"the final sums of {region}")


def task_count(instance: Process) -> int:
    return next((int(line.text.split()[1]) for line in reversed(instance.lines) if line.text.startswith("tasks ")), 0)


def internal_topics(tools: Tools, name: str) -> list[str]:
    return [
        topic
        for topic in tools.call("TopicCommand", "--list").split()
        if topic.startswith((f"{name}-KSTREAM", f"{name}-{name}-"))
    ]


def count_exactly_across_a_kill(run: Run, group_protocol: str) -> Application:
    """Kills the application inside a transaction, and lets a run without local state finish. That run has ended."""
    application = Application(run, group_protocol)
    half, stall_at = ORDERS_PER_REGION // 2, ORDERS_PER_REGION * 3 // 4
    first = application.start(f"-Dstall.at={stall_at}")
    application.order(0, half)
    application.wait_for_totals(half)

    application.order(half, ORDERS_PER_REGION)
    run.wait_until(
        "the transaction that will never commit has reached the broker",
        lambda: any(count == stall_at for each in application.totals("read_uncommitted").values() for count, _ in each),
    )
    first.kill()

    second = application.start()
    application.wait_for_totals(ORDERS_PER_REGION)
    second.finish()
    application.check_totals(passes=1)
    check(application.totals("read_uncommitted") != application.totals(), "the killed run left aborted totals")
    return application


def counts_are_exact_across_a_kill_and_again_after_a_reset(run: Run) -> None:
    application = count_exactly_across_a_kill(run, "classic")
    name = application.name
    tools = Tools(run, application.broker)
    check_equal(len(internal_topics(tools, name)), 4, "the number of internal topics")
    tools.call("StreamsResetter", "--application-id", name, "--input-topics", f"{name}-orders,{name}-customers")
    run.wait_until("the internal topics are gone", lambda: not internal_topics(tools, name))

    third = application.start()
    application.wait_for_totals(2 * ORDERS_PER_REGION)
    third.finish()
    application.check_totals(passes=2)


def counts_are_exact_on_the_streams_protocol(run: Run) -> None:
    application = count_exactly_across_a_kill(run, "streams")
    tools = Tools(run, application.broker)
    tool = partial(tools.call, "streams.StreamsGroupCommand")
    group, orders = ("--group", run.name), f"{run.name}-orders"

    instance = application.start()
    run.wait_until("the instance has every task", lambda: task_count(instance) == TASK_COUNT)
    listed = {row["GROUP"]: row["TYPE"] for row in table(tools.call("GroupsCommand", "--list"))}
    check_equal(listed[run.name], "Streams", "the group's type")
    check(run.name in tool("--list", "--state", "Stable").split(), "the group is listed as stable")
    check_equal(tool("--describe", "--state", *group).split()[-2:], ["Stable", "1"], "the state")
    check("ACTIVE: 0:[0,1]; 1:[0,1,2]; 2:[0,1,2]" in tool("--describe", "--members", *group), "the tasks are shown")
    offsets = table(tool("--describe", "--offsets", *group))
    check_equal([row["OFFSET-LAG"] for row in offsets if row["TOPIC"] == orders], ["0", "0"], "the lag")
    instance.finish()

    run.wait_until("the group is empty", lambda: "Empty" in tool("--describe", "--state", *group))
    tool("--reset-offsets", *group, "--all-input-topics", "--to-earliest", "--execute")
    check_equal(wire.committed_offset(application.broker, run.name, orders, 0), 0, "an offset after the reset")
    tool("--delete", *group, "--delete-all-internal-topics")
    check(run.name not in tool("--list").split(), "the deleted group is not listed")
    run.wait_until("the internal topics are gone", lambda: not internal_topics(tools, run.name))


def counts_are_exact_while_instances_come_and_go(group_protocol: str, run: Run) -> None:
    application = Application(run, group_protocol)
    ordered = 0

    def order_until_shared_by(*instances: Process) -> None:
        def is_shared() -> bool:
            nonlocal ordered
            if ordered < ORDERS_PER_REGION:
                application.order(ordered, ordered + 1)
                ordered += 1
                application.wait_for_totals(ordered - 1)
            counts = [task_count(instance) for instance in instances]
            return all(counts) and sum(counts) == TASK_COUNT

        run.wait_until(f"{len(instances)} instances share the tasks", is_shared)

    first = application.start()
    order_until_shared_by(first)
    second = application.start()
    order_until_shared_by(first, second)
    first.finish()
    order_until_shared_by(second)
    application.order(ordered, ORDERS_PER_REGION)
    application.wait_for_totals(ORDERS_PER_REGION)
    second.finish()
    application.check_totals(passes=1)


def build_member() -> list[str]:
    sources = [HERE / "Member.java", HERE.parent / "java" / "Client.java", HERE.parent / "round" / "Program.java"]
    return [*builds.java(builds.kafka_jars(), *sources), "Member"]


TIMED_CLIENTS = [
    Client("streams-member", build_member, leaves=False),
    Client("streams-protocol-member", build_member, settings=["group.protocol=streams"]),
]
SCENARIOS = [
    Scenario("streams-exactly-once", counts_are_exact_across_a_kill_and_again_after_a_reset),
    Scenario("streams-protocol", counts_are_exact_on_the_streams_protocol),
    Scenario("streams-scaling", partial(counts_are_exact_while_instances_come_and_go, "classic")),
    Scenario("streams-protocol-scaling", partial(counts_are_exact_while_instances_come_and_go, "streams")),
]
