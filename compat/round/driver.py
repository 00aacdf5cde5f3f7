"""The round that every client plays, with its assertions.

A client is a program started as `PROGRAM ADDRESS TOPIC GROUP [SETTING=VALUE]...`. It prints `ready`, and then obeys one
line of stdin at a time. The other files of this folder hold that loop for each language.

| Command                               | What the program does                               | Then prints |
|---------------------------------------|-----------------------------------------------------|-------------|
| `create PARTITIONS`                   | Creates the topic                                   | `created`   |
| `produce CODEC HEADERS KEY:VALUE...`  | Produces the records, in order, and waits for acks  | `produced`  |
| `consume`                             | Joins the group, and consumes until the next line   | `closed`    |

HEADERS is `NAME=VALUE,NAME=VALUE`. While consuming, the program prints `owns PARTITION...` when its assignment changes,
and commits each record before it prints `record PARTITION OFFSET KEY VALUE HEADERS`. A program that is used while its
group changes prints `refused PARTITION OFFSET` for a commit that fails, and carries on.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from compat.harness import Broker, Process, Run, check, check_equal, wire

PARTITIONS = range(4)
KEY_COUNT = 20
# Several clients send a batch uncompressed unless compression makes it smaller, so even one record must shrink.
PADDING = "ottla" * 40


@dataclass(frozen=True)
class Client:
    name: str
    build: Callable[[], Sequence[str]]
    codecs: Sequence[str] = wire.CODECS
    # Consumer settings, as SETTING=VALUE, for the programs that take them.
    settings: Sequence[str] = ()
    broker_settings: Mapping[str, str] | None = None
    # Whether it tells the group when it closes.
    leaves: bool = True


@dataclass(frozen=True)
class Record:
    key: str
    value: str
    headers: str


@dataclass(frozen=True)
class Delivery:
    partition: int
    offset: int
    record: Record
    arrived_s: float


class Program:
    """One process of a client."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.deliveries: list[Delivery] = []
        self.partitions: list[int] = []
        self.refused_commits: list[tuple[int, int]] = []
        self._lines_seen = 0

    def catch_up(self) -> None:
        for line in self.process.lines[self._lines_seen :]:
            self._lines_seen += 1
            match line.text.split():
                case ["owns", *partitions]:
                    self.partitions = [int(partition) for partition in partitions]
                case ["closed"]:
                    self.partitions = []
                case ["refused", partition, offset]:
                    self.refused_commits.append((int(partition), int(offset)))
                case ["record", partition, offset, key, value, *headers]:
                    record = Record(key, value, " ".join(headers))
                    self.deliveries.append(Delivery(int(partition), int(offset), record, line.arrived_s))

    def consume(self) -> None:
        self.process.send("consume")

    def close(self) -> None:
        self.process.send("close")
        self.process.expect("closed")


@dataclass
class Round:
    """One topic and one group, both named for the run, and all that was produced to it and consumed from it."""

    run: Run
    broker: Broker
    programs: list[Program] = field(default_factory=list)
    produced: list[Record] = field(default_factory=list)

    @property
    def topic(self) -> str:
        return self.run.name

    def start(self, client: Client, *names: str) -> list[Program]:
        """Starts a process for each name, and waits until all are ready."""
        command = [*client.build(), self.broker.address, self.topic, self.topic, *client.settings]
        programs = [Program(self.run.start(f"{client.name} ({name})", command)) for name in names]
        for program in programs:
            program.process.expect("ready")
        self.programs += programs
        return programs

    def create_topic(self, creator: Program) -> None:
        creator.process.send(f"create {len(PARTITIONS)}")
        creator.process.expect("created")
        self.run.wait_until(
            "the topic is served",
            lambda: all(wire.stored_batches(self.broker, self.topic, each) is not None for each in PARTITIONS),
        )

    def produce(self, producer: Program, codec: str = "none", count: int = 2 * KEY_COUNT) -> None:
        first = len(self.produced)
        headers = f"codec={codec},first={first}"
        records = [Record(f"key-{n % KEY_COUNT}", f"{n}-{PADDING}", headers) for n in range(first, first + count)]
        self.produced += records
        producer.process.send(" ".join(["produce", codec, headers, *(f"{r.key}:{r.value}" for r in records)]))
        producer.process.expect("produced")

    def stored_codecs(self) -> Counter[str]:
        """How many records the broker holds in batches of each codec."""
        counts: Counter[str] = Counter()
        for partition in PARTITIONS:
            for batch in wire.stored_batches(self.broker, self.topic, partition) or []:
                counts[batch.codec] += batch.record_count
        return counts

    def deliveries(self) -> list[Delivery]:
        for program in self.programs:
            program.catch_up()
        everything = [delivery for program in self.programs for delivery in program.deliveries]
        return sorted(everything, key=lambda delivery: delivery.arrived_s)

    def wait_until_shared_by(self, *members: Program) -> None:
        def shared() -> bool:
            for member in members:
                member.catch_up()
            owned = sorted(partition for member in members for partition in member.partitions)
            return owned == list(PARTITIONS) and all(member.partitions for member in members)

        self.run.wait_until(f"each partition has one owner among {len(members)} members", shared)

    def wait_until_consumed(self) -> None:
        """Waits until all that was produced is delivered and committed, and checks the deliveries."""
        self.run.wait_until("every record is consumed", lambda: len(self.deliveries()) >= len(self.produced))
        self.check_deliveries()
        self.wait_until_committed()

    def wait_until_committed(self) -> None:
        ends = {delivery.partition: delivery.offset + 1 for delivery in self.deliveries()}
        self.run.wait_until(
            f"the group has committed {ends}",
            lambda: all(wire.committed_offset(self.broker, self.topic, self.topic, p) == ends[p] for p in ends),
        )

    def check_deliveries(self) -> None:
        """Every record came once, whole, and in the order of its partition and of its key."""
        deliveries = self.deliveries()
        check_equal([each for program in self.programs for each in program.refused_commits], [], "the refused commits")
        for partition in PARTITIONS:
            offsets = [delivery.offset for delivery in deliveries if delivery.partition == partition]
            check_equal(offsets, list(range(len(offsets))), f"the offsets consumed from partition {partition}")
        check_equal(len(deliveries), len(self.produced), "the number of records consumed")
        for key in {record.key for record in self.produced}:
            consumed = [delivery.record for delivery in deliveries if delivery.record.key == key]
            check_equal(consumed, [record for record in self.produced if record.key == key], f"the records of {key}")


def play_round(client: Client, run: Run) -> None:
    # Records flow only while the group is settled. A rebalance may refuse a commit, and a repeat would then be right.
    broker = run.broker(client.broker_settings)
    game = Round(run, broker)
    producer, first, second = game.start(client, "producer", "first member", "second member")
    game.create_topic(producer)

    first.consume()
    second.consume()
    game.wait_until_shared_by(first, second)
    for codec in client.codecs:
        before = game.stored_codecs()
        game.produce(producer, codec)
        check_equal(dict(game.stored_codecs() - before), {codec: 2 * KEY_COUNT}, "new records, by their stored codec")
    game.wait_until_consumed()
    check(first.deliveries and second.deliveries, "both members consumed records")

    # The member that stays takes over from the commits of the one that leaves.
    second.close()
    game.wait_until_shared_by(first)
    game.produce(producer)
    game.wait_until_consumed()

    # An empty group resumes from its commits.
    first.close()
    game.produce(producer)
    second.consume()
    game.wait_until_consumed()

    # So does the successor of a member that died without leaving.
    second.process.kill()
    game.produce(producer)
    first.consume()
    game.wait_until_consumed()

    first.close()
    first.process.finish()
    producer.process.finish()
    game.check_deliveries()
    if not run.on_kafka:
        check_equal(broker.findings(), [], "the doctor's findings")
