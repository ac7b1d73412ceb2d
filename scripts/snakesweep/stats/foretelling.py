"""How well a cheap level of fidelity predicts a dearer one, and what it predicts."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.model.numbers import clamped
from snakesweep.model.objective import Objective
from snakesweep.model.run import Run
from snakesweep.stats.two_way import Floats, Indices

#: No level is judged on fewer configs.
_FEWEST = 4
#: A level is given up once its correlation is this many standard errors below a useful one.
_USEFUL, _ERRORS = 0.6, 1.2
#: From this correlation on, a level needs no further checking.
_CLEAR = 0.9
#: The regression sees this many configs, the closest to the best. It tries these weights for their
#: parameters, and these ridges.
_MOST_PAIRS, _SLOPES, _RIDGES = 48, (0.0, 0.1, 1.0), (1e-4, 1e-2, 0.3, 10.0)
#: A level is trusted this much at first; and fully once its correlation, less so many standard
#: errors, is this high.
_FIRST_TRUST, _TRUST_ERRORS, _TRUSTED = 0.7, 0.8, 0.55


class Agreement(NamedTuple):
    """Spearman's correlation with the last level, over the configs that have run at both."""

    correlation: float = 0.0
    configs: int = 0
    #: Whether configs give no result at this level, and yet do at the last.
    hides_results: bool = False

    @property
    def is_known(self) -> bool:
        return self.configs >= _FEWEST or self.hides_results

    @property
    def helps(self) -> bool:
        if self.hides_results:
            return False
        return not self.is_known or self.correlation >= _USEFUL - _ERRORS * self._error

    @property
    def is_clear(self) -> bool:
        """Whether no further config need go through every level to show that this one helps."""
        return self.is_known and self.correlation >= _CLEAR

    @property
    def trust(self) -> float:
        """From 0 to 1: how far the level may be relied on to turn configs away."""
        if self.hides_results:
            return 0.0
        if not self.is_known:
            return _FIRST_TRUST if self.correlation >= 0 else 0.0
        cautious = self.correlation - _TRUST_ERRORS * self._error
        return clamped(cautious / _TRUSTED, 0.0, 1.0)

    @property
    def _error(self) -> float:
        return 1 / math.sqrt(self.configs - 1)


def agreement(cheap: Iterable[Run], last: Iterable[Run], objective: Objective) -> Agreement:
    """Configs are ranked on each instance alone. A run that failed or was capped ranks last."""
    cheap, last = list(cheap), list(last)
    lows, highs = _losses(cheap, objective), _losses(last, objective)
    hides_results = _hides_results(cheap, last, objective)
    found = []
    for instance in sorted(lows.keys() & highs.keys()):
        names = [name for name in highs[instance] if name in lows[instance]]
        low, high = (_ranks([side[instance][name] for name in names]) for side in (lows, highs))
        size = math.sqrt((low @ low) * (high @ high))
        found.append((len(names), float(low @ high) / size if size else 0.0))
    weight = sum(count - 1 for count, _ in found if count)
    if not weight:
        return Agreement(hides_results=hides_results)
    correlation = sum((n - 1) * r for n, r in found if n) / weight
    return Agreement(correlation, max(found)[0], hides_results)


def _hides_results(cheap: list[Run], last: list[Run], objective: Objective) -> bool:
    """Of runs that work at the last level: one that reports nothing here, or all failing here."""
    working = {(run.id, run.instance) for run in last if run.measured(objective) is not None}
    paired = [run for run in cheap if (run.id, run.instance) in working and not run.is_bound]
    statuses = {run.status(objective) for run in paired}
    return "no-measurement" in statuses or (bool(statuses) and "ok" not in statuses)


def foretold(cheap: Floats, dear: Floats, places: Floats) -> Floats:
    """For each config, its figure at the dearer level: `dear`, or a guess where that is NaN.

    The step between the levels is learnt from the configs that have both, by ridge regression on
    the cheap figure and on `places`, the configs' parameters. A config counts for less the further
    it is behind the best, as it is among the best that the guess must be right.
    """
    pairs = np.flatnonzero(np.isfinite(cheap) & np.isfinite(dear))
    wanted = np.flatnonzero(np.isnan(dear) & np.isfinite(cheap))
    figures = np.where(np.isnan(dear), cheap, dear)
    if not len(pairs) or not len(wanted):
        return figures
    gaps = dear[pairs] - dear[pairs].min() + cheap[pairs] - cheap[pairs].min()
    closest = np.argsort(gaps, kind="stable")[:_MOST_PAIRS]
    pairs, gaps = pairs[closest], gaps[closest]
    small_gap = np.quantile(gaps[gaps > 0], 0.25) if gaps.any() else 1.0
    weights, steps = 1 / (1 + (gaps / small_gap) ** 2), dear[pairs] - cheap[pairs]
    usual_step = np.average(steps, weights=weights)
    figures[wanted] += usual_step
    if len(pairs) >= _FEWEST:
        own = (cheap - np.average(cheap[pairs], weights=weights)) / small_gap
        own = np.clip(own, own[pairs].min() - 1, own[pairs].max() + 1)
        offsets = places - np.average(places[pairs], axis=0, weights=weights)
        offsets /= np.average((offsets[pairs] ** 2).sum(axis=1), weights=weights) ** 0.5 or 1.0
        kernels = (
            1 + np.outer(own, own[pairs]) + slope * offsets @ offsets[pairs].T for slope in _SLOPES
        )
        figures[wanted] += _best_fit(kernels, pairs, steps - usual_step, weights)[wanted]
    return figures


def _best_fit(kernels: Iterable[Floats], rows: Indices, y: Floats, weights: Floats) -> Floats:
    """Kernel ridge regression, with the kernel and ridge that best foretell a row left out."""
    fits = []
    for kernel, ridge in itertools.product(kernels, _RIDGES):
        inverse = np.linalg.inv(kernel[rows] + np.diag(ridge / weights))
        factors = inverse @ y
        fits.append((np.abs(factors / inverse.diagonal()) @ weights**0.5, kernel, factors))
    _, kernel, factors = min(fits, key=lambda fit: fit[0])
    return np.asarray(kernel @ factors)


def _losses(runs: Iterable[Run], objective: Objective) -> dict[str, dict[str, float]]:
    """By instance and id."""
    values: dict[str, dict[str, list[float]]] = {}
    for run in runs:
        loss = (
            -objective.sign * (run.value(objective) or 0.0) if run.is_sound(objective) else math.inf
        )
        values.setdefault(run.instance, {}).setdefault(run.id, []).append(loss)
    return {
        instance: {name: sum(own) / len(own) for name, own in configs.items()}
        for instance, configs in values.items()
    }


def _ranks(values: Sequence[float]) -> Floats:
    """Centred; equal values share one."""
    ordered = np.sort(values)
    both = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return np.asarray(both - len(values), dtype=float)
