from functools import partial
from pathlib import Path

from compat.harness import builds
from compat.round.driver import Client

HERE = Path(__file__).parent

CLIENTS = [Client("aiokafka", partial(builds.python, HERE / "requirements.txt", HERE / "client.py"))]
