from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

build = partial(builds.go, Path(__file__).parent)

CONSUMER_PROTOCOL = Client("franz-go-consumer-protocol", build, settings=["group.protocol=consumer"])
CLIENTS = [Client("franz-go", build), CONSUMER_PROTOCOL]
