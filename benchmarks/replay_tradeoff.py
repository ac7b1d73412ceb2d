"""Replay a table of times and sizes under `tradeoff`, and compare the front with the true one.

    python benchmarks/replay_tradeoff.py TABLE.csv [--share F] [--seeds N] [--slots N] [--json]

The table has a column per parameter, then columns time:NAME and size:NAME. A config's time and
size are their means over the instances. docs/benchmarks.md gives the rules.
"""

import argparse
import functools
import json
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from simulation import Result, play
from snakesweep.model.space.parameter import Floats
from snakesweep.stats.pareto import front
from table_space import TableSpace


class TradeoffTable(TableSpace):
    def __init__(self, path: Path) -> None:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        names = [name for name in frame.columns if ":" not in name]
        frame = frame.drop_duplicates(names)
        super().__init__(frame[names])
        kinds = [frame.filter(regex=f"^{kind}:").astype(float) for kind in ("time", "size")]
        if any(kind.empty for kind in kinds):
            raise SystemExit(f"{path} needs parameters, then columns time:NAME and size:NAME.")
        #: By row, the time and the size.
        self.values = np.column_stack([kind.mean(axis=1) for kind in kinds])

    def share_of_hypervolume(self, rows: Sequence[int]) -> float:
        """Measured from a tenth of the true front's extent beyond its worst time and size."""
        best = self.values[front(self.values)]
        origin = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)
        return hypervolume(self.values[list(rows)], origin) / hypervolume(best, origin)


def hypervolume(points: Floats, origin: Floats) -> float:
    best = np.minimum(points[front(points)], origin)
    return float(np.diff(np.r_[best[:, 0], origin[0]]) @ (origin[1] - best[:, 1]))


def adaptive(table: TradeoffTable, count: int, seed: int, slots: int = 1) -> list[int]:
    settings = {"search": "adaptive", "samples": count, "seed": seed}
    settings["tradeoff"] = ["min-elapsed", "min-score"]
    played = play(
        settings, lambda t: Result(*table.values[table.row(t.params)].tolist()), slots, space=table
    )
    return list({table.row(trial.params) for trial in played.trials})


def random_configs(table: TradeoffTable, count: int, seed: int) -> list[int]:
    return list(np.random.default_rng(seed).permutation(len(table.values))[:count])


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--share", type=float, default=1 / 3, help="of the configs to measure")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--slots", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    table, results = TradeoffTable(options.table), {}
    count = round(options.share * len(table.values))
    ours: Callable[..., list[int]] = functools.partial(adaptive, slots=options.slots)
    for name, method in (("adaptive", ours), ("random", random_configs)):
        shares = [table.share_of_hypervolume(method(table, count, s)) for s in range(options.seeds)]
        results[name] = {"mean_share": statistics.fmean(shares), "lowest_share": min(shares)}
        if not options.json:
            print(f"{name:9} mean {statistics.fmean(shares):.1%}   lowest {min(shares):.1%}")
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
