"""Losses in the forms that a model can learn: with a value for every failure, and no heavy tail."""

from typing import NamedTuple

import numpy as np
from scipy import special

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.outcomes import Outcomes

#: A config that failed counts as this quantile: bad, yet no wall to its neighbours.
_FAILURE_QUANTILE = 0.75


class Target(NamedTuple):
    #: Standardised.
    y: Floats
    #: The losses in rising order, and the `y` of each.
    known: tuple[Floats, Floats]

    def loss(self, y: Floats) -> Floats:
        return np.interp(y, self.known[1], self.known[0])

    @property
    def slope(self) -> float:
        """The loss for each unit of `y`, among the better half of the results."""
        losses, y = self.known
        near = len(y) // 2 if y[len(y) // 2] > y[0] else -1
        return float((losses[near] - losses[0]) / (y[near] - y[0])) if y[near] > y[0] else 0.0

    def unbounded_loss(self, y: Floats) -> Floats:
        """As `loss`, but it goes on below the best result."""
        return np.asarray(self.loss(y) + self.slope * np.minimum(y - self.known[1][0], 0))


def by_rank(known: Outcomes) -> Target:
    """Ranks on a normal scale, which suit a whole space with its plateaus and cliffs."""
    losses = _filled(known)
    _, inverse, counts = np.unique(losses, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[inverse]
    return _target(known, special.ndtri(ranks / len(losses)))


def by_gap(known: Outcomes, softness: float = 1.0) -> Target:
    """The gap to the best, which keeps a minimum smooth. Large ones count by their logarithm."""
    losses = _filled(known)
    losses = np.minimum(losses, losses[np.isfinite(losses)].max())
    gaps = losses - losses.min()
    usual = np.median(gaps[gaps > 0]) if gaps.any() else 1.0
    return _target(known, np.log1p(gaps / (softness * usual)))


def _filled(known: Outcomes) -> Floats:
    finite = known.losses[np.isfinite(known.losses)]
    failure = np.quantile(finite, _FAILURE_QUANTILE, method="higher")
    return np.where(np.isnan(known.losses), failure, known.losses)


def _target(known: Outcomes, y: Floats) -> Target:
    y, has_loss = (y - y.mean()) / (y.std() or 1), np.isfinite(known.losses)
    return Target(y, (np.sort(known.losses[has_loss]), np.sort(y[has_loss])))
