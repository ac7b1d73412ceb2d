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

_MEMBERS, _STEPS = 12, 16
#: The deviation of the bottom's distance from the default, as a share of the range; that of the
#: bowl's curvature, as a share of the expected; and the size and the length of its ripples.
_BOTTOM, _CURVATURE, _RIPPLE, _RIPPLE_LENGTH = 0.45, 0.4, 0.08, 0.15
#: On the same scale: how much worse another choice than the default is, and the deviation of that.
_OTHER_CHOICE, _CHOICE_DEVIATION = 0.06, 0.2
#: The deviation of the logarithm of each feature's importance.
_UNEVENNESS = 1.2
#: The logarithms of the deviations of what parameters do together, and of a run's noise, against
#: that of their own effects: each with its mean and its deviation. Then the same for the reach of
#: what they do together.
_TOGETHER, _NOISE, _REACH = (0.0, 1.0), (-2.0, 1.2), (0.7, 0.7)
#: A typical effect's deviation; and the variance of the level, which the results alone decide.
_USUAL_EFFECT, _LEVEL = 0.2, 100.0


class _Pairs(NamedTuple):
    """For each feature, and each of two sets of points: a distance, and its own covariance."""

    distances: Floats
    covariances: Floats


class Ensemble:
    """`origin` is the baseline, or whatever came first."""

    def __init__(self, space: Space, origin: Floats, rng: np.random.Generator) -> None:
        self._rng, self._features = rng, list(_features(space))
        self._is_choice = np.array([one.metric == "hamming" for one in self._features])
        self._origin = self._encode(origin[np.newaxis])
        means, deviations = zip(_TOGETHER, _NOISE, _REACH, strict=True)
        usual = [np.log(one.weight) / 2 for one in self._features]
        self._prior_mean = np.array([*usual, *means])
        self._prior_deviation = np.array([*[_UNEVENNESS] * len(usual), *deviations])
        #: A row for each member: the logarithm of each feature's importance, then of those three.
        self._guesses = self._drawn()

    def fit(self, points: Floats, y: Floats, worth: Floats) -> None:
        """`worth` is the number of runs behind each `y`."""
        self._places, self._y, self._worth = self._encode(points), y, worth
        self._own = self._pairs(self._places, self._places)
        fits = self._log_likelihoods(self._guesses)
        for _ in range(_STEPS if len(y) > 2 else 0):
            # A draw from the prior is accepted by its likelihood alone.
            is_moved = self._rng.random(self._guesses.shape) < 2.5 / len(self._prior_mean)
            proposed = np.where(is_moved, self._drawn(), self._guesses)
            proposed_fits = self._log_likelihoods(proposed)
            accepted = np.log(self._rng.random(_MEMBERS)) < proposed_fits - fits
            self._guesses[accepted], fits[accepted] = proposed[accepted], proposed_fits[accepted]
        self.expect(points[:0])

    def expect(self, pending: Floats) -> None:
        """Take it that these points will give what the model predicts of them."""
        self._seen = np.r_[self._places, self._encode(pending)]
        worth = np.r_[self._worth, np.ones(len(pending))]
        own = self._pairs(self._seen, self._seen) if len(pending) else self._own
        self._half = np.linalg.inv(self._factor(self._guesses, own, worth))
        count = len(self._y)
        half = self._half[:, :count, :count]
        data = half @ self._y
        bowl = (half @ self._bowl(self._guesses, self._places)[..., None])[..., 0]
        self._scales = _likeliest_scales(data, bowl)
        residuals = data / self._scales[:, None] - bowl
        self._whitened = np.pad(residuals, ((0, 0), (0, len(pending))))
        #: For each member, the lowest value that it believes of any of those points.
        self.best = self._predict(self._seen)[0].min(axis=1, keepdims=True)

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
        usual_noise = np.median(noise[:, 0] * self._scales**2)
        runs = usual_noise / (doubt.mean(axis=0) + means.var(axis=0))
        return np.asarray(means.mean(axis=0)), np.asarray(runs)

    def _predict(self, places: Floats) -> tuple[Floats, Floats]:
        guesses, scales = self._guesses, self._scales[:, None]
        shared = self._half @ self._covariance(guesses, self._pairs(self._seen, places))
        mean = self._bowl(guesses, places) + np.einsum("ki,kij->kj", self._whitened, shared)
        offsets = (places - self._origin).T
        each = _own_covariance(offsets**2, 0.0 * offsets, self._is_choice[:, None])
        prior = self._importances(guesses) ** 2 @ each + self._together(guesses)[:, None] + _LEVEL
        variance = prior - np.einsum("kij,kij->kj", shared, shared)
        return np.asarray(scales * mean), np.asarray(scales * np.sqrt(np.maximum(variance, 1e-12)))

    def _log_likelihoods(self, guesses: Floats) -> Floats:
        factor = self._factor(guesses, self._own, self._worth)
        sides = np.stack(np.broadcast_arrays(self._y, self._bowl(guesses, self._places)), axis=-1)
        data, bowl = np.moveaxis(np.linalg.solve(factor, sides), -1, 0)
        scales = _likeliest_scales(data, bowl)
        misfit = ((data / scales[:, None] - bowl) ** 2).sum(axis=1) / 2
        size = np.log(np.einsum("kii->ki", factor)).sum(axis=1)
        return np.asarray(-misfit - size - (len(self._y) - 1) * np.log(scales))

    def _factor(self, guesses: Floats, own: _Pairs, worth: Floats) -> Floats:
        noise = self._noise(guesses)[:, None, None] * np.diag(1 / worth)
        return np.asarray(np.linalg.cholesky(self._covariance(guesses, own) + noise))

    def _covariance(self, guesses: Floats, pairs: _Pairs) -> Floats:
        importances = self._importances(guesses)
        nearness = importances / importances.sum(axis=1, keepdims=True) * np.exp(guesses[:, -1:])
        alone = np.tensordot(importances**2, pairs.covariances, axes=1)
        together = np.exp(-np.tensordot(nearness * len(self._features) ** 0.5, pairs.distances, 1))
        return np.asarray(alone + self._together(guesses)[:, None, None] * together + _LEVEL)

    def _bowl(self, guesses: Floats, places: Floats) -> Floats:
        """What each member expects before any result."""
        offsets = places - self._origin
        rises = np.where(self._is_choice, _OTHER_CHOICE * (offsets != 0), offsets**2)
        return np.asarray(self._importances(guesses) @ rises.T)

    def _pairs(self, a: Floats, b: Floats) -> _Pairs:
        left, right = (a - self._origin).T[:, :, None], (b - self._origin).T[:, None, :]
        is_choice = self._is_choice[:, None, None]
        distances = (left - right) ** 2
        np.minimum(distances, 1.0, out=distances)
        return _Pairs(distances, _own_covariance(left * right, distances, is_choice))

    def _importances(self, guesses: Floats) -> Floats:
        """Their squares add up to 1."""
        sizes = np.exp(guesses[:, :-3])
        return np.asarray(sizes / np.linalg.norm(sizes, axis=1, keepdims=True))

    def _together(self, guesses: Floats) -> Floats:
        return np.asarray((_USUAL_EFFECT * np.exp(guesses[:, -3])) ** 2)

    def _noise(self, guesses: Floats) -> Floats:
        return np.asarray((_USUAL_EFFECT * np.exp(guesses[:, -2])) ** 2 + 1e-8)

    def _drawn(self) -> Floats:
        return self._rng.normal(
            self._prior_mean, self._prior_deviation, (_MEMBERS, len(self._prior_mean))
        )

    def _encode(self, points: Floats) -> Floats:
        return np.column_stack([one.encode(points[:, one.axis]) for one in self._features])


def _features(space: Space) -> Iterator[Feature]:
    for axis, parameter in enumerate(space.parameters):
        yield from features_of(axis, parameter)
        yield from log_feature(axis, parameter)


def _own_covariance(products: Floats, distances: Floats, is_choice: np.ndarray) -> Floats:
    """Of one feature's effect at two points, from the product of their offsets from the default."""
    bowl = products * ((2 * _BOTTOM) ** 2 + _CURVATURE**2 * products)
    ripples = _RIPPLE**2 / (1 + distances / (2 * _RIPPLE_LENGTH**2))
    return np.where(is_choice, _CHOICE_DEVIATION**2 / 2 * (distances == 0), bowl + ripples)


def _likeliest_scales(data: Floats, bowl: Floats) -> Floats:
    """For each member, the size of `y` on the model's scale. Both sides are whitened."""
    squares, along = (data**2).sum(axis=1), (data * bowl).sum(axis=1)
    freedom = max(data.shape[1] - 1, 1)
    inverse = (along + np.sqrt(along**2 + 4 * squares * freedom)) / (2 * squares + 1e-300)
    return np.asarray(np.where(squares > 1e-18, 1 / (inverse + 1e-300), 1.0))
