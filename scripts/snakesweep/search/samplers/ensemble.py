"""A model for a few results: Gaussian processes that expect what programs usually do.

- Defaults are decent: each parameter's effect is a bowl whose bottom lies near its default.
- Effects are smooth, in a number or in its logarithm.
- A few parameters matter much more than the rest, and most of their effects add up.

So few results cannot tell which parameters matter, or how noisy runs are. Each member of the
ensemble holds one guess at that, and Metropolis steps keep the guesses in line with the results.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import Feature, features_of, log_feature

#: The Metropolis steps of one fit.
_STEPS = 16
#: The deviation of the bottom's distance from the default, as a share of the range; that of the
#: bowl's curvature, as a share of the expected; and the size and the length of its ripples.
_BOTTOM, _CURVATURE, _RIPPLE, _RIPPLE_LENGTH = 0.45, 0.4, 0.08, 0.15
#: On the same scale: how much worse another choice than the default is, and the deviation of that.
_OTHER_CHOICE, _CHOICE_DEVIATION = 0.06, 0.2
#: The deviation of the logarithm of each feature's importance.
_UNEVENNESS = 1.2
#: The logarithms of the deviations of what parameters do together, and of a run's noise, against
#: that of their own effects: each with its mean and its deviation. Then the same for the reach of
#: what they do together. A fourth guess is a factor on the ripples.
_TOGETHER, _NOISE, _REACH = (0.0, 1.0), (-2.0, 1.2), (0.7, 0.7)
#: A typical effect's deviation; and the variance of the level, which the results alone decide.
_USUAL_EFFECT, LEVEL = 0.2, 100.0


class Pairs(NamedTuple):
    """For each feature, and each of two sets of points: a distance, and its own covariances."""

    distances: Floats
    bowls: Floats
    ripples: Floats
    #: The two sets.
    left: Floats
    right: Floats


class Ensemble:
    """`origin` is the baseline, or whatever came first."""

    members = 12
    #: The mean and the deviation of each guess that follows the importances.
    priors: tuple[tuple[float, float], ...] = (_TOGETHER, _NOISE, _REACH, (0.0, 0.0))
    #: The correlation of a proposed guess with the one that it would replace.
    persistence = 0.0

    def __init__(self, space: Space, origin: Floats, rng: np.random.Generator) -> None:
        self._rng, self._features = rng, list(_features(space))
        self._is_choice = np.array([one.metric == "hamming" for one in self._features])
        self._origin = self._encode(origin[np.newaxis])[:, : len(self._features)]
        means, deviations = zip(*self.priors, strict=True)
        usual = [np.log(one.weight) / 2 for one in self._features]
        self._prior_mean = np.array([*usual, *means])
        self._prior_deviation = np.array([*[_UNEVENNESS] * len(usual), *deviations])
        #: A row for each member: the logarithm of each feature's importance, then the others.
        self._guesses = self._drawn()

    def fit(self, points: Floats, y: Floats, worth: Floats, moves_guesses: bool = True) -> None:
        """`worth` is the number of runs behind each `y`."""
        self._places, self._y, self._worth = self._encode(points), y, worth
        self._own = self._pairs(self._places, self._places)
        if moves_guesses and len(y) > self._levels() + 1:
            self._move_guesses()
        self._seen = self._places[:0]
        self.expect(points[:0])

    def _move_guesses(self) -> None:
        fits = self._log_likelihoods(self._guesses)
        for _ in range(_STEPS):
            # A step that keeps to the prior is accepted by its likelihood alone.
            is_moved = self._rng.random(self._guesses.shape) < 2.5 / len(self._prior_mean)
            now, drawn = self._guesses - self._prior_mean, self._drawn() - self._prior_mean
            step = self.persistence * now + (1 - self.persistence**2) ** 0.5 * drawn
            proposed = np.where(is_moved, self._prior_mean + step, self._guesses)
            proposed_fits = self._log_likelihoods(proposed)
            accepted = np.log(self._rng.random(self.members)) < proposed_fits - fits
            self._guesses[accepted], fits[accepted] = proposed[accepted], proposed_fits[accepted]

    def expect(self, pending: Floats) -> None:
        """Take it that these points will give what the model predicts of them."""
        seen = np.r_[self._places, self._encode(pending)]
        if np.array_equal(seen, self._seen):
            return
        self._seen = seen
        worth = np.r_[self._worth, np.ones(len(pending))]
        own = self._pairs(self._seen, self._seen) if len(pending) else self._own
        self._half = np.linalg.inv(self._factor(self._guesses, own, worth))
        count = len(self._y)
        half = self._half[:, :count, :count]
        data = half @ self._y
        bowl = (half @ self._bowl(self._guesses, self._places)[..., None])[..., 0]
        self._scales = _likeliest_scales(data, bowl, self._levels())
        residuals = data / self._scales[:, None] - bowl
        self._whitened = np.pad(residuals, ((0, 0), (0, len(pending))))

    @property
    def best(self) -> Floats:
        """For each member, the lowest value that it believes of any result or pending point."""
        return np.asarray(self._mean(self._seen).min(axis=1, keepdims=True))

    @property
    def noise(self) -> float:
        """The deviation of one run."""
        return float(np.sqrt(np.median(self._noise(self._guesses) * self._scales**2)))

    def mean(self, points: Floats) -> Floats:
        """By member and point."""
        return self._mean(self._encode(points))

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """By member and point, the mean and the deviation."""
        return self._predict(self._encode(points))

    def left_out(self) -> tuple[Floats, Floats]:
        """What the other results suggest for each, and how many runs that is worth."""
        count = len(self._y)
        half = self._half[:, :count, :count]
        precision = np.einsum("kij,kij->kj", half, half)
        pull = np.einsum("ki,kij->kj", self._whitened[:, :count], half)
        means = self._y - self._scales[:, None] * pull / precision
        noise = self._noise(self._guesses)[:, None]
        doubt = np.maximum(1 / precision - noise / self._worth, 1e-9) * self._scales[:, None] ** 2
        runs = self.noise**2 / (doubt.mean(axis=0) + means.var(axis=0))
        return np.asarray(means.mean(axis=0)), np.asarray(runs)

    def _mean(self, places: Floats) -> Floats:
        weights = np.einsum("ki,kij->kj", self._whitened, self._half)
        shared = self._covariance(self._guesses, self._pairs(self._seen, places))
        mean = self._bowl(self._guesses, places) + np.einsum("ki,kij->kj", weights, shared)
        return np.asarray(self._scales[:, None] * mean)

    def _levels(self) -> int:
        """How many levels the results have, which they alone decide."""
        return 1

    def _offsets(self, places: Floats) -> Floats:
        return np.asarray(places[:, : len(self._features)] - self._origin)

    def _predict(self, places: Floats) -> tuple[Floats, Floats]:
        guesses, scales = self._guesses, self._scales[:, None]
        shared = self._half @ self._covariance(guesses, self._pairs(self._seen, places))
        mean = self._bowl(guesses, places) + np.einsum("ki,kij->kj", self._whitened, shared)
        offsets = self._offsets(places).T
        alone = self._alone(guesses, *_own_covariances(offsets**2, 0.0 * offsets, self._is_choice))
        prior = alone + self._together(guesses)[:, None] + LEVEL
        variance = prior - np.einsum("kij,kij->kj", shared, shared)
        return np.asarray(scales * mean), np.asarray(scales * np.sqrt(np.maximum(variance, 1e-12)))

    def _log_likelihoods(self, guesses: Floats) -> Floats:
        factor = self._factor(guesses, self._own, self._worth)
        sides = np.stack(np.broadcast_arrays(self._y, self._bowl(guesses, self._places)), axis=-1)
        data, bowl = np.moveaxis(np.linalg.solve(factor, sides), -1, 0)
        scales = _likeliest_scales(data, bowl, self._levels())
        misfit = ((data / scales[:, None] - bowl) ** 2).sum(axis=1) / 2
        size = np.log(np.einsum("kii->ki", factor)).sum(axis=1)
        return np.asarray(-misfit - size - (len(self._y) - self._levels()) * np.log(scales))

    def _factor(self, guesses: Floats, own: Pairs, worth: Floats) -> Floats:
        noise = self._noise(guesses)[:, None, None] * np.diag(1 / worth)
        return np.asarray(np.linalg.cholesky(self._covariance(guesses, own) + noise))

    def _covariance(self, guesses: Floats, pairs: Pairs) -> Floats:
        return self._effects(guesses, pairs) + LEVEL

    def _effects(self, guesses: Floats, pairs: Pairs) -> Floats:
        """The covariance of what the parameters do, alone and together."""
        importances, reach = self._importances(guesses), guesses[:, [len(self._features) + 2]]
        nearness = importances / importances.sum(axis=1, keepdims=True) * np.exp(reach)
        alone = self._alone(guesses, pairs.bowls, pairs.ripples)
        together = np.exp(-np.tensordot(nearness * len(self._features) ** 0.5, pairs.distances, 1))
        return np.asarray(alone + self._together(guesses)[:, None, None] * together)

    def _alone(self, guesses: Floats, bowls: Floats, ripples: Floats) -> Floats:
        """The covariance of what each parameter does by itself."""
        weights = self._importances(guesses) ** 2
        rippling = weights * np.exp(2 * guesses[:, [len(self._features) + 3]])
        return np.tensordot(weights, bowls, axes=1) + np.tensordot(rippling, ripples, axes=1)

    def _bowl(self, guesses: Floats, places: Floats) -> Floats:
        """What each member expects before any result."""
        offsets = self._offsets(places)
        rises = np.where(self._is_choice, _OTHER_CHOICE * (offsets != 0), offsets**2)
        return np.asarray(self._importances(guesses) @ rises.T)

    def _pairs(self, a: Floats, b: Floats) -> Pairs:
        left, right = self._offsets(a).T[:, :, None], self._offsets(b).T[:, None, :]
        distances = (left - right) ** 2
        np.minimum(distances, 1.0, out=distances)
        return Pairs(distances, *_own_covariances(left * right, distances, self._is_choice), a, b)

    def _importances(self, guesses: Floats) -> Floats:
        """Their squares add up to 1."""
        sizes = np.exp(guesses[:, : len(self._features)])
        return np.asarray(sizes / np.linalg.norm(sizes, axis=1, keepdims=True))

    def _together(self, guesses: Floats) -> Floats:
        return np.asarray((_USUAL_EFFECT * np.exp(guesses[:, len(self._features)])) ** 2)

    def _noise(self, guesses: Floats) -> Floats:
        return np.asarray((_USUAL_EFFECT * np.exp(guesses[:, len(self._features) + 1])) ** 2 + 1e-8)

    def _drawn(self) -> Floats:
        return self._rng.normal(
            self._prior_mean, self._prior_deviation, (self.members, len(self._prior_mean))
        )

    def _encode(self, points: Floats) -> Floats:
        return np.column_stack([one.encode(points[:, one.axis]) for one in self._features])


def _features(space: Space) -> Iterator[Feature]:
    for axis, parameter in enumerate(space.parameters):
        yield from features_of(axis, parameter)
        yield from log_feature(axis, parameter)


def _own_covariances(
    products: Floats, distances: Floats, is_choice: np.ndarray
) -> tuple[Floats, Floats]:
    """Of each feature's bowl and of its ripples, at two points.

    `products` are those of the points' offsets from the default. A choice has steps for a bowl.
    """
    bowls = products * ((2 * _BOTTOM) ** 2 + _CURVATURE**2 * products)
    ripples = _RIPPLE**2 / (1 + distances / (2 * _RIPPLE_LENGTH**2))
    bowls[is_choice] = _CHOICE_DEVIATION**2 / 2 * (distances[is_choice] == 0)
    ripples[is_choice] = 0.0
    return bowls, ripples


def _likeliest_scales(data: Floats, bowl: Floats, levels: int) -> Floats:
    """For each member, the size of `y` on the model's scale. Both sides are whitened."""
    squares, along = (data**2).sum(axis=1), (data * bowl).sum(axis=1)
    freedom = max(data.shape[1] - levels, 1)
    inverse = (along + np.sqrt(along**2 + 4 * squares * freedom)) / (2 * squares + 1e-300)
    return np.asarray(np.where(squares > 1e-18, 1 / (inverse + 1e-300), 1.0))
