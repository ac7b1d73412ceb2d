"""The search's model of a neighbourhood, or of a whole space: a Gaussian process."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist, pdist, squareform

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.features import Metric

JITTER = 1e-6
#: The variance of a level common to all points. A search sees mostly good ones, so the mean of
#: its results is no guide to the rest of the space.
LEVEL = 1.0
_ITERATIONS = 8
#: With many features, the scales are fitted to fewer results, so that a choice stays quick.
_MAX_DISTANCES = 200_000
#: The scales are fitted again once this share of the results is new.
_REFIT = 0.12


def fit_scales(
    distances: Floats, y: Floats, prior: Floats, spreads: Floats, start: Floats
) -> Floats:
    """The logarithms of each feature's weight, of the signal's variance and of the noise's.

    `distances` has a row for each feature, as from `pdist`. The kernel is the exponential of minus
    their weighted sum, and each logarithm has a normal prior, with the mean `prior` and the
    deviation `spreads`.
    """
    identity = np.eye(len(y))

    def loss(logs: Floats) -> tuple[float, Floats]:
        *_, signal, noise = values = np.exp(logs)
        pairs = np.exp(-values[:-2] @ distances)
        kernel = squareform(pairs) + identity
        factor = linalg.cholesky(
            signal * kernel + LEVEL + (noise + JITTER) * identity, lower=True, check_finite=False
        )
        half, _ = linalg.lapack.dtrtri(factor, lower=True)
        inverse = half.T @ half
        weights = inverse @ y
        slack = inverse - np.outer(weights, weights)
        by_feature = -2 * signal * (distances @ (squareform(slack, checks=False) * pairs))
        slope = values * np.r_[by_feature, (slack * kernel).sum(), np.trace(slack)] / 2
        misfit = y @ weights / 2 + np.log(np.diag(factor)).sum()
        return misfit + (((logs - prior) / spreads) ** 2).sum() / 2, slope + (
            logs - prior
        ) / spreads**2

    bounds = [(-12, 6)] * len(prior)
    options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS}
    return np.asarray(optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x)


class Process:
    """A column of `places` is a feature, with one of `metrics` and a guess at its weight."""

    def __init__(
        self,
        metrics: Sequence[Metric],
        weights: Sequence[float],
        rng: np.random.Generator,
        noise_spread: float = 1.0,
    ) -> None:
        self._metrics, self._rng = np.array(metrics), rng
        self._prior = self._scales = np.log([*weights, 1.0, 0.03])
        self._spreads = np.r_[np.ones(len(weights)), noise_spread, noise_spread]
        self._fitted_at = -math.inf

    @property
    def noise(self) -> float:
        """The variance of one run, where that of `y` is 1."""
        return float(np.exp(self._scales[-1]))

    def fit(self, places: Floats, y: Floats, seen: int, worth: Floats) -> None:
        """`y` is standardised, and `seen` counts the search's results."""
        if seen >= self._fitted_at + _REFIT * len(y):
            self._fit_scales(places, y)
            self._fitted_at = seen
        self._places = places
        self._signal = np.exp(self._scales[-2])
        self._errors = self.noise / worth + JITTER
        own = self._signal * self.kernel(places, places) + LEVEL + np.diag(self._errors)
        self._half, _ = linalg.lapack.dtrtri(
            linalg.cholesky(own, lower=True, check_finite=False), lower=True
        )
        self._y, self._whitened = y, self._half @ y

    def predict(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation at each."""
        shared = self._half @ (self._signal * self.kernel(self._places, places) + LEVEL)
        variance = self._signal + LEVEL - np.einsum("ij,ij->j", shared, shared)
        return self._whitened @ shared, np.sqrt(np.maximum(variance, 1e-18))

    def smoothed(self) -> Floats:
        """The mean at each result."""
        return np.asarray(self._y - self._errors * (self._whitened @ self._half))

    def smoothed_deviation(self) -> Floats:
        """The deviation of that."""
        precision = np.einsum("ij,ij->j", self._half, self._half)
        return np.asarray(np.sqrt(np.maximum(self._errors - self._errors**2 * precision, 0)))

    def left_out(self) -> tuple[Floats, Floats]:
        """The mean and the variance at each result, going by all the others."""
        precision = np.einsum("ij,ij->j", self._half, self._half)
        return self._y - self._whitened @ self._half / precision, np.maximum(
            1 / precision - self._errors, 1e-9
        )

    def kernel(self, places: Floats, others: Floats) -> Floats:
        total, weights = np.zeros((len(places), len(others))), np.exp(self._scales[:-2])
        for metric in dict.fromkeys(self._metrics):
            used = self._metrics == metric
            if metric == "sqeuclidean":
                a, b = (side[:, used] * np.sqrt(weights[used]) for side in (places, others))
                total -= np.maximum(
                    (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0
                )
            else:  # SciPy's Hamming distance is a weighted mean, and the others are sums
                pair = (np.ascontiguousarray(side[:, used]) for side in (places, others))
                total -= (weights[used].sum() if metric == "hamming" else 1) * cdist(
                    *pair, metric, w=weights[used]
                )
        return np.exp(total)

    def _fit_scales(self, places: Floats, y: Floats) -> None:
        if len(y) > (most := max(math.isqrt(2 * _MAX_DISTANCES // len(self._metrics)), 60)):
            kept = self._rng.choice(len(y), most, replace=False)
            places, y = places[kept], y[kept]
        distances = [pdist(places[:, [i]], metric) for i, metric in enumerate(self._metrics)]
        self._scales = fit_scales(np.array(distances), y, self._prior, self._spreads, self._scales)
