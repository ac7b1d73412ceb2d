"""What `pin` and `exclusive` do to the spread of a real program's times.

    python benchmarks/pinning.py [--runs N] [--passes N]

It times `gzip -9` on all cores, under each setting in turn.
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SETTINGS = {"neither": [], "pin": ["pin=true"], "exclusive": ["exclusive=true"]}


def times(folder: Path, runs: int, settings: list[str]) -> list[float]:
    cores = len(os.sched_getaffinity(0))
    argv = [sys.executable, "-m", "snakesweep", "sweep", "-L", "level", "9", "--rep", str(runs)]
    argv += ["--cores", str(cores), "--config", "round=new", *settings]
    command = ["gzip", "-c", "-{level}", "data"]
    subprocess.run([*argv, "--", *command], cwd=folder, check=True, capture_output=True)
    with (folder / "sweeps/latest/runs.csv").open() as file:
        return [float(run["elapsed"]) for run in csv.DictReader(file)]


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").write_text("".join(f"{n * n % 999_983}\n" for n in range(300_000)))
        for _ in range(options.passes):
            for name, settings in SETTINGS.items():
                found = times(Path(folder), options.runs, settings)
                low, middle, high = statistics.quantiles(found)
                print(
                    f"{name:10} median {1000 * middle:.0f} ms   "
                    f"interquartile range {(high - low) / middle:.1%}   "
                    f"standard deviation {statistics.stdev(found) / middle:.1%}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
