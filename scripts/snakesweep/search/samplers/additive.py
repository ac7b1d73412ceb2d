"""Searching a wide space, with a model in which each parameter adds its own effect.

All runs together then show an effect that no two runs could. Most parameters are expected to do
nothing. Each pick is the best config under one draw of the effects: Thompson sampling.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import is_ordered, to_codes, to_unit
from snakesweep.search.samplers.instance_terms import InstanceTerms
from snakesweep.search.samplers.outcomes import Beliefs, Outcomes
from snakesweep.search.samplers.targets import by_gap

#: The model sees at most this many results: the latest.
_MAX_RESULTS = 1200
#: It is fitted again once this share of them is new.
_REFIT = 0.02
#: A parameter with more values than this is tried at this many.
_LEVELS = 17
#: The degrees of freedom of Student's distribution, which the sizes of the effects follow.
_TAIL = 2.0
#: The same for the noise, so that an outlier counts for less.
_NOISE_TAIL = 4
#: Steps of each fit; and draws for a pick, in case some have been tried or break a constraint.
_ITERATIONS, _ATTEMPTS = 3, 12
#: These make a number's slope and bend about as large as a choice's step.
_SLOPE_SCALE, _BEND_SCALE = 1.5, 3
#: See `by_gap`.
_SOFTNESS = 3
#: No result counts as more runs than this, as the model is wrong by more than their noise.
_MOST_WORTH = 8
#: Of a choice's values, only so many are tried.
_MOST_CHOICES = 64


class Additive:
    """Effects count from `origin`: the baseline, or else the first point."""

    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        allowed: Callable[[Floats], Floats],
        origin: Floats,
    ) -> None:
        self._space, self._rng, self._allowed, self._origin = space, rng, allowed, origin
        #: For each parameter: the codes to try, of which the first is the origin's.
        self._levels = [_levels(p, code) for p, code in zip(space.parameters, origin, strict=True)]
        columns = [self._columns(axis, codes) for axis, codes in enumerate(self._levels)]
        self._owner = np.repeat(np.arange(len(columns)), [one.shape[1] for one in columns])
        self._width = max(map(len, self._levels))
        #: From the coefficients to the effect of each level of each parameter; and each one's code.
        self._codes = np.array(
            [np.pad(codes, (0, self._width - len(codes)), "edge") for codes in self._levels]
        )
        self._table = np.concatenate(
            [np.pad(one, ((0, self._width - len(one)), (0, 0)), "edge").T for one in columns]
        )
        self._design = np.empty((0, len(self._owner)))
        self._variances, self._noise, self._usual = np.full(len(columns), 0.1), 0.3, 0.1
        self._fitted_at = -np.inf
        self._instances = InstanceTerms()

    def learn(self, known: Outcomes, iterations: int = _ITERATIONS) -> None:
        count = len(known.losses)
        if count < self._fitted_at + _REFIT * min(count, _MAX_RESULTS):
            return
        self._design = np.r_[self._design, self.features(known.points[len(self._design) :])]
        self._rows, self._fitted_at = np.arange(count)[-_MAX_RESULTS:], count
        seen = known.at(self._rows)
        self._target = target = by_gap(seen, _SOFTNESS)
        self._fit(self._design[self._rows], target.y, seen, iterations)
        self._penalties = np.zeros_like(self._mean)
        if seen.excess.shape[1]:
            self._weigh_limits(seen)

    def pick(self, pending: Floats) -> Floats | None:
        rng, size = self._rng, len(self._levels)
        mean = self.effects(self._mean + self._penalties)
        deviation = np.sqrt(self._doubt)
        believed = np.argmin(mean + deviation, axis=1)
        for attempt in range(_ATTEMPTS):
            drawn = self._mean + self._penalties + rng.normal(size=len(self._mean)) @ self._half
            effects = self.effects(drawn)
            wanted, rows = effects.argmin(axis=1), np.arange(size)
            gains = effects[rows, believed] - effects[rows, wanted]
            # As many changes as it takes for their sum to stand out from the noise.
            most = np.clip(self._noise / self._usual, size / 10, size / 2) * rng.uniform(0, 2)
            changed = np.argsort(-gains)[: int(most) + attempt]
            levels = believed.copy()
            levels[changed] = wanted[changed]
            point = self._codes[rows, levels]
            for axis in rng.integers(size, size=attempt // 2):
                point[axis] = rng.choice(self._levels[axis])
            if len(found := self._allowed(self._space.canonical(point[np.newaxis], rng))):
                return np.asarray(found[0])
        return None

    def beliefs(self) -> Beliefs:
        y, leverage = self._y, np.minimum(self._leverage, 0.99)
        left_out = y - (y - self._fitted) / (1 - leverage)
        runs = (1 - leverage) / (leverage / self._weights + 0.03)
        return Beliefs(self._rows, self._target.loss(left_out), runs)

    def effects_at(self, point: Floats) -> list[tuple[float, float]]:
        """For each parameter, what its value there adds to the loss, and the deviation of that."""
        row, slope = self.features(point[np.newaxis])[0], self._target.slope
        own = [self._owner == axis for axis in range(len(self._levels))]
        return [
            (
                float(slope * row[at] @ self._mean[at]),
                float(slope * np.linalg.norm(self._half[:, at] @ row[at])),
            )
            for at in own
        ]

    def features(self, points: Floats) -> Floats:
        return np.concatenate(
            [self._columns(axis, codes) for axis, codes in enumerate(points.T)], axis=1
        )

    def effects(self, coefficients: Floats) -> Floats:
        """By parameter and level."""
        effects = np.zeros((len(self._levels), self._width))
        np.add.at(effects, self._owner, coefficients[:, None] * self._table)
        return effects

    def _columns(self, axis: int, codes: Floats) -> Floats:
        """A number has a slope and a bend, and a choice a step to each other value."""
        parameter, origin = self._space.parameters[axis], self._origin[axis]
        if not is_ordered(parameter):
            return np.asarray(codes[:, None] == self._levels[axis][1:], dtype=float)
        away = to_unit(parameter, codes) - to_unit(parameter, np.array([origin]))
        away = np.where(codes == INACTIVE, 0.0, away)
        return np.column_stack([_SLOPE_SCALE * away, _BEND_SCALE * away**2])

    def _fit(self, design: Floats, y: Floats, seen: Outcomes, iterations: int) -> None:
        """Expectation maximisation, from the last fit on. Outliers count for less."""
        worth, instances = np.minimum(seen.worth, _MOST_WORTH), self._instances
        offsets, precisions = instances.of(seen.sole)
        self._weights = weights = worth * precisions
        y = y - offsets
        sizes = np.maximum(np.bincount(self._owner, minlength=len(self._levels)), 1)
        for _ in range(iterations):
            middle, level = weights @ design / weights.sum(), weights @ y / weights.sum()
            centred = (design - middle) * np.sqrt(weights / self._noise)[:, None]
            precision = centred.T @ centred + np.diag(1 / self._variances[self._owner])
            half, _ = linalg.lapack.dtrtri(
                linalg.cholesky(precision, lower=True, check_finite=False), lower=True
            )
            mean = half.T @ (half @ (centred.T @ ((y - level) * np.sqrt(weights / self._noise))))
            own = np.einsum("ij,ij->j", half, half)
            fitted = level + (design - middle) @ mean
            used = 1 - own / self._variances[self._owner]
            self._noise = max(
                (weights @ (y - fitted) ** 2 + 0.1 * self._noise) / max(len(y) - used.sum(), 1.1),
                1e-4,
            )
            squares = np.bincount(self._owner, mean**2 + own, len(sizes))
            self._variances = (_TAIL * self._usual + squares) / (_TAIL + sizes)
            self._usual = max(
                float(1 / np.mean(1 / self._variances)),
                0.003 * float(np.mean(squares / sizes)),
                self._noise / len(y),
                1e-6,
            )
            if (seen.sole >= 0).any():
                instances.learn_offsets(seen.sole, y + offsets - fitted, weights)
                before, offsets = offsets, instances.of(seen.sole)[0]
                y = y + before - offsets
                instances.learn_precisions(seen.sole, worth * (y - fitted) ** 2 / self._noise)
                self._weights = worth * instances.of(seen.sole)[1]
            weights = self._weights * np.minimum(
                (_NOISE_TAIL + 1) / (_NOISE_TAIL + self._weights * (y - fitted) ** 2 / self._noise),
                1,
            )
        self._mean, self._half, self._y, self._fitted = mean, half, y, fitted
        self._leverage = ((centred @ half.T) ** 2).sum(axis=1)
        same = self._owner[:, None] == self._owner
        covariance = (half.T @ half) * same
        self._doubt = np.zeros((len(self._levels), self._width))
        np.add.at(self._doubt, self._owner, self._table * (covariance @ self._table))
        self._doubt = np.maximum(self._doubt, 0)

    def _weigh_limits(self, seen: Outcomes) -> None:
        """Each limit's own effects are added to the loss, with the least weight that meets it."""
        design = self._design[self._rows]
        middle = design.mean(axis=0)
        gram = (design - middle).T @ (design - middle) + 0.1 * np.eye(design.shape[1])
        for excess in seen.excess.T:
            excess = np.where(np.isfinite(excess), excess, np.nanmax(np.r_[excess, 0]))
            slopes = linalg.solve(
                gram, (design - middle).T @ (excess - excess.mean()), assume_a="pos"
            )
            effects, rows = self.effects(slopes), np.arange(len(self._levels))
            for weight in np.r_[0, np.geomspace(0.01, 100, 30)] / (excess.std() or 1):
                levels = self.effects(self._mean + self._penalties + weight * slopes).argmin(axis=1)
                if excess.mean() - middle @ slopes + effects[rows, levels].sum() < 0:
                    break
            self._penalties = self._penalties + weight * slopes


def _levels(parameter: Parameter, origin: float) -> Floats:
    if parameter.size <= _LEVELS or not is_ordered(parameter):
        codes = np.arange(min(parameter.size, _MOST_CHOICES), dtype=float)
    else:
        codes = np.unique(to_codes(parameter, np.linspace(0, 1, _LEVELS)))
    first = origin if origin != INACTIVE else codes[len(codes) // 2 if is_ordered(parameter) else 0]
    return np.asarray(np.r_[first, codes[codes != first]])
