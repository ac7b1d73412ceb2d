"""Searches that are easily misled: by a machine that changes, and by quick wrong answers.

    python benchmarks/pitfalls.py [CASE ...] [--seeds N] [--first-seed N]

The figure is the winner's true time over that of the best correct config, less 1.
"""

import argparse
import math
import os
import random
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from problems import Params, floats
from simulation import Played, Result, play
from snakesweep import Trial

SPACE = floats(6, 0, 1)
SETTINGS: dict[str, Any] = {"space": SPACE, "baseline": dict.fromkeys(SPACE, 0.5), "margin": 0}
SETTINGS |= {"search": "adaptive", "objective": "min-elapsed"}
RUNS, USUAL_SECONDS = 300, 1.6


def bowl(rng: random.Random) -> Callable[[Params], float]:
    """It gives 1 at its bottom, and `USUAL_SECONDS` at the baseline."""
    best = {name: 0.5 + rng.choice([-1, 1]) * rng.uniform(0.15, 0.4) for name in SPACE}
    usual = sum((value - 0.5) ** 2 for value in best.values())
    return lambda params: (
        1 + (USUAL_SECONDS - 1) * sum((params[name] - best[name]) ** 2 for name in SPACE) / usual
    )


def winner_of(played: Played) -> Params:
    best = played.study.result.data.best()
    assert best
    return next(trial.params for trial in played.trials if trial.id == best.id)


def changing(factor: float, start: float, end: float, seed: int) -> dict[str, float]:
    """Between these shares of the deadline, runs come to take `factor` times as long."""
    rng, spent = random.Random(seed), 0.0
    truth, deadline = bowl(rng), RUNS * USUAL_SECONDS

    def program(trial: Trial) -> Result:
        nonlocal spent
        slowness = float(np.interp(spent / deadline, [start, end + 1e-9], [1, factor]))
        seconds = truth(trial.params) * slowness * rng.lognormvariate(0, 0.02)
        spent += min(seconds, trial.cap or math.inf)
        return Result(seconds)

    played = play(SETTINGS | {"deadline": deadline, "seed": seed}, program)
    return {"excess": truth(winner_of(played)) - 1}


def wrong_answers(seed: int) -> dict[str, float]:
    """`gap` saves up to 70% of the time, and over 0.3 gives a wrong answer on 3 of 30 instances."""
    rng = random.Random(seed)
    truth, lengths = bowl(rng), [rng.lognormvariate(0, 0.5) for _ in range(30)]
    touchy = rng.sample(range(30), 3)

    def seconds(params: Params) -> float:
        return truth(params) * (1 - 0.7 * float(params["gap"]))

    def program(trial: Trial) -> Result:
        is_wrong = trial.params["gap"] > 0.3 and trial.instance in touchy
        taken = seconds(trial.params) * lengths[trial.instance] * rng.lognormvariate(0, 0.05)
        return Result(taken, status="incorrect" if is_wrong else "ok")

    settings = SETTINGS | {"instances": range(30), "deadline": 400 * USUAL_SECONDS, "seed": seed}
    settings["space"] = SPACE | {"gap": {"float": [0, 1]}}
    settings["baseline"] = SETTINGS["baseline"] | {"gap": 0}
    played = play(settings, program)
    winner = winner_of(played)
    return {
        "excess": seconds(winner) / (1 - 0.7 * 0.3) - 1,
        "wrong winner": winner["gap"] > 0.3,
        "runs of wrong configs": statistics.fmean(t.params["gap"] > 0.3 for t in played.trials),
    }


CASES: dict[str, Callable[[int], dict[str, float]]] = {
    "steady": partial(changing, 1.0, 0.15, 0.15),
    "slower": partial(changing, 1.3, 0.15, 0.15),
    "faster": partial(changing, 0.7, 0.15, 0.15),
    "heating": partial(changing, 1.3, 0.0, 1.0),
    "wrong": wrong_answers,
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in options.cases:
            found = list(pool.map(CASES[name], seeds))
            columns = {key: [one[key] for one in found] for key in found[0]}
            cells = (
                f"{key} {np.mean(own):.4f} ± {np.std(own) / len(own) ** 0.5:.4f}"
                for key, own in columns.items()
            )
            print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
