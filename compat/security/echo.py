"""For each input line "FILE TOPIC MILLISECONDS", writes with those settings for that long and reads it back."""

# The client is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import sys
import time
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition

OUTCOMES = {
    KafkaError._AUTHENTICATION: "rejected",
    KafkaError._SSL: "rejected",
    KafkaError.TOPIC_AUTHORIZATION_FAILED: "denied",
}


def outcome(settings: dict[str, Any], topic: str, duration_s: float) -> str:
    events: list[Any] = []
    # With no retries, a connection that the broker closes is a failure.
    producer = Producer({**settings, "retries": 0, "error_cb": lambda error: events.append((error, None))})
    consumer = None
    end = time.monotonic() + duration_s
    try:
        while consumer is None or time.monotonic() < end:
            value = str(time.monotonic_ns()).encode() * 10_000
            producer.produce(topic, value, partition=0, on_delivery=lambda *event: events.append(event))
            while not events:
                producer.poll(0.1)
            error, written = events.pop(0)
            # librdkafka reports the broker's alert as a transport error if it is writing when that arrives.
            if error and "SSL alert number" in error.str():
                return "rejected"
            if error:
                return OUTCOMES.get(error.code(), str(error))
            if consumer is None:
                consumer = Consumer({**settings, "group.id": topic, "enable.auto.commit": False})
                consumer.assign([TopicPartition(topic, 0, written.offset())])
            read = consumer.poll(60)
            if read is None or read.value() != value:
                return f"garbled {read and read.error()}"
        return "served"
    finally:
        producer.purge()
        if consumer is not None:
            consumer.close()


for line in sys.stdin:
    file, topic, duration_ms = line.split()
    pairs = dict(pair.split("=", 1) for pair in Path(file).read_text().splitlines())
    print("outcome", outcome(pairs, topic, int(duration_ms) / 1000))
