"""Confluent's Python client, which wraps librdkafka."""

from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

HERE = Path(__file__).parent
build = partial(builds.python, HERE / "requirements.txt", HERE / "client.py")

CONSUMER_PROTOCOL = Client("confluent-kafka-consumer-protocol", build, settings=["group.protocol=consumer"])
COOPERATIVE = Client(
    "confluent-kafka-cooperative", build, settings=["partition.assignment.strategy=cooperative-sticky"]
)
CLIENTS = [Client("confluent-kafka-eager", build), COOPERATIVE, CONSUMER_PROTOCOL]
