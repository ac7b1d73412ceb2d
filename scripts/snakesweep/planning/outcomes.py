"""What the adaptive search knows of the points that it has tried, as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.planning.standings import Standings
from snakesweep.records.objective import objective_named
from snakesweep.records.standing import Standing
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


def gather_outcomes(
    standings: Standings, points: Mapping[str, Floats], raced: Mapping[str, float]
) -> Outcomes | None:
    """`points` are by id. None while there is nothing to learn from."""
    measured = {
        name: one
        for name in points
        if (one := (raced[name], False) if name in raced else _outcome(standings, name))
    }
    outcomes = np.array(list(measured.values())).reshape(-1, 2)
    losses, bounded = outcomes[:, 0], outcomes[:, 1].astype(bool)
    if len(set(losses[np.isfinite(losses)])) < 2:
        return None
    pending = [point for name, point in points.items() if name not in measured]
    located = np.array([points[name] for name in measured])
    return Outcomes(located, losses, bounded, pending, *_other_metrics(standings, list(measured)))


def _other_metrics(standings: Standings, ids: list[str]) -> tuple[Floats, Floats]:
    objective = standings.policy.objective
    excess = np.full((len(ids), len(objective.limits)), np.nan)
    traded = np.full((len(ids), len(objective.tradeoff)), np.nan)
    for row, name in enumerate(ids if objective.limits or objective.tradeoff else ()):
        if name in standings.runs and standings.summary(name).estimate is not None:
            figures = standings.comparable_figures(name)
            excess[row] = [limit.excess(figures) for limit in objective.limits]
            traded[row] = objective.traded(figures)
    return excess, traded * [-objective_named(name).sign for name in objective.tradeoff]


def _outcome(standings: Standings, config_id: str) -> tuple[float, bool] | None:
    """A config's loss (NaN for a failure, infinite for a time-out), and if it is a lower bound.

    None while nothing is known that compares with the other configs.
    """
    config = standings.configs.get(config_id)
    is_partial = standings.policy.objective.aggregate and not (
        config and standings.is_complete(config)
    )
    if config_id not in standings.runs or is_partial:
        return None
    summary = standings.summary(config_id)
    if summary.estimate is not None:
        return -standings.policy.objective.sign * summary.estimate, False
    if summary.standing is Standing.CAPPED:
        return summary.elapsed, True
    return np.inf if summary.status == "timeout" else np.nan, False
