"""Problems with cheap levels, and the peers that use such levels. A run costs its level.

- `hyperband`: Optuna's multivariate TPE with its Hyperband pruner.
- `smac-mf`: SMAC3's multi-fidelity facade.

Both may resume a run from its last level, so they are charged only the difference. We pay in full.
Each names the best of the configs that it took to the last level.
"""

import functools
import math
import random
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from problems import KINDS, Params, Problem, bbob, floats
from search_peers import Answer, Runs, run_smac, suggest

LEVELS = (1, 3, 9, 27)


def _with_levels(problem: Problem, cheap: Callable[[Params, float], float]) -> Problem:
    """`cheap` takes how far the level falls short of the last: from 1 down to 0."""

    def at_level(params: Params, level: int) -> float:
        short = 1 - math.log(level) / math.log(LEVELS[-1])
        return cheap(params, short) if level < LEVELS[-1] else problem.loss(params)

    return replace(problem, at_level=at_level)


def _draw(params: Params, short: float) -> float:
    return random.Random(f"{sorted(params.items())} {short}").gauss(0, 1)


def biased(function: int, size: int, instance: int = 1) -> Problem:
    """A cheap level has its optimum elsewhere, reads higher, and has up to 10% noise."""
    exact = bbob(function, size, instance)
    shift = dict(
        zip(exact.space, np.random.default_rng(instance).normal(0, 0.4, size), strict=True)
    )

    def cheap(params: Params, short: float) -> float:
        moved = {name: params[name] + short * shift[name] for name in shift}
        return exact.loss(moved) * (1 + short) * math.exp(0.1 * short * _draw(params, short))

    return _with_levels(exact, cheap)


def curves(size: int, seed: int = 1) -> Problem:
    """Learning curves that cross: a low x0 ends best, and starts slowest."""
    space, ideal = floats(size, 0, 1), np.random.default_rng(seed).uniform(0.15, 0.85, size)
    ideal[0] = 0.2

    def after(params: Params, short: float) -> float:
        x = np.array([params[name] for name in space])
        unlearnt = math.exp(-(0.3 + x[0]) * LEVELS[-1] ** (1 - short) / 2)
        return float(((x - ideal) ** 2).sum() + 0.5 * unlearnt * bool(short))

    baseline = dict.fromkeys(space, 0.5)
    usual = after(baseline, 0)
    problem = Problem(space, baseline, lambda params: after(params, 0) / usual)
    return _with_levels(
        problem, lambda p, short: (after(p, short) + 0.005 * short * _draw(p, short)) / usual
    )


def silent(function: int, size: int) -> Problem:
    """The cheap levels say nothing."""
    return _with_levels(bbob(function, size), lambda params, short: math.exp(_draw(params, short)))


def backwards(function: int, size: int) -> Problem:
    exact = bbob(function, size)
    return _with_levels(exact, lambda params, short: 1 / (0.1 + exact.loss(params)))


def mlp() -> Problem:
    """scikit-learn's MLP on its digits: the log loss on a third of them, after that many epochs."""
    from sklearn import datasets, metrics, neural_network

    x, y = datasets.load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    x, y = x[order] / 16, y[order]

    @functools.cache
    def trained(rate: float, alpha: float, width: int, batch: int, epochs: int) -> float:
        model = neural_network.MLPClassifier(
            (width,),
            alpha=alpha,
            batch_size=batch,
            learning_rate_init=rate,
            max_iter=epochs,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(x[600:], y[600:])
        return float(metrics.log_loss(y[:600], model.predict_proba(x[:600])))

    def at_level(params: Params, epochs: int) -> float:
        return trained(*(params[name] for name in space), epochs) / trained(
            *baseline.values(), LEVELS[-1]
        )

    space = {"rate": {"log": [1e-4, 0.3]}, "alpha": {"log": [1e-6, 1]}}
    space |= {"width": {"int": [8, 128]}, "batch": {"int": [64, 512]}}
    baseline = {"rate": 0.001, "alpha": 0.0001, "width": 100, "batch": 200}
    return Problem(space, baseline, lambda params: at_level(params, LEVELS[-1]), at_level=at_level)


class _Resumable(Runs):
    def __init__(self, problem: Problem, budget: float, seed: int) -> None:
        super().__init__(problem, budget, seed)
        self._reached: dict[str, int] = {}

    def at(self, params: Params, level: int) -> float:
        assert self.problem.at_level
        name, loss = repr(sorted(params.items())), self.problem.at_level(params, level)
        self.left -= max(level - self._reached.get(name, 0), 0.1) / LEVELS[-1]
        self._reached[name] = level
        if level == LEVELS[-1]:
            self.seen.append((loss, params))
        return math.log(max(loss, 1e-12))


def hyperband(problem: Problem, budget: int, seed: int) -> Answer:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    runs = _Resumable(problem, budget, seed)
    study = optuna.create_study(
        study_name=str(seed),
        sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True),
        pruner=optuna.pruners.HyperbandPruner(LEVELS[0], LEVELS[-1]),
    )
    study.enqueue_trial(problem.baseline or {})
    while runs.left > 0:
        trial = study.ask()
        params = {one.name: suggest(trial, one) for one in runs.space.parameters}
        for level in LEVELS:
            trial.report(loss := runs.at(params, level), level)
            if level < LEVELS[-1] and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
        else:
            study.tell(trial, loss)
    return runs.answer()


def smac_levels(problem: Problem, budget: int, seed: int) -> Answer:
    runs = _Resumable(problem, budget, seed)
    runs.at(problem.baseline or {}, LEVELS[-1])
    return run_smac(
        runs,
        "MultiFidelityFacade",
        lambda params, level: runs.at(params, round(level)),
        seed,
        min_budget=LEVELS[0],
        max_budget=LEVELS[-1],
    )


METHODS = {"hyperband": hyperband, "smac-mf": smac_levels}
KINDS += [biased, curves, silent, backwards, mlp]
