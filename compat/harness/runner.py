"""Runs stock Kafka clients and tools against Ottla, or against Apache Kafka.

Needs Go, Java with Maven, Node and Rust. What it installs is kept in $OTTLA_CACHE (default ~/.cache/ottla).
"""

import argparse
import importlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from compat.harness import process
from compat.harness.broker import Target
from compat.harness.process import ROOT
from compat.harness.run import Run, Scenario
from compat.round import timings
from compat.round.driver import Client, play_round

Named = TypeVar("Named", Scenario, Client)


def discover() -> tuple[dict[str, list[Scenario]], dict[str, list[Client]]]:
    """Each folder's scenarios, and its clients to time. `CLIENTS` play the round too, and `TIMED_CLIENTS` do not."""
    folders: dict[str, list[Scenario]] = {}
    clients: dict[str, list[Client]] = {}
    for path in sorted(ROOT.glob("compat/*/scenarios.py")):
        module = importlib.import_module(f"compat.{path.parent.name}.scenarios")
        own_clients: list[Client] = getattr(module, "CLIENTS", [])
        rounds = [Scenario(client.name, partial(play_round, client)) for client in own_clients]
        name = path.parent.name.replace("_", "-")
        folders[name] = [*rounds, *getattr(module, "SCENARIOS", [])]
        clients[name] = [*own_clients, *getattr(module, "TIMED_CLIENTS", [])]
    return folders, clients


def select(folders: dict[str, list[Named]], names: list[str]) -> list[Named]:
    everything = [each for members in folders.values() for each in members]
    if not names:
        return everything
    chosen: list[Named] = []
    for name in names:
        named = folders.get(name.replace("_", "-")) or [each for each in everything if each.name == name]
        if not named:
            sys.exit(f"error: no scenario or folder is named {name!r}\n  scripts/compat --list shows them")
        chosen += [each for each in named if each not in chosen]
    return chosen


def build_ottla(profile: str) -> Path:
    command = ["cargo", "build", "--quiet", "--bin=ottla", "--message-format=json-render-diagnostics"]
    build = subprocess.run([*command, f"--profile={profile}"], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if build.returncode:
        sys.exit("error: Ottla does not build")
    artifacts = map(json.loads, build.stdout.splitlines())
    return next(Path(artifact["executable"]) for artifact in artifacts if artifact.get("executable"))


def play(target: Target, scenario: Scenario) -> bool:
    started = time.monotonic()
    run = Run(scenario.name, target)
    failure = run.attempt(scenario.play)
    run.close()
    verdict = f"{failure}FAIL" if failure else "ok  "
    print(f"{verdict}  {scenario.name}  {time.monotonic() - started:.1f} s\n", end="", flush=True)
    return failure is None


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compat", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a scenario, or a folder of compat/ (default: all)")
    broker = parser.add_mutually_exclusive_group()
    broker.add_argument("--kafka", action="store_true", help="run against Apache Kafka")
    broker.add_argument("--ottla", type=Path, metavar="BINARY", help="default: build it, for release if timing")
    parser.add_argument("--strict", action="store_true", help="start Ottla with --strict")
    parser.add_argument("--timings", action="store_true", help="time each client's commits, closes and rebalances")
    parser.add_argument("--jobs", type=int, default=3, metavar="N", help="scenarios at a time (default: 3)")
    parser.add_argument("--list", action="store_true", help="list the scenarios")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.ottla and not (options.ottla.is_file() and os.access(options.ottla, os.X_OK)):
        parser.error(f"{options.ottla} is not a program")
    return options


def abandon(folder: Path, signal_number: int, _frame: object) -> None:
    # Scenarios would report their killed programs as failures, and the pool would go on to start more.
    sys.stdout = io.StringIO()
    process.kill_all()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(128 + signal_number)


def main() -> int:
    options = parse_options()
    folders, clients = discover()
    if options.list:
        for name, members in folders.items():
            print(f"{name}:", *(each.name + ("" if each.by_default else " (only when named)") for each in members))
        return 0
    timed = select(clients, options.names) if options.timings else []
    scenarios = [] if options.timings else select(folders, options.names)
    scenarios = [each for each in scenarios if each.by_default or each.name in options.names]
    scenarios = [each for each in scenarios if not (options.kafka and each.ottla_only)]
    ottla = None if options.kafka else (options.ottla or build_ottla("release" if timed else "dev")).resolve()

    folder = Path(tempfile.mkdtemp(prefix="ottla-compat-"))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, partial(abandon, folder))
    try:
        if options.timings:
            modes = [True] if options.kafka or options.strict else [False, True]
            results = timings.report([Target(folder, ottla, strict) for strict in modes], timed)
        else:
            with ThreadPoolExecutor(options.jobs) as pool:
                results = list(pool.map(partial(play, Target(folder, ottla, options.strict)), scenarios))
    finally:
        process.kill_all()

    if all(results):
        shutil.rmtree(folder)
    else:
        print(f"The full logs and the brokers' data are in {folder}")
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1
