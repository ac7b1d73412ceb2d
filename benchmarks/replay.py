"""Replay an exhaustively measured table through the planner, on a simulated clock.

    python benchmarks/replay.py TABLE.csv [--seeds N] [--share F] [--json]

The table has a column per parameter, then `time` (empty for a config that failed), then
optionally `times` (single repetitions, separated by spaces). docs/search.md gives the rules.
"""

import argparse
import importlib.util
import json
import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from simulation import Result, simulate
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.planning.cutoff import Deadline
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.sampler import ListSampler, Sampler
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config, as_text
from snakesweep.records.objective import OBJECTIVES
from table_space import TableSpace

REPETITIONS = 3
MEDIANS = 180
FAILURE_COST = 0.1
#: A table's unit is arbitrary. The simulated median config takes this many seconds.
MEDIAN_SECONDS = 10.0


class Table(TableSpace):
    def __init__(self, path: Path) -> None:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if "time" not in frame.columns[1:]:
            raise SystemExit(f"{path} needs a column per parameter, then a column `time`.")
        names = list(frame.columns[: list(frame.columns).index("time")])
        frame = frame.drop_duplicates(names)
        super().__init__(frame[names], REPETITIONS)
        times = pd.to_numeric(frame["time"], errors="coerce").to_numpy(dtype=float)
        scale = MEDIAN_SECONDS / np.nanmedian(times)
        self.times = times * scale
        singles = frame["times"] if "times" in frame else [""] * len(frame)
        self._singles = [np.array(text.split(), dtype=float) * scale for text in singles]

    def measure(self, config: Config, rng: np.random.Generator) -> Result:
        row = int(config.id)
        if math.isnan(self.times[row]):
            return Result(FAILURE_COST * MEDIAN_SECONDS, outcome="failed")
        singles = self._singles[row]
        return Result(float(rng.choice(singles) if len(singles) else self.times[row]))


def random_order(table: Table, seed: int) -> Sampler:
    points = np.random.default_rng(seed).permutation(table.listing())
    return ListSampler(table.config(table.params(point)) for point in points)


class Tpe:
    """Optuna's TPE. Asking for a missing or known combination costs it no time."""

    adaptive = True

    def __init__(self, table: Table, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        self._table, self._rng = table, np.random.default_rng(seed)
        self._untried = np.ones(len(table.listing()), dtype=bool)
        self._open: list[tuple[int, str]] = []

    @property
    def exhausted(self) -> bool:
        return not self._untried.any()

    def prepare(self, count: int, standings: Standings) -> None:
        for number, config_id in self._open:
            row = standings.rows[config_id]
            self._study.tell(number, math.log(row.elapsed if row.correct else 1e3 * MEDIAN_SECONDS))
        self._open = []

    def take(self, count: int) -> list[Config]:
        trial, table = self._study.ask(), self._table
        wish = [
            trial.suggest_int(p.name, 0, len(p.values) - 1)
            if p.numbers is not None
            else p.values.index(str(trial.suggest_categorical(p.name, [*map(as_text, p.values)])))
            for p in table.parameters
        ]
        # It gets the nearest row that exists and is untried.
        spans = [len(p.values) for p in table.parameters]
        distance = (np.abs(table.listing() - wish) / spans).sum(axis=1)
        distance += self._rng.random(len(distance)) * 1e-6
        row_number = int(np.where(self._untried, distance, np.inf).argmin())
        self._untried[row_number] = False
        self._open = [(trial.number, str(row_number))]
        return [table.config(table.params(table.listing()[row_number]))]


def adaptive(table: Table, seed: int) -> Sampler:
    return AdaptiveSampler(table, [], [], table.config, len(table.listing()), seed)


def replay(table: Table, sampler: Sampler, race: bool, seed: int, share: float = 1.0) -> float:
    """The final incumbent's time over the optimum. With no incumbent, the slowest config's."""
    elapse = share * MEDIANS * MEDIAN_SECONDS
    objective = OBJECTIVES["min-elapsed"]
    standings = Standings(
        Policy(objective, elapse, elapse, fill=True, race=race, interleaved=race, seed=seed)
    )
    planner = Planner(Context(standings, Deadline(elapse, 0)), [], sampler)
    rng = np.random.default_rng([seed, 1])
    simulate(planner, lambda config, run, began: table.measure(config, rng))
    found = table.times[int(standings.best.id)] if standings.best else np.nanmax(table.times)
    return float(found / np.nanmin(table.times))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--share", type=float, default=1.0, help="of the standard time allowed")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    table = Table(options.table)
    methods: dict[str, Callable[[Table, int], Sampler]] = {
        "adaptive": adaptive,
        "random": random_order,
    }
    if importlib.util.find_spec("optuna"):
        methods["tpe"] = Tpe
    results = {}
    for name, method in methods.items():
        ratios = [
            replay(table, method(table, seed), name == "adaptive", seed, options.share)
            for seed in range(options.seeds)
        ]
        mean, median = statistics.fmean(ratios), statistics.median(ratios)
        results[name] = {"mean_ratio": mean, "median_ratio": median}
        if not options.json:
            print(f"{name:9} mean ratio {mean:.3f}   median {median:.3f}")
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
