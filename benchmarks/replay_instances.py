"""Replay a table of configs measured on many instances, through a study and through peers.

    python benchmarks/replay_instances.py TABLE.csv [--runs N] [--seeds N] [--slots N] [--json]

The table has a column per parameter, then a column per instance, named time:NAME (empty for a
time-out) or score:NAME. docs/benchmarks.md has the rules.
"""

import argparse
import contextlib
import functools
import json
import math
import os
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import peer_irace
import peer_smac
from instance_table import PENALTY, InstanceTable, Meter, OutOfTime
from simulation import Result, play
from snakesweep import Trial

FIXED_INSTANCES = 20

#: From the table, the number of runs and the seed to the incumbent's row.
Method = Callable[[InstanceTable, int, int], int | None]


def adaptive(table: InstanceTable, runs: int, seed: int, slots: int = 1) -> int | None:
    """The slots share the time allowed."""
    settings: dict[str, object] = {"search": "adaptive", "seed": seed, "timeout": table.timeout}
    settings |= {"instances": {"range": [0, len(table.instances) - 1]}, "margin": 0}
    settings["elapse"] = table.seconds(runs) / slots
    if table.is_time:
        settings |= {"objective": "min-elapsed", "penalty": f"{PENALTY}x"}
    else:
        settings["aggregate"] = "geomean"

    def program(trial: Trial) -> Result:
        cell = table.row(trial.params), trial.instance
        seconds = np.inf if table.timed_out[cell] else float(table.costs[cell])
        return Result(seconds, None if table.is_time else float(table.values[cell]))

    return table.winner(play(settings, program, slots, space=table).study)


def random_configs(table: InstanceTable, runs: int, seed: int) -> int | None:
    """What a wrapper script does: each config runs on the same few instances."""
    rng, meter = np.random.default_rng(seed), Meter(table, runs)
    instances, losses = rng.permutation(len(table.instances))[:FIXED_INSTANCES], {}
    with contextlib.suppress(OutOfTime):
        for row in rng.permutation(len(table.values)).tolist():
            values = np.array([meter.run(row, instance).value for instance in instances])
            losses[row] = values.mean() if table.is_time else -np.log(values).mean()
    return min(losses, key=losses.__getitem__, default=None)


def halving(table: InstanceTable, runs: int, seed: int) -> int | None:
    """Successive halving: each round gets an equal part of the time, and keeps the better half."""
    rng, meter = np.random.default_rng(seed), Meter(table, runs)
    instances = rng.permutation(len(table.instances)).tolist()
    alive, met = rng.permutation(len(table.values))[: max(runs // 8, 2)].tolist(), 0
    totals = np.zeros(len(table.values))
    with contextlib.suppress(OutOfTime):
        for rounds_left in range(math.ceil(math.log2(len(alive))), 0, -1):
            until = meter.left * (1 - 1 / rounds_left)
            while meter.left > until and met < len(instances):
                values = np.array([meter.run(row, instances[met]).value for row in alive])
                totals[alive] += values if table.is_time else -np.log(values)
                met += 1
            alive = sorted(alive, key=totals.__getitem__)[: math.ceil(len(alive) / 2)]
    return int(min(alive, key=totals.__getitem__))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("table", type=Path)
    parser.add_argument("--runs", type=int, default=200, help="the time allowed, in median runs")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--smac-seeds", type=int, help="default: a quarter of --seeds")
    parser.add_argument("--timeout", type=float, help="seconds, for a table with empty times")
    parser.add_argument(
        "--only", nargs="+", metavar="METHOD", help="adaptive, random, halving, irace, smac"
    )
    parser.add_argument("--slots", type=int, default=1, help="for ours; the peers have one")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    table = InstanceTable(options.table, options.timeout)
    methods: dict[str, Method] = {
        "adaptive": functools.partial(adaptive, slots=options.slots),
        "random": random_configs,
        "halving": halving,
    }
    for name, peer in (("irace", peer_irace), ("smac", peer_smac)):
        if (not options.only or name in options.only) and peer.available():
            methods[name] = peer.tune
    results = {}
    with ProcessPoolExecutor(options.workers) as pool:
        for name in (name for name in methods if name in (options.only or methods)):
            seeds = options.seeds
            seeds = options.smac_seeds or max(seeds // 4, 1) if name == "smac" else seeds
            rows = pool.map(functools.partial(methods[name], table, options.runs), range(seeds))
            ratios = [table.ratio(row) for row in rows]
            mean, median = statistics.fmean(ratios), statistics.median(ratios)
            error = statistics.stdev(ratios) / seeds**0.5 if seeds > 1 else 0.0
            results[name] = {
                "mean_ratio": mean,
                "median_ratio": median,
                "error": error,
                "seeds": seeds,
            }
            if not options.json:
                print(
                    f"{name:9} mean {mean:.4f} ± {error:.4f}   median {median:.4f}   {seeds} seeds",
                    flush=True,
                )
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
