"""What it costs to compare two long prefix lists, beside the cost of reading one."""

import ipaddress
import random
from pathlib import Path

from .measure import Command, expect, in_turn
from .networks import answer

HEADER = """\
| Workload | Reading | Reordered | Split | One entry fewer | Worst ratio | On a session |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |"""
ROUTER = """\
hostname edge
interface GigabitEthernet0/1
 ip address 192.0.2.2 255.255.255.252
router bgp 65000
 neighbor 192.0.2.1 remote-as 64501
 neighbor 192.0.2.1 prefix-list LONG in
"""
STATUSES = {"reordered": 0, "split": 0, "fewer": 1}


def prepare(size: int, folder: Path) -> None:
    """Each entry lies in a /16 of its own while there are enough, so their order doesn't matter."""
    chance = random.Random(size)
    block = max(16, (size - 1).bit_length() + 1)
    entries = []
    for number in chance.sample(range(1 << (block - 1)), size):
        length = chance.randint(block, max(block, 23))
        address = number << (32 - block) | chance.getrandbits(32 - block)
        entries.append((chance.choice(["permit", "permit", "deny"]), ipaddress.IPv4Network((address, length), False)))
    entries[0] = ("permit", entries[0][1])
    lines = [f"{verdict} {prefix} le 24" for verdict, prefix in entries]
    split = []
    for index, (verdict, prefix) in enumerate(entries):
        halves = [f"{verdict} {half}{' le 24' if half.prefixlen < 24 else ''}" for half in prefix.subnets()]
        split += [f"{verdict} {prefix}", *halves] if index % 10 == 0 else [lines[index]]
    versions = {"before": lines, "reordered": chance.sample(lines, size), "split": split, "fewer": lines[1:]}
    for name, own in versions.items():
        listed = "".join(f"ip prefix-list LONG seq {5 * number} {line}\n" for number, line in enumerate(own, 1))
        (folder / f"{name}.cfg").write_text(f"{ROUTER}{listed}end\n")
    (folder / "removed").write_text(f"{entries[0][1]} le 24")


def diff(binary: Path, folder: Path, other: str, *flags: str) -> tuple[Command, int]:
    return [binary, "diff", folder / "before.cfg", folder / f"{other}.cfg", *flags], STATUSES[other]


def check(binary: Path, folder: Path) -> None:
    for other, status in STATUSES.items():
        for flags in (["--prefix-list", "LONG"], []):
            changes = answer(*diff(binary, folder, other, *flags))["announcements"]
            wanted = [[(folder / "removed").read_text()]] * status
            expect([change["prefixes"] for change in changes], wanted, f"prefixes that differ from {other}")


def row(binary: Path, folder: Path, runs: int) -> str:
    reading: Command = [binary, "trace", folder / "before.cfg", "--at", "Gi0/1", "--packet", "tcp,nw_dst=192.0.2.2"]
    lists = [diff(binary, folder, other, "--prefix-list", "LONG") for other in STATUSES]
    costs = in_turn([(reading, 0), *lists, diff(binary, folder, "reordered")], runs)
    read, *compared, session = (cost.seconds for cost in costs)
    times = " | ".join(f"{seconds:.3f} s" for seconds in [read, *compared])
    return f"{times} | {max(compared) / read:.1f} | {session:.3f} s"
