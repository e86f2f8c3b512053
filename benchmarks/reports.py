"""Whole reports, against another checkout of mixreport, alternating in one run.

Usage: python benchmarks/reports.py CHECKOUT [wisconsin] [one_marker] [first_run] [demo]
Each runs in its own .venv, from `make setup`, with every default. Run it on an idle machine.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parents[1]
WISCONSIN = [str(HERE / "examples/wisconsin.csv"), "--group", "diagnosis", "--case", "malignant"]
ONE_MARKER = [*WISCONSIN, "--markers", "worst radius"]
# A work's flags, and whether it starts from an empty cache.
WORKS = {"one_marker": (ONE_MARKER, False), "wisconsin": (WISCONSIN, False), "first_run": (ONE_MARKER, True)}
ROUNDS = 3


def report_seconds(checkout: Path, flags: list[str], cold: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | ({"NUMBA_CACHE_DIR": f"{folder}/cache"} if cold else {})
        started = time.perf_counter()
        command = [f"{checkout}/.venv/bin/mixreport", "report", *flags, "-o", f"{folder}/out"]
        subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
        return time.perf_counter() - started


def demo_seconds(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", checkout, f"{folder}/clone"], check=True, capture_output=True)
        caches = {f"{tool}_CACHE_DIR": f"{folder}/{tool}" for tool in ("NUMBA", "PIP", "UV")}
        environment, started = os.environ | caches, time.perf_counter()
        subprocess.run(["make", "demo"], cwd=f"{folder}/clone", env=environment, check=True, capture_output=True)
        return time.perf_counter() - started


def main(other: Path, names: list[str]) -> None:
    for checkout in (other, HERE):
        report_seconds(checkout, ONE_MARKER, False)  # fills the cache
    for name in names or [*WORKS, "demo"]:
        if name == "demo":  # minutes long, so once
            rounds = [[demo_seconds(other), demo_seconds(HERE)]]
        else:
            rounds = [[report_seconds(checkout, *WORKS[name]) for checkout in (other, HERE)] for _ in range(ROUNDS)]
        theirs, ours = map(statistics.median, zip(*rounds, strict=True))
        ratio = statistics.median(before / now for before, now in rounds)
        print(f"{name:12}{theirs:6.1f} s there,{ours:6.1f} s here: {ratio:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
