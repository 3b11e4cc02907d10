"""What the generator makes, and the bridges that it is made for."""

from dataclasses import dataclass

from .fields import Term

LONE = "lone"
WIRED = ("left", "right")
# Port 3 is left out of floods. Port 4 is down, and does not forward.
EDGE_PORTS = (1, 2, 3, 4)
PATCH_PORTS = (5, 6)


@dataclass(frozen=True)
class Flow:
    table: int
    priority: int
    protocol: str
    terms: tuple[Term, ...]
    actions: tuple[str, ...]

    def __str__(self) -> str:
        match = filter(None, [f"table={self.table},priority={self.priority}", self.protocol, *map(str, self.terms)])
        return f"{','.join(match)} actions={','.join(self.actions) or 'drop'}"


@dataclass(frozen=True)
class Style:
    """Which of the features that don't mix a pipeline may use."""

    # Loaded and dumped in OpenFlow 1.0, the only version in which a dump shows the mod_* actions.
    legacy: bool
    wired: bool
    loops: bool
    # Never with loops or wires: ofproto/trace would follow the recirculations for ever.
    conntrack: bool
    protocols: tuple[str, ...]


@dataclass(frozen=True)
class Bridge:
    name: str
    fragments: str
    groups: tuple[str, ...]
    flows: tuple[Flow, ...]


@dataclass(frozen=True)
class Pipeline:
    style: Style
    bridges: tuple[Bridge, ...]
    dump_options: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"# dumped with {' '.join(self.dump_options)}"]
        for bridge in self.bridges:
            lines += [f"# bridge {bridge.name}, frags={bridge.fragments}", *bridge.groups, *map(str, bridge.flows)]
        return "\n".join(lines)
