"""The console in headless Chromium, and the doctor's findings about real clients. Kafka has neither."""

import os
import shutil
from functools import partial
from pathlib import Path

from compat.harness import Failure, Run, Scenario, builds

HERE = Path(__file__).parent
PATIENCE_S = 300


def play(program: str, run: Run, flags: list[str], arguments: list[str]) -> None:
    command = builds.python(HERE / "requirements.txt", HERE / program)
    broker = run.broker(flags=flags)
    run.start(program, [*command, broker.address, broker.console, *arguments]).finish(PATIENCE_S)


def tour(run: Run) -> None:
    """`OTTLA_SCREENSHOTS` names a folder in which to keep a picture of each page."""
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        raise Failure("this needs Chromium or Chrome: put it on PATH, or name it in CHROMIUM")
    play(
        "tour.py", run, ["--test-controls"], [browser, os.path.abspath(os.environ.get("OTTLA_SCREENSHOTS", run.folder))]
    )


SCENARIOS = [
    Scenario("console-tour", tour, ottla_only=True),
    Scenario(
        "doctor",
        partial(play, "patients.py", flags=["--set=group.min.session.timeout.ms=1000"], arguments=[]),
        ottla_only=True,
    ),
]
