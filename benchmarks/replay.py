"""Replay an exhaustively measured table through the planner, on a simulated clock.

    python benchmarks/replay.py TABLE.csv [--seeds N] [--share F] [--only METHOD ...] [--json]

The table has a column per parameter, then `time` (empty for a config that failed), then
optionally `times` (single repetitions, separated by spaces). docs/search.md gives the rules.
"""

import argparse
import contextlib
import functools
import json
import math
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import peer_kernel_tuner
import peer_smac
import peer_tpe
from instance_table import OutOfTime
from simulation import simulate
from snakesweep.planning.adaptive import AdaptiveSampler
from snakesweep.planning.cutoff import Deadline
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.sampler import ListSampler, Sampler
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.objective import OBJECTIVES
from timing_table import MEDIAN_SECONDS, MEDIANS, Meter, Table

#: From the table, the seed and the share of the time, to the ratio.
Method = Callable[[Table, int, float], float]


def random_order(table: Table, seed: int) -> Sampler:
    points = np.random.default_rng(seed).permutation(table.listing())
    return ListSampler(table.config(table.params(point)) for point in points)


def adaptive(table: Table, seed: int) -> Sampler:
    return AdaptiveSampler(table, [], [], table.config, len(table.listing()), seed)


def replay(table: Table, sampler: Sampler, race: bool, seed: int, share: float = 1.0) -> float:
    """The final incumbent's time over the optimum."""
    elapse = share * MEDIANS * MEDIAN_SECONDS
    objective = OBJECTIVES["min-elapsed"]
    standings = Standings(
        Policy(objective, elapse, elapse, fill=True, race=race, interleaved=race, seed=seed)
    )
    planner = Planner(Context(standings, Deadline(elapse, 0)), [], sampler)
    rng = np.random.default_rng([seed, 1])
    simulate(planner, lambda config, run, began: table.measure(config, rng))
    return _ratio(table, int(standings.best.id) if standings.best else None)


def _ratio(table: Table, row: int | None) -> float:
    """With no winner, the slowest config's."""
    found = np.nanmax(table.times) if row is None else table.times[row]
    return float(found / np.nanmin(table.times))


def _ours(sampler: Callable[[Table, int], Sampler], race: bool) -> Method:
    return lambda table, seed, share: replay(table, sampler(table, seed), race, seed, share)


def _peer(search: Callable[[Meter, int], None]) -> Method:
    def method(table: Table, seed: int, share: float) -> float:
        meter = Meter(table, share, seed)
        with contextlib.suppress(OutOfTime):
            search(meter, seed)
        return _ratio(table, meter.best)

    return method


def _installed() -> dict[str, Method]:
    methods = {"adaptive": _ours(adaptive, True), "random": _ours(random_order, False)}
    for name, peer in (("tpe", peer_tpe), ("smac", peer_smac), ("kernel_tuner", peer_kernel_tuner)):
        if peer.available():
            methods[name] = _peer(peer.search)
    for name in peer_kernel_tuner.STRATEGIES if peer_kernel_tuner.available() else ():
        search = functools.partial(peer_kernel_tuner.search, strategy=name)
        methods[f"kernel_tuner:{name}"] = _peer(search)
    return methods


def main(argv: Sequence[str] | None = None) -> None:
    methods = _installed()
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--share", type=float, default=1.0, help="of the standard time allowed")
    usual = [name for name in methods if ":" not in name]
    parser.add_argument("--only", nargs="+", choices=methods, default=usual)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    table = Table(options.table)
    results = {}
    for name in options.only:
        ratios = [methods[name](table, seed, options.share) for seed in range(options.seeds)]
        mean, median = statistics.fmean(ratios), statistics.median(ratios)
        error = statistics.pstdev(ratios) / math.sqrt(max(len(ratios) - 1, 1))
        results[name] = {"mean_ratio": mean, "standard_error": error, "median_ratio": median}
        if not options.json:
            print(
                f"{name:12} mean ratio {mean:.3f} ± {error:.3f}   median {median:.3f}", flush=True
            )
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
