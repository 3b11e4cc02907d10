"""Runs `samefate migrate`, and loads what it wrote."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Failure
from differential.daemons import Daemons
from differential.product import Json

TIMEOUT = 600


@dataclass(frozen=True)
class Router:
    name: str
    folder: Path
    ignored: str = "control"
    allow_undefined: bool = False
    # The kinds of packet, besides the common ones, that a test of it must meet.
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class Migrated:
    router: Router
    folder: Path
    report: Json
    seconds: float

    @property
    def device(self) -> Json:
        return self.report["devices"][0]

    @property
    def ports(self) -> dict[str, str]:
        """The router's name for each port number."""
        return {port["after"]: port["before"] for port in self.device["ports"]}


def ask(binary: Path, *args: str | Path, stdin: str = "") -> Json:
    argv = [str(binary), "--format", "json", *map(str, args)]
    done = subprocess.run(argv, input=stdin, text=True, capture_output=True, timeout=TIMEOUT)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise Failure(f"{' '.join(argv)} exits {done.returncode}: {done.stderr.strip()}")
    return json.loads(done.stdout)


def migrate(binary: Path, router: Router) -> Migrated:
    start, out = time.monotonic(), router.folder.with_name(f"{router.folder.name} as flows")
    flags = ["--force", "--ignore", router.ignored, *["--allow-undefined"] * router.allow_undefined]
    report = ask(binary, "migrate", router.folder, "--out", out, *flags)
    return Migrated(router, out, report, time.monotonic() - start)


def proved(migrated: Migrated) -> Migrated:
    if migrated.report["verdict"] != "equivalent":
        raise Failure(f"{migrated.router.name}: the proof is {migrated.report['verdict']}")
    return migrated


def add_bridge(switch: Daemons, name: str, datapath: str, ports: dict[str, str]) -> None:
    """As docs/migrating.md says. `ports` gives the interface for each number."""
    command = f"add-br {name} -- set bridge {name} datapath_type={datapath} fail-mode=secure"
    kind = "dummy" if datapath == "dummy" else "system"
    for number, port in ports.items():
        command += f" -- add-port {name} {port} -- set interface {port} ofport_request={number} type={kind}"
    switch.run("ovs-vsctl", *command.split())
    switch.read_ports()


def load(switch: Daemons, folder: Path, bridge: str, *flags: str) -> None:
    switch.run(str(folder / "load.sh"), *flags, bridge)
