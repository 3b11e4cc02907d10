"""A rollout of new costs and newly bound filters to a quarter of the routers of a generated OSPF network.

The network starts with no filter bound, and OSPF alone never loops or loses a packet. So a safe order exists: costs
first, then filters. The reverse order drops web traffic that the new costs steer around the filters.
"""

import random
import re
import shutil
from pathlib import Path

from .measure import Command, expect, in_turn
from .networks import answer

HEADER = """\
| Workload | Changed | Steps | Mixed networks | `rollout` | RSS |
| --- | ---: | ---: | ---: | ---: | ---: |"""


def with_new_cost(config: str, rng: random.Random) -> str:
    old = rng.choice(list(re.finditer(r"ip ospf cost (\d+)", config)))
    cost = rng.choice([cost for cost in range(1, 21) if cost != int(old[1])])
    return f"{config[: old.start(1)]}{cost}{config[old.end(1) :]}"


def with_filter(config: str, rng: random.Random) -> str:
    port = rng.choice(list(re.finditer(r"^interface .*\n", config, re.MULTILINE)))
    return f"{config[: port.end()]} ip access-group NO-WEB in\n{config[port.end() :]}"


def change(folder: Path) -> list[str]:
    """Writes the folder `after`, and names the routers that differ there."""
    rng = random.Random(0)
    for path in (folder / "configs").iterdir():
        path.write_text(re.sub(r" ip access-group .*\n", "", path.read_text()))
    paths = sorted(Path(shutil.copytree(folder / "configs", folder / "after")).iterdir())
    chosen = rng.sample(paths, len(paths) // 4)
    for index, path in enumerate(chosen):
        path.write_text((with_filter if index % 2 else with_new_cost)(path.read_text(), rng))
    return sorted(path.stem for path in chosen)


def command(binary: Path, folder: Path) -> Command:
    return [binary, "rollout", folder / "configs", folder / "after"]


def check(binary: Path, folder: Path) -> None:
    changed = change(folder)
    report = answer(command(binary, folder), 0)
    expect(sorted(report["order"]), changed, "the routers in the order")
    (folder / "counts").write_text(f"{len(changed)} | {len(report['steps'])} | {report['examined']}")


def row(binary: Path, folder: Path, runs: int) -> str:
    (cost,) = in_turn([(command(binary, folder), 0)], runs)
    return f"{(folder / 'counts').read_text()} | {cost.seconds:.1f} s | {cost.mebibytes:.0f} MiB"
