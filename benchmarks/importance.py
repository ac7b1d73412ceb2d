"""Does the sensitivity report name the parameters that act, after an adaptive search?

    python benchmarks/importance.py [CASE ...] [--seeds N] [--first-seed N] [--peers]

Each seed draws a program of its own: which parameters act, their kinds, shapes and sizes, and
whether effects add or multiply. `--peers` gives Optuna's fANOVA and PED-ANOVA the same configs.
"""

import argparse
import math
import os
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from simulation import Result, play
from snakesweep import Trial
from snakesweep.analysis.api import Analysis
from snakesweep.model.config import as_text
from snakesweep.model.numbers import typed

Params = Mapping[str, Any]
#: By kind: the space's entry, the default, and where a value lies from 0 to 1.
KINDS: dict[str, tuple[Any, Any, Callable[[Any], float]]] = {
    "float": ({"float": [0, 1]}, 0.5, float),
    "log": ({"log": [1, 1000]}, 30, lambda value: math.log10(value) / 3),
    "int": ({"int": [0, 20]}, 10, lambda value: value / 20),
    "switch": (["off", "on"], "off", lambda value: float(value == "on")),
    "choice": (list("abcd"), "a", lambda value: (0.5, 1.0, 0.0, 0.8)["abcd".index(value)]),
}
#: From a place and the best place, both from 0 to 1, to a cost.
SHAPES: list[Callable[[float, float], float]] = [
    lambda x, best: (x - best) ** 2,
    lambda x, best: abs(x - best),
    lambda x, best: 1 - math.exp(-(((x - best) / 0.3) ** 2)),
    lambda x, best: float((x > 0.6) != (best > 0.5)),
]


class Case(NamedTuple):
    parameters: int
    #: How many act alone, and the least and the most by which one changes the time.
    active: int
    sizes: tuple[float, float]
    noise: float
    runs: int
    instances: int = 0
    #: `pair`: two more act only together. `wrong`: one makes runs quick, and wrong on some
    #: instances. `drift`: the machine slows by 30%.
    twist: str = ""
    search: str = "adaptive"


CASES = {
    "five-of-20": Case(20, 5, (0.1, 0.5), 0.03, 200),
    "instances": Case(40, 4, (0.1, 0.3), 0.3, 1500, instances=100),
    "nothing": Case(20, 0, (0, 0), 0.03, 200),
    "nothing-short": Case(20, 0, (0, 0), 0.03, 30),
    "nothing-instances": Case(20, 0, (0, 0), 0.3, 400, instances=30),
    "nothing-drift": Case(10, 0, (0, 0), 0.03, 200, twist="drift"),
    "pair": Case(12, 0, (0.3, 0.3), 0.03, 200, twist="pair"),
    "wrong": Case(10, 2, (0.1, 0.5), 0.05, 400, instances=10, twist="wrong"),
    "random": Case(20, 5, (0.1, 0.5), 0.03, 60, search="random"),
}


class Program:
    def __init__(self, case: Case, seed: int) -> None:
        self._case, self._rng, self._count = case, random.Random(f"program {seed}"), 0
        rng = self._rng
        self._kinds = {f"p{n}": rng.choice(list(KINDS)) for n in range(case.parameters)}
        *alone, first, second = rng.sample(list(self._kinds), case.active + 2)
        self._costs = {name: self._drawn_cost(self._kinds[name]) for name in alone}
        self.special = {"pair": {first, second}, "wrong": {first}}.get(case.twist, set())
        for name in self.special:
            self._kinds[name] = rng.choice(["float", "switch" if case.twist == "pair" else "log"])
        self.active = set(alone) | self.special
        self._multiplies = rng.random() < 0.5
        self._lengths = [rng.lognormvariate(0, 1) for _ in range(case.instances)] or [1.0]
        self.seconds = case.runs * statistics.fmean(self._lengths) * self.time(self.baseline)

    @property
    def space(self) -> dict[str, Any]:
        return {name: KINDS[kind][0] for name, kind in self._kinds.items()}

    @property
    def baseline(self) -> dict[str, Any]:
        return {name: KINDS[kind][1] for name, kind in self._kinds.items()}

    def __call__(self, trial: Trial) -> Result:
        case, instance = self._case, int(trial.instance or 0)
        self._count += 1
        seconds = self.time(trial.params) * self._lengths[instance]
        seconds *= self._rng.lognormvariate(0, case.noise)
        if case.twist == "drift":
            seconds *= 1 + 0.3 * self._count / case.runs
        if case.twist == "wrong" and instance % 3 == 0 and max(self._places(trial.params)) > 0.7:
            return Result(seconds, status="incorrect")
        return Result(seconds)

    def time(self, params: Params) -> float:
        costs = [cost(params[name]) for name, cost in self._costs.items()]
        if self._case.twist == "pair":
            a, b = self._places(params)
            costs.append(self._case.sizes[0] * (a * b + (1 - a) * (1 - b)))
        if self._case.twist == "wrong":
            costs.append(0.5 * (1 - max(self._places(params))))
        return math.prod(1 + cost for cost in costs) if self._multiplies else 1 + sum(costs)

    def _places(self, params: Params) -> list[float]:
        return [KINDS[self._kinds[name]][2](params[name]) for name in sorted(self.special)]

    def _drawn_cost(self, kind: str) -> Callable[[Any], float]:
        rng, place = self._rng, KINDS[kind][2]
        shape, size = rng.choice(SHAPES), rng.uniform(*self._case.sizes)
        best = rng.choice([0, 1]) if kind == "switch" else rng.random()
        most = max(shape(0, best), shape(1, best))
        return lambda value: size * shape(place(value), best) / most


def one_seed(name: str, seed: int, with_peers: bool) -> dict[str, float]:
    case = CASES[name]
    program = Program(case, seed)
    settings: dict[str, Any] = {"space": program.space, "baseline": program.baseline}
    settings["search"] = case.search
    settings |= {"objective": "min-elapsed", "seed": seed, "margin": 0, "timeout": 1000}
    settings |= (
        {"deadline": program.seconds} if case.search == "adaptive" else {"samples": case.runs}
    )
    if case.instances:
        settings["instances"] = range(case.instances)
    data = play(settings, program).study.result.data
    began = time.process_time()
    report = Analysis(data).json
    figures = {"seconds": time.process_time() - began}
    marginals = report["marginals"]
    named = {m["param"] for m in marginals if m["verdict"] in ("matters", "interacts")}
    figures |= {"found": len(named & program.active), "false": len(named - program.active)}
    figures["any false"] = bool(named - program.active)
    figures |= _scored("ours", {m["param"]: m["importance"] or 0 for m in marginals}, program)
    if case.twist == "pair":
        pairs = [{pair["param_a"], pair["param_b"]} for pair in report["model"]["pairs"]]
        figures["pair named"] = program.special in pairs
    if case.twist == "wrong":
        blamed = {m["param"] for m in marginals if m["faults"]}
        figures["cause named"] = program.special <= blamed
        figures["bystanders"] = len(blamed - program.special)
    for peer, shares in _peers(data, program, seed).items() if with_peers else ():
        figures |= _scored(peer, shares, program)
    return figures


def _scored(who: str, shares: Mapping[str, float], program: Program) -> dict[str, float]:
    """The idle parameters' shares; and the active ones among as many of the largest shares."""
    top = sorted(shares, key=lambda name: -shares[name])[: len(program.active)]
    return {
        f"{who}: idle": sum(shares[name] for name in shares.keys() - program.active),
        f"{who}: on top": sum(name in program.active and shares[name] > 0 for name in top),
    }


def _peers(data: Any, program: Program, seed: int) -> dict[str, dict[str, float]]:
    """They get the logarithm of each row's estimate, which allows for its instances."""
    import optuna
    from optuna import distributions, importance

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges: dict[str, Any] = {}
    for name, entry in program.space.items():
        if isinstance(entry, list):
            ranges[name] = distributions.CategoricalDistribution(entry)
        elif "int" in entry:
            ranges[name] = distributions.IntDistribution(*entry["int"])
        else:
            ranges[name] = distributions.FloatDistribution(
                *entry.get("log", (0, 1)), log="log" in entry
            )
    study = optuna.create_study()
    for row in data.rows.values():
        if row.estimate is not None:
            params = {name: typed(as_text(v)) for name, v in data.values_of(row.id).items()}
            value = math.log(row.estimate)
            study.add_trial(optuna.create_trial(params=params, distributions=ranges, value=value))
    evaluators = {
        "fANOVA": importance.FanovaImportanceEvaluator(seed=seed),
        "PED-ANOVA": importance.PedAnovaImportanceEvaluator(),
    }
    return {
        name: importance.get_param_importances(study, evaluator=evaluator)
        for name, evaluator in evaluators.items()
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name in options.cases:
            jobs = [pool.submit(one_seed, name, seed, options.peers) for seed in seeds]
            found = [job.result() for job in jobs]
            means = {key: statistics.fmean(one[key] for one in found) for key in found[0]}
            print(
                name, *(f"{key} {value:.3g}" for key, value in means.items()), sep=" | ", flush=True
            )


if __name__ == "__main__":
    main()
