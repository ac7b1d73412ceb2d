"""The ensemble for several instances at once, so that a run on one also informs the others.

A parameter's effect on an instance is the sum of three parts: one that all instances share, one
that changes smoothly along their order, and one of its own. Each member of the ensemble guesses
how large they are.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from snakesweep.model.space.parameter import Floats
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.acquisition import log_improvement
from snakesweep.search.samplers.candidates import ELITE, Candidates
from snakesweep.search.samplers.ensemble import LEVEL, Ensemble, Pairs
from snakesweep.search.samplers.outcomes import Outcomes
from snakesweep.search.samplers.targets import by_gap

#: As `Ensemble.priors`. It has enough results to find that effects are much plainer than usual.
_WIDE_PRIORS = (-1.0, 2.0), (-2.0, 1.5), (0.7, 0.7), (-1.0, 1.5)
#: The logarithms of the smooth part's variance and of the own part's, against that of the shared
#: one, and of the smooth part's reach along the order: each with its mean and its deviation.
_SMOOTH, _OWN, _REACH = (-1.0, 3.0), (-2.5, 3.5), (-0.3, 0.7)
#: `by_gap`'s softness. With less, a bowl would turn into a funnel, which the model blurs.
_SOFTNESS = 30.0
#: A pick must improve on the best by so many deviations of a run's noise. Runs right at the bottom
#: of a bowl would say little of where that lies.
_MARGIN = 1.0
#: The guesses are brought in line with the results once this share of those is new.
_REFIT = 0.12


class _InstanceEnsemble(Ensemble):
    """The last column of a point is the number of its instance."""

    members = 6
    priors = (*_WIDE_PRIORS, _SMOOTH, _OWN, _REACH)
    persistence = 0.8

    def __init__(
        self, space: Space, origin: Floats, rng: np.random.Generator, count: int, is_ordered: bool
    ) -> None:
        super().__init__(space, origin, rng)
        self._count, self._is_ordered = count, is_ordered

    def _encode(self, points: Floats) -> Floats:
        return np.asarray(np.c_[super()._encode(points), points[:, -1]])

    def _levels(self) -> int:
        return len(np.unique(self._places[:, -1]))

    def _covariance(self, guesses: Floats, pairs: Pairs) -> Floats:
        left, right = (side[:, -1].astype(int) for side in (pairs.left, pairs.right))
        likeness = self._likeness(guesses)[:, left][:, :, right]
        return np.asarray(
            self._effects(guesses, pairs) * likeness + LEVEL * (left[:, None] == right)
        )

    def _likeness(self, guesses: Floats) -> Floats:
        """By member, the correlation of the effects on each pair of instances."""
        smooth, own, reach = np.exp(guesses[:, -3:]).T[:, :, None, None]
        smooth = smooth if self._is_ordered else np.zeros_like(smooth)
        places = np.linspace(0, 1, self._count)
        nearness = np.exp(-(((places[:, None] - places) / reach) ** 2) / 2)
        return np.asarray((1 + smooth * nearness + own * np.eye(self._count)) / (1 + smooth + own))


class AcrossInstances:
    """A model of `count` instances, which are numbered in their order if `is_ordered`."""

    def __init__(
        self, space: Space, origin: Floats, rng: np.random.Generator, count: int, is_ordered: bool
    ) -> None:
        self._rng, self._candidates = rng, Candidates(space, rng)
        self._ensemble = _InstanceEnsemble(space, origin, rng, count, is_ordered)
        self._refitted_at = -np.inf

    def learn(self, known: Outcomes, seen: int) -> None:
        """Each loss counts from the best on its instance, `sole`. `seen` counts all results."""
        self._known, self._target = known, by_gap(known, _SOFTNESS)
        is_due = seen >= self._refitted_at + _REFIT * len(known.losses)
        self._refitted_at = seen if is_due else self._refitted_at
        points = np.c_[known.points, known.sole]
        self._ensemble.fit(points, self._target.y, known.worth, moves_guesses=is_due)

    @property
    def noise(self) -> float:
        """The deviation of one run's loss. It takes what is rugged for noise too."""
        return self._target.slope * self._ensemble.noise

    def losses(self, points: Floats, instance: int) -> Floats:
        """What it expects of each, on the scale of `learn`."""
        return self._target.unbounded_loss(self._ensemble.mean(_on(instance, points)).mean(axis=0))

    def pick(
        self, instance: int, pending: Floats, allowed: Callable[[Floats], Floats]
    ) -> tuple[Floats | None, float]:
        """The next point for it, and the gain that one more run may be expected to bring.

        `pending` are the points that have no result yet, each with its instance as a last column.
        """
        ensemble = self._ensemble
        ensemble.expect(pending)
        tried = np.unique(np.r_[self._known.points, pending[:, :-1]], axis=0)
        means = ensemble.mean(_on(instance, tried))
        best = means.min(axis=1, keepdims=True)

        def scores(pool: Floats, margin: float = _MARGIN * ensemble.noise) -> Floats:
            improvements = log_improvement(best - margin, *ensemble.predict(_on(instance, pool)))
            return np.asarray(special.logsumexp(improvements, axis=0) - np.log(len(best)))

        parents = tried[np.argsort(means.mean(axis=0))[:ELITE]]
        point = self._candidates.best(parents, allowed, scores)
        if point is None:
            return None, 0.0
        gain = np.exp(scores(np.r_[parents, [point]], 0.0).max())
        return point, self._target.slope * float(gain)

    def likely_best(
        self, instances: list[int], allowed: Callable[[Floats], Floats]
    ) -> Floats | None:
        """The point with the least expected loss on these instances together."""

        def scores(pool: Floats) -> Floats:
            return -np.asarray(sum(self.losses(pool, instance) for instance in instances))

        tried = np.unique(self._known.points, axis=0)
        return self._candidates.best(tried[np.argsort(-scores(tried))[:ELITE]], allowed, scores)


def _on(instance: int, points: Floats) -> Floats:
    return np.asarray(np.c_[points, np.full(len(points), instance)])
