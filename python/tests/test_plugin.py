"""Runs against the installed package, with its own copy of the program."""

from datetime import timedelta

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from ottla import Broker, OttlaError

pytest_plugins = ["pytester"]


def send(broker, value, **settings):
    producer = Producer({"bootstrap.servers": broker.bootstrap_servers, **settings})
    producer.produce("orders", value, partition=0)
    assert producer.flush(30) == 0


def offsets(broker):
    consumer = Consumer({"bootstrap.servers": broker.bootstrap_servers, "group.id": "reader"})
    try:
        return consumer.get_watermark_offsets(TopicPartition("orders", 0), 30)
    finally:
        consumer.close()


@pytest.mark.parametrize("attempt", range(2))
@pytest.mark.ottla(topics={"orders": 1})
def test_each_test_gets_a_fresh_broker(ottla, attempt):
    send(ottla, b"first")
    assert offsets(ottla) == (0, 1)


@pytest.mark.ottla(topics={"orders": 1}, brokers=3)
def test_the_controls_reach_the_broker(ottla):
    ottla.add_fault("Produce", topic="orders", error="NOT_ENOUGH_REPLICAS", times=1)
    send(ottla, b"retried")
    assert [fault.hits for fault in ottla.faults()] == [1]

    ottla.save_snapshot("one")
    ottla.move_leader("orders", 0, 3)
    ottla.stop_node(3)
    ottla.start_node(3)
    ottla.advance_clock("retention", timedelta(days=8))
    assert offsets(ottla) == (1, 1)
    ottla.reset()
    assert offsets(ottla) == (0, 0)
    ottla.restore_snapshot("one")
    assert offsets(ottla) == (0, 1)


def test_a_refusal_says_why(ottla):
    with pytest.raises(OttlaError, match="there is no group 'a/b'"):
        ottla.rebalance("a/b")
    with pytest.raises(OttlaError, match=r"Did you mean num\.partitions"):
        Broker(settings={"num.partitons": 3})


def test_a_failing_test_shows_the_doctors_findings(pytester):
    pytester.makepyfile("""
        import pytest
        from confluent_kafka import Producer

        @pytest.mark.ottla(topics={"payments": 1})
        def test_with_a_typo(ottla):
            Producer({"bootstrap.servers": ottla.bootstrap_servers}).list_topics("paymnets", 30)
            assert False
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*Ottla doctor*", "*'paymnets'*'payments'*"])


def test_flags_replace_the_defaults_and_controls_log_in(tmp_path):
    with Broker("--user", "a:b", f"--data-dir={tmp_path}", "--http", "localhost:0", login=("a", "b")) as broker:
        assert broker.faults() == []
    assert (tmp_path / "format").exists()
