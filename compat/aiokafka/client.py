# The client is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import asyncio
import logging
import sys
import threading
from collections.abc import Sequence

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from compat.round.program import Headers, Program, say, say_record


class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        say("owns", *(each.partition for each in assigned))

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        say("owns")


class AioKafka(Program):
    def create(self, partition_count: int) -> None:
        async def create() -> None:
            admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
            await admin.start()
            await admin.create_topics([NewTopic(self.topic, partition_count, 1)])
            await admin.close()

        asyncio.run(create())

    def produce(self, codec: str, headers: Headers, records: Sequence[tuple[bytes, bytes]]) -> None:
        async def produce() -> None:
            compression = None if codec == "none" else codec
            async with AIOKafkaProducer(bootstrap_servers=self.address, compression_type=compression) as producer:
                sent = [await producer.send(self.topic, value, key, headers=list(headers)) for key, value in records]
                await asyncio.gather(*sent)

        asyncio.run(produce())

    def consume(self, stop: threading.Event) -> None:
        async def consume() -> None:
            consumer = AIOKafkaConsumer(
                bootstrap_servers=self.address,
                group_id=self.group,
                auto_offset_reset="earliest",
                enable_auto_commit=False,
            )
            consumer.subscribe([self.topic], listener=Listener())
            async with consumer:
                while not stop.is_set():
                    for partition, records in (await consumer.getmany(timeout_ms=50)).items():
                        for record in records:
                            await consumer.commit({partition: record.offset + 1})
                            say_record(record.partition, record.offset, record.key, record.value, record.headers)

        asyncio.run(consume())


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    AioKafka(sys.argv[1:]).serve()
