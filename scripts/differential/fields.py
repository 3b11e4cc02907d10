"""The fields, each with a pool of values so small that flows overlap."""

import ipaddress
from dataclasses import dataclass
from random import Random

IPV4 = ("ip", "tcp", "udp", "sctp", "icmp")
IPV6 = ("ipv6", "tcp6", "udp6", "sctp6", "icmp6")
IP = IPV4 + IPV6
PROTOCOLS = (*IP, "arp")
ANY = ("", *PROTOCOLS)


@dataclass(frozen=True)
class Field:
    name: str
    width: int
    protocols: tuple[str, ...]
    values: tuple[int, ...]
    masks: tuple[int, ...] = ()
    writable: bool = True
    # False for what only the pipeline can set.
    arrives: bool = True

    def spell(self, value: int) -> str:
        if self.width == 48:
            return value.to_bytes(6, "big").hex(":")
        if self.name in ("ip_src", "ip_dst", "arp_spa", "arp_tpa"):
            return str(ipaddress.IPv4Address(value))
        if self.name in ("ipv6_src", "ipv6_dst", "nd_target"):
            return str(ipaddress.IPv6Address(value))
        return hex(value) if self.masks else str(value)


def number(text: str) -> int:
    """Reads a MAC, an address or an integer."""
    if text.count(":") == 5 and len(text) == 17 and "::" not in text:
        return int(text.replace(":", ""), 16)
    return int(ipaddress.ip_address(text)) if "." in text or ":" in text else int(text, 0)


_MACS = (0x020000000001, 0x020000000002, 0x01005E000001), (0x010000000000, 0xFFFFFF000000, 0x000000000003)
_V4 = (0x0A000001, 0x0A000102, 0xC0A80001), (0xFF000000, 0xFFFFFF00, 0x00FF00FF)
_V6 = (0x20010DB8 << 96 | 1, 0x20010DB8 << 96 | 2, 0xFE80 << 112 | 1), (0xFFFFFFFF << 96, 0xFFFF << 112 | 3, 3)
_PORTS = (0, 53, 80, 0x150), (0xFF00, 0x00F0, 0x0001)
_SMALL = (0, 1, 2, 3), (1, 2, 0xFF)
_ENDS = ("src", "dst")

FIELDS = {
    field.name: field
    for field in (
        *(Field(f"eth_{end}", 48, ANY, *_MACS) for end in _ENDS),
        Field("vlan_tci", 16, ANY, (0, 0x100A, 0x1014, 0x700A, 0x1000), (0x1000, 0x1FFF, 0xF000, 0x0FFF)),
        *(Field(f"ip_{end}", 32, IPV4, *_V4) for end in _ENDS),
        *(Field(f"ipv6_{end}", 128, IPV6, *_V6) for end in _ENDS),
        Field("ipv6_label", 20, IPV6, *_SMALL),
        Field("ip_dscp", 6, IP, (0, 8, 46)),
        Field("nw_ecn", 2, IP, (0, 1, 3)),
        Field("nw_ttl", 8, IP, (64, 64, 64, 2, 1, 0)),
        Field("arp_op", 16, ("arp",), (1, 2)),
        *(Field(name, 32, ("arp",), *_V4) for name in ("arp_spa", "arp_tpa")),
        *(Field(name, 48, ("arp",), *_MACS) for name in ("arp_sha", "arp_tha")),
        *(Field(f"{l4}_{end}", 16, (l4, f"{l4}6"), *_PORTS) for l4 in ("tcp", "udp", "sctp") for end in _ENDS),
        Field("tcp_flags", 12, ("tcp", "tcp6"), (0x02, 0x12, 0x10), (0x02, 0x12), writable=False),
        Field("icmp_type", 8, ("icmp",), (0, 3, 8)),
        Field("icmp_code", 8, ("icmp",), (0, 1)),
        Field("icmpv6_type", 8, ("icmp6",), (1, 128, 135, 136)),
        Field("icmpv6_code", 8, ("icmp6",), (0, 1)),
        # These need an ICMP type too, so only `neighbour_terms` draws them.
        Field("nd_target", 128, (), *_V6),
        *(Field(name, 48, (), *_MACS) for name in ("nd_sll", "nd_tll")),
        Field("tun_id", 64, ANY, *_SMALL),
        Field("pkt_mark", 32, ANY, *_SMALL),
        Field("metadata", 64, ANY, *_SMALL, arrives=False),
        *(Field(name, 32, ANY, *_SMALL, arrives=False) for name in ("reg0", "reg1", "reg3")),
        Field("xreg0", 64, ANY, (0, 1, 1 << 32, 2 << 32 | 1), (3, 3 << 32), arrives=False),
        Field("xxreg0", 128, ANY, (0, 2, 1 << 96, 1 << 64 | 1), (3, 3 << 96 | 3 << 64), arrives=False),
    )
}


def fields_of(protocol: str) -> list[Field]:
    return [field for field in FIELDS.values() if protocol in field.protocols]


def draw_field(rng: Random, fields: list[Field]) -> Field:
    """Favours a protocol's own fields, which the many that every packet has would crowd out."""
    return rng.choices(fields, [1 if field.protocols == ANY else 2 for field in fields])[0]


@dataclass(frozen=True)
class Term:
    """One test in a match. Its value is text if `FIELDS` lacks the name."""

    name: str
    value: int | str
    mask: int | None = None

    def operand(self) -> str:
        if isinstance(self.value, str):
            return self.value
        spell = FIELDS[self.name].spell
        return spell(self.value) if self.mask is None else f"{spell(self.value)}/{spell(self.mask)}"

    def __str__(self) -> str:
        return f"{self.name}={self.operand()}"


def draw_term(rng: Random, field: Field) -> Term:
    value = rng.choice(field.values)
    if field.masks and rng.random() < 0.5:
        mask = rng.choice(field.masks)
        return Term(field.name, value & mask, mask)
    return Term(field.name, value)


def neighbour_terms(rng: Random) -> list[Term]:
    kind, link = rng.choice([(135, "nd_sll"), (136, "nd_tll")])
    field = FIELDS[rng.choice(["nd_target", link])]
    return [Term("icmpv6_type", kind), Term("icmpv6_code", 0), draw_term(rng, field)]
