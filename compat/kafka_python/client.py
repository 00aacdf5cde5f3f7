# The client is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import logging
import sys
import threading
from collections.abc import Sequence

from kafka import ConsumerRebalanceListener, KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import NewTopic

from compat.round.program import Headers, Program, say, say_record


class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        say("owns", *(each.partition for each in assigned))

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        say("owns")


class KafkaPython(Program):
    def create(self, partition_count: int) -> None:
        admin = KafkaAdminClient(bootstrap_servers=self.address)
        admin.create_topics([NewTopic(self.topic, partition_count, 1)])
        admin.close()

    def produce(self, codec: str, headers: Headers, records: Sequence[tuple[bytes, bytes]]) -> None:
        producer = KafkaProducer(bootstrap_servers=self.address, compression_type=None if codec == "none" else codec)
        for acknowledgement in [producer.send(self.topic, value, key, list(headers)) for key, value in records]:
            acknowledgement.get()
        producer.close()

    def consume(self, stop: threading.Event) -> None:
        consumer = KafkaConsumer(
            bootstrap_servers=self.address, group_id=self.group, auto_offset_reset="earliest", enable_auto_commit=False
        )
        consumer.subscribe([self.topic], listener=Listener())
        while not stop.is_set():
            for [record] in consumer.poll(timeout_ms=50, max_records=1).values():
                consumer.commit()
                say_record(record.partition, record.offset, record.key, record.value, record.headers)
        consumer.close()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    KafkaPython(sys.argv[1:]).serve()
