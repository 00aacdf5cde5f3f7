"""The `ottla` fixture: a fresh broker for each test, whose findings and log are shown if the test fails."""

from collections.abc import Generator, Iterator

import pytest

from ottla.broker import Broker, OttlaError

BROKER = pytest.StashKey[Broker]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "ottla(*flags, topics, brokers, settings, load): sets up the ottla fixture")


@pytest.fixture
def ottla(request: pytest.FixtureRequest) -> Iterator[Broker]:
    """A Kafka broker of this test's own. `@pytest.mark.ottla(...)` takes the arguments of `ottla.Broker`."""
    marker = request.node.get_closest_marker("ottla")
    with Broker(*marker.args, **marker.kwargs) if marker else Broker() as broker:
        request.node.stash[BROKER] = broker
        yield broker
        del request.node.stash[BROKER]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    broker = item.stash.get(BROKER, None)
    if broker and report.failed:
        report.sections.append(("Ottla log", broker.log()))
        report.sections.append(("Ottla doctor", _findings(broker)))
    return report


def _findings(broker: Broker) -> str:
    try:
        return "\n".join(f"{each.evidence}\n  {each.fix}" for each in broker.findings()) or "no findings"
    except (OttlaError, OSError) as error:
        # The test's own failure matters more.
        return f"the doctor could not be asked: {error}"
