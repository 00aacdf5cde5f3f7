"""KafkaJS, whose only built-in codec is gzip."""

from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

CLIENTS = [Client("kafkajs", partial(builds.node, Path(__file__).with_name("client.js")), codecs=("none", "gzip"))]
