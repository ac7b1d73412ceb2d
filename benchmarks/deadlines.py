"""Sweeps of random sizes and deadlines: does any end after `elapse`?

    python benchmarks/deadlines.py [--sweeps 50] [--seed 0]

The last five go on in one round that already holds 20,000 rows.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from harness import scratch, sweep, write_table
from overhead import trivial_args

LARGE, LARGE_SWEEPS = 20_000, 5
#: Sleeps for as long as the file `pause` says, and ignores TERM.
PROGRAM = ["sh", "-c", "trap '' TERM; read pause < pause; test $pause = 0 || sleep $pause", "sh"]


def one_sweep(folder: Path, rng: random.Random, rows: int, **settings: Any) -> float:
    """Returns the seconds to spare."""
    elapse, cores = round(rng.uniform(5, 12), 1), rng.choice([1, 2, 8, 32])
    pause, cutoff = rng.choice([0, 0.05, 0.4, 2, 50]), rng.choice(["strict", "fill"])
    (folder / "pause").write_text(f"{pause}\n")
    done = sweep(folder, cores, command=PROGRAM, elapse=elapse, cutoff=cutoff, **settings)
    latest = folder / "sweeps" / "latest"
    report = json.loads((latest / "sensitivity.json").read_text())
    measured = len((latest / "results.csv").read_text().splitlines()) - 1
    assert report["status"] in ("cutoff", "complete"), report["status"]
    assert report["rows_analysed"] + report["rows_excluded"] == measured
    assert f'class="tag {report["status"]}"' in (latest / "report.html").read_text()
    print(
        f"{rows:6} configs, {measured:5} rows, {cores:2} cores, runs of {pause:4} s, {cutoff:6} "
        f"elapse {elapse:4}: {elapse - done.seconds:5.2f} s to spare",
        flush=True,
    )
    return elapse - done.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--sweeps", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, spare = random.Random(options.seed), []
    limits = {"budget": 0.5, "timeout": 60}
    for number in range(options.sweeps - LARGE_SWEEPS):
        with scratch() as folder:
            rows = round(10 ** rng.uniform(1, 5))
            write_table(folder, trivial_args(rows), rep=rng.choice([1, 1, 3, 50]))
            space = {name: {"int": [1, 100]} for name in "abcd"}
            search = {"configs": None, "space": space, "search": "adaptive", "samples": rows}
            spare.append(one_sweep(folder, rng, rows, **limits, **({} if number % 5 else search)))
    with scratch() as folder:
        (folder / "pause").write_text("0\n")
        write_table(folder, trivial_args(LARGE))
        sweep(folder, 2, command=PROGRAM, **limits)
        write_table(folder, trivial_args(2 * LARGE))
        spare += [one_sweep(folder, rng, 2 * LARGE, **limits) for _ in range(LARGE_SWEEPS)]
    late = sum(seconds < 0 for seconds in spare)
    print(f"{late} of {len(spare)} ended late; the closest had {min(spare):.2f} s to spare")


if __name__ == "__main__":
    main()
