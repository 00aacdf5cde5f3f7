"""franz-go's own integration tests, built from its Go module.

on-kafka.txt lists those of its tests that use the broker they are given, each with its outcome on one Kafka node. The
others test the client alone, or need a listener with SASL. Ottla must give the same outcomes.
"""

import re
from pathlib import Path

from compat.harness import Run, Scenario, builds, check_equal

PACKAGE = "github.com/twmb/franz-go/pkg/kgo"
# Enough for the pipelines' members to join, leave and take over while records flow.
RECORD_COUNT = 5000
TIMEOUT_S = 600


def build() -> Path:
    def compile_tests(folder: Path) -> None:
        builds.output_of(["go", "test", "-c", "-vet=off", "-o", folder / "tests", PACKAGE])

    return builds.cached("franz-go-suite", [builds.COMPAT / "go.mod"], compile_tests) / "tests"


def the_outcomes_are_those_on_kafka(run: Run) -> None:
    expected = dict(map(str.split, Path(__file__).with_name("on-kafka.txt").read_text().splitlines()))
    options = [
        "-test.v",
        "-test.parallel=6",
        f"-test.timeout={TIMEOUT_S}s",
        f"-test.run=^({'|'.join(test for test in expected if '/' not in test)})$",
    ]
    environment = {
        "KGO_SEEDS": run.broker(private=True).address,
        "KGO_TEST_RF": "1",
        "KGO_TEST_RECORDS": str(RECORD_COUNT),
    }
    suite = run.start("franz-go's tests", [build(), *options], environment)
    status = suite.wait(2 * TIMEOUT_S)

    verdicts = re.findall(r"^ *--- (\w+): (\S+)", "\n".join(line.text for line in suite.lines), re.MULTILINE)
    outcomes = {test: verdict.lower() for verdict, test in verdicts}
    differences = {test: outcomes.get(test, "no outcome") for test in expected | outcomes}
    differences = {test: outcome for test, outcome in differences.items() if outcome != expected.get(test)}
    check_equal(differences, {}, "the outcomes that are not as on Kafka")
    check_equal(status, 0, "the exit status")


SCENARIOS = [Scenario("franz-go-suite", the_outcomes_are_those_on_kafka)]
