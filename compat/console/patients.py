"""Makes each mistake that takes a real client or real time, and waits for the doctor to name it."""

# What it imports is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import os
import socket
import threading
import time

from apps import Worker, api, producer, settings, wait_until
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource


def expect(kind: str, client_id: str, *parts: str) -> None:
    def find() -> list[dict[str, str]]:
        return [it for it in api("findings")["findings"] if it["kind"] == kind and it["client_id"] == client_id]

    finding = wait_until(f"there is a finding of {kind} about {client_id}", find)[0]
    text = f"{finding['evidence']} {finding['fix']}"
    print(f"{kind}: {text}")
    assert all(part in text for part in parts), parts


def keep_writing() -> None:
    writer = producer("firehose")
    while True:
        writer.produce("flood", b"drop")
        writer.poll(0)
        time.sleep(0.02)


for name, partitions in {"jobs": 1, "flood": 1, "narrow": 1, "ledger": 1, "customers": 6}.items():
    api("topics", {"name": name, "partitions": partitions})
api("topics/jobs/records", [{"value": number} for number in range(20)])
threading.Thread(target=keep_writing, daemon=True).start()

quick_sessions = {"session_timeout_ms": 1000, "heartbeat_interval_ms": 200, "max_poll_interval_ms": 1000}
workers = [
    Worker("dawdler", "storm", "jobs", 3, **quick_sessions),
    Worker("laggard", "behind", "flood", 0.5, auto_commit_interval_ms=500),
    Worker("forgetful", "uncommitted", "flood", enable_auto_commit=False),
    *(Worker("spare", "crowd", "narrow") for _ in range(2)),
    Worker("eager", "mixed", "customers"),
]
teller = producer("teller", transactional_id="payments")
teller.init_transactions()
teller.begin_transaction()
teller.produce("ledger", b"debit")
teller.flush()
for client_id, partitioner in {"python": "consistent_random", "like-java": "murmur2_random"}.items():
    writer = producer(client_id, partitioner=partitioner)
    for number in range(20):
        writer.produce("customers", b"hello", key=f"customer-{number}")
    writer.flush()
wait_until(
    "the eager member has joined", lambda: any(it["member_count"] for it in api("groups?search=mixed")["groups"])
)
workers.append(Worker("cooperative", "mixed", "customers", partition_assignment_strategy="cooperative-sticky"))

expect("partitioner-mismatch", "python", "CRC32", "'like-java' uses Murmur2", "partitioner=murmur2_random")
expect("mixed-assignors", "cooperative", "partition.assignment.strategy")
expect("idle-members", "spare", "2 members for 1 partition")
expect("rebalance-storm", "dawdler", "poll-timeout", "max.poll.interval.ms")
expect("redelivery", "dawdler", "delivered again")
expect("open-transaction", "teller", "'payments'", "read_committed")
expect("growing-lag", "laggard", "flood-0")
expect("growing-lag", "forgetful", "enable.auto.commit")
assert "poll-timeout" in {it["cause"] for it in api("groups/storm/explain")["rebalances"]}
teller.commit_transaction()
assert "open-transaction" not in {it["kind"] for it in api("findings")["findings"]}

# A port that is bound and not listening refuses connections.
with socket.socket() as closed:
    closed.bind(("127.0.0.1", 0))
    nowhere = f"127.0.0.1:{closed.getsockname()[1]}"
    entry = ConfigEntry("advertised.listeners", f"PLAINTEXT://{nowhere}", incremental_operation=AlterConfigOpType.SET)
    admin = AdminClient(settings("admin"))
    for change in admin.incremental_alter_configs(
        [ConfigResource("broker", "1", incremental_configs=[entry])]
    ).values():
        change.result()
    lost = producer("lost")
    lost.produce("jobs", b"hello")
    expect("unreached-address", "lost", nowhere, "advertised.listeners")

# The clients that are stuck would take their time to close.
os._exit(0)
