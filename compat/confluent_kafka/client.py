# The client is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import sys
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from compat.round.program import Headers, Program, say, say_record


@cache
def producer_for(address: str, codec: str) -> Any:
    """A producer is kept, so that it lives through whatever happens to the broker."""
    settings = {"client.id": "producer", "compression.type": codec, "enable.idempotence": True}
    return Producer({"bootstrap.servers": address, **settings})


class ConfluentKafka(Program):
    def create(self, partition_count: int) -> None:
        admin = AdminClient({"bootstrap.servers": self.address})
        admin.create_topics([NewTopic(self.topic, partition_count, 1)])[self.topic].result()

    def produce(self, codec: str, headers: Headers, records: Sequence[tuple[bytes, bytes]]) -> None:
        producer = producer_for(self.address, codec)
        errors = []
        for key, value in records:
            producer.produce(self.topic, value, key, headers=list(headers), on_delivery=lambda e, _: errors.append(e))
        producer.flush()
        if error := next(filter(None, errors), None):
            raise KafkaException(error)

    def consume(self, stop: threading.Event) -> None:
        owned: set[int] = set()

        def assigned(_consumer: object, partitions: list[Any]) -> None:
            owned.update(each.partition for each in partitions)
            say("owns", *owned)

        def revoked(_consumer: object, partitions: list[Any]) -> None:
            owned.difference_update(each.partition for each in partitions)
            say("owns", *owned)

        config = {"group.id": self.group, "auto.offset.reset": "earliest", "enable.auto.commit": False}
        consumer = Consumer({"bootstrap.servers": self.address, **config, **self.settings})
        consumer.subscribe([self.topic], on_assign=assigned, on_revoke=revoked)
        while not stop.is_set():
            if (message := consumer.poll(0.05)) is None:
                continue
            if message.error():
                raise KafkaException(message.error())
            try:
                consumer.commit(message, asynchronous=False)
            except KafkaException as error:
                say("refused", message.partition(), message.offset())
                print(error, file=sys.stderr)
            say_record(message.partition(), message.offset(), message.key(), message.value(), message.headers())
        consumer.close()


if __name__ == "__main__":
    ConfluentKafka(sys.argv[1:]).serve()
