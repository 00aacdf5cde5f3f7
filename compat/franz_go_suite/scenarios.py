"""franz-go's own integration tests, built from its Go module.

on-kafka.txt lists those of its tests that use the broker they are given, each with its outcome on one Kafka node. The
others test the client alone, or log in and have a scenario of their own. Ottla must give the same outcomes.
"""

import re
from pathlib import Path

from compat.harness import Run, Scenario, builds, check_equal
from compat.security import scenarios as security

PACKAGE = "github.com/twmb/franz-go/pkg/kgo"
# Enough for the pipelines' members to join, leave and take over while records flow.
RECORD_COUNT = 5000
TIMEOUT_S = 600


def build() -> Path:
    def compile_tests(folder: Path) -> None:
        builds.output_of(["go", "test", "-c", "-vet=off", "-o", folder / "tests", PACKAGE])

    return builds.cached("franz-go-suite", [builds.COMPAT / "go.mod"], compile_tests) / "tests"


def expect_outcomes(run: Run, expected: dict[str, str], environment: dict[str, str]) -> None:
    options = [
        "-test.v",
        "-test.parallel=6",
        f"-test.timeout={TIMEOUT_S}s",
        f"-test.run=^({'|'.join(test for test in expected if '/' not in test)})$",
    ]
    environment |= {"KGO_TEST_RF": "1", "KGO_TEST_RECORDS": str(RECORD_COUNT)}
    suite = run.start("franz-go's tests", [build(), *options], environment)
    status = suite.wait(2 * TIMEOUT_S)

    verdicts = re.findall(r"^ *--- (\w+): (\S+)", "\n".join(line.text for line in suite.lines), re.MULTILINE)
    outcomes = {test: verdict.lower() for verdict, test in verdicts}
    differences = {test: outcomes.get(test, "no outcome") for test in expected | outcomes}
    differences = {test: outcome for test, outcome in differences.items() if outcome != expected.get(test)}
    check_equal(differences, {}, "the outcomes that are not as on Kafka")
    check_equal(status, 0, "the exit status")


def the_outcomes_are_those_on_kafka(run: Run) -> None:
    expected = dict(map(str.split, Path(__file__).with_name("on-kafka.txt").read_text().splitlines()))
    expect_outcomes(run, expected, {"KGO_SEEDS": run.broker(private=True).address})


def its_logins_pass(run: Run) -> None:
    _, addresses, tools = security.start(run, {"CLEAR": "SASL_PLAINTEXT"}, security.sasl_settings("CLEAR"))
    tools.call("ConfigCommand", "--alter", "--user=ann", "--add-config=SCRAM-SHA-256=[password=secret]")
    seeds = dict.fromkeys(["KGO_SEEDS", "KGO_TEST_SCRAM_SEEDS", "KGO_TEST_OAUTH_SEEDS"], addresses["CLEAR"])
    expected = dict.fromkeys(["TestSCRAMAuth", "TestSCRAMAuthBadCredentials", "TestOAuthAuth"], "pass")
    expect_outcomes(run, expected, seeds | {"KGO_TEST_SCRAM": "ann:secret"})


SCENARIOS = [Scenario("franz-go-suite", the_outcomes_are_those_on_kafka), Scenario("franz-go-logins", its_logins_pass)]
