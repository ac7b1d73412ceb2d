"""How good is the config that a search names after 8, 15, 30 or 60 runs?

    python benchmarks/few_runs.py [PROBLEM ...] [--methods NAME ...] [--seeds N] [--slots N]
                                  [--by-time] [--tables FOLDER] [--store FILE] [--plot FILE]

`chosen` and `unseen` are the two halves of the suite. A peer's picks do not depend on its budget,
so it runs once, and names the config with the best run so far. `--store` keeps the peers' results.
"""

import argparse
import csv
import functools
import json
import math
import os
import random
import statistics
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata
from threadpoolctl import threadpool_limits

import importance
import search_peers
from problems import Params, Problem, floats, named
from simulation import Result, play
from snakesweep import Trial

BUDGETS = (8, 15, 30, 60)
SUITE = {
    "chosen": "four drawn:3 drawn:10 drawn:20 svc:digits table:pnpoly_rtx3060",
    "unseen": "other:2 other:6 other:16 noisy:8:4:2 mixed:7 svc:cancer xz table:gemm_rtx3090 "
    "table:convolution_a100",
}
PEERS = {
    "gp": functools.partial(search_peers.optuna_search, "gp", start_up=5),
    "tpe": functools.partial(search_peers.optuna_search, "tpe", start_up=5),
    "smac": functools.partial(search_peers.smac_search, start_up=4),
    "random": functools.partial(search_peers.optuna_search, "random"),
}


def four(seed: int) -> Problem:
    """A bowl in four floats: 1 at its bottom, and 1.6 at the defaults."""
    rng, space = np.random.default_rng([seed, 4]), floats(4, 0, 1)
    best, weights = 0.5 + rng.uniform(0.15, 0.4, 4) * rng.choice([-1, 1], 4), np.arange(1, 5)

    def loss(params: Params) -> float:
        gaps = best - [params[name] for name in space]
        return float(1 + 0.6 * (weights @ gaps**2) / (weights @ (best - 0.5) ** 2))

    return Problem(space, dict.fromkeys(space, 0.5), loss, 0.03)


def drawn(count: int, seed: int) -> Problem:
    """A program of importance.py: mixed kinds and shapes, of which at most five act."""
    program = importance.Program(importance.Case(count + 2, min(count, 5), (0.1, 0.8), 0, 1), seed)
    idle = [name for name in program.space if name not in program.active][:2]
    space = {name: entry for name, entry in program.space.items() if name not in idle}
    baseline = {name: program.baseline[name] for name in space}
    return Problem(space, baseline, lambda p: program.time(p) / program.time(baseline), 0.03)


def svc(data: str) -> Problem:
    """The error of scikit-learn's SVC in three folds, against that of its first guess."""
    from sklearn import datasets, model_selection, svm

    x, y = (datasets.load_digits if data == "digits" else datasets.load_breast_cancer)(
        return_X_y=True
    )
    x, y = (x[:450] - x.mean(axis=0)) / (x.std(axis=0) + 1e-9), y[:450]

    def error(params: Params) -> float:
        model = svm.SVC(**params, max_iter=20_000)
        return float(1.001 - model_selection.cross_val_score(model, x, y, cv=3).mean())

    space = {"C": {"log": [1e-3, 1e3]}, "gamma": {"log": [1e-5, 10]}, "coef0": {"float": [0, 2]}}
    baseline = {"C": 1.0, "gamma": 0.1, "coef0": 0.0, "kernel": "rbf"}
    usual = error(baseline)
    return Problem(
        space | {"kernel": ["rbf", "poly", "sigmoid"]}, baseline, lambda p: error(p) / usual
    )


def xz() -> Problem:
    """The size to which xz packs a part of a compiled library, against its defaults'."""
    data = Path(np.random.mtrand.__file__).read_bytes()[:150_000]

    def size(params: Params) -> float:
        options = ",".join(f"{name}={value}" for name, value in params.items())
        command = ["xz", "-c", f"--lzma2=dict=256KiB,{options}"]
        done = subprocess.run(command, input=data, capture_output=True)
        return math.nan if done.returncode else len(done.stdout)

    space: dict[str, Any] = {name: {"int": [0, 4]} for name in ("lc", "lp", "pb")}
    space |= {"nice": {"int": [4, 273]}, "depth": {"int": [1, 200]}, "mode": ["fast", "normal"]}
    space["mf"] = ["hc3", "hc4", "bt2", "bt3", "bt4"]
    baseline = {"lc": 3, "lp": 0, "pb": 2, "nice": 64, "depth": 48, "mode": "normal", "mf": "bt4"}
    usual = size(baseline)
    return Problem(space, baseline, lambda params: size(params) / usual)


@functools.cache
def table(path: Path) -> Problem:
    """A table of replay.py. A config that it lacks fails, and the baseline is its median one."""
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["time"]]
    names = [
        n for n in list(rows[0])[: list(rows[0]).index("time")] if len({r[n] for r in rows}) > 1
    ]
    times = {tuple(int(row[name]) for name in names): float(row["time"]) for row in rows}
    usual = sorted(times, key=times.__getitem__)[len(times) // 2]
    space = {name: sorted({key[place] for key in times}) for place, name in enumerate(names)}

    def loss(params: Params) -> float:
        return times.get(tuple(params[name] for name in names), math.nan) / times[usual]

    return Problem(space, dict(zip(names, usual, strict=True)), loss, 0.01)


def problem_named(name: str, seed: int, tables: Path) -> Problem:
    kind, _, argument = name.partition(":")
    if kind in ("drawn", "other"):
        return drawn(int(argument), seed + 10_000 * (kind == "other"))
    makers: dict[str, Callable[[], Problem]] = {
        "four": lambda: four(seed),
        "svc": lambda: svc(argument),
        "xz": xz,
        "table": lambda: table(tables / f"{argument}.csv"),
    }
    return makers[kind]() if kind in makers else named(name)


def in_order(problem: Problem) -> Problem:
    """For a peer, which would take a list of numbers for unordered choices: their places."""
    lists = {
        n: v for n, v in problem.space.items() if isinstance(v, list) and not isinstance(v[0], str)
    }
    places = {name: {"int": [0, len(values) - 1]} for name, values in lists.items()}
    baseline = dict(problem.baseline or {})
    baseline |= {name: values.index(baseline[name]) for name, values in lists.items()}

    def loss(params: Params) -> float:
        return problem.loss({**params, **{name: lists[name][params[name]] for name in lists}})

    return replace(problem, space=problem.space | places, baseline=baseline, loss=loss)


def ours(problem: Problem, budget: int, seed: int, slots: int, by_time: bool) -> float:
    rng, baseline = random.Random(seed), problem.baseline or {}
    settings: dict[str, Any] = {"space": problem.space, "baseline": baseline, "seed": seed}
    settings |= {"search": "adaptive", "objective": "min-elapsed", "margin": 0}
    settings |= {"max_runs": budget}
    if by_time:
        settings |= {"max_runs": None, "deadline": budget * problem.loss(baseline) / slots}

    def program(trial: Trial) -> Result:
        loss = problem.loss(trial.params) * rng.lognormvariate(0, problem.noise)
        return Result(0.1, status="failed") if math.isnan(loss) else Result(loss)

    played = play(
        {key: value for key, value in settings.items() if value is not None}, program, slots
    )
    assert by_time or len(played.trials) <= budget
    best = played.study.result.data.best()
    return problem.loss(
        next(t.params for t in played.trials if t.id == best.id) if best else baseline
    )


def one_seed(method: str, name: str, seed: int, options: argparse.Namespace) -> list[float]:
    """The true loss at each budget."""
    problem = problem_named(name, seed, options.tables)
    if method == "ours":
        return [ours(problem, runs, seed, options.slots, options.by_time) for runs in BUDGETS]
    problem = in_order(problem)
    seen: list[tuple[float, Params]] = []
    PEERS[method](problem, max(BUDGETS), seed, seen=seen)
    return [problem.loss(min(seen[:runs], key=lambda run: run[0])[1]) for runs in BUDGETS]


def report(results: dict[str, Any], names: list[str], methods: list[str], seeds: range) -> Any:
    """Prints the mean losses and ranks. Returns the losses by problem, method, seed and budget."""
    losses = np.array([[[results[f"{n} {m} {s}"] for s in seeds] for m in methods] for n in names])
    for name, own in zip(names, losses.mean(axis=2), strict=True):
        cells = (
            f"{m} " + " ".join(f"{x:.3f}" for x in row) for m, row in zip(methods, own, strict=True)
        )
        print(f"{name:24}", *cells, sep=" | ")
    ranks = rankdata(losses.round(9), axis=1).reshape(len(names), len(methods), len(seeds), -1)
    for method, own in zip(methods, ranks.swapaxes(0, 1), strict=True):
        each = own.reshape(-1, len(BUDGETS)).T
        cells = (f"{r.mean():.2f} ± {statistics.pstdev(r) / len(r) ** 0.5:.2f}" for r in each)
        print(f"mean rank of {method:8}", *cells, sep=" | ")
    return losses


def plot(losses: Any, methods: list[str], path: Path) -> None:
    """Each problem's scale runs from the best that any method found, to the baseline."""
    from matplotlib import pyplot

    best = losses.min(axis=(1, 3), keepdims=True)
    left = np.clip((losses - best) / np.maximum(1 - best, 1e-9), 0, 1).mean(axis=(0, 2))
    figure, axes = pyplot.subplots(figsize=(6.4, 3.8), layout="constrained")
    labels = {"ours": "snakesweep", "gp": "Optuna GP", "tpe": "Optuna TPE", "smac": "SMAC3"}
    for method, shares in zip(methods, left, strict=True):
        width = 3 if method == "ours" else 1.3
        axes.plot(BUDGETS, 100 * shares, marker="o", lw=width, label=labels.get(method, method))
    axes.set(xscale="log", xlabel="runs", ylabel="gain that is still missing (%)", ylim=(0, None))
    axes.set_xticks(BUDGETS, [str(runs) for runs in BUDGETS])
    axes.minorticks_off()
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("problems", nargs="*", default=["unseen"])
    parser.add_argument("--methods", nargs="+", default=["ours"], choices=["ours", *PEERS])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--slots", type=int, default=1, help="for ours; the peers have one")
    parser.add_argument("--by-time", action="store_true", help="a deadline in place of max_runs")
    parser.add_argument("--tables", type=Path, default=Path(), help="the measured tables' folder")
    parser.add_argument("--store", type=Path, help="for the peers' results")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    names = [name for given in options.problems for name in SUITE.get(given, given).split()]
    seeds, store = range(options.seeds), options.store
    results = json.loads(store.read_text()) if store and store.exists() else {}
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        jobs = {
            key: pool.submit(one_seed, method, name, seed, options)
            for seed in seeds
            for name in names
            for method in options.methods
            if (key := f"{name} {method} {seed}") not in results or method == "ours"
        }
        for key, job in jobs.items():
            results[key] = job.result()
            if store:
                store.write_text(json.dumps(results))
    losses = report(results, names, options.methods, seeds)
    if options.plot:
        plot(losses, options.methods, options.plot)


if __name__ == "__main__":
    main()
