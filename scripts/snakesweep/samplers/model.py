"""The search's model: a Gaussian process on the ranks of the results."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from threadpoolctl import ThreadpoolController

from snakesweep.samplers.features import features_of
from snakesweep.samplers.outcomes import Outcomes
from snakesweep.samplers.scales import JITTER, LEVEL, fit_scales
from snakesweep.space.parameter import Floats
from snakesweep.space.space import Space

#: The model sees at most this many results: half the best, half drawn from the rest.
_MAX_RESULTS = 200
#: With many features, the scales are fitted to fewer, so that a choice stays quick.
_MAX_DISTANCES = 1_200_000
#: The scales are fitted again once the results have grown by this factor.
_REFIT = 1.15
#: Before there is evidence, the features' weights are this multiple of their mean by parameter.
_REACH = 2.0
#: A config that failed counts as this quantile: bad, yet no wall to its neighbours.
_FAILURE_QUANTILE = 0.75
_IMPUTATIONS = 3
#: In turn, a choice must improve on the best by this many deviations. Ranks make much of the
#: noise on a plateau, and without a margin the search would never leave it.
_MARGINS = (0.0, 1.0)


class Model:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._rng = rng
        self._features = [f for i, p in enumerate(space.parameters) for f in features_of(i, p)]
        self._metrics = np.array([feature.metric for feature in self._features])
        weights = [_REACH * feature.weight / len(space.parameters) for feature in self._features]
        self._prior = self._scales = np.log([*weights, 1.0, 0.03])
        self._fitted_at = 0
        self._margins = itertools.cycle(_MARGINS)
        self._threads = ThreadpoolController()

    def choose(self, known: Outcomes, candidates: Floats) -> Iterator[Floats]:
        """Candidates by expected improvement."""
        y = normal_scores(known.losses, known.bounded)
        mean, deviation = self.predict(known.points, y, candidates, _floors(known, y))
        gain = expected_improvement(y.min() - next(self._margins), mean, deviation)
        return self.apart(candidates, gain, known.pending)

    def predict(
        self, points: Floats, y: Floats, candidates: Floats, floors: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Each candidate's mean and deviation. `y` is standardised, and small is of interest.

        Where `floors` is not NaN, `y` is a guess at a value that is only known to be above it.
        """
        seen = len(y)
        floors = np.full(seen, np.nan) if floors is None else floors
        if seen > _MAX_RESULTS:
            best, rest = np.split(np.argsort(y), [_MAX_RESULTS // 2])
            kept = np.r_[best, self._rng.choice(rest, _MAX_RESULTS // 2, replace=False)]
            points, y, floors = points[kept], y[kept], floors[kept]
        # One thread: the other cores are the user's.
        with self._threads.limit(limits=1):
            places = self._encode(points)
            if seen >= _REFIT * self._fitted_at + 1:
                self._fit(places, y)
                self._fitted_at = seen
            signal, noise = np.exp(self._scales[-2:])
            own = signal * self._kernel(places, places) + LEVEL + (noise + JITTER) * np.eye(len(y))
            half, _ = linalg.lapack.dtrtri(linalg.cholesky(own, lower=True), lower=True)
            y = _imputed(y, floors, half.T @ half)
            shared = half @ (signal * self._kernel(places, self._encode(candidates)) + LEVEL)
            variance = signal + LEVEL - np.einsum("ij,ij->j", shared, shared)
            return half @ y @ shared, np.sqrt(np.maximum(variance, 0))

    def apart(
        self, candidates: Floats, gain: Floats, pending: Sequence[Floats]
    ) -> Iterator[Floats]:
        """Candidates by their gain, each kept away from `pending` and from earlier picks."""
        places, gain = self._encode(candidates), gain + 1e-200
        taken = self._encode(np.array(pending)) if len(pending) else None
        for _ in candidates:
            if taken is not None:
                gain *= np.sqrt(1 - self._kernel(taken, places).max(axis=0))
            pick = int(gain.argmax())
            yield candidates[pick]
            gain[pick], taken = 0, places[[pick]]

    def _encode(self, points: Floats) -> Floats:
        return np.column_stack([f.encode(points[:, f.axis]) for f in self._features])

    def _fit(self, places: Floats, y: Floats) -> None:
        if len(y) > (most := math.isqrt(2 * _MAX_DISTANCES // len(self._features))):
            kept = self._rng.choice(len(y), most, replace=False)
            places, y = places[kept], y[kept]
        distances = [pdist(places[:, [i]], f.metric) for i, f in enumerate(self._features)]
        self._scales = fit_scales(np.array(distances), y, self._prior, self._scales)

    def _kernel(self, places: Floats, others: Floats) -> Floats:
        total, weights = np.zeros((len(places), len(others))), np.exp(self._scales[:-2])
        for metric in np.unique(self._metrics):
            used = self._metrics == metric
            pair = (np.ascontiguousarray(side[:, used]) for side in (places, others))
            # SciPy's Hamming distance is a weighted mean, and the others are sums.
            scale = weights[used].sum() if metric == "hamming" else 1
            total -= scale * cdist(*pair, metric, w=weights[used])
        return np.exp(total)


def _floors(known: Outcomes, y: Floats) -> Floats:
    """On the scale of `y`: a capped run is above its cap, and a failure above the median."""
    losses, failed = known.losses, np.isnan(known.losses)
    exact = np.isfinite(losses) & ~known.bounded
    if not exact.any():
        return np.full(len(y), np.nan)
    lowest = np.where(failed, np.quantile(losses[np.isfinite(losses)], 0.5, method="lower"), losses)
    floors = np.interp(lowest, np.sort(losses[exact]), np.sort(y[exact]))
    return np.where(failed | known.bounded, floors, np.nan)


def _imputed(y: Floats, floors: Floats, precision: Floats) -> Floats:
    """Move each guess towards its mean given all the other results, and given its floor."""
    y, guessed = y.copy(), ~np.isnan(floors)
    deviation = np.diag(precision)[guessed] ** -0.5
    for _ in range(_IMPUTATIONS):
        mean = y[guessed] - precision[guessed] @ y * deviation**2
        z = (floors[guessed] - mean) / deviation
        truncated = mean + deviation * np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        y[guessed] = (y[guessed] + truncated) / 2
    return y


def expected_improvement(best: float, mean: Floats, deviation: Floats) -> Floats:
    z = (best - mean) / (deviation + 1e-9)
    return np.asarray(deviation * (z * special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)))


def normal_scores(losses: Floats, bounded: NDArray[np.bool_]) -> Floats:
    """Ranks on a normal scale, which neither heavy tails nor the sign of a score can distort."""
    losses, finite = losses.copy(), np.isfinite(losses)
    exact = np.sort(losses[finite & ~bounded])
    # A capped run is likely as slow as the middle one of those known to exceed its cap.
    middle = (np.searchsorted(exact, losses[bounded]) + len(exact)) // 2
    losses[bounded] = np.maximum(losses[bounded], np.r_[exact, -np.inf][middle])
    losses[np.isnan(losses)] = np.quantile(losses[finite], _FAILURE_QUANTILE, method="higher")
    scores = special.ndtri((rankdata(losses) - 0.5) / len(losses))
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))
