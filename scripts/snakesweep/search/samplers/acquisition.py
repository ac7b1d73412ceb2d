"""How promising a point is: its expected gain, times its chance to meet every limit."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy import special

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.outcomes import Outcomes
from snakesweep.search.samplers.process import Process
from snakesweep.search.samplers.targets import Target
from snakesweep.stats.pareto import front

#: The gain in hypervolume is averaged over this many directions, and draws of each candidate.
_DIRECTIONS, _DRAWS = 48, 4
#: The hypervolume is measured from this share of the front's extent beyond its worst values.
_BEYOND = 0.25
#: A config that failed counts as this quantile of each metric.
_FAILURE_QUANTILE = 0.9
Prediction = Callable[[Floats], tuple[Floats, Floats]]


class Acquisition:
    """It has a process for the objective, for each limit, and for each side of a trade-off."""

    def __init__(self, make: Callable[[], Process], rng: np.random.Generator) -> None:
        self._rng, self.process = rng, make()
        self._others: dict[str, Process] = defaultdict(make)

    def fit(self, known: Outcomes, places: Floats, target: Target, seen: int) -> None:
        self.process.fit(places, target.y, seen, known.worth)
        within = known.is_within
        self._best = self.process.smoothed()[within].min() if within.any() else None
        self._limits = [
            self._fitted(f"limit {n}", known, places, _by_ratio(one), seen)
            for n, one in enumerate(known.excess.T)
        ]
        self._traded: list[Prediction] = []
        if known.traded.shape[1] and within.any():
            losses = np.column_stack([_evened(column) for column in known.traded.T])
            self._traded = [
                self._fitted(f"side {n}", known, places, one, seen)
                for n, one in enumerate(losses.T)
            ]
            self._aim_at(losses[within])

    def score(self, places: Floats, margin: float = 0.0) -> Floats:
        """Its logarithm. An improvement counts from `margin` deviations below the best."""
        score = np.zeros(len(places))
        if self._traded:
            score = np.log(self._hypervolume_gain(places) + 1e-300)
        elif self._best is not None:
            score = log_improvement(self._best - margin, *self.process.predict(places))
        return score + self.log_chance_within(places)

    def log_chance_within(self, places: Floats) -> Floats:
        """Of meeting every limit."""
        chance = np.zeros(len(places))
        for predict in self._limits:
            mean, deviation = predict(places)
            chance += special.log_ndtr(-mean / deviation)
        return chance

    def apart(self, places: Floats, taken: Floats) -> Floats:
        """What to add to the score, to keep away from points that have no result yet."""
        if not len(taken):
            return np.zeros(len(places))
        return np.asarray(np.log(1 + 1e-12 - self.process.kernel(taken, places).max(axis=0)) / 2)

    def _fitted(
        self, name: str, known: Outcomes, places: Floats, values: Floats, seen: int
    ) -> Prediction:
        """In the units of `values`, which are NaN where there is none."""
        process, is_known = self._others[name], np.isfinite(values)
        values = np.where(
            is_known,
            values,
            np.quantile(values[is_known], _FAILURE_QUANTILE) if is_known.any() else 0,
        )
        middle, spread = values.mean(), values.std() or 1.0
        process.fit(places, (values - middle) / spread, seen, known.worth)

        def predict(candidates: Floats) -> tuple[Floats, Floats]:
            mean, deviation = process.predict(candidates)
            return middle + spread * mean, spread * deviation

        return predict

    def _aim_at(self, within: Floats) -> None:
        """A hypervolume is the mean, over all directions, of how far the front reaches in each."""
        best = within[front(within)]
        self._extent = np.maximum(np.ptp(best, axis=0), 0.25 * within.std(axis=0) + 1e-9)
        # Now and then from much further out, which rewards a wider front.
        beyond = self._rng.random() ** 2 * (np.quantile(within, 0.95, axis=0) - best.max(axis=0))
        self._origin = best.max(axis=0) + np.maximum(_BEYOND * self._extent, beyond)
        self._extent = np.maximum(self._extent, self._origin - best.min(axis=0))
        directions = np.abs(self._rng.normal(size=(_DIRECTIONS, within.shape[1]))) + 1e-9
        self._directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self._reached = self._reach(best).max(axis=0)
        self._draws = self._rng.normal(size=(_DRAWS, within.shape[1]))

    def _reach(self, losses: Floats) -> Floats:
        """By point and direction."""
        ahead = np.maximum(self._origin - losses, 0) / self._extent
        each = [np.divide.outer(*pair) for pair in zip(ahead.T, self._directions.T, strict=True)]
        return np.asarray(np.minimum.reduce(each) ** len(each))

    def _hypervolume_gain(self, places: Floats) -> Floats:
        mean, deviation = (
            np.column_stack(part)
            for part in zip(*(one(places) for one in self._traded), strict=True)
        )
        gain = sum(
            np.maximum(self._reach(mean + deviation * draw) - self._reached, 0).sum(axis=1)
            for draw in self._draws
        )
        # Where no draw gains anything, the most hopeful candidate goes first.
        return np.asarray(
            gain + 1e-9 * (self._reach(mean - 2 * deviation) / (self._reached + 1e-9)).max(axis=1)
        )


def log_improvement(best: float | Floats, mean: Floats, deviation: Floats) -> Floats:
    """Far above the best, the expectation underflows, and its asymptote stands in."""
    z = (best - mean) / deviation
    near = np.maximum(z, -6)
    exact = np.log(near * special.ndtr(near) + np.exp(-near * near / 2) / np.sqrt(2 * np.pi))
    return np.asarray(np.log(deviation) + exact - (np.minimum(z, -6) ** 2 - 36) / 2)


def _by_ratio(excess: Floats) -> Floats:
    """`Limit.excess` levels off far from the limit. This follows the metric itself."""
    excess = np.clip(excess, -2, 1.99)
    return np.asarray(np.arcsinh(2 * excess / (2 - excess)))


def _evened(losses: Floats) -> Floats:
    """Values of one sign by their logarithm, if all that matter are far from zero."""
    known = losses[np.isfinite(losses)]
    low, high = np.abs(known).min(), np.abs(known).max()
    if known.min() * known.max() > 0:
        return np.asarray(
            np.sign(losses) * np.log(np.abs(losses) + max(np.median(np.abs(known)) - 3 * low, 0))
        )
    return np.asarray(losses / (high or 1.0))
