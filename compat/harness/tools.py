"""Kafka's command-line tools, many calls to one JVM, since starting one costs more than most calls do."""

from base64 import b64decode, b64encode
from pathlib import Path

from compat.harness import builds
from compat.harness.broker import Broker
from compat.harness.process import Failure
from compat.harness.run import Run


class Tools:
    def __init__(self, run: Run, broker: Broker) -> None:
        self._broker = broker
        java = builds.java(builds.kafka_jars(), Path(__file__).with_name("ToolShell.java"))
        self._shell = run.start("Kafka's tools", [*java, "ToolShell"])

    def attempt(self, tool: str, *arguments: str, stdin: str = "") -> tuple[int, str]:
        """Runs a class under org.apache.kafka.tools, and returns its exit status and stdout.

        An argument of "@" marks the place for --bootstrap-server, which otherwise comes first.
        """
        place = arguments.index("@") if "@" in arguments else 0
        words = [word for word in arguments if word != "@"]
        words[place:place] = ["--bootstrap-server", self._broker.address]
        self._shell.send("\t".join([b64encode(stdin.encode()).decode(), f"org.apache.kafka.tools.{tool}", *words]))
        _, status, output = self._shell.expect("exited ").text.split(" ")
        return int(status), b64decode(output).decode()

    def call(self, tool: str, *arguments: str, stdin: str = "") -> str:
        """Like `attempt`, but requires success."""
        status, output = self.attempt(tool, *arguments, stdin=stdin)
        if status:
            raise Failure(f"{tool} {' '.join(arguments)} ended with status {status}:\n{output}")
        return output


def table(output: str) -> list[dict[str, str]]:
    """The rows of a table whose cells hold no spaces, by the headings in its first line."""
    headings, *rows = [line.split() for line in output.splitlines() if line.strip()] or [[]]
    return [dict(zip(headings, row, strict=False)) for row in rows]
