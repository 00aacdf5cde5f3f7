"""kcat as Debian ships it, with a librdkafka of 2023."""

import shlex
import sys
from pathlib import Path

from compat.harness import builds
from compat.round.driver import PARTITIONS, Client


def build() -> list[str]:
    return [
        "env",
        f"KCAT={shlex.join(builds.debian('kcat'))}",
        sys.executable,
        str(Path(__file__).with_name("client.py")),
    ]


CLIENTS = [Client("kcat", build, broker_settings={"num.partitions": str(len(PARTITIONS))})]
