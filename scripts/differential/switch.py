"""A private Open vSwitch: dummy datapath, Unix sockets in a temporary folder, no kernel module."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .pipeline import EDGE_PORTS, LONE, PATCH_PORTS, WIRED, Bridge, Pipeline

TIMEOUT = 60


class SwitchError(RuntimeError):
    """Open vSwitch refused a command, or said something that we can't read."""


class Switch:
    """Holds one lone bridge, and two that are joined by patch ports."""

    def __init__(self, stack: ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="samefate-ovs-")))
        self._env = os.environ | {f"OVS_{kind}DIR": str(self.folder) for kind in ("RUN", "DB", "LOG", "SYSCONF")}
        self._run("ovsdb-tool", "create")
        self._start(stack, "ovsdb-server", f"--remote=punix:{self.folder}/db.sock")
        self._run("ovs-vsctl", "--retry", "--no-wait", "init")
        self._control = self._start(
            stack, "ovs-vswitchd", "--enable-dummy", "--disable-system", "--disable-system-route"
        )
        for name in (LONE, *WIRED):
            self._add_bridge(name)
        self._wiring = self._run("ovs-vsctl", "show")
        self._fragments: dict[str, str] = {}
        self._port_lists: dict[tuple[str, str], str] = {}
        # Datapath actions use the datapath's own port numbers.
        self.ports = {
            datapath: f"{bridge}/{number}"
            for bridge, body in re.findall(r"^  (\S+):\n((?:    .*\n)*)", self.call("dpif/show"), re.M)
            for number, datapath in re.findall(r" (\d+)/(\d+):", body)
        }

    def _run(self, *argv: str, stdin: str = "") -> str:
        done = subprocess.run(argv, input=stdin, env=self._env, text=True, capture_output=True, timeout=TIMEOUT)
        if done.returncode:
            raise SwitchError(f"{' '.join(argv)}: {done.stderr.strip()}")
        return done.stdout

    def _start(self, stack: ExitStack, name: str, *args: str) -> socket.socket:
        program = shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")
        if not program:
            raise SwitchError(f"{name} is missing: install openvswitch-switch")
        path = str(self.folder / f"{name}.ctl")
        argv = [program, "-vconsole:off", "-vsyslog:off", f"--unixctl={path}", *args]
        daemon = stack.enter_context(subprocess.Popen(argv, env=self._env, stderr=subprocess.DEVNULL))
        stack.callback(daemon.kill)
        control = stack.enter_context(socket.socket(socket.AF_UNIX))
        control.settimeout(TIMEOUT)
        deadline = time.monotonic() + TIMEOUT
        while control.connect_ex(path):
            if daemon.poll() is not None or time.monotonic() > deadline:
                raise SwitchError(f"{name} did not start")
            time.sleep(0.01)
        return control

    def _add_bridge(self, name: str) -> None:
        kinds = {port: "type=dummy" for port in EDGE_PORTS}
        if name in WIRED:
            peer = WIRED[1 - WIRED.index(name)]
            kinds |= {port: f"type=patch options:peer={peer}-p{port}" for port in PATCH_PORTS}
        command = f"add-br {name} -- set bridge {name} datapath_type=dummy fail-mode=secure"
        for port, kind in kinds.items():
            command += f" -- add-port {name} {name}-p{port}"
            command += f" -- set interface {name}-p{port} ofport_request={port} {kind}"
        self._run("ovs-vsctl", *command.split())
        # By default a miss goes to any OpenFlow 1.0 peer, and an ovs-ofctl that has just exited can still count as one.
        self._run("ovs-ofctl", "-O", "OpenFlow11", "mod-table", name, "all", "drop")
        for port, flag in ((1, "up"), (2, "up"), (3, "up"), (3, "no-flood"), (4, "down"), (4, "no-forward")):
            self._run("ovs-ofctl", "mod-port", name, str(port), flag)

    def call(self, method: str, *params: str) -> str:
        """Does what ovs-appctl does, without a process for each call."""
        self._control.sendall(json.dumps({"id": 0, "method": method, "params": params}).encode())
        data = bytearray()
        while chunk := self._control.recv(1 << 20):
            data += chunk
            if not data.endswith(b"}"):
                continue
            try:
                reply = json.loads(data)
            except ValueError:
                continue
            if reply.get("error"):
                raise SwitchError(f"{method} {' '.join(params)}: {reply['error'].strip()}")
            return str(reply["result"])
        raise ConnectionError(f"ovs-vswitchd died during {method} {' '.join(params[:2])}")

    def load(self, bridge: Bridge, legacy: bool) -> None:
        """Replaces all that the bridge holds."""
        if self._fragments.get(bridge.name) != bridge.fragments:
            self._run("ovs-ofctl", "set-frags", bridge.name, bridge.fragments)
            self._fragments[bridge.name] = bridge.fragments
        lines = ["flow delete", "group delete", *(f"group add {group}" for group in bridge.groups)]
        if not legacy:
            lines += [f"flow add {flow}" for flow in bridge.flows]
        self._run("ovs-ofctl", "-O", "OpenFlow15", "bundle", bridge.name, "-", stdin="\n".join(lines))
        if legacy:
            self._run("ovs-ofctl", "add-flows", bridge.name, "-", stdin="\n".join(map(str, bridge.flows)))

    def save(self, pipeline: Pipeline, folder: Path) -> None:
        """Writes a snapshot of the loaded pipeline, in the switch's own words."""
        shutil.rmtree(folder, ignore_errors=True)
        for bridge in pipeline.bridges:
            home = folder / bridge.name
            home.mkdir(parents=True)
            (home / "flows.txt").write_text(self._run("ovs-ofctl", *pipeline.dump_options, "dump-flows", bridge.name))
            if bridge.groups:
                groups = self._run("ovs-ofctl", *pipeline.dump_options, "dump-groups", bridge.name)
                (home / "groups.txt").write_text(groups)
            key = (bridge.name, bridge.fragments)
            if key not in self._port_lists:
                self._port_lists[key] = self._run("ovs-ofctl", "show", bridge.name)
            (home / "ports.txt").write_text(self._port_lists[key])
        if len(pipeline.bridges) > 1:
            (folder / "wiring.txt").write_text(self._wiring)


@contextmanager
def private_switch() -> Iterator[Switch]:
    with ExitStack() as stack:
        yield Switch(stack)
