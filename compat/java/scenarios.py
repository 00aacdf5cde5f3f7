"""Apache Kafka's own client."""

from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

HERE = Path(__file__).parent
ASSIGNORS = {
    "range": "RangeAssignor",
    "round-robin": "RoundRobinAssignor",
    "sticky": "StickyAssignor",
    "cooperative-sticky": "CooperativeStickyAssignor",
}


def build(version: str = "4.4.0") -> list[str]:
    jars = builds.maven_jars(HERE / "pom.xml", f"kafka.version={version}")
    return [*builds.java(jars, HERE / "Client.java", HERE.parent / "round" / "Program.java"), "Client"]


BY_ASSIGNOR = {
    name: Client(
        f"java-{name}", build, settings=[f"partition.assignment.strategy=org.apache.kafka.clients.consumer.{it}"]
    )
    for name, it in ASSIGNORS.items()
}
CONSUMER_PROTOCOL = Client("java-consumer-protocol", build, settings=["group.protocol=consumer"])
CLIENTS = [*BY_ASSIGNOR.values(), CONSUMER_PROTOCOL, Client("java-3", partial(build, "3.9.1"))]
