"""A winner for each instance: one search for all, beside a separate sweep for each.

    python benchmarks/per_instance.py [CASE | TABLE.csv ...] [--methods NAME ...] [--seeds N]

The excess is the winners' true loss over each instance's optimum, less 1, on average.
"""

import argparse
import math
import os
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from instance_table import InstanceTable
from problems import floats
from simulation import Played, Result, play
from snakesweep.drivers.python.trial import Trial

Params = Mapping[str, Any]
SIZES = [2**power for power in range(5, 13)]
NOISE = 0.03


class Family(NamedTuple):
    instances: Sequence[Any]
    #: A config's true loss on an instance, over that of the best there.
    loss: Callable[[Params, Any], float]
    settings: dict[str, Any]
    noise: float = NOISE
    table: InstanceTable | None = None


def bowls(kind: str, seed: int) -> Family:
    """A bowl in two to five floats on each size, where the baseline takes about 1.6 times as long.

    Its bottom is `smooth` in the size, `unrelated` between sizes, or the same: `one`.
    """
    rng = np.random.default_rng(seed)
    count = 2 + seed % 4
    space, weights = floats(count, 0, 1), rng.uniform(1, 4, count)

    def far_from_the_baseline(*shape: int) -> Any:
        return 0.5 + rng.choice([-1, 1], shape) * rng.uniform(0.15, 0.4, shape)

    bottoms = far_from_the_baseline(len(SIZES), count)
    if kind == "one":
        bottoms[:] = bottoms[0]
    elif kind == "smooth":
        along = np.linspace(0, 1, len(SIZES))[:, None]
        first, last = bottoms[0], rng.uniform(0.1, 0.9, count)
        bend = rng.uniform(-0.1, 0.1, count) * np.sin(np.pi * along)
        bottoms = first + along * (last - first) + bend
    weights *= 0.6 / np.mean((bottoms - 0.5) ** 2 @ weights)

    def loss(params: Params, size: Any) -> float:
        gaps = bottoms[SIZES.index(size)] - [params[name] for name in space]
        return float(1 + gaps**2 @ weights)

    return Family(SIZES, loss, {"space": space, "baseline": dict.fromkeys(space, 0.5)})


def tiles(seed: int) -> Family:
    """Three tile sizes and a switch. The best tiles grow with the size, and the cost is no bowl.

    It rises by a fixed share for each step too small, and faster for each too large. Each config
    also has a bump of its own, of about 3%.
    """
    rng = np.random.default_rng(seed)
    space: dict[str, Any] = {f"t{axis}": {"pow2": [1, 512]} for axis in range(3)}
    ideal = rng.uniform(1, 4, 3) + np.linspace(0, 1, len(SIZES))[:, None] * rng.uniform(0, 5, 3)
    slopes, packs_from = rng.uniform(0.04, 0.15, 3), rng.integers(2, 6)
    steps = np.moveaxis(np.indices((10, 10, 10)), 0, -1)
    bumps = rng.normal(0, 0.03, (2, 10, 10, 10))
    costs = []
    for place, best in enumerate(ideal):
        logs = np.maximum(best - steps, 2 * (steps - best)) @ slopes
        packing = 0.03 * (packs_from - place)
        own = np.exp(np.array([logs, logs + packing]) + bumps)
        costs.append(own / own.min())

    def loss(params: Params, size: Any) -> float:
        places = (int(math.log2(params[f"t{axis}"])) for axis in range(3))
        return float(costs[SIZES.index(size)][int(params["pack"] == "yes"), *places])

    baseline = dict.fromkeys(space, 16) | {"pack": "no"}
    return Family(SIZES, loss, {"space": space | {"pack": ["no", "yes"]}, "baseline": baseline})


def equal(seed: int) -> Family:
    """No config is better than the baseline, so every `switch` is false."""
    settings = {"space": {"c": range(5)}, "baseline": {"c": 0}, "search": "grid"}
    return Family(SIZES[:4], lambda params, size: 1.0, settings)


def measured(path: str, seed: int) -> Family:
    """Eight of the table's instances, drawn at random. A run gives the table's figure exactly."""
    table = cache(InstanceTable)(Path(path))
    losses = table.values if table.is_time else 1 / table.values
    instances = random.Random(seed).sample(range(len(table.instances)), len(SIZES))
    names = [f"i{number}" for number in instances]

    def loss(params: Params, name: Any) -> float:
        column = losses[:, int(name[1:])]
        return float(column[table.row(params)] / column.min())

    return Family(names, loss, {}, 0.0, table)


def sweep(family: Family, seed: int, only: Any = None, **settings: Any) -> Played:
    rng = random.Random(f"{seed} {only}")

    def program(trial: Trial) -> Result:
        instance = only or trial.instance
        scale = 1 + family.instances.index(instance)
        return Result(
            scale * family.loss(trial.params, instance) * rng.lognormvariate(0, family.noise)
        )

    given = {"search": "adaptive", "objective": "min-elapsed", "seed": seed}
    return play(given | family.settings | settings, program, space=family.table)


def params_of(played: Played, config_id: str) -> Params:
    return next(trial.params for trial in played.trials if trial.id == config_id)


def ours(family: Family, seed: int, runs: int) -> dict[str, float]:
    instances = {"values": list(family.instances)}
    played = sweep(family, seed, instances=instances, per_instance=True, max_runs=runs)
    table = played.study.winners
    winners = zip(table["id"], table["instance"], strict=True)
    return {
        "excess": statistics.fmean(family.loss(params_of(played, n), i) for n, i in winners) - 1,
        "configs": table["id"].nunique(),
        "at most two": table["id"].nunique() <= 2,
        "switch": (table["advice"] == "switch").mean(),
        "any switch": float((table["advice"] == "switch").any()),
    }


def separate(family: Family, seed: int, runs: int) -> dict[str, float]:
    losses = []
    for instance in family.instances:
        played = sweep(family, seed, instance, max_runs=runs // len(family.instances))
        best = played.study.result.data.best()
        assert best
        losses.append(family.loss(params_of(played, best.id), instance))
    return {"excess": statistics.fmean(losses) - 1}


def optuna_apart(sampler: str, family: Family, seed: int, runs: int) -> dict[str, float]:
    """It starts from the baseline, has five start-up trials, and names its best run."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng, losses = random.Random(seed), []
    for place, instance in enumerate(family.instances):

        def objective(trial: Any, instance: Any = instance) -> float:
            params = {name: trial.suggest_float(name, 0, 1) for name in family.settings["space"]}
            return math.log(family.loss(params, instance) * rng.lognormvariate(0, family.noise))

        make = optuna.samplers.GPSampler if sampler == "gp" else optuna.samplers.TPESampler
        study = optuna.create_study(sampler=make(seed=100 * seed + place, n_startup_trials=5))
        study.enqueue_trial(family.settings["baseline"])
        study.optimize(objective, runs // len(family.instances))
        losses.append(family.loss(study.best_params, instance))
    return {"excess": statistics.fmean(losses) - 1}


CASES: dict[str, Callable[[int], Family]]
CASES = {kind: partial(bowls, kind) for kind in ("smooth", "unrelated", "one")}
CASES |= {"tiles": tiles, "equal": equal}
METHODS = {"ours": ours, "separate": separate}
METHODS |= {name: partial(optuna_apart, name) for name in ("gp", "tpe")}


def one_seed(case: str, method: str, runs: int, seed: int) -> dict[str, float]:
    family = CASES[case](seed) if case in CASES else measured(case, seed)
    return METHODS[method](family, seed, runs)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", default=["smooth", "unrelated", "one", "tiles"])
    parser.add_argument("--methods", nargs="+", default=["ours", "separate"], choices=METHODS)
    parser.add_argument("--runs", type=int, default=240)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for case in options.cases:
            for method in options.methods:
                found = list(pool.map(partial(one_seed, case, method, options.runs), seeds))
                columns = {key: [one[key] for one in found] for key in found[0]}
                cells = (
                    f"{key} {np.mean(own):.4f} ± {np.std(own) / len(own) ** 0.5:.4f}"
                    for key, own in columns.items()
                )
                print(f"{Path(case).stem} {method}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
