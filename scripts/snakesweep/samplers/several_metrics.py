"""Choosing the next configs under limits or a trade-off, with a model for each metric."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import special

from snakesweep.samplers.model import Model, expected_improvement, normal_scores
from snakesweep.samplers.outcomes import Outcomes
from snakesweep.space.parameter import Floats
from snakesweep.space.space import Space
from snakesweep.statistics.pareto import front

#: The gain in hypervolume is averaged over this many directions, and draws of each candidate.
_DIRECTIONS, _DRAWS = 32, 12
#: The hypervolume is measured from this share of the front's extent beyond its worst values.
_BEYOND = 0.25
#: A config that failed counts as this quantile of each metric.
_FAILURE_QUANTILE = 0.9


class MetricModels:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._rng = rng
        self._models: dict[str, Model] = defaultdict(lambda: Model(space, rng))

    def choose(self, known: Outcomes, candidates: Floats) -> Iterator[Floats]:
        """Candidates by their expected gain, times their chance to meet every limit."""
        gain = np.ones(len(candidates))
        if known.traded.shape[1] and known.is_within.any():
            gain = self._hypervolume_gain(known, candidates)
        elif known.is_within.any():
            y = normal_scores(known.losses, known.bounded)
            mean, deviation = self._models["objective"].predict(known.points, y, candidates)
            gain = expected_improvement(y[known.is_within].min(), mean, deviation)
        for number, excess in enumerate(known.excess.T):
            mean, deviation = self._predict(f"limit {number}", known.points, excess, candidates)
            gain *= special.ndtr(-mean / (deviation + 1e-9))
        return next(iter(self._models.values())).apart(candidates, gain, known.pending)

    def _predict(
        self, name: str, points: Floats, values: Floats, candidates: Floats
    ) -> tuple[Floats, Floats]:
        """In the units of `values`, which are NaN where there is none."""
        model, is_known = self._models[name], np.isfinite(values)
        if not is_known.any():
            return np.zeros(len(candidates)), np.ones(len(candidates))
        values = np.where(is_known, values, np.quantile(values[is_known], _FAILURE_QUANTILE))
        middle, spread = values.mean(), values.std() or 1.0
        mean, deviation = model.predict(points, (values - middle) / spread, candidates)
        return middle + spread * mean, spread * deviation

    def _hypervolume_gain(self, known: Outcomes, candidates: Floats) -> Floats:
        """A hypervolume is the mean, over all directions, of how far the front reaches in each."""
        losses = np.column_stack([_evened(column) for column in known.traded.T])
        within = losses[known.is_within]
        best = within[front(within)]
        extent = np.maximum(np.ptp(best, axis=0), 0.25 * within.std(axis=0) + 1e-9)
        origin, count = best.max(axis=0) + _BEYOND * extent, losses.shape[1]
        directions = np.abs(self._rng.normal(size=(_DIRECTIONS, count))) + 1e-9
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)

        def reach(points: Floats) -> Floats:
            """By point and direction."""
            ahead = np.maximum(origin - points, 0) / extent
            return np.asarray((ahead[:, np.newaxis] / directions).min(axis=2) ** count)

        predicted = [
            self._predict(f"objective {number}", known.points, column, candidates)
            for number, column in enumerate(losses.T)
        ]
        mean, deviation = (np.column_stack(part) for part in zip(*predicted, strict=True))
        reached, gain = reach(best).max(axis=0), np.zeros(len(candidates))
        for draw in self._rng.normal(size=(_DRAWS, count)):
            gain += np.maximum(reach(mean + deviation * draw) - reached, 0).sum(axis=1)
        # Where no draw gains anything, the most hopeful candidate goes first.
        hope = (reach(mean - 2 * deviation) / (reached + 1e-9)).max(axis=1)
        return np.asarray(gain + 1e-9 * hope)


def _evened(losses: Floats) -> Floats:
    """Values of one sign by their logarithm, as they may span orders of magnitude."""
    known = losses[np.isfinite(losses)]
    if known.min() > 0 or known.max() < 0:
        return np.asarray(np.sign(losses) * np.log(np.abs(losses)))
    return np.asarray(losses / (np.abs(known).max() or 1.0))
