"""The way out and back: from Ottla to three Kafka nodes, through the loss of one, and to Ottla again."""

import json
import socket
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

from compat.cli.commands import ottla
from compat.harness import Process, Run, builds, check_equal
from compat.harness.process import ROOT
from compat.harness.records import Records
from compat.harness.tools import Tools

CLUSTER_ID = "b3R0bGEtbW92ZS10ZXN0cw"
ODD_RECORDS = r"""
{"topic":"orders","partitions":6,"configs":{"retention.ms":"-1","max.message.bytes":"2000"}}
{"topic":"prices","partitions":2,"configs":{"cleanup.policy":"compact","message.timestamp.type":"LogAppendTime"}}
{"topic":"unused","partitions":3}
{"topic":"orders","partition":5,"timestamp":1,"key_base64":"AP8=","value":"","headers":{"h":"1","h":null}}
{"topic":"orders","partition":5,"timestamp":-1,"key":"","value_base64":"/w=="}
{"topic":"prices","timestamp":1000,"key":"größe","value":null}
"""


def start_kafka(run: Run) -> dict[str, Process]:
    """Three brokers by address, of which the first is also the controller."""
    # The first download must not count against the nodes' time to start.
    builds.kafka_jars()
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(4)]
        controller, *ports = [listener.getsockname()[1] for listener in listeners]
    nodes = {}
    for node, port in enumerate(ports, 1):
        settings = {
            "node.id": node,
            "process.roles": "broker,controller" if node == 1 else "broker",
            "listeners": f"PLAINTEXT://127.0.0.1:{port}" + f",CONTROLLER://127.0.0.1:{controller}" * (node == 1),
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "offsets.topic.replication.factor": 3,
            "offsets.topic.num.partitions": 6,
            "min.insync.replicas": 2,
        }
        flags = [
            f"--port={port}",
            f"--cluster-id={CLUSTER_ID}",
            *(f"--set={key}={value}" for key, value in settings.items()),
        ]
        command = [str(ROOT / "scripts" / "kafka"), "serve", *flags]
        nodes[f"localhost:{port}"] = run.start(f"Kafka node {node}", command, {"TMPDIR": str(run.folder)})
    for process in nodes.values():
        process.expect("  address  ")
    return nodes


def meaning(dump: str) -> object:
    """What must survive a move: topics, each partition's records, and the record at which each group resumes."""
    lines = [json.loads(line) for line in dump.splitlines()]
    records, offsets = defaultdict(list), defaultdict(list)
    for line in lines:
        if "timestamp" in line:
            offsets[line["topic"], line["partition"]].append(line.pop("offset"))
            records[line["topic"], line["partition"]].append(line)
    groups = [line for line in lines if "group" in line]
    for line in groups:
        line["offset"] = sum(offset < line["offset"] for offset in offsets[line["topic"], line["partition"]])
    return (
        [line for line in lines if "partitions" in line],
        groups,
        {key: each for key, each in records.items() if each},
    )


def move(run: Run) -> None:
    first, last = run.broker(), run.broker()
    nodes = start_kafka(run)
    on_first, on_kafka, on_last = (
        partial(ottla, run.ottla(), at) for at in (first.address, ",".join(nodes), last.address)
    )

    on_first("load", ODD_RECORDS)
    Records(run, first).write("orders", [(f"key-{number}", f"value-{number}") for number in range(1500)])
    # With each partition's first records gone, offsets cannot stay as they are.
    gone = [{"topic": "orders", "partition": partition, "offset": 50} for partition in range(5)]
    (run.folder / "gone.json").write_text(json.dumps({"version": 1, "partitions": gone}))
    Tools(run, first).call("DeleteRecordsCommand", "--offset-json-file", "gone.json")
    for offset in (0, 90, 200, 9999):
        on_first(f"groups reset at-{offset} --topic orders --to {offset}")
    outward = on_first("dump")

    on_kafka("wait --nodes 3 --timeout 2m")
    check_equal(
        on_kafka("load --replication-factor 3", outward), "loaded 3 topics, 1253 records and 4 groups\n", "the load"
    )
    check_equal(meaning(on_kafka("dump")), meaning(outward), "what Kafka holds")
    resumed = json.loads(on_kafka("groups describe at-200 --json"))["offsets"]
    check_equal([each["committed"] for each in resumed], [150] * 5 + [200], "the offsets on Kafka")
    partitions = json.loads(on_kafka("topics describe orders --json"))["partitions"]
    check_equal({partition["leader"] for partition in partitions}, {1, 2, 3}, "the leaders")

    lose_a_node_while_producing(run, nodes)
    homeward = on_kafka("dump")
    on_last("load", homeward)
    check_equal(meaning(on_last("dump")), meaning(homeward), "what Ottla holds")


def lose_a_node_while_producing(run: Run, nodes: dict[str, Process]) -> None:
    address = list(nodes)[-1]
    patient = ["-b", ",".join(reversed(nodes)), "-X", "request.timeout.ms=120000"]
    follower = run.start("ottla consume", [run.ottla(), "consume", "orders", "--follow", "-n", "21252", *patient])
    producer = run.start("ottla produce", [run.ottla(), "produce", "orders", *patient])
    sent = [f"later-{number:05}" for number in range(20_000)]
    producer.send("\n".join(sent[:5000]))
    follower.expect("later-")
    producer.send("\n".join(sent[5000:10_000]))
    nodes.pop(address).kill()
    producer.send("\n".join(sent[10_000:]))
    producer.finish()

    seen = [line for line in follower.finish() if line.startswith("later-")]
    check_equal(sorted(seen), sent, "what a follower saw")
    for turn in range(6):
        own = [line for line in seen if int(line[-5:]) % 6 == turn]
        check_equal(own, sent[turn::6], f"the order in partition {turn}")
