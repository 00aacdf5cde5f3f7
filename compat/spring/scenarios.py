"""Spring Boot with its Kafka starter."""

from pathlib import Path

from compat.harness import Run, Scenario, builds, check_equal, wire
from compat.round.driver import Client

HERE = Path(__file__).parent


def java() -> list[str]:
    sources = [HERE / "Client.java", HERE / "Retries.java", HERE.parent / "round" / "Program.java"]
    return builds.java(builds.maven_jars(HERE / "pom.xml"), *sources)


def failed_records_pass_through_retry_topics_to_the_dead_letter_topic(run: Run) -> None:
    broker = run.broker()
    application = run.start("the application", [*java(), "Retries", broker.address])
    # Spring gives each of these topics a group of the same name.
    record_counts = {
        "spring-orders": 3,
        "spring-orders-retry-100": 2,
        "spring-orders-retry-200": 1,
        "spring-orders-dlt": 1,
    }
    run.wait_until(
        "every listener has committed its records",
        lambda: all(wire.committed_offset(broker, topic, topic, 0) == count for topic, count in record_counts.items()),
    )
    application.kill()

    expected = [
        "order flaky failed in spring-orders",
        "order flaky handled in spring-orders-retry-100",
        "order good handled in spring-orders",
        "order poisoned failed in spring-orders",
        "order poisoned failed in spring-orders-retry-100",
        "order poisoned failed in spring-orders-retry-200",
        "order poisoned buried in spring-orders-dlt for java.lang.IllegalStateException",
    ]
    events = [line.text for line in application.lines if line.text.startswith("order ")]
    check_equal(sorted(events, key=lambda event: event.split()[1]), expected, "what happened to each order")


CLIENTS = [Client("spring-listener", lambda: [*java(), "Client"])]
SCENARIOS = [Scenario("spring-retries", failed_records_pass_through_retry_topics_to_the_dead_letter_topic)]
