"""`samefate protocol ring` beside SPIN's breadth-first search of the same states."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from .measure import Command, Failure, expect, in_turn

HEADER = """\
| Workload | States | samefate | Memory | SPIN | Memory |
| --- | --- | --- | --- | --- | --- |"""


def prepare(size: int, folder: Path) -> None:
    (folder / "size").write_text(str(size))
    shutil.copy(Path(__file__).with_name("ring.pml"), folder)
    wants = (f"    :: d_step {{ phase[{it}] == 0 -> phase[{it}] = 1 }}\n" for it in range(size))
    (folder / "wants.pml").write_text("".join(wants))


def size_of(folder: Path) -> int:
    return int((folder / "size").read_text())


def states(size: int) -> int:
    return 3 * size << (size - 1)


def command(binary: Path, size: int) -> Command:
    return [binary, "protocol", "ring", "--set", f"N={size}", "--property", "deadlock_free", "--format", "json"]


def check(binary: Path, folder: Path) -> None:
    size = size_of(folder)
    report = json.loads(subprocess.run(command(binary, size), capture_output=True, check=True).stdout)
    expect((report["verdict"], report["states"]), ("holds", states(size)), "verdict and states")


def verifier(folder: Path) -> Command:
    """Compiles SPIN's verifier, and checks its answer. Its hash table is the smallest with a slot for each state."""
    size = size_of(folder)
    if not (shutil.which("spin") and shutil.which("gcc")):
        raise Failure("spin or gcc is not installed (Debian: spin, gcc); --check runs without them")
    subprocess.run(["spin", f"-DN={size}", "-a", "ring.pml"], cwd=folder, check=True)
    subprocess.run(
        ["gcc", "-O2", "-w", "-DBFS", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"], cwd=folder, check=True
    )
    pan: Command = [folder / "pan", f"-w{states(size).bit_length()}"]
    output = subprocess.run(pan, cwd=folder, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"errors: (\d+)", output) + re.findall(r"(\d+) states, stored", output)
    expect(found, ["0", str(states(size))], "SPIN's errors and states")
    return pan


def row(binary: Path, folder: Path, runs: int) -> str:
    size = size_of(folder)
    costs = in_turn([(command(binary, size), 0), (verifier(folder), 0)], runs)
    return " | ".join([f"{states(size):,}", *(f"{it.seconds:.2f} s | {it.mebibytes:.0f} MiB" for it in costs)])
