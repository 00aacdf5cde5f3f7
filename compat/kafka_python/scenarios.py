"""kafka-python. Release 2.0.2 stood for four years, so it is still widely installed."""

from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

HERE = Path(__file__).parent

CLIENTS = [
    Client(f"kafka-python-{major}", partial(builds.python, HERE / f"requirements-{major}.txt", HERE / "client.py"))
    for major in (3, 2)
]
