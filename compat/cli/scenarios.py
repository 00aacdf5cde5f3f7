"""Ottla's command line beside Kafka, Kafka's tools and kcat."""

from compat.cli.move import move
from compat.cli.shared_group import shared_group
from compat.cli.timings import timings
from compat.cli.tool_names import tool_names
from compat.harness import Scenario

SCENARIOS = [
    Scenario("move-to-kafka-and-back", move, ottla_only=True),
    Scenario("tool-names", tool_names, ottla_only=True),
    Scenario("shared-group", shared_group, ottla_only=True),
    Scenario("cli-timings", timings, by_default=False, ottla_only=True),
]
