"""Optuna's TPE on a table of times: multivariate, on their logarithm, with ordered levels.

A combination that is ruled out or tried is moved to the nearest untried row, at no cost, and TPE
is told that row's own values with its time.
"""

import importlib.util
import math

from timing_table import Meter


def available() -> bool:
    return importlib.util.find_spec("optuna") is not None


def search(meter: Meter, seed: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True))
    axes = {
        p.name: optuna.distributions.IntDistribution(0, len(p.values) - 1)
        if p.numbers is not None and len(p.values) > 2
        else optuna.distributions.CategoricalDistribution(range(len(p.values)))
        for p in meter.table.parameters
    }
    while True:
        trial = study.ask(axes)
        row = meter.nearest_untried([trial.params[name] for name in axes])
        study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which TPE passes over
        params = dict(zip(axes, map(int, meter.table.listing()[row]), strict=True))
        value = math.log(meter.cost(row))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=axes, value=value))
