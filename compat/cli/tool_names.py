"""The same calls to Kafka's tools and to Ottla under their names, each on a broker of its own, print the same."""

import re
import shlex
import subprocess

from compat.harness import Run, check
from compat.harness.process import PATIENCE_S
from compat.harness.tools import Tools

CLASSES = {
    "topics": "TopicCommand",
    "configs": "ConfigCommand",
    "console-producer": "ConsoleProducer",
    "console-consumer": "consumer.ConsoleConsumer",
    "consumer-groups": "consumer.group.ConsumerGroupCommand",
    "broker-api-versions": "BrokerApiVersionsCommand",
    "cluster": "ClusterTool",
}
EVERYTHING = " ".join(
    f"--property print.{field}=true" for field in ("timestamp", "partition", "offset", "headers", "key")
)
RESET = "consumer-groups --reset-offsets --group billing"

# Each call, with its stdin after " <".
CALLS = [
    "topics --list",
    "topics --create --topic orders --partitions 1 --replication-factor 1 --config retention.ms=5000000",
    "topics --create --topic orders",
    "topics --create --topic orders --if-not-exists",
    "topics --create --topic other --config nope=1",
    "topics --create --topic other",
    "topics --alter --topic other --partitions 3",
    "topics --list",
    "topics --list --topic ord.*",
    "topics --describe --topic orders,other",
    "topics --describe --topic absent",
    "topics --delete --topic absent --if-exists",
    "topics --delete --topic other",
    "configs --alter --entity-type topics --entity-name orders --add-config cleanup.policy=[compact,delete],flush.ms=9",
    "configs --describe --topic orders",
    "configs --alter --topic orders --delete-config cleanup.policy,flush.ms",
    "configs --describe --entity-type topics --entity-name orders",
    "configs --alter --entity-type brokers --entity-default --add-config log.retention.ms=900000000",
    "configs --describe --entity-type brokers --entity-default",
    "configs --alter --broker 1 --add-config message.max.bytes=2000000",
    "configs --describe --broker 1",
    "configs --alter --entity-type groups --entity-name queue --add-config share.auto.offset.reset=earliest",
    "configs --describe --group queue",
    "configs --alter --user alice --add-config SCRAM-SHA-256=[iterations=8192,password=x]",
    "configs --describe --entity-type users",
    "configs --alter --user alice --delete-config SCRAM-SHA-256",
    "configs --alter --user alice --add-config producer_byte_rate=100000000,request_percentage=12.5",
    "configs --alter --entity-type users --entity-default --add-config consumer_byte_rate=2048",
    "configs --alter --entity-type clients --entity-name app --add-config controller_mutation_rate=0.0005",
    "configs --alter --client-defaults --add-config consumer_byte_rate=12345678",
    "configs --alter --user alice --client app --add-config producer_byte_rate=1",
    "configs --alter --entity-type users --entity-default --entity-type clients --entity-name app"
    " --add-config producer_byte_rate=2",
    "configs --alter --entity-type users --entity-name bo --entity-type clients --entity-default"
    " --add-config producer_byte_rate=3",
    "configs --alter --entity-type users --entity-default --entity-type clients --entity-default"
    " --add-config producer_byte_rate=4",
    "configs --alter --ip 192.0.2.1 --add-config connection_creation_rate=30",
    "configs --alter --client app --add-config nope=1",
    "configs --alter --client app --add-config producer_byte_rate=fast",
    "configs --alter --client app --delete-config producer_byte_rate",
    "configs --alter --user alice --add-config producer_byte_rate=1,SCRAM-SHA-256=[password=x]",
    "configs --describe --entity-type users",
    "configs --describe --user alice",
    "configs --describe --user-defaults",
    "configs --describe --entity-type clients",
    "configs --describe --client absent",
    "configs --describe --entity-type users --entity-type clients",
    "configs --describe --entity-type ips",
    "configs --alter --user alice --delete-config producer_byte_rate",
    "configs --describe --user alice",
    "console-producer --topic orders <plain\n\n",
    "console-producer --topic orders --property parse.key=true --property key.separator=: --compression-codec <k:a:b\n",
    "console-producer --topic orders --property parse.key=true --property parse.headers=true --property null.marker=-"
    " <a:1,b:-\tkey\t-\n-\t-\tlast\n",
    "console-producer --topic orders --property parse.key=true <no separator\n",
    f"console-consumer --topic orders --from-beginning --max-messages 5 {EVERYTHING}",
    "console-consumer --topic orders --partition 0 --offset 2 --max-messages 2 --property print.key=true"
    " --property 'key.separator= = ' --property null.literal=NIL",
    "console-consumer --topic orders --partition 0 --timeout-ms 200",
    "console-consumer --topic orders --group billing --from-beginning --max-messages 2",
    "console-consumer --topic orders --group billing --from-beginning --max-messages 1",
    "consumer-groups --list",
    "consumer-groups --describe --group billing",
    "consumer-groups --describe --group billing --state",
    f"{RESET} --all-topics --to-earliest --dry-run",
    f"{RESET} --topic orders:0 --shift-by -1 --execute",
    f"{RESET} --topic orders --to-datetime 2001-01-01T00:00:00.000 --dry-run",
    f"{RESET} --topic orders --by-duration PT1H --dry-run",
    f"{RESET} --topic orders --to-latest --dry-run",
    "consumer-groups --describe --group billing --offsets",
    "consumer-groups --describe --group billing --state --verbose",
    "consumer-groups --describe --group billing --members --verbose",
    "console-consumer --include ord.*s --from-beginning --max-messages 2",
    "topics --version",
    "consumer-groups --delete --group billing",
    "cluster cluster-id @",
    "broker-api-versions",
]


def comparable(output: str) -> list[str]:
    """Without ids, times and ports, and without what only Kafka's tools say: hints, and APIs that are not served."""
    output = re.sub(
        r"(?<=I[Dd]: )\S+|(?<=Time:)\d+|(?<=localhost:)\d+|,$| \[usable: \d+\]", "", output.replace(",\n", "\n")
    )
    # The reason for an error is in the words of the broker, or of Ottla.
    output = re.sub(r"(?<=topic command : ).*(already exists|nope|does not exist).*", r"\1", output)
    hints = ("Option --", "The consumer rebalance protocol", "Warning: --")
    lines = [line for line in output.splitlines() if not line.startswith(hints) and not line.endswith("UNSUPPORTED")]
    # Kafka's tool prints quotas in the order of a hash table.
    if output.startswith("Quota configs"):
        halves = (line.partition(" are ") for line in lines)
        return sorted(f"{entity}: {sorted(limits.split(', '))}" for entity, _, limits in halves)
    return [line for line in lines if not re.fullmatch(r"console-consumer-\d+", line)]


def tool_names(run: Run) -> None:
    theirs, own_broker = Tools(run, run.broker()), run.broker()
    differences = []
    for call in CALLS:
        words, _, stdin = call.partition(" <")
        tool, *arguments = shlex.split(words)
        status, expected = theirs.attempt(CLASSES[tool], *arguments, stdin=stdin)
        own = [
            f"kafka-{tool}.sh",
            *(word for word in arguments if word != "@"),
            "--bootstrap-server",
            own_broker.address,
        ]
        result = subprocess.run(
            own, executable=run.ottla(), input=stdin, capture_output=True, text=True, timeout=PATIENCE_S
        )
        if (result.returncode, comparable(result.stdout)) != (status, comparable(expected)):
            differences.append(
                f"{call}\n{status}: {expected!r}\n{result.returncode}: {result.stdout!r} {result.stderr!r}"
            )
    check(not differences, "\n\n".join(["both print the same", *differences]))
