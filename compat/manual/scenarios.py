"""Runs the manual's commands, and checks that its links and its copies of files are true."""

import re
import shlex

from compat.harness import Run, Scenario, builds, check
from compat.harness.process import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page: str, *expected: str) -> Scenario:
    """Runs a page's `sh` blocks as one script, against a broker of its own. Its `console` blocks start or install."""

    def play(run: Run) -> None:
        blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        script = "".join(blocks).replace("localhost:9092", "$KAFKA_BOOTSTRAP_SERVERS")
        kcat = run.folder / "kcat"
        kcat.write_text(f'#!/bin/sh\nexec {shlex.join(builds.debian("kcat"))} "$@"\n')
        kcat.chmod(0o755)
        command = ["ottla", "run", "--", "bash", "-euo", "pipefail", "-c", f'PATH="$PWD:$PATH"\n{script}']
        printed = "\n".join(run.start(page, ["env", *command], run.with_ottla_on_path()).finish())
        for text in expected:
            check(text in printed, f"{page} prints {text!r}")

    return Scenario(f"manual-{page.rpartition('/')[2].removesuffix('.md').lower()}", play, ottla_only=True)


def references(_run: Run) -> None:
    for page in PAGES:
        text = page.read_text()
        for target in re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", text):
            check((page.parent / target).exists(), f"{page.name} links to {target}, which exists")
        for path, copy in re.findall(r"^<!-- (\S+/\S+) -->\n```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            check((ROOT / path).read_text() == copy, f"{page.name} shows {path} as it is")
        check(page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(), f"the README lists {page.name}")


SCENARIOS = [
    commands("README.md", "hello"),
    commands("docs/tour.md", "coffee", "eager-3", "cooperative-3", "came back"),
    commands("docs/testing.md", "NOT_ENOUGH_REPLICAS", "0 records are left"),
    Scenario("manual-references", references),
]
