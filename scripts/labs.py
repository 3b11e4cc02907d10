#!/usr/bin/env python3
"""Holds `samefate routes` against the route tables of real devices.

Each lab is a folder with `configs/` and `routes.json`, which has the routes of each device by VRF and prefix.
Exits 1 if a table that samefate gives as whole, with exit status 0, has a wrong route.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Route = dict[str, Any]
WHOLE, INCONCLUSIVE = 0, 3
GLOBAL = "default"


@dataclass
class Result:
    vrf: str
    status: int
    routes: int = 0
    agreeing: int = 0
    wrong: list[str] = field(default_factory=list)
    """The routes that differ, are missing or are too many, in the tables that samefate printed."""


def is_same(computed: Route | None, real: Route | None) -> bool:
    """A device's table may leave out the metric or the next hops."""
    if computed is None or real is None:
        return False
    # A device marks an aggregate as it does any other route of BGP.
    protocols = {route["protocol"].replace("aggregate", "bgp") for route in (computed, real)}
    return bool(
        len(protocols) == 1
        and real["metric"] in (None, computed["metric"])
        and (real["next_hops"] is None or sorted(real["next_hops"]) == sorted(computed["next_hops"]))
    )


def compare(binary: Path, lab: Path) -> list[Result]:
    """There is one result for each VRF, and one for the global tables."""
    captured = json.loads((lab / "routes.json").read_text())
    names = sorted({vrf for vrfs in captured["routes"].values() for vrf in vrfs})
    return [compare_tables(binary, lab, captured, vrf) for vrf in names]


def compare_tables(binary: Path, lab: Path, captured: dict[str, Any], vrf: str) -> Result:
    unpredictable = {(entry["host"], entry["prefix"]) for entry in captured.get("left_out", [])}
    flags = ["--format", "json"] + ([] if vrf == GLOBAL else ["--vrf", vrf])
    done = subprocess.run([binary, "routes", lab / "configs", *flags], capture_output=True, text=True)
    printed = json.loads(done.stdout)["routes"] if done.returncode in (WHOLE, INCONCLUSIVE) else {}
    tables = {host.lower(): table for host, table in printed.items()}
    result = Result(vrf, done.returncode)
    for host, vrfs in captured["routes"].items():
        real, computed = vrfs.get(vrf), tables.get(host.lower())
        if real is None or computed is None:
            continue
        for prefix in sorted(real.keys() | computed.keys()):
            if (host, prefix) in unpredictable:
                continue
            result.routes += prefix in real
            if is_same(computed.get(prefix), real.get(prefix)):
                result.agreeing += 1
            else:
                found = f"computed {computed.get(prefix)}, captured {real.get(prefix)}"
                result.wrong.append(f"{host} {vrf} {prefix}: {found}")
    return result


def count(results: list[Result]) -> str:
    agreeing, routes = sum(one.agreeing for one in results), sum(one.routes for one in results)
    in_vrfs = sum(one.agreeing for one in results if one.vrf != GLOBAL)
    return f"{agreeing} of {routes} routes agree, {in_vrfs} of them in VRFs"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path, help="every lab under it is run")
    args = parser.parse_args()
    labs = sorted(path.parent for path in args.folder.rglob("routes.json"))
    if not labs:
        parser.error(f"no routes.json is under {args.folder}")
    results = {lab: [one for one in compare(args.binary.resolve(), lab) if one.routes or one.wrong] for lab in labs}
    for lab, tables in results.items():
        if tables:
            print(f"{lab.name:40} exit {max(one.status for one in tables)}  {count(tables)}")
        print("".join(f"    {route}\n" for one in tables if one.status == WHOLE for route in one.wrong), end="")
    every = [one for tables in results.values() for one in tables]
    for status, name in [(WHOLE, "given as whole"), (INCONCLUSIVE, "inconclusive")]:
        print(f"{name}: {count([one for one in every if one.status == status])}")
    return int(any(one.wrong for one in every if one.status == WHOLE))


if __name__ == "__main__":
    sys.exit(main())
