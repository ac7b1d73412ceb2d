"""The search's model: a Gaussian process on the ranks of the results."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special
from scipy.stats import rankdata
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from threadpoolctl import ThreadpoolController

from snakesweep.planning.features import feature_groups
from snakesweep.planning.outcomes import Outcomes
from snakesweep.planning.scales import JITTER, fit_scales
from snakesweep.space.parameter import Floats
from snakesweep.space.space import Space

#: The model sees at most this many results: half the best, half drawn from the rest.
_MAX_RESULTS = 200
#: The scales are fitted again once the results have grown by this factor.
_REFIT = 1.15
#: A capped run is taken to last at least this multiple of its cap.
_PAST_CAP = 1.3
#: A config that failed counts as this quantile: bad, yet no wall to its neighbours.
_FAILURE_QUANTILE = 0.75


class Model:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._rng = rng
        self._groups = [g for i, p in enumerate(space.parameters) for g in feature_groups(i, p)]
        weights = [3 * group.weight / len(space.parameters) for group in self._groups]
        self._prior = self._scales = np.log([*weights, 1.0, 0.03])
        self._fitted_at = 0
        self._kernel = Matern(nu=1.5)
        self._threads = ThreadpoolController()

    def choose(self, known: Outcomes, candidates: Floats) -> Iterator[Floats]:
        """Candidates by expected improvement."""
        y = normal_scores(known.losses, known.bounded)
        mean, deviation = self.predict(known.points, y, candidates)
        gain = expected_improvement(y.min(), mean, deviation)
        return self.apart(candidates, gain, known.pending)

    def predict(self, points: Floats, y: Floats, candidates: Floats) -> tuple[Floats, Floats]:
        """Each candidate's mean and deviation. `y` is standardised, and small is of interest."""
        seen = len(y)
        if seen > _MAX_RESULTS:
            best, rest = np.split(np.argsort(y), [_MAX_RESULTS // 2])
            kept = np.r_[best, self._rng.choice(rest, _MAX_RESULTS // 2, replace=False)]
            points, y = points[kept], y[kept]
        # One thread: the other cores are the user's.
        with self._threads.limit(limits=1):
            if seen >= _REFIT * self._fitted_at + 1:
                self._scales = fit_scales(self._encode(points), y, self._prior, self._scales)
                self._fitted_at = seen
            signal, noise = np.exp(self._scales[-2:])
            process = GaussianProcessRegressor(
                signal * self._kernel, alpha=noise + JITTER, optimizer=None
            ).fit(self._scaled(points), y)
            mean, deviation = process.predict(self._scaled(candidates), return_std=True)
        return mean, deviation

    def apart(
        self, candidates: Floats, gain: Floats, pending: Sequence[Floats]
    ) -> Iterator[Floats]:
        """Candidates by their gain, each kept away from `pending` and from earlier picks."""
        places, gain = self._scaled(candidates), gain + 1e-200
        taken = self._scaled(np.array(pending)) if len(pending) else None
        for _ in candidates:
            if taken is not None:
                gain *= np.sqrt(np.clip(1 - self._kernel(places, taken), 0, 1)).min(axis=1)
            pick = int(gain.argmax())
            yield candidates[pick]
            gain[pick], taken = 0, places[[pick]]

    def _encode(self, points: Floats) -> list[Floats]:
        return [group.encode(points[:, group.axis]) for group in self._groups]

    def _scaled(self, points: Floats) -> Floats:
        weighted = zip(self._encode(points), np.exp(self._scales[:-2] / 2), strict=True)
        return np.hstack([columns * weight for columns, weight in weighted])


def expected_improvement(best: float, mean: Floats, deviation: Floats) -> Floats:
    z = (best - mean) / (deviation + 1e-9)
    return np.asarray(deviation * (z * special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi)))


def normal_scores(losses: Floats, bounded: NDArray[np.bool_]) -> Floats:
    """Ranks on a normal scale, which neither heavy tails nor the sign of a score can distort."""
    losses, finite = losses.copy(), np.isfinite(losses)
    exact = np.sort(losses[finite & ~bounded])
    # A capped run is likely as slow as the middle one of those known to exceed its cap.
    middle = (np.searchsorted(exact, losses[bounded]) + len(exact)) // 2
    losses[bounded] = np.maximum(_PAST_CAP * losses[bounded], np.r_[exact, 0][middle])
    losses[np.isnan(losses)] = np.quantile(losses[finite], _FAILURE_QUANTILE, method="higher")
    scores = special.ndtri((rankdata(losses) - 0.5) / len(losses))
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))
