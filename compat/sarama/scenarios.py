from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

CLIENTS = [Client("sarama", partial(builds.go, Path(__file__).parent))]
