"""Searching the whole space at once, with a process on the ranks of the results."""

from collections.abc import Callable

import numpy as np

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.acquisition import Acquisition
from snakesweep.search.samplers.candidates import Candidates
from snakesweep.search.samplers.features import features_of
from snakesweep.search.samplers.outcomes import Beliefs, Outcomes
from snakesweep.search.samplers.process import Process
from snakesweep.search.samplers.targets import by_rank

#: The model sees at most this many results: half the best, half drawn from the rest.
_MAX_RESULTS = 160
#: Before there is evidence, the features' weights are this multiple of their mean by parameter.
_REACH = 2.0
#: Candidates: anywhere, and near this many of the best; then near the best of those.
_ANYWHERE, _NEAR, _PARENTS, _REFINED = 300, 500, 6, 150


class WholeSpace:
    """`allowed` keeps the points that are feasible and untried."""

    def __init__(
        self, space: Space, rng: np.random.Generator, allowed: Callable[[Floats], Floats]
    ) -> None:
        self._space, self._rng, self._allowed = space, rng, allowed
        self._features = [f for i, p in enumerate(space.parameters) for f in features_of(i, p)]
        weights = [_REACH * feature.weight / len(space.parameters) for feature in self._features]
        self._acquisition = Acquisition(
            lambda: Process([f.metric for f in self._features], weights, rng), rng
        )
        self._candidates = Candidates(space, rng)

    def learn(self, known: Outcomes) -> None:
        order = known.best_first(self._rng)
        self._parents, self._rows = known.points[order[:_PARENTS]], order
        if len(order) > _MAX_RESULTS:
            best, rest = np.split(order, [_MAX_RESULTS // 2])
            self._rows = np.r_[best, self._rng.choice(rest, _MAX_RESULTS // 2, replace=False)]
        seen, self._target = known.at(self._rows), by_rank(known.at(self._rows))
        self._acquisition.fit(seen, self._encode(seen.points), self._target, len(order))

    def pick(self, pending: Floats) -> Floats | None:
        space = self._space
        rng = self._rng
        taken = self._encode(pending)
        anywhere = self._candidates.anywhere(_ANYWHERE)
        near = self._candidates.near(
            self._parents[np.minimum(rng.geometric(0.4, _NEAR), len(self._parents)) - 1]
        )
        best, pool = (-np.inf, None), self._allowed(np.r_[near, anywhere])
        for _ in range(1 if space.size <= 4 * _ANYWHERE else 2):
            if not len(pool):
                break
            places = self._encode(pool)
            scores = self._acquisition.score(places) + self._acquisition.apart(places, taken)
            top = np.argsort(-scores)[:5]
            best = max(best, (scores[top[0]], pool[top[0]]), key=lambda found: found[0])
            pool = self._allowed(self._candidates.near(pool[rng.choice(top, _REFINED)]))
        return best[1]

    def beliefs(self) -> Beliefs:
        mean, variance = self._acquisition.process.left_out()
        return Beliefs(
            self._rows, self._target.loss(mean), self._acquisition.process.noise / variance
        )

    def _encode(self, points: Floats) -> Floats:
        return np.column_stack([f.encode(points[:, f.axis]) for f in self._features])
