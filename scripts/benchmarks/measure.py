"""Runs commands, checks their answers, and measures their time and memory."""

import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

Command = list[str | Path]


class Failure(Exception):
    pass


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    cores: float
    """CPU time over wall time."""


def expect(got: object, wanted: object, what: str) -> None:
    if got != wanted:
        raise Failure(f"{what}: got {got}, expected {wanted}")


def status_of(command: Command) -> str:
    return f"exit status of {shlex.join(map(str, command))}"


def measure(command: Command, status: int) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, waited, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(waited)
    expect(process.returncode, status, status_of(command))
    mebibytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Cost(seconds, mebibytes, (usage.ru_utime + usage.ru_stime) / seconds)


def in_turn(commands: list[tuple[Command, int]], runs: int) -> list[Cost]:
    """The median time and the peak memory of each. In turn, so that other load on the machine falls on all alike."""
    rounds = [[measure(command, status) for command, status in commands] for _ in range(runs)]
    columns = (zip(*costs, strict=True) for costs in zip(*rounds, strict=True))
    return [Cost(statistics.median(times), max(sizes), statistics.median(cores)) for times, sizes, cores in columns]
