"""The image's files, laid out by the Dockerfile's own script, and used as existing set-ups use a Kafka image."""

from compat.harness import Scenario
from compat.image import compose, testcontainers

SCENARIOS = [
    *(Scenario(f"testcontainers-{module.name}", module.play, ottla_only=True) for module in testcontainers.MODULES),
    *(Scenario(f"compose-{service.name}", service.play, ottla_only=True) for service in compose.SERVICES),
    Scenario("image-refusals", compose.refusals, ottla_only=True),
]
