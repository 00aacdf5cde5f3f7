"""The share consumers of Java and librdkafka, and Kafka's share-groups tool.

A worker is started as `PROGRAM ADDRESS NAME`, where NAME is both its topic and its group, and works until stdin closes.
A record's value is the verdict for each of its deliveries, such as `release,accept`, and the last verdict repeats. The
worker prints `delivery KEY COUNT VERDICT` once the broker has taken the verdict. At `hang` it prints and then hangs.
"""

from collections import defaultdict
from functools import partial
from pathlib import Path

from compat.harness import Process, Run, Scenario, builds, check, check_equal
from compat.harness.records import Records
from compat.harness.tools import Tools, table

HERE = Path(__file__).parent
WORKERS = {
    "java": lambda: [*builds.java(builds.kafka_jars(), HERE / "Worker.java"), "Worker"],
    "librdkafka": lambda: builds.python(HERE.parent / "confluent_kafka" / "requirements.txt", HERE / "worker.py"),
}
PARTITION_COUNT = 2
DELIVERY_LIMIT = 5
# Each plan, with the verdicts that a record of that plan is due.
PLANS = {
    "accept": ["accept"],
    "release,accept": ["release", "accept"],
    "reject": ["reject"],
    "release": ["release"] * DELIVERY_LIMIT,
}


class Queue:
    def __init__(self, run: Run) -> None:
        self.run, self.name, self.dead_letters = run, run.name, f"dlq.{run.name}"
        self.broker = run.broker(private=True)
        self.records, self.tools = Records(run, self.broker), Tools(run, self.broker)
        self.tool = partial(self.tools.call, "consumer.group.ShareGroupCommand")
        self.due: dict[str, list[str]] = {}
        self._workers: list[Process] = []
        self.records.create_topic(self.name, PARTITION_COUNT)
        self.records.create_topic(self.dead_letters, 1)
        configure = partial(self.tools.call, "ConfigCommand", "--alter", "--add-config")
        configure("errors.deadletterqueue.group.enable=true", "--topic", self.dead_letters)
        dead_letters = f"errors.deadletterqueue.topic.name={self.dead_letters}"
        copies = "errors.deadletterqueue.copy.record.enable=true"
        configure(f"share.auto.offset.reset=earliest,{dead_letters},{copies}", "--group", self.name)

    def start(self, client: str) -> Process:
        self._workers.append(
            self.run.start(f"the {client} worker", [*WORKERS[client](), self.broker.address, self.name])
        )
        return self._workers[-1]

    def add(self, plans: dict[str, list[str]], count: int = 1) -> None:
        records = [(f"job-{len(self.due) + number}", plan) for number, plan in enumerate([*plans] * count)]
        self.due |= {key: plans[plan] for key, plan in records}
        self.records.write(self.name, records)

    def deliveries(self) -> dict[str, list[tuple[int, str]]]:
        deliveries = defaultdict(list)
        for worker in self._workers:
            for _, key, count, verdict in (line.text.split() for line in worker.lines if line.text.startswith("deliv")):
                deliveries[key].append((int(count), verdict))
        return {key: sorted(each) for key, each in deliveries.items()}

    def wait_until_done(self) -> None:
        total = sum(map(len, self.due.values()))
        self.run.wait_until(f"{total} deliveries", lambda: sum(map(len, self.deliveries().values())) >= total)
        expected = {key: list(enumerate(verdicts, 1)) for key, verdicts in self.due.items()}
        check_equal(self.deliveries(), expected, "each record's deliveries")

    def describe(self, *options: str) -> list[dict[str, str]]:
        return table(self.tool("--describe", "--group", self.name, *options))


def each_client_settles_every_kind_of_record(queue: Queue) -> None:
    for client in WORKERS:
        worker = queue.start(client)
        queue.add(PLANS, 5)
        queue.wait_until_done()
        worker.finish()
    failed = sorted(key for key, verdicts in queue.due.items() if verdicts[-1] != "accept")
    queue.run.wait_until(
        "the dead letters are written", lambda: len(queue.records.read(queue.dead_letters)) >= len(failed)
    )
    check_equal(sorted(key for key, _ in queue.records.read(queue.dead_letters)), failed, "the dead letters")


def nothing_settled_comes_again_after_the_broker_is_killed(queue: Queue) -> None:
    queue.broker.kill()
    queue.broker.start()
    workers = [queue.start(client) for client in WORKERS]
    queue.run.wait_until(
        "both have partitions", lambda: [row["#PARTITIONS"] for row in queue.describe("--members")] == ["1", "1"]
    )
    queue.add(PLANS, 10)
    queue.wait_until_done()
    check(all(worker.lines for worker in workers), "both workers had records")
    check_equal(queue.tool("--describe", "--state", "--group", queue.name).split()[-2:], ["Stable", "2"], "the state")
    for worker in workers:
        worker.finish()


def a_killed_workers_record_goes_to_another(queue: Queue) -> None:
    for client, successor in zip(WORKERS, reversed(WORKERS), strict=True):
        hanging = queue.start(client)
        queue.add({"hang,accept": ["hang", "accept"]})
        hanging.expect("delivery")
        hanging.kill()
        worker = queue.start(successor)
        queue.wait_until_done()
        worker.finish()


def an_operator_resets_and_deletes_the_group(queue: Queue) -> None:
    def total(heading: str) -> int:
        return sum(int(row[heading]) for row in queue.describe())

    group, topic = ("--group", queue.name), ("--topic", queue.name)
    check_equal(queue.tool("--list").split(), [queue.name], "the share groups")
    check_equal([row["TYPE"] for row in table(queue.tools.call("GroupsCommand", "--list"))], ["Share"], "the types")
    check_equal(total("LAG"), 0, "the lag")
    # The start offsets that Kafka reports trail its acknowledgements.
    if not queue.run.on_kafka:
        check_equal(total("START-OFFSET"), len(queue.due), "the start offsets")
    queue.run.wait_until("the killed workers are out", lambda: "Empty" in queue.tool("--describe", "--state", *group))
    queue.tool("--reset-offsets", *group, *topic, "--to-earliest", "--execute")
    check_equal(total("START-OFFSET"), 0, "the start offsets after a reset")
    queue.tool("--delete-offsets", *group, *topic)
    check("has no offset information" in queue.tool("--describe", *group), "the offsets are gone")
    queue.tool("--delete", *group)
    check_equal(queue.tool("--list").split(), [], "the share groups that are left")


def work_through_a_queue(run: Run) -> None:
    queue = Queue(run)
    each_client_settles_every_kind_of_record(queue)
    nothing_settled_comes_again_after_the_broker_is_killed(queue)
    a_killed_workers_record_goes_to_another(queue)
    an_operator_resets_and_deletes_the_group(queue)


SCENARIOS = [Scenario("share-consumers", work_through_a_queue)]
