"""Write a made-up table like a solver competition's: heavy-tailed times, with time-outs.

    python benchmarks/solver_table.py solvers.csv [--seed N]
    python benchmarks/replay_instances.py solvers.csv --timeout 100 --runs 600

Thirty solvers, in a single column, meet 300 instances of six families. Each solver is good or bad
at each family, and lucky or unlucky on each instance.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

SOLVERS, INSTANCES, FAMILIES, TIMEOUT = 30, 300, 6, 100.0


def write(path: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    family = rng.integers(FAMILIES, size=INSTANCES)
    logs = rng.normal(1.5, 1.8, INSTANCES) + rng.normal(0, 0.5, (SOLVERS, 1))
    logs += rng.normal(0, 0.6, (SOLVERS, FAMILIES))[:, family]
    logs += rng.normal(size=logs.shape) * rng.uniform(0.5, 1.3, (SOLVERS, 1))
    times = np.where(np.exp(logs) > TIMEOUT, np.nan, np.exp(logs))
    table = pd.DataFrame(times, columns=[f"time:{number}" for number in range(INSTANCES)])
    table.insert(0, "solver", [f"s{number:02d}" for number in range(SOLVERS)])
    table.to_csv(path, index=False, float_format="%.4g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("path", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write(options.path, options.seed)
