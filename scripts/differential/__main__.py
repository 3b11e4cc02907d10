"""Checks samefate against a private Open vSwitch, on random pipelines. Exits 1 if they disagree."""

import argparse
import signal
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from .daemons import SwitchError
from .features import FEATURES
from .product import Samefate
from .switch import private_switch
from .trial import Tally, Trial

# Agreement on drops, or an answer of "unknown" to everything, would prove little.
FLOORS = (
    ("traces that are not plain drops", "traces", 0.6),
    ("traces that agree", "traces", 0.9),
    ("witnesses confirmed", "witnesses", 0.85),
    ("mutants different", "mutants", 0.3),
    ("mutants equivalent", "mutants", 0.1),
)
# Below this, a feature can be missing or a share low by chance.
ENOUGH_PIPELINES = 200


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m scripts.differential", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/samefate"))
    parser.add_argument("--pipelines", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="of the first pipeline; the others count up from it")
    parser.add_argument("--jobs", type=int, default=2, help="how many switches to run")
    parser.add_argument("--keep", type=Path, default=Path("target/differential"), help="where failures are saved")
    parser.add_argument("--sabotage", action="store_true", help="give samefate wrong dumps, to see the test fail")
    args = parser.parse_args()
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run cargo build --release")
    if min(args.pipelines, args.jobs) < 1:
        parser.error("--pipelines and --jobs must be at least 1")
    return args


def _work(args: argparse.Namespace, job: int, stop: Event) -> Tally:
    tally = Tally()
    with private_switch() as switch:
        for seed in range(args.seed + job, args.seed + args.pipelines, args.jobs):
            if stop.is_set():
                break
            result = Trial(switch, Samefate(args.binary.resolve()), seed, args.sabotage).run(args.keep)
            for failure in result.failures[:1]:
                print(f"FAIL {failure}", flush=True)
            tally.add(result)
    return tally


def _report(tally: Tally, enough: bool) -> bool:
    counts = tally.counts
    print("Pipelines with each feature (NAME=/ is a match with a mask):")
    print(textwrap.fill("  ".join(f"{name}\xa0{tally.features[name]}" for name in FEATURES), 120).replace("\xa0", " "))
    for what, count in sorted(counts.items()):
        whole = what.split()[0]
        print(f"{count:7} {what}" + (f" ({count / counts[whole]:.1%})" if whole != what and counts[whole] else ""))
    gaps = [f"no pipeline had {name}" for name in FEATURES if not tally.features[name]]
    gaps += [f"too few {part}" for part, whole, floor in FLOORS if counts[part] < floor * counts[whole]]
    for gap in gaps * enough:
        print(f"FAIL {gap}")
    print(f"{len(tally.failures):7} disagreements")
    return not tally.failures and not (gaps and enough)


def main() -> int:
    args, start, tally, stop = _arguments(), time.monotonic(), Tally(), Event()
    # Unwind, so that the daemons are stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with ThreadPoolExecutor(args.jobs) as pool:
        try:
            for part in pool.map(lambda job: _work(args, job, stop), range(args.jobs)):
                tally.add(part)
        except (SwitchError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        finally:
            stop.set()
    passed = _report(tally, args.pipelines >= ENOUGH_PIPELINES)
    print(f"Took {time.monotonic() - start:.0f} s.")
    if tally.failures:
        print(f"The snapshots are in {args.keep}. Repeat one with --seed SEED --pipelines 1.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
