"""Picks for a search that has only a few runs in all, and so none to spare for random ones."""

from collections.abc import Callable

import numpy as np
from scipy import special

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.acquisition import log_improvement
from snakesweep.search.samplers.candidates import ELITE
from snakesweep.search.samplers.ensemble import Ensemble
from snakesweep.search.samplers.outcomes import Beliefs, Outcomes
from snakesweep.search.samplers.targets import by_gap
from snakesweep.search.samplers.whole_space import WholeSpace

#: `by_gap`'s softness.
SOFTNESS = 2.0
#: In turn, a pick must improve on the best by so many deviations of the results.
_MARGINS = (0.0, 0.0, 0.5)


class FewRuns(WholeSpace):
    """The whole space again, with an ensemble for the objective. `origin` is the baseline."""

    def __init__(
        self,
        space: Space,
        rng: np.random.Generator,
        allowed: Callable[[Floats], Floats],
        origin: Floats,
    ) -> None:
        super().__init__(space, rng, allowed)
        self._ensemble, self._origin = Ensemble(space, origin, rng), origin

    def learn(self, known: Outcomes) -> None:
        """It needs no result: until there is one, the baseline stands for a usual value."""
        self._rows, self._parents = np.arange(len(known.losses)), self._origin[np.newaxis]
        self._has_results = bool(np.isfinite(known.losses).any())
        self._has_limits = self._has_results and bool(known.excess.shape[1])
        if not self._has_results:
            self._ensemble.fit(self._parents, np.zeros(1), np.ones(1))
            self._failed = known.points
            return
        self._failed = known.points[:0]
        self._target = by_gap(known, SOFTNESS)
        self._parents = known.points[known.best_first(self._rng)[:ELITE]]
        self._ensemble.fit(known.points, self._target.y, known.worth)
        self._within = known.points[known.is_within]
        if self._has_limits:
            self._acquisition.fit(known, self._encode(known.points), self._target, len(self._rows))

    def pick(self, pending: Floats) -> Floats | None:
        self._ensemble.expect(np.r_[self._failed, pending])
        self._margin = _MARGINS[(len(self._rows) + len(pending)) % len(_MARGINS)]
        return self._candidates.best(self._parents, self._allowed, self._scores)

    def beliefs(self) -> Beliefs:
        if not self._has_results:
            return Beliefs(self._rows[:0], np.empty(0), np.empty(0))
        means, runs = self._ensemble.left_out()
        return Beliefs(self._rows, self._target.loss(means), runs)

    def _scores(self, pool: Floats) -> Floats:
        """The logarithm of the expected improvement, times the chance to meet every limit."""
        best, scores = self._ensemble.best, np.zeros(len(pool))
        if self._has_limits:
            scores = self._acquisition.log_chance_within(self._encode(pool))
            if not len(self._within):
                return scores
            best = self._ensemble.predict(self._within)[0].min(axis=1, keepdims=True)
        improvements = log_improvement(best - self._margin, *self._ensemble.predict(pool))
        return np.asarray(scores + special.logsumexp(improvements, axis=0))
