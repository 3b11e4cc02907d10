"""Two Linux hosts talk through a migrated bridge, on the userspace datapath and with no controller. Needs root."""

import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Failure, expect
from differential.daemons import Daemons

from .migrated import Router, add_bridge, load, migrate, proved
from .routers import ARP_HEADER

BRIDGE = "live"
OPEN, DENIED = 443, 23
# The far address is behind two equal paths, so that its packets pass a select group.
FAR = "198.51.100.7"
CONFIG = f"""\
hostname edge
interface GigabitEthernet0/0
 ip address 10.0.1.1 255.255.255.0
 ip access-group USERS in
interface GigabitEthernet0/1
 ip address 10.0.2.1 255.255.255.0
ip route 198.51.100.0 255.255.255.0 10.0.2.10
ip route 198.51.100.0 255.255.255.0 10.0.2.11
ip access-list extended USERS
 permit icmp any any
 permit tcp any any eq {OPEN}
 permit udp any any eq {OPEN}
end
"""
ARP = f"""\
{ARP_HEADER}
Internet  10.0.1.10  1  0200.0000.0110  ARPA  GigabitEthernet0/0
Internet  10.0.2.10  1  0200.0000.0210  ARPA  GigabitEthernet0/1
Internet  10.0.2.11  1  0200.0000.0210  ARPA  GigabitEthernet0/1
"""
SERVER = f"""\
import socketserver as s, threading
class Stream(s.StreamRequestHandler):
    def handle(self): self.wfile.write(self.rfile.read())
class Datagram(s.BaseRequestHandler):
    def handle(self): self.request[1].sendto(self.request[0], self.client_address)
s.UDPServer.max_packet_size = 65535
for port in ({OPEN}, {DENIED}):
    for server in (s.TCPServer(("", port), Stream), s.UDPServer(("10.0.2.10", port), Datagram)):
        threading.Thread(target=server.serve_forever).start()
print("listening", flush=True)
"""
# It sends more than fits in a frame, so that UDP is fragmented.
CLIENT = """\
import socket, sys
protocol, address, port, seconds = sys.argv[1:]
data = bytes(range(250)) * 16
with socket.socket(type=socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM) as link:
    link.settimeout(float(seconds))
    try:
        link.connect((address, int(port)))
        link.sendall(data)
        if protocol == "tcp": link.shutdown(socket.SHUT_WR)
        print("echoed" if link.makefile("rb").read(len(data)) == data else "garbled")
    except TimeoutError:
        print("silent")
"""


def _run(*argv: str) -> str:
    done = subprocess.run(argv, text=True, capture_output=True, timeout=60)
    if done.returncode:
        raise Failure(f"{' '.join(argv)} exits {done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout.strip()


@dataclass(frozen=True)
class Namespace:
    name: str

    @staticmethod
    def create(stack: ExitStack, role: str) -> "Namespace":
        name = f"samefate-{os.getpid()}-{role}"
        _run("ip", "netns", "add", name)
        stack.callback(_run, "ip", "netns", "delete", name)
        return Namespace(name)

    @property
    def launcher(self) -> list[str]:
        return ["ip", "netns", "exec", self.name]

    def run(self, *commands: str) -> None:
        for command in commands:
            _run(*self.launcher, *command.split())

    def pings(self, address: str, seconds: int, *flags: str) -> bool:
        argv = [*self.launcher, "ping", "-n", "-c", "1", "-W", str(seconds), *flags, address]
        return subprocess.run(argv, capture_output=True).returncode == 0

    def echo(self, protocol: str, address: str, port: int, seconds: int = 10) -> str:
        return _run(*self.launcher, sys.executable, "-c", CLIENT, protocol, address, str(port), str(seconds))


def _plug(stack: ExitStack, middle: Namespace, number: int) -> Namespace:
    host = Namespace.create(stack, f"host{number}")
    middle.run(f"ip link add port{number} type veth peer name eth0 netns {host.name}", f"ip link set port{number} up")
    host.run(
        f"ip link set eth0 address 02:00:00:00:0{number}:10 up",
        "ip link set lo up",
        # Otherwise the kernel leaves checksums to a device, and the userspace datapath passes them on unfinished.
        "ethtool -K eth0 tx off",
        f"ip address add 10.0.{number}.10/24 dev eth0",
        f"ip route add default via 10.0.{number}.1",
    )
    return host


def check(binary: Path, work: Path) -> None:
    (folder := work / "edge").mkdir()
    (folder / "config.txt").write_text(CONFIG)
    (folder / "arp.txt").write_text(ARP)
    migrated = proved(migrate(binary, Router("edge", folder)))
    with ExitStack() as stack:
        middle = Namespace.create(stack, "switch")
        client, server = _plug(stack, middle, 1), _plug(stack, middle, 2)
        server.run(f"ip address add {FAR}/32 dev lo")
        switch = Daemons(stack, middle.launcher)
        add_bridge(switch, BRIDGE, "netdev", {number: f"port{number}" for number in migrated.ports})
        argv = [*server.launcher, sys.executable, "-c", SERVER]
        listener = stack.enter_context(subprocess.Popen(argv, text=True, stdout=subprocess.PIPE))
        stack.callback(listener.kill)
        expect(listener.stdout and listener.stdout.readline(), "listening\n", "the server's first line")

        expect(client.pings("10.0.2.10", 1), False, "a ping through the empty bridge")
        load(switch, migrated.folder, BRIDGE)
        switch.call("revalidator/purge")
        client.run("ip neighbour flush all")
        expect(client.pings("10.0.2.10", 10), True, "a ping from the client")
        expect(server.pings("10.0.1.10", 10), True, "a ping from the server")
        expect(client.pings("10.0.2.10", 10, "-t", "2"), True, "a ping with a TTL of 2")
        expect(client.pings("10.0.2.10", 1, "-t", "1"), False, "a ping with a TTL of 1")
        expect(client.echo("tcp", FAR, OPEN), "echoed", "TCP over equal paths")
        for protocol in ("tcp", "udp"):
            expect(client.echo(protocol, "10.0.2.10", OPEN), "echoed", f"{protocol} to the permitted port")
            expect(server.echo(protocol, "10.0.2.10", DENIED), "echoed", f"{protocol} to the denied port, locally")
            expect(client.echo(protocol, "10.0.2.10", DENIED, 1), "silent", f"{protocol} to the denied port")
