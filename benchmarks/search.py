"""How good is the config that a search names? One suite, through a study with default settings.

    python benchmarks/search.py [PROBLEM[@BUDGET] ...] [--seeds N] [--slots N] [--methods NAME ...]

A problem is one of problems.py, or `chosen` or `unseen` for a half of the suite: the defaults were
chosen on the first, and not on the second. `fidelity` are those of fidelity.py.
replay.py has the measured tables.
"""

import argparse
import json
import math
import os
import random
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

import fidelity
import search_peers
from problems import Params, Problem, named
from simulation import Played, Result, play
from snakesweep import Trial

#: After @ is the number of runs that there is time for; with instances, the seconds.
SUITE = {
    "chosen": (
        "bbob:1:4@100 bbob:8:4@100 bbob:1:10@300 bbob:8:10@300 bbob:10:10@300 bbob:15:10@300 "
        "bbob:21:10@300 noisy:1:6@200 noisy:8:10@300 defaults:1@300 gcc:zran@300 solver:1@2000 "
        "lucky:1@1000 whole:6@200 tradeoff:6@200 limit:4@100 mixed:1@200"
    ),
    "unseen": (
        "bbob:2:3:2@100 bbob:6:6:2@200 bbob:9:8:2@300 bbob:14:20:2@500 bbob:17:5:2@200 "
        "bbob:22:6:2@300 noisy:2:4:2@150 noisy:14:8:2@300 defaults:7:60@200 gcc:gzjoin@300 "
        "solver:5:50@2000 lucky:6:30@1000 whole:4:100000@100 tradeoff:4:20@150 limit:8@200 "
        "mixed:7@200 corner:8@150"
    ),
    "fidelity": "biased:1:4@30 biased:8:6@30 curves:5@30 silent:1:4@40 backwards:1:4@40 mlp@15",
}
#: `plain` leaves a problem's cheap levels unused.
_OURS, _PEERS = ("ours", "plain"), {**search_peers.METHODS, **fidelity.METHODS}


def ours(problem: Problem, budget: int, seed: int, slots: int = 1, **more: Any) -> Played:
    """Every run takes 1 s, unless the problem has instances. The slots share the budget."""
    rng = random.Random(seed)
    settings: dict[str, Any] = {
        "space": problem.space,
        "baseline": problem.baseline,
        "search": "adaptive",
        "seed": seed,
    }
    settings |= {"objective": "min-elapsed" if problem.seconds else "min-score", "margin": 0}
    settings |= {"elapse": budget / slots} if problem.baseline else {"samples": budget}

    def program(trial: Trial) -> Result:
        if problem.at_level and (level := trial.params.get("level")):
            params = {name: trial.params[name] for name in problem.space}
            return Result(level / fidelity.LEVELS[-1], problem.at_level(params, level))
        if problem.seconds:
            return Result(problem.seconds(trial.params, trial.instance))
        loss = problem.loss(trial.params) * rng.lognormvariate(0, problem.noise)
        return Result(
            1.0, loss, "failed" if math.isnan(loss) else "ok", problem.metrics(trial.params)
        )

    return play(settings | problem.settings | more, program, slots)


def one_seed(method: str, name: str, seed: int, slots: int) -> dict[str, float]:
    name, _, budget = name.partition("@")
    problem, began = named(name), time.process_time()
    winner: Params | None
    everything: Sequence[Params]
    if method in _OURS:
        levels = {"level": fidelity.LEVELS} if problem.at_level and method == "ours" else None
        played = ours(problem, int(budget or 300), seed, slots, fidelity=levels)
        best = played.study.result.data.best()
        tried = {trial.id: trial.params for trial in played.trials}
        winner, everything = tried[best.id] if best else None, list(tried.values())
    else:
        winner, everything = _PEERS[method](problem, int(budget or 300), seed)
    loss = (
        problem.of_all(everything)
        if problem.of_all
        else problem.loss(winner)
        if winner
        else math.inf
    )
    changes = sum(
        (winner or {}).get(name) != (problem.baseline or {}).get(name) for name in problem.space
    )
    return {
        "loss": loss,
        "changes": changes,
        "ms": 1000 * (time.process_time() - began) / len(everything),
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("problems", nargs="*", default=["chosen", "unseen"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--slots", type=int, default=1, help="for ours; the peers have one")
    parser.add_argument("--methods", nargs="+", default=["ours"], choices=[*_OURS, *_PEERS])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    results: dict[str, dict[str, dict[str, float]]] = {}
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        names = [name for given in options.problems for name in SUITE.get(given, given).split()]
        jobs = {
            (name, method): [
                pool.submit(one_seed, method, name, seed, options.slots) for seed in seeds
            ]
            for name in names
            for method in options.methods
            if method not in search_peers.METHODS
            or search_peers.suits(method, named(name.partition("@")[0]))
        }
        for (name, method), futures in jobs.items():
            found = [future.result() for future in futures]
            figures = {key: statistics.fmean(one[key] for one in found) for key in found[0]}
            losses = [one["loss"] for one in found]
            figures |= {"median": statistics.median(losses), "worst": max(losses)}
            results.setdefault(name, {})[method] = figures
            if not options.json:
                print(
                    f"{name:20} {method:6}",
                    *(f"{key} {value:<9.3g}" for key, value in figures.items()),
                    flush=True,
                )
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
