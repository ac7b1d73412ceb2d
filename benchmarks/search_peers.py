"""Other tuners on the problems of problems.py. Each starts from the baseline, and has all the time.

- `tpe`: Optuna's, multivariate and grouped, told the limits as constraints.
- `gp` and `random`: Optuna's Gaussian process, and its random search. See few_runs.py.
- `cma`: Optuna's CMA-ES from the baseline, with a first step of a sixth of the ranges.
- `smac`: SMAC3's facade for hyperparameters, with ten initial configs.
- `irace`: its t-test and capping, on problems with instances. See peer_irace.R.
- `climb`: changes a few parameters of the best, and keeps what is better. On instances it compares
  the two on up to twenty, and gives up once it is behind after three.

Under noise, each names the config with the best run. All are told the logarithm of a positive loss.
"""

import importlib.util
import logging
import math
import random
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import peer_irace
from instance_table import OutOfTime
from problems import Params, Problem
from snakesweep.model.config import as_text
from snakesweep.model.numbers import typed
from snakesweep.model.space.parameter import Floats, Parameter
from snakesweep.model.space.space import Space
from snakesweep.settings.from_python import StudySettings

#: The winner, and every config tried.
Answer = tuple[Params | None, Sequence[Params]]
Seen = list[tuple[float, Params]]


class Runs:
    """`seen` is a list to which each run's loss and config are added."""

    def __init__(
        self, problem: Problem, budget: float, seed: int, seen: Seen | None = None
    ) -> None:
        self.problem, self.left, self._rng = problem, budget, random.Random(seed)
        space = StudySettings(
            {"space": problem.space, "search": "random", "samples": 1}, None
        ).settings.space
        assert space
        self.space: Space = space
        self.seen: Seen = [] if seen is None else seen

    def params(self, point: Floats) -> Params:
        return {name: typed(as_text(value)) for name, value in self.space.params(point).items()}

    def excess(self, params: Params) -> float:
        return self.problem.metrics(params).get("reach", 0.0) - 1

    def loss(self, params: Params) -> float:
        """A failure counts as the worst so far."""
        loss = self.problem.loss(params) * self._rng.lognormvariate(0, self.problem.noise)
        self.left -= 1
        self.seen.append(
            (math.inf if math.isnan(loss) or self.excess(params) > 0 else loss, params)
        )
        loss = (
            max((one for one, _ in self.seen if one < math.inf), default=9.0)
            if math.isnan(loss)
            else loss
        )
        return loss if self.problem.settings else math.log(loss + 1e-12)

    def answer(self) -> Answer:
        return min(self.seen, key=lambda one: one[0])[1], [params for _, params in self.seen]


def suggest(trial: Any, one: Parameter) -> Any:
    if one.values:
        return trial.suggest_categorical(one.name, [typed(as_text(value)) for value in one.values])
    if one.continuous:
        return trial.suggest_float(one.name, one.low, one.high, log=one.kind == "log")
    return trial.suggest_int(one.name, int(one.low), int(one.high))


def optuna_search(
    kind: str,
    problem: Problem,
    budget: int,
    seed: int,
    start_up: int = 10,
    seen: Seen | None = None,
) -> Answer:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    runs, limited = Runs(problem, budget, seed, seen), "require" in problem.settings
    if kind == "cma":
        sampler = optuna.samplers.CmaEsSampler(
            x0=problem.baseline, seed=seed, with_margin=not problem.baseline
        )
    elif kind == "gp":
        sampler = optuna.samplers.GPSampler(
            seed=seed, n_startup_trials=start_up, deterministic_objective=not problem.noise
        )
    elif kind == "random":
        sampler = optuna.samplers.RandomSampler(seed)
    else:
        limits = (lambda trial: [runs.excess(trial.params)]) if limited else None
        sampler = optuna.samplers.TPESampler(
            seed=seed,
            n_startup_trials=start_up,
            multivariate=True,
            group=True,
            constraints_func=limits,
        )
    study = optuna.create_study(
        sampler=sampler, directions=["minimize"] * (1 + bool(problem.of_all))
    )
    if problem.baseline:
        study.enqueue_trial(problem.baseline)
    while runs.left > 0:
        trial, params = study.ask(), dict[str, Any]()
        for one in runs.space.parameters:
            if not one.when or one.when == f"method == '{params['method']}'":
                params[one.name] = suggest(trial, one)
        loss = runs.loss(params)
        study.tell(trial, [loss, problem.metrics(params)["other"]] if problem.of_all else loss)
    return runs.answer()


def _configuration_space(runs: Runs, seed: int) -> Any:
    import ConfigSpace

    space, baseline = ConfigSpace.ConfigurationSpace(seed=seed), runs.problem.baseline or {}
    for one in runs.space.parameters:
        default, values = baseline.get(one.name), [typed(as_text(value)) for value in one.values]
        if values:
            space.add(
                ConfigSpace.Categorical(one.name, values, default=default, ordered=len(values) > 3)
            )
        else:
            kind = ConfigSpace.Float if one.continuous else ConfigSpace.Integer
            space.add(kind(one.name, (one.low, one.high), default=default, log=one.kind == "log"))
        if one.when:
            space.add(ConfigSpace.EqualsCondition(space[one.name], space["method"], one.name[0]))
    return space


def run_smac(
    runs: Runs,
    facade_name: str,
    cost: Callable[[Params, Any], float],
    seed: int,
    start_up: int = 10,
    **scenario: Any,
) -> Answer:
    """`cost` takes a config and its budget, which is None without levels."""
    import smac
    from smac.acquisition.maximizer import LocalAndSortedRandomSearch
    from smac.main.exceptions import ConfigurationSpaceExhaustedException
    from smac.runhistory import TrialValue

    logging.getLogger("smac").setLevel(logging.ERROR)
    space, facade = _configuration_space(runs, seed), getattr(smac, facade_name)
    with tempfile.TemporaryDirectory() as folder:
        setting = smac.Scenario(
            space,
            output_directory=Path(folder),
            deterministic=True,
            n_trials=10**9,
            seed=seed,
            use_default_config=True,
            **scenario,
        )
        tuner = facade(
            setting,
            lambda config, seed=0, budget=0: 0.0,
            initial_design=facade.get_initial_design(setting, n_configs=start_up),
            acquisition_maximizer=LocalAndSortedRandomSearch(
                space, challengers=500, local_search_iterations=3, max_steps=20, seed=seed
            ),
            logging_level=False,
            overwrite=True,
        )
        while runs.left > 0:
            try:
                trial = tuner.ask()
            except ConfigurationSpaceExhaustedException:
                break
            params = {name: np.asarray(value).item() for name, value in trial.config.items()}
            # It takes the logarithm itself.
            tuner.tell(trial, TrialValue(math.exp(cost(params, trial.budget))), save=False)
    return runs.answer()


def smac_search(
    problem: Problem, budget: int, seed: int, start_up: int = 10, seen: Seen | None = None
) -> Answer:
    runs = Runs(problem, budget, seed, seen)
    return run_smac(
        runs, "HyperparameterOptimizationFacade", lambda p, _: runs.loss(p), seed, start_up
    )


def climb(problem: Problem, budget: int, seed: int) -> Answer:
    runs, rng = Runs(problem, budget, seed), np.random.default_rng(seed)
    space, size = runs.space, len(runs.space.parameters)
    start = space.point({name: str(value) for name, value in (problem.baseline or {}).items()})
    best = space.from_unit(rng.random((1, size)))[0] if start is None else start
    tops = np.array([1 if one.continuous else one.size - 1 for one in space.parameters])

    known: dict[tuple[str, int], float] = {}
    instances: Any = rng.permutation(problem.settings["instances"])[:20] if problem.seconds else ()

    def seconds(params: Params, instance: int) -> float:
        assert problem.seconds
        if (run := (repr(params), instance)) not in known:
            known[run] = problem.seconds(params, instance)
            runs.left -= known[run]
        return known[run]

    def is_better(params: Params, than: Params) -> bool:
        if not problem.seconds:
            runs.loss(params)
            return runs.answer()[0] is params
        runs.seen.append((0.0, params))
        lead = 0.0
        for count, instance in enumerate(instances):
            lead += math.log(seconds(than, instance) / seconds(params, instance))
            if (count >= 2 and lead < 0) or runs.left < 0:
                return False
        return True

    is_better(runs.params(best), runs.params(best))
    while runs.left > 0:
        point = best.copy()
        for axis in rng.choice(
            size, min(rng.geometric(1 / max(size / 25, 1.5)), size), replace=False
        ):
            one = space.parameters[axis]
            step = rng.normal() * 10 ** rng.uniform(-2, -0.5) * tops[axis]
            point[axis] = (
                rng.integers(int(one.size))
                if one.values
                else np.clip(point[axis] + (step if one.continuous else round(step)), 0, tops[axis])
            )
        point = space.canonical(point[np.newaxis], rng)[0]
        if not np.array_equal(point, best) and is_better(runs.params(point), runs.params(best)):
            best = point
    return runs.params(best), [params for _, params in runs.seen]


def irace(problem: Problem, budget: int, seed: int) -> Answer:
    runs, tried = Runs(problem, budget, seed), []

    def seconds(params: Params, instance: int, bound: float) -> float:
        assert problem.seconds
        runs.left -= (taken := min(problem.seconds(params, instance), bound))
        if runs.left <= 0:
            raise OutOfTime
        tried.append(params)
        return taken

    best = peer_irace.tune_times(
        runs.space,
        problem.baseline or {},
        seconds,
        instances=len(problem.settings["instances"]),
        timeout=problem.settings["timeout"],
        budget=budget,
        seed=seed,
    )
    return best, tried


METHODS: dict[str, Callable[[Problem, int, int], Answer]] = {
    "tpe": partial(optuna_search, "tpe"),
    "cma": partial(optuna_search, "cma"),
    "smac": smac_search,
    "irace": irace,
    "climb": climb,
}


def suits(method: str, problem: Problem) -> bool:
    """Whether the peer is installed, and made for such a problem."""
    if method == "irace" or problem.seconds:
        return bool(problem.seconds) and (
            method == "climb" or (method == "irace" and peer_irace.available())
        )
    is_numeric = all(
        isinstance(spec, dict) and "when" not in spec for spec in problem.space.values()
    )
    fits = {
        "tpe": True,
        "cma": is_numeric and not problem.settings,
        "smac": not problem.settings,
        "climb": not problem.of_all,
    }
    package = {"tpe": "optuna", "cma": "cmaes", "smac": "smac", "climb": "numpy"}[method]
    return fits[method] and importlib.util.find_spec(package) is not None
