"""Kafka's transactions tool, on transactions that a Java producer has left open."""

from compat.harness import Run, Scenario, check_equal
from compat.harness.records import Records
from compat.harness.tools import Tools, table


def an_operator_finds_and_aborts_open_transactions(run: Run) -> None:
    broker = run.broker()
    tools, records = Tools(run, broker), Records(run, broker)
    topic, first, second = run.name, f"{run.name}-first", f"{run.name}-second"
    partition = ["--topic", topic, "--partition", "0"]
    records.create_topic(topic, 1)
    for transactional_id in (first, second):
        records.write(topic, [("key", "never committed")], transactional_id)
        records.write(topic, [("key", f"behind {transactional_id}")])

    def tool(*arguments: str) -> list[dict[str, str]]:
        return table(tools.call("TransactionsCommand", *arguments))

    def readable() -> list[str]:
        return [value for _, value in records.read(topic)]

    listed = tool("list", "--transactional-id-pattern", f"{run.name}-.*")
    states = {row["TransactionalId"]: row["TransactionState"] for row in listed}
    check_equal(states, {first: "Ongoing", second: "Ongoing"}, "the listed transactions")
    [described] = tool("describe", "--transactional-id", first)
    check_equal(described["TopicPartitions"], f"{topic}-0", "the partitions of the first transaction")
    starts = {row["ProducerId"]: row["CurrentTransactionStartOffset"] for row in tool("describe-producers", *partition)}
    check_equal(starts[described["ProducerId"]], "0", "where the first transaction starts")
    check_equal(tool("find-hanging", *partition, "--max-transaction-timeout", "0"), [], "the hanging transactions")
    check_equal(readable(), [], "what is readable behind both transactions")

    tool("abort", *partition, "--start-offset", "0")
    check_equal(readable(), [f"behind {first}"], "what is readable after the abort")

    tool("forceTerminateTransaction", "--transactionalId", second)
    check_equal(readable(), [f"behind {first}", f"behind {second}"], "what is readable in the end")


SCENARIOS = [Scenario("transactions-tool", an_operator_finds_and_aborts_open_transactions)]
