"""Optuna's TPE on a table of times: multivariate, on their logarithm, with ordered levels."""

import importlib.util
import math

from timing_table import Meter


def available() -> bool:
    return importlib.util.find_spec("optuna") is not None


def search(meter: Meter, seed: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True))
    while True:
        trial = study.ask()
        codes = [
            trial.suggest_int(p.name, 0, len(p.values) - 1)
            if p.numbers is not None and len(p.values) > 2
            else trial.suggest_categorical(p.name, range(len(p.values)))
            for p in meter.table.parameters
        ]
        study.tell(trial, math.log(meter.run_nearest(codes)))
