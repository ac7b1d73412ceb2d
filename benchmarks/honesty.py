"""Do the claims hold? The real stages and analysis, on a simulated clock with a known truth.

    python benchmarks/honesty.py [CASE ...] [--seeds 1000] [--workers N]

docs/benchmarks.md describes the cases and the kinds of noise.
"""

import argparse
import functools
import itertools
import math
import os
import random
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from noisy_machine import DRIFT, NOISES, SPREAD, Machine, Sweep, noise_figures, round_data, sweep
from simulation import Result, simulate
from snakesweep.analysis.api import Analysis
from snakesweep.analysis.comparison import Comparison, Side
from snakesweep.analysis.winner import Claims
from snakesweep.ledger.rounds import Round
from snakesweep.ledger.stored import RoundData
from snakesweep.planning.planner import Planner
from snakesweep.planning.policy import Policy
from snakesweep.planning.stage import Context
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.confirmation import ConfirmLimit
from snakesweep.records.objective import OBJECTIVES
from snakesweep.records.plan import PlannedRun

Figures = dict[str, float]


def numbered(count: int, rep: int) -> list[Config]:
    return [Config(str(number), rep=rep, params={}) for number in range(count)]


def is_better(data: RoundData) -> bool:
    gain = Claims(data).gain
    return bool(gain and gain.verdict == "better")


def interval_figures(done: Sweep, noise: str, truth: Callable[[Config], float]) -> Figures:
    claims = Claims(done.data)
    assert claims.winner and claims.winner.estimate and claims.interval and claims.gain
    own, other = (truth(done.data.configs[name]) for name in (claims.winner.id, "0"))
    slowness = statistics.median(done.machine.slowness[run.planned] for run in claims.runs)
    value, gain = own * noise_figures(noise)[0] * slowness, 1 - own / other
    figures = {
        "estimate held": claims.interval.low <= value <= claims.interval.high,
        "estimate bias": (claims.winner.estimate - value) / value / SPREAD,
    }
    if claims.winner.id != "0":  # else the gain is zero by definition
        figures["gain held"] = claims.gain.low <= gain <= claims.gain.high
        figures["gain bias"] = (claims.gain.value - gain) / SPREAD
    return figures


def all_equal(count: int, rep: int, noise: str, seed: int) -> Figures:
    done = sweep(noise, seed, numbered(count, rep), lambda config: 1.0)
    return {
        "better, unconfirmed": is_better(done.before_confirmation()),
        "better, confirmed": is_better(done.data),
        **interval_figures(done, noise, lambda config: 1.0),
    }


def back_to_back(noise: str, seed: int) -> Figures:
    done = sweep(noise, seed, numbered(20, 5), lambda c: 1.0, interleaved=False, confirm=None)
    return {"better": is_better(done.data)}


def one_better(noise: str, seed: int) -> Figures:
    best, lead = str(seed % 20), noise_figures(noise)[1]
    done = sweep(
        *(noise, seed, numbered(20, 10), lambda config: 1 - lead * (config.id == best)),
        race=True,
        baseline=None,
    )
    winner = done.data.best()
    assert winner and done.data.run_count <= 300
    return {"it wins": winner.id == best, "runs": done.data.run_count}


def true_gain(noise: str, seed: int) -> Figures:
    def truth(config: Config) -> float:
        return 0.9 if config.id == str(1 + seed % 19) else 1.0

    done = sweep(noise, seed, numbered(20, 10), truth)
    return {"better": is_better(done.data), **interval_figures(done, noise, truth)}


def table(drift: float, step: float, noise: str, seed: int, interleaved: bool = False) -> Figures:
    """Each value of `a` takes `step` longer than the one before."""
    points = list(itertools.product(range(4), range(6)))
    if interleaved:
        random.Random(seed).shuffle(points)
    configs = [Config(str(n), rep=3, args=f"-a {a} -b {b}") for n, (a, b) in enumerate(points)]
    done = sweep(
        *(noise, seed, configs, lambda config: (1 + step) ** points[int(config.id)][0], drift),
        interleaved=interleaved,
        confirm=None,
        baseline=None,
    )
    analysis = Analysis(done.data)
    verdicts = [marginal["verdict"] for marginal in analysis.json["marginals"]]
    return {"drift named": analysis.claims.drift.detected, "matters": "matters" in verdicts}


def on_instances(gain: float, noise: str, seed: int) -> Figures:
    """A race of 10 configs on 20 instances, with 20 more held out. One config has a true `gain`.

    Instances differ a hundredfold in size, and each suits each config a little better or worse.
    """
    rng, timed = random.Random(seed), noise.endswith("time")
    names = [str(number) for number in range(40)]
    sizes = {name: rng.lognormvariate(0, 1.2) for name in names}
    suits = {(str(c), name): rng.gauss(1, 2 * SPREAD) for c in range(10) for name in names}
    objective = OBJECTIVES["min-elapsed" if timed else "min-score"]
    policy = Policy(
        objective._replace(fold="mean", aggregate="mean"),
        *(1e9, 1e9, True, True, timed, seed, "0", ConfirmLimit(), frozenset("0")),
        instances=tuple(names[:20]),
        test_instances=tuple(names[20:]),
    )
    machine, best = Machine(noise, seed, 400), str(1 + seed % 9)

    def truth(name: str) -> float:
        return 1 - gain * (name == best)

    def program(config: Config, run: PlannedRun, began: float) -> Result:
        value = truth(config.id) * sizes[run.instance] * suits[config.id, run.instance]
        value *= machine.factor(run)
        return Result(value) if timed else Result(1.0, value)

    standings = Standings(policy, configs := numbered(10, 1))
    simulate(Planner(Context(standings), configs), program, room=8)
    claims = Claims(round_data(standings))
    assert claims.winner and claims.test and claims.test.gain
    found = claims.test.gain
    return {
        "better on unseen": found.verdict == "better",
        "gain on unseen held": found.low <= 1 - truth(claims.winner.id) <= found.high,
    }


def two_rounds(gain: float, noise: str, seed: int) -> Figures:
    """One config with 20 runs in each, one after the other on the same machine."""
    timed, configs = noise.endswith("time"), [Config("0", rep=20)]
    objective = OBJECTIVES["min-elapsed" if timed else "min-score"]._replace(fold="mean")
    machine, sides = Machine(noise, seed, runs=40), []
    for name, truth in (("a", 1.0), ("b", 1 - gain)):

        def program(config: Config, run: PlannedRun, began: float, truth: float = truth) -> Result:
            value = truth * machine.factor()
            return Result(value) if timed else Result(1.0, value)

        standings = Standings(Policy(objective, 1e9, 1e9), configs)
        simulate(Planner(Context(standings), configs), program)
        sides.append(Side(replace(round_data(standings), round=Round(Path(name)))))
    verdict = Comparison(*sides).verdict
    return {"better": verdict == "better"} if gain else {"different": verdict != "unclear"}


STEADY = ["normal time", "log-normal time", "outliers time", "busy time"]
#: Each case's function of the noise and the seed, and its kinds of noise.
CASES: dict[str, tuple[Callable[[str, int], Figures], list[str]]] = {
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


def one_seed(case: str, noise: str, seed: int) -> Figures:
    return CASES[case][0](noise, seed)


def averages(results: Sequence[Figures]) -> Figures:
    names = dict.fromkeys(name for result in results for name in result)
    return {n: statistics.fmean(result[n] for result in results if n in result) for n in names}


def shown(name: str, value: float) -> str:
    if name == "runs":
        return f"{math.ceil(value)} runs"
    return f"{name} {value:+.2f} sd" if name.endswith("bias") else f"{name} {value:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no case {min(unknown)}. Choose from: {', '.join(CASES)}")
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for case in options.cases or CASES:
            for noise in CASES[case][1]:
                task = functools.partial(one_seed, case, noise)
                figures = averages(list(pool.map(task, range(options.seeds), chunksize=10)))
                print(
                    f"{case:21} {noise:17}",
                    *map(shown, figures, figures.values()),
                    sep="  ",
                    flush=True,
                )


if __name__ == "__main__":
    main()
