"""Runs Ottla's command line to its end."""

import subprocess
from pathlib import Path

from compat.harness import Failure
from compat.harness.process import PATIENCE_S


def ottla(binary: Path, address: str, arguments: str, stdin: str = "") -> str:
    """Requires success and returns stdout. `arguments` are split at spaces."""
    command = [str(binary), *arguments.split(), "-b", address]
    result = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=PATIENCE_S)
    if result.returncode:
        raise Failure(f"ottla {arguments} ended with status {result.returncode}:\n{result.stderr}")
    return result.stdout
