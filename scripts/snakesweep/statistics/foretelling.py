"""How well a cheap level of fidelity foretells a dearer one, and what it foretells."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.statistics.two_way import Floats

#: No level is judged on fewer configs.
_FEWEST = 4
#: A level is given up once its correlation is this many standard errors below a useful one.
_USEFUL, _ERRORS = 0.6, 1.2
#: The regression sees this many configs, the nearest to the best, and tries these settings.
_MOST_PAIRS, _WIDTHS, _RIDGES = 48, (0.0, 2.0, 6.0), (1e-4, 1e-2, 0.3, 10.0)


class Agreement(NamedTuple):
    """Spearman's correlation with the last level, over the configs that have run at both."""

    correlation: float = 0.0
    configs: int = 0

    @property
    def is_known(self) -> bool:
        return self.configs >= _FEWEST

    @property
    def helps(self) -> bool:
        return not self.is_known or self.correlation >= _USEFUL - _ERRORS * self._error

    @property
    def trust(self) -> float:
        """From 0 to 1: how far the level may be relied on to turn configs away."""
        if not self.is_known:
            return 0.7 * (self.correlation >= 0)
        return min(max((self.correlation - 0.8 * self._error) / 0.55, 0.0), 1.0)

    @property
    def _error(self) -> float:
        return 1 / math.sqrt(self.configs - 1)


def agreement(cheap: Iterable[Run], last: Iterable[Run], objective: Objective) -> Agreement:
    """Configs are ranked on each instance alone. A run that failed or was capped ranks last."""
    lows, highs = _losses(cheap, objective), _losses(last, objective)
    found = []
    for instance in sorted(lows.keys() & highs.keys()):
        names = [name for name in highs[instance] if name in lows[instance]]
        low, high = (_ranks([side[instance][name] for name in names]) for side in (lows, highs))
        size = math.sqrt((low @ low) * (high @ high))
        found.append((len(names), float(low @ high) / size if size else 0.0))
    weight = sum(count - 1 for count, _ in found if count)
    if not weight:
        return Agreement()
    return Agreement(sum((n - 1) * r for n, r in found if n) / weight, max(found)[0])


def foretold(cheap: Floats, dear: Floats, places: Floats, best: int) -> Floats:
    """For each config, its figure at the dearer level: `dear`, or a guess where that is NaN.

    The step between the levels is learnt from the configs that have both, by kernel ridge
    regression on the cheap figure and on `places`, the configs' parameters.
    """
    pairs = np.flatnonzero(np.isfinite(cheap) & np.isfinite(dear))
    wanted = np.flatnonzero(np.isnan(dear) & np.isfinite(cheap))
    figures = np.where(np.isnan(dear), cheap, dear)
    if not len(pairs) or not len(wanted):
        return figures
    away = (
        np.linalg.norm(places[pairs] - places[best], axis=1)
        + abs(cheap[pairs] - cheap[best]) * 1e-9
    )
    pairs = pairs[np.argsort(away, kind="stable")[:_MOST_PAIRS]]
    steps = dear[pairs] - cheap[pairs]
    figures[wanted] += steps.mean()
    if len(pairs) < _FEWEST:
        return figures
    own = (cheap - cheap[pairs].mean()) / (cheap[pairs].std() or 1.0)
    own = np.clip(own, own[pairs].min() - 1, own[pairs].max() + 1)
    rows = np.r_[pairs, wanted]
    squares = (places[rows] ** 2).sum(axis=1)
    apart = np.maximum(
        squares[:, None] + squares[: len(pairs)] - 2 * places[rows] @ places[pairs].T, 0
    )
    apart /= np.median(apart[: len(pairs)]) or 1.0
    fits = []
    for width in _WIDTHS:
        kernel = 1 + np.outer(own[rows], own[pairs]) + (width and width * np.exp(-apart / width))
        for ridge in _RIDGES:
            inverse = np.linalg.inv(kernel[: len(pairs)] + ridge * np.eye(len(pairs)))
            weights = inverse @ (steps - steps.mean())
            left_out = np.abs(weights / inverse.diagonal()).mean()
            fits.append((left_out, kernel, weights))
    _, kernel, weights = min(fits, key=lambda fit: fit[0])
    figures[wanted] += kernel[len(pairs) :] @ weights
    return figures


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
