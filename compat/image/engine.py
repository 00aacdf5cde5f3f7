"""Enough of a container engine to run the image's files: Linux namespaces, without privileges or a daemon.

The containers of one `Network` share a private loopback interface, so they may use Kafka's usual ports.
"""

import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compat.harness import Failure, Process, Run, builds
from compat.harness.process import PATIENCE_S, ROOT

# Every service's name resolves to this. It is not localhost's address, so a listener on localhost alone is not reached.
CONTAINER_ADDRESS = "127.0.0.2"
HOST_NAMES = ["kafka", "broker", "0123456789ab"]

Environment = Mapping[str, str]


@dataclass(frozen=True)
class Dockerfile:
    """What the last stage says about running the image."""

    environment: Environment
    user: str
    folder: str
    command: list[str]
    health_check: list[str]

    @staticmethod
    def read() -> "Dockerfile":
        last_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2].splitlines()
        said = dict(line.split(" ", 1) for line in last_stage if " " in line)
        return Dockerfile(
            dict(pair.split("=", 1) for pair in said["ENV"].split()),
            said["USER"].partition(":")[0],
            said["WORKDIR"],
            json.loads(said["CMD"]),
            json.loads(said["HEALTHCHECK"].partition("CMD ")[2]),
        )


def assemble(ottla: Path, root: Path) -> None:
    packages = [builds.debian_root("busybox"), builds.debian_root("netcat-openbsd")]
    programs = [str(package / folder) for package in packages for folder in ("bin", "usr/bin")]
    libraries = [str(folder) for package in packages for folder in package.glob("**/lib/*-linux-*")]
    search = [
        f"PATH={os.pathsep.join([os.environ['PATH'], *programs])}",
        f"LD_LIBRARY_PATH={os.pathsep.join(libraries)}",
    ]
    builds.output_of(["env", *search, ROOT / "image" / "assemble", ottla, root])
    # What an engine adds.
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n{CONTAINER_ADDRESS} {' '.join(HOST_NAMES)}\n")


class Network:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.ottla = run.ottla()
        set_up = f"busybox ip link set lo up && busybox hostname {HOST_NAMES[-1]} && echo ready $$ && exec cat"
        busybox = shlex.quote(str(next(builds.debian_root("busybox").glob("**/bin/busybox"))))
        holder = run.start(
            "the network, which needs user namespaces",
            ["unshare", "--map-root-user", "--net", "--uts", "sh", "-c", set_up.replace("busybox", busybox)],
        )
        process_id = holder.expect("ready ").text.split()[1]
        self.enter = ["nsenter", f"--target={process_id}", "--user", "--net", "--uts", "--preserve-credentials"]

    def publish(self, host_port: int, container_port: int) -> None:
        forwarder = [sys.executable, str(Path(__file__).with_name("forward.py"))]
        command = [*self.enter, *forwarder, str(host_port), CONTAINER_ADDRESS, str(container_port)]
        self.run.start("a published port", command).expect("listening")

    def from_host(self, arguments: str, stdin: str = "") -> str:
        """Runs an `ottla` command outside any container."""
        return finish([*self.enter, str(self.ottla), *shlex.split(arguments)], stdin)


def finish(command: Sequence[str], stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE_S)
    if result.returncode:
        raise Failure(f"{command[-1]} ended with status {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


class Container:
    """A fresh copy of the image. `volumes` maps its paths to names, whose contents outlive it."""

    def __init__(self, network: Network, environment: Environment, volumes: Mapping[str, str] | None = None) -> None:
        self._network = network
        self._image = Dockerfile.read()
        self._environment = {**self._image.environment, **environment}
        self.root = network.run.folder / f"root-{len(list(network.run.folder.glob('root-*')))}"
        assemble(network.ottla, self.root)
        self._mounts = [["--rbind", "/dev", str(self.root / "dev")], ["--rbind", "/proc", str(self.root / "proc")]]
        for path, name in (volumes or {}).items():
            volume, inside = network.run.folder / f"volume-{name}", self.root / path.lstrip("/")
            # A new volume starts as a copy of what the image has there, permissions included.
            if not volume.exists():
                shutil.copytree(inside, volume)
                as_a_stranger(volume)
            self._mounts.append(["--bind", str(volume), str(inside)])
        as_a_stranger(self.root)
        network.run.at_close(lambda: subprocess.run(["chmod", "-R", "u+rwX", network.run.folder], check=True))

    def copy_in(self, path: str, content: str | bytes) -> None:
        """As the engine does, which may write anywhere and shows a file only when it is whole."""
        outside = self._network.run.folder / "incoming"
        outside.write_bytes(content.encode() if isinstance(content, str) else content)
        outside.chmod(0o755)
        target = self.root / path.lstrip("/")
        script = 'mkdir -p "$(dirname "$2")" && mv "$1" "$2"'
        finish([*self._network.enter, "sh", "-c", script, "sh", str(outside), str(target)])

    def _inside(self, command: Sequence[str]) -> list[str]:
        mounts = "".join(f"{shlex.join(['mount', *mount])} && " for mount in self._mounts)
        user = [f"--map-user={self._image.user}", f"--map-group={self._image.user}"]
        confined = ["unshare", *user, f"--root={self.root}", f"--wd={self._image.folder}"]
        variables = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in self._environment.items())]
        outer = ["unshare", "--mount", "sh", "-c", f'{mounts}exec "$@"', "sh"]
        return [*self._network.enter, *outer, *confined, *variables, *command]

    def start(self, command: Sequence[str] | None = None) -> Process:
        return self._network.run.start("the container", self._inside(command or self._image.command))

    def shell(self, script: str, stdin: str = "") -> str:
        """Like `docker exec sh -c`, and requires success."""
        return finish(self._inside(["sh", "-c", script]), stdin)

    def is_healthy(self) -> bool:
        return subprocess.run(self._inside(self._image.health_check), capture_output=True).returncode == 0


def as_a_stranger(root: Path) -> None:
    """Leaves the owner only what others may do: in the image root owns every file, and here the user does."""
    for path in [*root.rglob("*"), root]:
        if not path.is_symlink():
            mode = path.stat().st_mode
            path.chmod(mode & ~stat.S_IRWXU | (mode & stat.S_IRWXO) << 6)
