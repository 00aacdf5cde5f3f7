"""librdkafka's share consumer. scenarios.py describes what it does."""

# The client is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import sys
import threading

from confluent_kafka import AcknowledgeType, KafkaException, ShareConsumer

from compat.round.program import next_line_event, say


def work(address: str, name: str) -> None:
    stop = next_line_event()
    config = {"bootstrap.servers": address, "group.id": name, "share.acknowledgement.mode": "explicit"}
    with ShareConsumer(config) as consumer:
        consumer.subscribe([name])
        while not stop.is_set():
            report = []
            for message in consumer.poll(0.05):
                if message.error():
                    raise KafkaException(message.error())
                count, plan = message.delivery_count(), message.value().decode().split(",")
                verdict = plan[min(count, len(plan)) - 1]
                report.append(f"delivery {message.key().decode()} {count} {verdict}")
                if verdict == "hang":
                    say(report[-1])
                    threading.Event().wait()
                consumer.acknowledge(message, AcknowledgeType[verdict.upper()])
            if error := next(filter(None, consumer.commit_sync().values()), None):
                raise error
            for line in report:
                say(line)


if __name__ == "__main__":
    work(*sys.argv[1:])
