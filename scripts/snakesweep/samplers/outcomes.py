"""What the adaptive search knows of the points that it has tried, as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.samplers.base import Results
from snakesweep.space.parameter import Floats
from snakesweep.statistics.pareto import front


class Outcomes(NamedTuple):
    """The arrays have an entry for each measured point."""

    points: Floats
    #: Smaller is better. NaN for a failure, and infinite for a time-out.
    losses: Floats
    #: Whether a loss is only a lower bound, as that of a capped run is.
    bounded: NDArray[np.bool_]
    #: The points that have no result yet.
    pending: list[Floats]
    #: A column for each limit, with its `Limit.excess`; and one for each objective of a trade-off,
    #: with its loss. NaN where that is not known.
    excess: Floats
    traded: Floats

    @property
    def has_several_metrics(self) -> bool:
        """Whether limits or a trade-off have a say besides the losses."""
        return bool(self.excess.shape[1] or self.traded.shape[1])

    @property
    def is_within(self) -> NDArray[np.bool_]:
        """Whether each has a result that meets the limits."""
        has_result = np.isfinite(self.losses) & np.isfinite(self.traded).all(axis=1)
        return np.asarray(has_result & (self.excess < 0).all(axis=1))

    def best_first(self) -> NDArray[np.intp]:
        """Those that miss a limit come last, the closest first. Points of a front take turns."""
        order = np.argsort(self.losses, kind="stable")
        if not self.has_several_metrics:
            return order
        within, outside = order[self.is_within[order]], order[~self.is_within[order]]
        outside = outside[np.argsort(self.excess[outside].max(axis=1, initial=0), kind="stable")]
        if self.traded.shape[1] and len(within):
            best = np.random.default_rng(len(order)).permutation(within[front(self.traded[within])])
            within = np.concatenate([best, within[~np.isin(within, best)]])
        return np.concatenate([within, outside])


def gather_outcomes(results: Results, points: Mapping[str, Floats]) -> Outcomes | None:
    """`points` are by id. None while there is nothing to learn from."""
    ranking, kept = results.ranking, [i for i, name in enumerate(results.ids) if name in points]
    losses = np.where(np.isfinite(ranking.own) | results.timed_out, ranking.own, np.nan)[kept]
    if len(set(losses[np.isfinite(losses)])) < 2:
        return None
    measured = set(results.ids)
    pending = [point for name, point in points.items() if name not in measured]
    located = np.array([points[results.ids[i]] for i in kept])
    bounded = ((ranking.bounds == ranking.met) & (ranking.met > 0))[kept]
    return Outcomes(located, losses, bounded, pending, results.excess[kept], results.traded[kept])
