"""The manual's recipes for Go, JUnit and Node. The others run in `cargo test` and scripts/install-check."""

import os
from collections.abc import Callable
from pathlib import Path

from compat.harness import Run, Scenario, builds

HERE = Path(__file__).parent


def go() -> list[str]:
    return ["go", "-C", str(HERE), "test", "-count=1", "."]


def junit() -> list[str]:
    jars = os.pathsep.join([builds.maven_jars(HERE / "pom.xml"), builds.kafka_jars()])
    launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--fail-if-no-tests"]
    return [*builds.java(jars, HERE / "OrdersTest.java"), *launcher, "--select-class=OrdersTest"]


def node() -> list[str]:
    return [*builds.node(HERE.parent / "kafkajs" / "client.js")[:-1], "--test", str(HERE / "recipe.test.js")]


def passes(recipe: Callable[[], list[str]]) -> Scenario:
    def play(run: Run) -> None:
        run.start("the test", recipe(), run.with_ottla_on_path()).finish()

    return Scenario(f"recipe-{recipe.__name__}", play, ottla_only=True)


SCENARIOS = [passes(go), passes(junit), passes(node)]
