"""Writes a scenario's input and reads its output, through Kafka's Java client."""

from collections.abc import Iterable
from pathlib import Path

from compat.harness import builds
from compat.harness.broker import Broker
from compat.harness.run import Run


class Records:
    """Keys and values are text without tabs or line breaks."""

    def __init__(self, run: Run, broker: Broker) -> None:
        java = builds.java(builds.kafka_jars(), Path(__file__).with_name("RecordShell.java"))
        self._shell = run.start("the Java client", [*java, "RecordShell", broker.address])

    def _call(self, *fields: str) -> list[str]:
        self._shell.send("\t".join(fields))
        return self._shell.expect("done\t").text.split("\t")[1:]

    def create_topic(self, topic: str, partition_count: int) -> None:
        self._call("create", topic, str(partition_count))

    def write(self, topic: str, records: Iterable[tuple[str, str]], transactional_id: str = "") -> None:
        """With a transactional id, the records go in a transaction that is left open."""
        self._call("write", topic, transactional_id, *(field for record in records for field in record))

    def read(self, topic: str, isolation: str = "read_committed") -> list[tuple[str, str]]:
        """The keys and values of every partition, as far as the isolation level allows now."""
        fields = self._call("read", topic, isolation)
        return list(zip(fields[::2], fields[1::2], strict=False))
