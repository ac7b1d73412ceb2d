"""Losses in the forms that a model can learn: with a value for every failure, and no heavy tail."""

from typing import NamedTuple

import numpy as np
from scipy import special

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.outcomes import Outcomes

#: A config that failed counts as this quantile: bad, yet no wall to its neighbours.
_FAILURE_QUANTILE = 0.75
#: A lead of more than this many interquartile ranges counts by its logarithm.
_AHEAD = 2.0


class Target(NamedTuple):
    """`y` is standardised. Where `floors` is not NaN, `y` is only a guess at something above it."""

    y: Floats
    floors: Floats
    #: Exact losses in rising order, and the `y` of each.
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
    # One result far ahead of all others would leave nothing to tell those apart.
    ahead, behind = np.quantile(losses, (0.25, 0.75))
    if (reach := _AHEAD * (behind - ahead)) > 0:
        beyond = np.maximum(ahead - reach - losses, 0)
        losses = losses + beyond - reach / 4 * np.log1p(4 * beyond / reach)
    gaps = losses - losses.min()
    usual = np.median(gaps[gaps > 0]) if gaps.any() else 1.0
    return _target(known, np.log1p(gaps / (softness * usual)))


def _filled(known: Outcomes) -> Floats:
    losses, finite = known.losses.copy(), np.isfinite(known.losses)
    exact = np.sort(losses[finite & ~known.bounded])
    # A capped run is likely as slow as the middle one of those known to exceed its cap.
    middle = (np.searchsorted(exact, losses[known.bounded]) + len(exact)) // 2
    losses[known.bounded] = np.maximum(losses[known.bounded], np.r_[exact, -np.inf][middle])
    losses[np.isnan(losses)] = np.quantile(losses[finite], _FAILURE_QUANTILE, method="higher")
    return losses


def _target(known: Outcomes, y: Floats) -> Target:
    """A capped run is above its cap, and a failure above the median."""
    y, losses, failed = (y - y.mean()) / (y.std() or 1), known.losses, np.isnan(known.losses)
    exact = np.isfinite(losses) & ~known.bounded
    exact = exact if exact.any() else np.isfinite(losses)
    scale = np.sort(losses[exact]), np.sort(y[exact])
    lowest = np.where(failed, np.quantile(losses[np.isfinite(losses)], 0.5, method="lower"), losses)
    return Target(y, np.where(failed | known.bounded, np.interp(lowest, *scale), np.nan), scale)
