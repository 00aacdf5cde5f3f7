import pytest
from confluent_kafka import Consumer, Producer, TopicPartition


@pytest.mark.ottla(topics={"orders": 1})
@pytest.mark.parametrize(("idempotent", "copies"), [(False, 2), (True, 1)])
def test_a_lost_reply_duplicates_a_record_only_without_idempotence(ottla, idempotent, copies):
    ottla.add_fault("Produce", drop="response", times=1)

    producer = Producer({"bootstrap.servers": ottla.bootstrap_servers, "enable.idempotence": idempotent})
    producer.produce("orders", b"tea")
    assert producer.flush(30) == 0

    consumer = Consumer({"bootstrap.servers": ottla.bootstrap_servers, "group.id": "audit"})
    assert consumer.get_watermark_offsets(TopicPartition("orders", 0), 30) == (0, copies)
