"""Two builds of one source, about 5% apart: do we and hyperfine find the same gain?

    python benchmarks/agreement.py [--times 3]

Needs a C compiler and hyperfine. Leave the machine otherwise idle.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy import stats

from harness import scratch, sweep, timed

SOURCE = """
#include <stdio.h>
int main(void) {
    unsigned long state = 1, sum = 0;
    for (long step = 0; step < STEPS; step++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        sum += state % 1000;
    }
    printf("%lu\\n", sum);
}
"""
BUILDS = {"old": 40_000_000, "new": 38_000_000}


def ours(folder: Path) -> str:
    settings = {"configs": None, "space": {"bin": ["./old", "./new"]}, "baseline": {"bin": "./old"}}
    sweep(folder, 1, **settings, rep=10, confirm=60, round="new")
    winner = json.loads((folder / "sweeps" / "latest" / "winner.json").read_text())
    gain = winner["baseline"]
    return f"{gain['gain']:.1%} ({gain['low']:.1%} to {gain['high']:.1%}), {gain['verdict']}"


def hyperfines(folder: Path) -> str:
    """200 runs in turns, with SciPy's bootstrap interval for the ratio of the medians."""
    timed(
        ["hyperfine", "-N", "-r", "1", "--export-json", "out.json", *["./old", "./new"] * 100],
        folder,
    )
    times = np.array([r["mean"] for r in json.loads((folder / "out.json").read_text())["results"]])

    def gain(old: np.ndarray, new: np.ndarray) -> float:
        return float(1 - np.median(new) / np.median(old))

    pairs = times[0::2], times[1::2]
    low, high = stats.bootstrap(
        pairs, gain, paired=True, method="percentile", rng=0
    ).confidence_interval
    return f"{gain(*pairs):.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--times", type=int, default=3)
    times = parser.parse_args().times
    with scratch() as folder:
        (folder / "work.c").write_text(SOURCE)
        for name, steps in BUILDS.items():
            timed(["cc", "-O2", f"-DSTEPS={steps}", "-o", name, "work.c"], folder)
        for _ in range(times):
            print(f"snakesweep {ours(folder)}; hyperfine {hyperfines(folder)}", flush=True)


if __name__ == "__main__":
    main()
