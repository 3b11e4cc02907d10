"""A fate, in the form in which both tools' answers are compared."""

from collections import Counter
from dataclasses import dataclass

# The fields that changed. `tags` lists each VLAN tag as (TPID, id, priority), outermost first.
Tags = tuple[tuple[int, int, int], ...]
Changes = tuple[tuple[str, int | Tags], ...]


@dataclass(frozen=True)
class Fate:
    # Sorted, with a port as BRIDGE/NUMBER.
    outputs: tuple[tuple[str, Changes], ...] = ()
    controller: bool = False
    local: bool = False

    def __str__(self) -> str:
        copies = [f"{count} to {port} {dict(changes)}" for (port, changes), count in Counter(self.outputs).items()]
        return "; ".join(copies + ["controller"] * self.controller + ["local"] * self.local) or "drop"


def sorted_outputs(outputs: list[tuple[str, Changes]]) -> tuple[tuple[str, Changes], ...]:
    return tuple(sorted(outputs, key=repr))
