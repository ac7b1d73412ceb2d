"""Closing in on a minimum, with a process on the results nearest to the best.

The region follows the best results: it takes their shape, and shrinks as they draw together. Once
it has nothing more to give, the search starts again from another part of the space.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import distance

from snakesweep.model.space.parameter import INACTIVE, Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.acquisition import Acquisition
from snakesweep.search.samplers.choices import other_choices
from snakesweep.search.samplers.features import Metric, is_ordered, to_codes, to_unit
from snakesweep.search.samplers.outcomes import Beliefs, Indices, Outcomes
from snakesweep.search.samplers.process import Process
from snakesweep.search.samplers.targets import by_gap

#: The model sees this many results for each parameter, within these bounds.
_RESULTS_EACH, _FEWEST_RESULTS, _MOST_RESULTS = 6, 30, 160
#: A pick is the best of so many rounds of candidates. Each is drawn about the last one's best.
_CANDIDATES, _ROUNDS, _ELITE = 150, 3, 12
#: The region's shape is this much that of the best results, and for the rest a ball.
_SHAPE = 0.9
#: A minimum is reached when its best results differ by less than this share of what was gained.
_REACHED = 1e-3
#: A start must lie this far from a minimum that has been reached, on average for a parameter.
_ELSEWHERE = 0.08
#: Noise is taken to matter once it is this share of the variance in the region.
_NOISY = 0.05
#: A minimum is also given up when they differ by less than this share of its gap to the best one.
_BEHIND = 0.3
#: While other parts are searched, the best minimum gets one turn in this many.
_RETURN_EVERY = 8
#: No pick lies nearer to a bad result than this share of its distance from the best.
_BESIDE = 0.3
#: While nothing improves on the best, half the picks reach only this share of the usual way: the
#: best may lie in a basin that is narrower than the region.
_SHORTER = 0.3
#: Then, and under noise, this share of the picks changes choices instead of numbers.
_CHOICES = 0.3
#: Under noise, and along a front, steps stay at least this long.
_LEAST_REACH = 0.3
#: Where repetitions differ, a pick must improve on the best by up to this many deviations of the
#: results. Without that, some searches stay beside a lucky run.
_MARGIN = 0.3
#: `by_gap`'s softness.
_SOFTNESS = 15
#: Before there is evidence, each parameter has this weight in the process.
_FIRST_WEIGHT = 0.8
#: The region's radius holds this share of its results. No step is under this share of it.
_INSIDE, _SHORTEST_REACH = 0.7, 1e-3
#: Under noise and along a front, it sees this many times the results.
_MORE_RESULTS = 5
#: Under noise, half its picks reach this many times as far.
_WIDER = 3


class Neighbourhood:
    """`allowed` keeps the points that are feasible and untried."""

    def __init__(
        self, space: Space, rng: np.random.Generator, allowed: Callable[[Floats], Floats]
    ) -> None:
        self._space, self._rng, self._allowed = space, rng, allowed
        self._axes = [axis for axis, one in enumerate(space.parameters) if is_ordered(one)]
        self._others = [
            axis
            for axis, one in enumerate(space.parameters)
            if axis not in self._axes and one.size > 1
        ]
        metrics: list[Metric] = ["sqeuclidean"] * len(self._axes)
        metrics += ["hamming"] * len(self._others)
        weights = [_FIRST_WEIGHT] * len(metrics)
        self._acquisition = Acquisition(
            lambda: Process(metrics, weights, rng, noise_spread=3.0), rng
        )
        self._units = np.empty((0, len(self._axes)))
        #: The minima that have been reached; the best loss then; and the results before that.
        self._minima: list[Floats] = []
        self._reached, self._since = np.inf, 0
        self._is_starting = False
        self._smoothed = np.empty(0)
        self._is_noisy = False
        self._least = np.array(
            [
                0 if space.parameters[a].continuous else 1 / space.parameters[a].size
                for a in self._axes
            ]
        )
        self._turn = 0

    def learn(self, known: Outcomes) -> None:
        self._known, self._turn = known, self._turn + 1
        self._units = np.r_[self._units, self._unit(known.points[len(self._units) :])]
        believed = known.losses.copy()
        if self._is_noisy:
            # A leader that has since failed has no loss any more, whatever was believed of it.
            earlier = believed[: len(self._smoothed)]
            is_smoothed = np.isfinite(self._smoothed) & np.isfinite(earlier)
            earlier[is_smoothed] = self._smoothed[is_smoothed]
        order = known.best_first(self._rng, believed)
        has_improved = known.losses[order[0]] < self._reached - _REACHED * self._gained()
        if has_improved and order[0] not in self._elsewhere(order):
            self._minima, self._reached = [], -np.inf  # it had more to give after all
        # The best minimum still gets a turn now and then.
        is_return = not self._minima or self._turn % _RETURN_EVERY == 0
        own = order if is_return else self._elsewhere(order)
        self._is_starting = not is_return and len(own) < len(self._axes)
        self._fit_around(order if self._is_starting else own)
        if not (
            self._is_noisy
            or self._is_starting
            or known.traded.shape[1]
            or (is_return and self._minima)
        ):
            self._note_if_reached(own)

    def pick(self, pending: Floats) -> Floats | None:
        rng, size = self._rng, len(self._axes)
        if self._is_starting:
            unit = 0.1 + 0.8 * rng.random((20, len(self._space.parameters)))
            return next(iter(self._allowed(self._space.from_unit(unit))), None)
        if self._others and (self._is_stalled or self._is_noisy) and rng.random() < _CHOICES:
            gaps = np.abs(self._units - self._origin) * self._is_active(np.arange(len(self._units)))
            gaps = gaps * (self._centre[self._axes] != INACTIVE)
            near = np.r_[self._known.points[gaps.mean(axis=1) < _ELSEWHERE], pending]
            return other_choices(self._space, self._others, self._centre, near, self._allowed, rng)
        taken, best = self._encode(pending), (-np.inf, None)
        reach = self._reach * (rng.choice([1.0, _WIDER]) if self._is_noisy else 1.0)
        if self._is_stalled and rng.random() < 0.5:
            reach *= _SHORTER
        steps = (
            rng.normal(size=(2 * _CANDIDATES, size))
            * rng.uniform(0.05, 1, (2 * _CANDIDATES, 1))
            * reach
            / np.sqrt(size)
        )
        margin = _MARGIN * rng.random() if self._known.repeats_differ else 0.0
        for _ in range(_ROUNDS + (size > 5)):
            steps *= np.minimum(1.5 * reach / np.linalg.norm(steps, axis=1, keepdims=True), 1)
            if not len(pool := self._allowed(self._decode(steps))):
                steps *= 4
                reach *= 4
                continue
            places = self._encode(pool)
            scores = self._acquisition.score(places, margin)
            scores += self._acquisition.apart(places, taken)
            if not self._known.traded.shape[1]:
                scores = np.where(self._is_beside_a_loser(places), -1e300, scores)
            top = np.argsort(-scores)[:_ELITE]
            best = max(best, (scores[top[0]], pool[top[0]]), key=lambda found: found[0])
            elite = places[top, :size]
            middle = (elite[0] + elite.mean(axis=0)) / 2
            steps = middle + rng.normal(size=(_CANDIDATES, size)) * (
                elite.std(axis=0) * 0.8 + 0.02 * reach / np.sqrt(size)
            )
            steps[0] = elite.mean(axis=0)
        return best[1]

    def beliefs(self) -> Beliefs:
        process = self._acquisition.process
        mean, variance = process.left_out()
        # Of the others, those that look best: with no belief, a lucky one would lead the race.
        rest = np.setdiff1d(np.arange(len(self._units)), self._rows)
        rest = rest[np.argsort(self._known.losses[rest], kind="stable")[:_MOST_RESULTS]]
        beyond, deviation = process.predict(self._encode(self._known.points[rest]))
        losses = self._target.loss(np.r_[mean, beyond])
        runs = process.noise / np.r_[variance, deviation**2]
        return Beliefs(np.r_[self._rows, rest], losses, runs)

    def _is_beside_a_loser(self, places: Floats) -> NDArray[np.bool_]:
        """A model that takes ruggedness for noise would ask for the same bad corner again."""
        size, losses = len(self._axes), self._known.losses[self._rows]
        is_behind = ~(losses <= np.median(np.nan_to_num(losses, nan=np.inf)))
        losers = self._encode(self._known.points[self._rows[is_behind]])
        nearest = distance.cdist(places, losers).min(axis=1, initial=np.inf)
        return np.asarray(nearest < _BESIDE * np.linalg.norm(places[:, :size], axis=1))

    def _fit_around(self, own: Indices) -> None:
        """`own` are the results that this region may follow, best first."""
        known, units, size = self._known, self._units, len(self._axes)
        is_plain = not self._is_noisy and not known.traded.shape[1]
        self._is_stalled = is_plain and (own > own[0]).sum() >= size / 2
        self._centre, self._origin = known.points[own[0]], units[own[0]]
        foreign = (known.points[:, self._others] != self._centre[self._others]).sum(axis=1)
        foreign = foreign + 1e6 * ~np.isin(np.arange(len(units)), own)
        wanted = max(_RESULTS_EACH * size, _FEWEST_RESULTS) * (1 if is_plain else _MORE_RESULTS)
        count = min(wanted, len(own), _MOST_RESULTS)
        by_distance = np.linalg.norm(units - self._origin, axis=1) + foreign
        near = np.argsort(by_distance, kind="stable")[:count]
        leaders = own[np.isin(own, near)][: 3 * size + 2]
        offsets = (units[leaders] - self._origin) * self._is_active(leaders)
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        offsets *= np.minimum(2 * np.median(lengths) / (lengths + 1e-300), 1)
        shape = offsets.T @ offsets / len(leaders)
        if known.traded.shape[1]:  # a front is no minimum to close in on
            shape = np.eye(size)
        share = _SHAPE * len(leaders) / (len(leaders) + size)
        shape = (
            share * shape
            + ((1 - share) * np.trace(shape) / size + 1e-24) * np.eye(size)
            + np.diag(self._least**2 / 4)
        )
        values, vectors = np.linalg.eigh(shape)
        self._root = (vectors * values**0.5) @ vectors.T
        self._inverse = (vectors * values**-0.5) @ vectors.T
        distances = np.linalg.norm((units - self._origin) @ self._inverse, axis=1)
        self._rows = rows = np.argsort(distances + foreign * 3 * np.sqrt(size), kind="stable")[
            :count
        ]
        scale = np.quantile(distances[rows], _INSIDE) or 1.0
        self._root, self._inverse = self._root * scale, self._inverse / scale
        ordered = np.sort(distances[rows] / scale)
        self._reach = max(ordered[min(size + 1, len(rows) - 1)], _SHORTEST_REACH)
        if self._is_noisy:
            self._reach = max(self._reach, _LEAST_REACH)
        if known.traded.shape[1]:
            self._reach = max(self._reach, _LEAST_REACH / scale)
        if not np.isfinite(known.losses[rows]).any():
            self._rows = rows = np.r_[rows, own[0]]
        self._target = by_gap(known.at(rows), _SOFTNESS)
        self._acquisition.fit(
            known.at(rows), self._encode(known.points[rows]), self._target, len(units)
        )
        process = self._acquisition.process
        self._is_noisy = (
            not known.traded.shape[1] and process.noise > _NOISY and len(units) > 4 * size
        )
        self._smoothed = np.full(len(units), np.nan)
        if self._is_noisy:
            self._smoothed = np.maximum(known.losses, self._target.loss(np.array(0.0)))
            self._smoothed[rows] = np.where(
                np.isfinite(known.losses[rows]), self._target.loss(process.smoothed()), np.nan
            )

    def _note_if_reached(self, own: Indices) -> None:
        losses, size = self._known.losses, len(self._axes)
        near = own[np.isin(own, self._rows)][: 2 * size + 1]
        if len(near) <= 2 * size:
            return
        best = losses[self._known.is_within].min(initial=np.inf)
        if (
            np.ptp(losses[near])
            <= _REACHED * self._gained() + _BEHIND * (losses[near[0]] - best)
            < np.inf
        ):
            self._minima.append(self._origin)
            self._reached, self._since = best, len(losses)

    def _gained(self) -> float:
        """Since the first few results."""
        losses = np.where(self._known.is_within, self._known.losses, np.inf)
        return float(
            np.nan_to_num(losses[: max(len(self._axes), 6)].min() - losses.min(), posinf=0)
        )

    def _elsewhere(self, order: Indices) -> Indices:
        """The results since the last minimum was reached, that lie away from all such."""
        order = order[(order >= self._since) & np.isfinite(self._known.losses[order])]
        for minimum in self._minima[-20:]:
            order = order[
                np.linalg.norm(self._units[order] - minimum, axis=1)
                > _ELSEWHERE * np.sqrt(len(self._axes))
            ]
        return order

    def _is_active(self, rows: Indices) -> Floats:
        return np.asarray(self._known.points[rows][:, self._axes] != INACTIVE, dtype=float)

    def _unit(self, points: Floats) -> Floats:
        return np.column_stack(
            [to_unit(self._space.parameters[a], points[:, a]) for a in self._axes]
        )

    def _encode(self, points: Floats) -> Floats:
        return np.asarray(
            np.c_[(self._unit(points) - self._origin) @ self._inverse, points[:, self._others]]
        )

    def _decode(self, steps: Floats) -> Floats:
        points = np.tile(self._centre, (len(steps), 1))
        units = np.clip(self._origin + steps @ self._root, 0, 1)
        for place, axis in enumerate(self._axes):
            points[:, axis] = to_codes(self._space.parameters[axis], units[:, place])
        return self._space.canonical(points, self._rng)
