"""Proofs that a router equals its OpenFlow version, beside ovs-ofctl diff-flows."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from .measure import Command, expect, in_turn, status_of

SCOPE = ["--ignore", "control,fragments"]
STATUS = {"equivalent": 0, "different": 1}
FLOWS_DIFFER = 2  # the exit status of diff-flows; it exits 1 on a file that it can't read
HEADER = """\
| Workload | Flows | samefate | diff-flows | Time ratio | samefate RSS | diff-flows RSS | RSS ratio |
| --- | ---: | ---: | ---: | ---: | ---: | ---: | ---: |"""


def diff(binary: Path, before: Path, after: Path, verdict: str) -> Any:
    command: Command = [binary, "diff", before, after, *SCOPE, "--format", "json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    expect(done.returncode, STATUS[verdict], status_of(command))
    report = json.loads(done.stdout)
    expect((report["verdict"], report["undecided"]), (verdict, []), f"{before.name} against {after.name}")
    return report


def check_answers(binary: Path, folder: Path) -> None:
    needle = json.loads((folder / "expected.json").read_text())["needle"]
    terms = set(needle["packet"].split(","))
    diff(binary, folder / "ios", folder / "openflow", "equivalent")
    for before, after in (("ios", "openflow-needle"), ("openflow", "ios-needle")):
        report = diff(binary, folder / before, folder / after, "different")
        found = [(entry["kind"], entry["five_tuples"]) for entry in report["differences"]]
        expect(found, [("newly-dropped", "1")], f"{after}: kinds and 5-tuples")
        entry = report["differences"][0]
        ios_side = "before" if before == "ios" else "after"
        ports = [pair[ios_side] for pair in report["ports"] if pair["before"] == entry["in_port"]]
        expect(ports, [needle["in_port"]], f"{after}: port")
        expect(bool(entry["packets"]), True, f"{after}: packets are listed")
        for text in (entry["example"], *entry["packets"]):
            # A packet may leave out a field that is zero.
            stated = {*text.split(","), *(["tp_src=0", "tp_dst=0"] if text == entry["example"] else [])}
            expect(terms - stated, set(), f"{after}: what {text} lacks of the needle")


def diff_flows(first: Path, second: Path) -> Command:
    """The paths must be absolute, or ovs-ofctl takes them for switches."""
    return ["ovs-ofctl", "-O", "OpenFlow13", "diff-flows", first, second]


def count_flows(path: Path) -> int:
    """Also checks that diff-flows reads all of them: against an empty file, it must list each."""
    with path.open() as lines:
        flows = sum(1 for _ in lines)
    with subprocess.Popen(diff_flows(path, Path(os.devnull)), stdout=subprocess.PIPE) as process:
        expect(sum(1 for _ in process.stdout or []), flows, f"flows that diff-flows read from {path}")
    return flows


def time_row(binary: Path, folder: Path, runs: int) -> str:
    files = [folder / side / "flows.txt" for side in ("openflow", "openflow-needle")]
    flows, _ = map(count_flows, files)
    proof: Command = [binary, "diff", folder / "ios", folder / "openflow", *SCOPE]
    ours, theirs = in_turn([(proof, 0), (diff_flows(*files), FLOWS_DIFFER)], runs)
    return (
        f"{flows:,} | {ours.seconds:.2f} s | {theirs.seconds:.2f} s | {ours.seconds / theirs.seconds:.2f} | "
        f"{ours.mebibytes:.0f} MiB | {theirs.mebibytes:.0f} MiB | {ours.mebibytes / theirs.mebibytes:.2f}"
    )
