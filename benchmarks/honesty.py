"""Do the claims hold? Studies on a simulated clock with a known truth.

    python benchmarks/honesty.py [CASE ...] [--seeds 1000] [--slots N] [--workers N]

docs/benchmarks.md describes the cases and the kinds of noise.
"""

import argparse
import functools
import itertools
import math
import os
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from noisy_machine import DRIFT, NOISES, SPREAD, Machine, Sweep, noise_figures, sweep
from scenarios import AGGREGATES, PROGRAMS, judge, large_gain
from simulation import Result, play
from snakesweep import Trial
from snakesweep.analysis.api import Analysis
from snakesweep.analysis.claims import Claims
from snakesweep.analysis.comparison import Comparison
from snakesweep.analysis.side import Side
from snakesweep.store.round import Round
from snakesweep.store.stored import RoundData
from traps import TRAPS

Figures = dict[str, float]


def is_better(data: RoundData) -> bool:
    gain = Claims(data).gain
    return bool(gain and gain.verdict == "better")


def interval_figures(
    done: Sweep, noise: str, truth: Callable[[Mapping[str, Any]], float]
) -> Figures:
    claims = Claims(done.data)
    assert claims.winner and claims.winner.estimate
    if not (claims.runs and claims.interval and claims.gain):
        return {}
    won = number_of(done.data, claims.winner.id)
    own, other = truth({"c": won}), truth({"c": 0})
    slowness = statistics.median(done.machine.slowness[run.planned] for run in claims.runs)
    value, gain = own * noise_figures(noise)[0] * slowness, 1 - own / other
    figures = {
        "estimate held": claims.interval.low <= value <= claims.interval.high,
        "estimate bias": (claims.winner.estimate - value) / value / SPREAD,
    }
    if won:  # else the gain is zero by definition
        figures["gain held"] = claims.gain.low <= gain <= claims.gain.high
        figures["gain bias"] = (claims.gain.value - gain) / SPREAD
    return figures


def number_of(data: RoundData, config_id: str) -> int:
    return int(str((data.configs[config_id].params or {})["c"]))


def all_equal(count: int, rep: int, noise: str, seed: int, slots: int) -> Figures:
    done = sweep(noise, seed, slots, {"c": range(count)}, lambda params: 1.0, rep)
    return {
        "better": is_better(done.data),
        **interval_figures(done, noise, lambda params: 1.0),
    }


def back_to_back(noise: str, seed: int, slots: int) -> Figures:
    done = sweep(
        noise, seed, slots, {"c": range(20)}, lambda p: 1.0, 5, order="table", confirm=False
    )
    return {"better": is_better(done.data)}


def one_better(noise: str, seed: int, slots: int) -> Figures:
    best, lead = seed % 20, noise_figures(noise)[1]
    done = sweep(
        noise,
        seed,
        slots,
        {"c": range(20)},
        lambda params: 1 - lead * (params["c"] == best),
        10,
        race=True,
        baseline=None,
    )
    winner = done.data.best()
    assert winner and done.data.run_count <= 300
    return {"it wins": number_of(done.data, winner.id) == best, "runs": done.data.run_count}


def true_gain(noise: str, seed: int, slots: int) -> Figures:
    def truth(params: Mapping[str, Any]) -> float:
        return 0.9 if params["c"] == 1 + seed % 19 else 1.0

    done = sweep(noise, seed, slots, {"c": range(20)}, truth, 10)
    return {"better": is_better(done.data), **interval_figures(done, noise, truth)}


def table(
    drift: float, step: float, noise: str, seed: int, slots: int, interleaved: bool = False
) -> Figures:
    """Each value of `a` takes `step` longer than the one before."""
    in_order = [{"a": a, "b": b} for a, b in itertools.product(range(4), range(6))]
    done = sweep(
        noise,
        seed,
        slots,
        {"a": range(4), "b": range(6)},
        lambda p: (1 + step) ** p["a"],
        3,
        drift,
        order="interleaved" if interleaved else "table",
        start=None if interleaved else in_order,
        confirm=False,
        baseline=None,
    )
    analysis = Analysis(done.data)
    verdicts = [marginal["verdict"] for marginal in analysis.json["marginals"]]
    return {"drift named": analysis.claims.drift.detected, "matters": "matters" in verdicts}


def on_instances(gain: float, noise: str, seed: int, slots: int) -> Figures:
    """A race of 10 configs on 20 instances, with 20 more held out. One config has a true `gain`.

    Instances differ a hundredfold in size, and each suits each config a little better or worse.
    """
    rng, timed = random.Random(seed), noise.endswith("time")
    sizes = [rng.lognormvariate(0, 1.2) for _ in range(40)]
    suits = [[rng.gauss(1, 2 * SPREAD) for _ in sizes] for _ in range(10)]
    machine, truth = Machine(noise, seed, 400), [1 - gain * (c == 1 + seed % 9) for c in range(10)]
    settings: dict[str, Any] = {"space": {"c": range(10)}, "baseline": {"c": 0}, "race": True}
    settings |= {"instances": range(20), "test_instances": range(20, 40), "seed": seed}
    settings["objective"] = "min-elapsed" if timed else "min-score"

    def program(trial: Trial) -> Result:
        c = trial.params["c"]
        value = truth[c] * sizes[trial.instance] * suits[c][trial.instance] * machine.factor()
        return Result(value) if timed else Result(1.0, value)

    winner = play(settings, program, slots).study.winner
    assert winner
    found = winner["test"]
    if found["low"] is None:
        return {"better on unseen": False}
    return {
        "better on unseen": found["verdict"] == "better",
        "gain on unseen held": found["low"] <= 1 - truth[winner["params"]["c"]] <= found["high"],
    }


def two_rounds(gain: float, noise: str, seed: int, slots: int) -> Figures:
    """One config with 20 runs in each, one after the other on the same machine."""
    timed, machine, sides = noise.endswith("time"), Machine(noise, seed, runs=40), []
    settings = {
        "space": {"c": [0]},
        "rep": 20,
        "objective": "min-elapsed" if timed else "min-score",
    }
    for name, truth in (("a", 1.0), ("b", 1 - gain)):

        def program(trial: Trial, truth: float = truth) -> Result:
            value = truth * machine.factor()
            return Result(value) if timed else Result(1.0, value)

        data = play(settings, program, slots).study.result.data
        sides.append(Side(replace(data, round=Round(Path(name)))))
    verdict = Comparison(*sides).verdict
    return {"better": verdict == "better"} if gain else {"different": verdict != "unclear"}


GENERATED = ("mixed", "large-gain", "traps", *TRAPS)
STEADY = ["normal time", "log-normal time", "outliers time", "busy time"]
#: Each case's function of the noise, the seed and the slots, and its kinds of noise.
CASES: dict[str, tuple[Callable[[str, int, int], Figures], list[str]]] = {
    "equal-20": (functools.partial(all_equal, 20, 5), NOISES),
    "equal-500": (functools.partial(all_equal, 500, 2), NOISES),
    "equal-back-to-back": (back_to_back, NOISES[2:]),
    "one-better": (one_better, NOISES),
    "gain": (true_gain, NOISES),
    "instances-equal": (functools.partial(on_instances, 0.0), ["outliers time"]),
    "instances-gain": (functools.partial(on_instances, 0.2), ["normal score"]),
    "compare-equal": (functools.partial(two_rounds, 0.0), NOISES),
    "compare-gain": (functools.partial(two_rounds, 0.15), NOISES),
    "drift": (functools.partial(table, DRIFT, 0.0), STEADY),
    "no-drift": (functools.partial(table, 0.0, 0.0), STEADY),
    "no-drift-real-effect": (functools.partial(table, 0.0, 0.1), STEADY),
    "drift-interleaved": (functools.partial(table, DRIFT, 0.0, interleaved=True), STEADY[:1]),
    "no-drift-interleaved": (functools.partial(table, 0.0, 0.1, interleaved=True), STEADY[:1]),
}


def one_seed(case: str, noise: str, seed: int, slots: int = 1) -> Figures:
    return CASES[case][0](noise, seed, slots)


def averages(results: Sequence[Figures]) -> Figures:
    names = sorted({name for result in results for name in result})
    values = {name: [result[name] for result in results if name in result] for name in names}
    return {
        name: statistics.median(own) if name == "median runs" else statistics.fmean(own)
        for name, own in values.items()
    }


def shown(name: str, value: float) -> str:
    if name.endswith("runs"):
        return f"{name} {math.ceil(value)}"
    return f"{name} {value:+.2f} sd" if name.endswith("bias") else f"{name} {value:.1%}"


def show(label: str, results: Sequence[Figures]) -> None:
    figures = averages(results)
    print(f"{label:39}", *map(shown, figures, figures.values()), sep="  ", flush=True)


def mixed(pool: Executor, seeds: int) -> None:
    """`seeds` sweeps of equal configs for each kind of program, and as many of unequal ones."""
    jobs = list(
        itertools.product(
            PROGRAMS, AGGREGATES, (False, True), range(math.ceil(seeds / len(AGGREGATES)))
        )
    )
    results = list(pool.map(judge, *zip(*jobs, strict=True), chunksize=10))
    for place, names in enumerate((PROGRAMS, AGGREGATES)):
        for name in names:
            own = [r for job, r in zip(jobs, results, strict=True) if job[place] == name]
            show(f"mixed {name or 'one input'}, {len(own)} sweeps", own)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*GENERATED, *CASES]))
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--slots", type=int, default=1)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.cases) - {*CASES, *GENERATED}:
        parser.error(f"no case {min(unknown)}. Choose from: {', '.join([*GENERATED, *CASES])}")
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        cases = options.cases or [*GENERATED, *CASES]
        if "traps" in cases:
            cases = [*cases, *TRAPS]
        if "mixed" in cases:
            mixed(pool, options.seeds)
        for aggregate in filter(None, AGGREGATES if "large-gain" in cases else ()):
            found = pool.map(
                functools.partial(large_gain, aggregate), range(options.seeds), chunksize=10
            )
            show(f"large-gain {aggregate}", list(found))
        for case in (case for case in cases if case in TRAPS):
            show(case, list(pool.map(TRAPS[case], range(options.seeds), chunksize=5)))
        for case in (case for case in cases if case in CASES):
            for noise in CASES[case][1]:
                task = functools.partial(one_seed, case, noise, slots=options.slots)
                show(f"{case} {noise}", list(pool.map(task, range(options.seeds), chunksize=10)))


if __name__ == "__main__":
    main()
