"""Link failures and route tables of a generated OSPF network."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .measure import Command, expect, in_turn, status_of

FAILURES = 4
REACH_HEADER = f"""\
| Workload | States | `--failures 0` | `--failures {FAILURES}` | Time ratio | RSS |
| --- | ---: | ---: | ---: | ---: | ---: |"""
ROUTES_HEADER = """\
| Workload | Routes | `routes --format json` | RSS |
| --- | ---: | ---: | ---: |"""


def answer(command: Command, status: int) -> Any:
    done = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, check=False)
    expect(done.returncode, status, status_of(command))
    return json.loads(done.stdout)


def reach(binary: Path, folder: Path, failures: int) -> tuple[Command, int, dict[str, str]]:
    """The command, the exit status that it should have, and the counts that it should give."""
    wanted = json.loads((folder / "expected.json").read_text())
    counts = wanted["failures"][str(failures)]
    flow = ["--from", wanted["from"], "--to", wanted["to"], "--packets", wanted["packets"]]
    command: Command = [binary, "reach", folder / "configs", *flow, "--failures", str(failures)]
    return command, int(counts["holding"] != counts["states"]), counts


def check_reach(binary: Path, folder: Path) -> None:
    for failures in range(FAILURES + 1):
        command, status, counts = reach(binary, folder, failures)
        report = answer(command, status)
        expect({key: report[key] for key in counts}, counts, f"{failures} failures")


def reach_row(binary: Path, folder: Path, runs: int) -> str:
    questions = [reach(binary, folder, failures) for failures in (0, FAILURES)]
    none, many = in_turn([(command, status) for command, status, _ in questions], runs)
    return (
        f"{int(questions[1][2]['states']):,} | {none.seconds:.3f} s | {many.seconds:.2f} s | "
        f"{many.seconds / none.seconds:.1f} | {many.mebibytes:.0f} MiB"
    )


def count_subnets(folder: Path) -> tuple[int, int]:
    """How many routers there are, and how many subnets: one LAN each, and the links."""
    routers = len(list((folder / "configs").iterdir()))
    states_with_one_down = int(json.loads((folder / "expected.json").read_text())["failures"]["1"]["states"])
    return routers, routers + states_with_one_down - 1


def check_routes(binary: Path, folder: Path) -> None:
    table = answer([binary, "routes", folder / "configs", "--device", "R0"], 0)["routes"]["R0"]
    expect(len(table), count_subnets(folder)[1], "routes of R0")


def routes_row(binary: Path, folder: Path, runs: int) -> str:
    routers, subnets = count_subnets(folder)
    (cost,) = in_turn([([binary, "routes", folder / "configs", "--format", "json"], 0)], runs)
    return f"{routers * subnets:,} | {cost.seconds:.2f} s | {cost.mebibytes:.0f} MiB"
