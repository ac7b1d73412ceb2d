"""What the adaptive search knows of the points that it has tried, as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.space.parameter import Floats
from snakesweep.search.samplers.sampler import Results
from snakesweep.stats.pareto import front

Indices = NDArray[np.intp]


class Outcomes(NamedTuple):
    """The arrays have an entry for each config that has a result, in the order of their coming."""

    points: Floats
    #: Smaller is better. NaN for a failure, and infinite for a time-out.
    losses: Floats
    #: How many runs each loss is worth.
    worth: Floats
    #: A column for each limit, with its `Limit.excess`; and one for each objective of a trade-off,
    #: with its loss. NaN where that is not known.
    excess: Floats
    traded: Floats
    #: The number of the instance that a loss rests on, if that is a single one; or else -1.
    sole: Indices
    #: Whether repetitions of a config have differed.
    repeats_differ: bool = False

    @classmethod
    def of(cls, results: Results, points: Floats, places: Indices) -> "Outcomes":
        """`points` are those of the results at `places`."""
        ranking = results.ranking
        losses = np.where(
            np.isfinite(ranking.own) | results.timed_out, ranking.own * ranking.scale, np.nan
        )
        sole = np.full(len(losses), -1) if ranking.sole is None else ranking.sole
        return cls(
            points,
            losses[places],
            np.maximum(ranking.worth, 1)[places],
            results.excess[places],
            results.traded[places],
            sole[places],
            results.repeats_differ,
        )

    def at(self, rows: Indices) -> "Outcomes":
        return Outcomes(
            self.points[rows],
            self.losses[rows],
            self.worth[rows],
            self.excess[rows],
            self.traded[rows],
            self.sole[rows],
            self.repeats_differ,
        )

    @property
    def is_within(self) -> NDArray[np.bool_]:
        """Whether each has a result that meets the limits."""
        has_result = np.isfinite(self.losses) & np.isfinite(self.traded).all(axis=1)
        return np.asarray(has_result & (self.excess < 0).all(axis=1))

    def best_first(self, rng: np.random.Generator, losses: Floats | None = None) -> Indices:
        """Those that miss a limit come last, the closest first. Points of a front take turns."""
        order = np.argsort(self.losses if losses is None else losses, kind="stable")
        if not self.excess.shape[1] and not self.traded.shape[1]:
            return order
        within, outside = order[self.is_within[order]], order[~self.is_within[order]]
        outside = outside[np.argsort(self.excess[outside].max(axis=1, initial=0), kind="stable")]
        if self.traded.shape[1] and len(within):
            best = rng.permutation(within[front(self.traded[within])])
            within = np.concatenate([best, within[~np.isin(within, best)]])
        return np.concatenate([within, outside])


class Beliefs(NamedTuple):
    """For some rows of `Outcomes`: the loss that the other rows suggest, and what that is worth."""

    rows: Indices
    losses: Floats
    runs: Floats
