"""A Kafka wire-compatible broker for each test. With pytest, ask for the `ottla` fixture."""

from ottla.broker import Broker, FaultStatus, Finding, OttlaError

__all__ = ["Broker", "FaultStatus", "Finding", "OttlaError"]
