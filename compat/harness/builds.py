"""Installs and compiles client programs with each language's own tools, outside the checkout.

Every result is a folder in $OTTLA_CACHE named by a hash of its inputs, so it is built once and is never stale.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from compat.harness.process import ROOT, Command, Failure

CACHE = Path(os.environ.get("OTTLA_CACHE", Path.home() / ".cache" / "ottla")).resolve() / "compat"
COMPAT = ROOT / "compat"
# These flags start a short-lived JVM cheaply.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


def output_of(command: Command, folder: Path = COMPAT) -> str:
    try:
        result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError:
        raise Failure(f"{command[0]} is needed and is not on PATH") from None
    if result.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def cached(name: str, inputs: Sequence[Path | str], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills from these files and strings."""
    contents = [item.read_bytes() if isinstance(item, Path) else item.encode() for item in inputs]
    folder = CACHE / f"{name}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # A virtual environment cannot be renamed into place, so a marker says that the build ran to its end.
        complete = folder / ".complete"
        if not complete.exists():
            try:
                build_afresh(folder, build)
            except Failure:
                # Registries drop a download now and then. A real fault fails again.
                build_afresh(folder, build)
            complete.touch()
    return folder


def build_afresh(folder: Path, build: Callable[[Path], object]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    build(folder)


def kafka_jars() -> str:
    """The class path of Apache Kafka itself: its clients, tools, Streams and Connect."""
    launcher = ROOT / "scripts" / "kafka"
    # The first call fetches.
    cached("kafka", [launcher], lambda _: output_of([launcher, "classpath"]))
    return output_of([launcher, "classpath"])


def maven_jars(pom: Path, *properties: str) -> str:
    """The class path of a pom.xml's dependencies. Each property is NAME=VALUE."""

    def fetch(folder: Path) -> None:
        shutil.copy(pom, folder / "pom.xml")
        defines = [f"-D{setting}" for setting in ("outputDirectory=jars", *properties)]
        # Maven's local repository is not safe for two writers. scripts/kafka takes this lock too.
        with (CACHE.parent / "maven.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            output_of(["mvn", "--quiet", "--batch-mode", "dependency:copy-dependencies", *defines], folder)

    return str(cached("jars", [pom, *properties], fetch) / "jars" / "*")


def java(jars: str, *sources: Path) -> list[str]:
    """Compiles the sources. Add a class name to the result to run it."""
    compiler: Command = ["javac", "--release", "17", "-proc:none", "-parameters", "-cp", jars, *sources]
    classes = cached("classes", [jars, *sources], lambda folder: output_of([*compiler, "-d", folder]))
    return [*JAVA, "-cp", f"{classes}{os.pathsep}{jars}"]


def go(package: Path) -> list[str]:
    """Builds a main package of the Go module in compat/."""
    inputs = [COMPAT / "go.mod", COMPAT / "go.sum", *sorted([*package.glob("*.go"), *COMPAT.glob("round/*.go")])]
    built = cached("go", inputs, lambda folder: output_of(["go", "build", "-o", folder / "program", "."], package))
    return [str(built / "program")]


def python(requirements: Path, program: Path) -> list[str]:
    """Makes a virtual environment, and returns the command that runs a program of this repository in it."""

    def install(folder: Path) -> None:
        output_of([sys.executable, "-m", "venv", folder])
        output_of([folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--requirement", requirements])

    environment = cached("python", [requirements, sys.executable, sys.version], install)
    return [str(environment / "bin" / "python"), "-u", str(program)]


def node(program: Path) -> list[str]:
    """Installs the package-lock.json beside a program, and returns the command that runs the program."""
    manifests = [program.with_name("package.json"), program.with_name("package-lock.json")]

    def install(folder: Path) -> None:
        for manifest in manifests:
            shutil.copy(manifest, folder)
        output_of(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], folder)

    return ["env", f"NODE_PATH={cached('node', manifests, install) / 'node_modules'}", "node", str(program)]


def debian(package: str) -> list[str]:
    """The command for the program named as its package: from PATH, or else unpacked from Debian without root."""
    if installed := shutil.which(package):
        return [installed]
    folder = debian_root(package)
    libraries = os.pathsep.join(map(str, folder.glob("usr/lib/*-linux-*")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(folder / "usr" / "bin" / package)]


def debian_root(package: str) -> Path:
    """A folder with the files of a package, and of those that it needs and that are not installed."""

    def unpack(folder: Path) -> None:
        state = folder / "apt"
        (state / "lists" / "partial").mkdir(parents=True)
        (state / "archives" / "partial").mkdir(parents=True)
        apt = [
            "apt-get",
            "--yes",
            f"-oDir::State::Lists={state}/lists",
            f"-oDir::Cache={state}",
            "-oDebug::NoLocking=1",
        ]
        output_of([*apt, "update"])
        output_of([*apt, "install", "--reinstall", "--download-only", "--no-install-recommends", package])
        for archive in state.glob("archives/*.deb"):
            output_of(["dpkg", "--extract", archive, folder])
        shutil.rmtree(state)

    return cached(package, [], unpack)
