"""Draws IPv4 packets at the edges of a bridge's flows.

Few random packets would get past the first tables. So each is an earlier packet, moved to the edge of one flow in a
part of a table that the switch took the earlier one through.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from ipaddress import IPv4Address
from random import Random

from differential.fields import number

PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17, "sctp": 132}
TCP_FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ece": 64, "cwr": 128}
FRAGMENTS = ("no", "first", "later")
TAGGED = 0x1000
# Each new packet starts from these again, or fragments and expired packets would take over.
ORDINARY = {"nw_frag": 0, "nw_ttl": 64}
WIDTHS = {
    **dict.fromkeys(("dl_src", "dl_dst"), 48),
    **dict.fromkeys(("nw_src", "nw_dst"), 32),
    **dict.fromkeys(("in_port", "vlan_tci", "tp_src", "tp_dst"), 16),
    **dict.fromkeys(("nw_proto", "nw_tos", "nw_ttl", "tcp_flags", "icmp_type", "icmp_code"), 8),
    "nw_frag": 2,
}

Fields = dict[str, int]
# A table, and the value of the register that picks its part.
Section = tuple[int, int]


@dataclass(frozen=True)
class Test:
    field: str
    value: int
    mask: int


def _test(term: str) -> Test | None:
    name, _, operand = term.partition("=")
    if name in PROTOCOLS:
        return Test("nw_proto", PROTOCOLS[name], 0xFF)
    if name == "dl_vlan":
        return Test("vlan_tci", TAGGED | int(operand, 0) & 0xFFF, 0x1FFF)
    if name not in WIDTHS:
        return None
    if name == "nw_frag":
        return Test(name, *{"no": (0, 3), "first": (1, 3), "later": (2, 3), "not_later": (0, 2)}.get(operand, (1, 3)))
    if name == "tcp_flags" and (flags := re.findall(r"([+-])(\w+)", operand)):
        bits = [(sign, TCP_FLAGS.get(flag, 0)) for sign, flag in flags]
        return Test(name, sum(bit for sign, bit in bits if sign == "+"), sum(bit for _, bit in bits))
    value, _, mask = operand.partition("/")
    ones = (1 << WIDTHS[name]) - 1
    if "." in value and mask.isdigit():
        return Test(name, number(value), ones & ~(ones >> int(mask)))
    return Test(name, number(value), number(mask) if mask else ones)


def _section(table: str, match: str) -> Section:
    selector = re.search(r"\breg[04]=(\w+)", match)
    return int(table), int(selector[1], 0) if selector else 0


def spell(fields: Fields) -> str:
    """The header, without the fields that its protocol lacks."""
    protocol = next((name for name, value in PROTOCOLS.items() if value == fields["nw_proto"]), "ip")
    # The datapath does not rewrite IP protocol 0, which samefate by design does not model.
    words = [protocol, *[f"nw_proto={fields['nw_proto'] or 47}"] * (protocol == "ip")]
    words += [f"{name}={fields[name].to_bytes(6, 'big').hex(':')}" for name in ("dl_src", "dl_dst")]
    words += [f"{name}={IPv4Address(fields[name])}" for name in ("nw_src", "nw_dst")]
    words += [f"vlan_tci={fields['vlan_tci']:#x}"] * bool(fields["vlan_tci"] & TAGGED)
    fragment = FRAGMENTS[min(fields["nw_frag"], 2)]
    words += [f"nw_frag={fragment}", f"nw_ttl={fields['nw_ttl']}", f"nw_tos={fields['nw_tos'] & 0xFC}"]
    ports = ["tp_src", "tp_dst"]
    inner = {"ip": [], "icmp": ["icmp_type", "icmp_code"], "tcp": [*ports, "tcp_flags"]}.get(protocol, ports)
    return ",".join(words + [f"{name}={fields[name]}" for name in inner if fragment != "later"])


class Aim:
    def __init__(self, flows: str, ports: list[int], rng: Random) -> None:
        self._rng, self._ports = rng, ports
        self._flows: dict[Section, list[list[Test]]] = defaultdict(list)
        self._by_action: dict[Section, dict[str, list[list[Test]]]] = defaultdict(lambda: defaultdict(list))
        for table, match, actions in re.findall(r"^(?:cookie=\w+,)?table=(\d+),(\S+) actions=(.*)", flows, re.M):
            if not re.search(r",(arp|\w+6)\b", match):
                section, tests = _section(table, match), [it for it in map(_test, match.split(",")) if it]
                self._flows[section].append(tests)
                self._by_action[section][re.sub(r"\d", "", actions)].append(tests)
        self._visits: dict[int, dict[Section, list[Fields]]] = defaultdict(lambda: defaultdict(list))
        self._routed: list[Fields] = []
        self._behind: dict[int, list[int]] = defaultdict(list)

    def note(self, fields: Fields, trace: str, routed_to: list[int]) -> None:
        """Takes in where the switch took a packet, and the ports that it routed it to."""
        for table, match in re.findall(r"^ *(\d+)\. (.*)priority \d+", trace, re.M):
            if (section := _section(table, match)) in self._flows:
                self._visits[section[0]][section].append(fields | ORDINARY)
        self._routed += [fields | ORDINARY] * bool(routed_to)
        for port in routed_to:
            self._behind[port].append(fields["nw_dst"])

    def draw(self) -> Fields:
        rng = self._rng
        if self._routed and rng.random() < 0.3:
            return self._varied(rng.choice(self._routed))
        if not self._visits or rng.random() < 0.05:
            return self._fresh()
        section, visitors = rng.choice(list(rng.choice(list(self._visits.values())).items()))
        # Among thousands of routes, the few that do something else must come up too.
        flows = rng.choice([self._flows[section], rng.choice(list(self._by_action[section].values()))])
        return self._at_edge(rng.choice(visitors), rng.choice(flows))

    def _fresh(self) -> Fields:
        fields = {name: self._rng.getrandbits(width) for name, width in WIDTHS.items()}
        plain = {"vlan_tci": 0, "nw_tos": 0, "nw_proto": self._rng.choice([1, 6, 6, 17])}
        macs = {"dl_src": 0x020000009901, "dl_dst": 0x020000009902}
        return fields | ORDINARY | plain | macs | {"in_port": self._rng.choice(self._ports)}

    def _varied(self, fields: Fields) -> Fields:
        rng = self._rng
        changes = [
            {"nw_ttl": rng.choice([0, 1, 2, 255])},
            {"tp_src": rng.getrandbits(16), "nw_tos": rng.getrandbits(8)},
            {"nw_frag": rng.choice([1, 2])},
            {"vlan_tci": rng.choice([0, TAGGED, TAGGED | 1, TAGGED | 4095, fields["vlan_tci"] | 0xB000])},
            {"nw_src": fields["nw_dst"], "nw_dst": fields["nw_src"]},
            {"nw_dst": rng.choice(self._behind[fields["in_port"]] or [fields["nw_src"]])},
        ]
        return fields | rng.choice(changes)

    def _at_edge(self, fields: Fields, tests: list[Test]) -> Fields:
        """Within every test, or just outside one of them."""
        rng, fields = self._rng, dict(fields)
        missed = rng.choice(tests) if tests and rng.random() < 0.3 else None
        for test in tests:
            ones = (1 << WIDTHS[test.field]) - 1
            low, high = test.value, test.value | ones & ~test.mask
            kept, anywhere = (low | it & ones & ~test.mask for it in (fields[test.field], rng.getrandbits(48)))
            is_outside = test == missed and test.field != "in_port"
            fields[test.field] = rng.choice([low - 1, high + 1] if is_outside else [low, high, kept, anywhere]) & ones
        return fields
