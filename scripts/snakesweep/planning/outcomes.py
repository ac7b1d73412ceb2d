"""What the adaptive search knows of the points that it has tried, as arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.planning.standings import Standings
from snakesweep.space.parameter import Floats


class Outcomes(NamedTuple):
    """The arrays have an entry for each measured point."""

    points: Floats
    #: Smaller is better. NaN for a failure, and infinite for a time-out.
    losses: Floats
    #: Whether a loss is only a lower bound, as that of a capped run is.
    bounded: NDArray[np.bool_]
    #: The points that have no result yet.
    pending: list[Floats]

    @property
    def has_several_metrics(self) -> bool:
        """Whether limits or a trade-off have a say besides the losses."""
        return False

    def best_first(self) -> NDArray[np.intp]:
        return np.argsort(self.losses, kind="stable")


def gather_outcomes(standings: Standings, points: Mapping[str, Floats]) -> Outcomes | None:
    """`points` are by id. None while there is nothing to learn from."""
    measured = {name: one for name in points if (one := _outcome(standings, name))}
    outcomes = np.array(list(measured.values())).reshape(-1, 2)
    losses, bounded = outcomes[:, 0], outcomes[:, 1].astype(bool)
    if len(set(losses[np.isfinite(losses)])) < 2:
        return None
    pending = [point for name, point in points.items() if name not in measured]
    return Outcomes(np.array([points[name] for name in measured]), losses, bounded, pending)


def _outcome(standings: Standings, config_id: str) -> tuple[float, bool] | None:
    """A config's loss (NaN for a failure, infinite for a time-out), and if it is a lower bound.

    None while nothing is known that compares with the other configs.
    """
    if standings.losses and config_id in standings.losses:
        return standings.losses[config_id], False
    config = standings.configs.get(config_id)
    is_partial = standings.policy.objective.aggregate and not (
        config and standings.is_complete(config)
    )
    if config_id not in standings.runs or is_partial:
        return None
    summary = standings.summary(config_id)
    if summary.estimate is not None:
        return -standings.policy.objective.sign * summary.estimate, False
    if summary.status == "capped":
        return summary.elapsed, True
    return np.inf if summary.status == "timeout" else np.nan, False
