"""Comparing two configs that ran at different times."""

import itertools
import math
import statistics
from collections.abc import Sequence

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.statistics.intervals import deviation
from snakesweep.statistics.paired import (
    Gain,
    Location,
    gain_from_difference,
    gain_from_logs,
    location,
)

#: Timed runs are also looked at in this many stretches, if each then has this many.
_STRETCHES, _STRETCH_RUNS = 4, 2
#: The method is approximate, and a false alarm in CI costs more than a wider interval.
_CAUTION = 0.7


def unpaired_gain(
    own: Sequence[float], other: Sequence[float], objective: Objective, alpha: float
) -> Gain | None:
    """Welch's interval; Yuen's, where the fold is no mean. Values are in running order."""
    if min(len(own), len(other)) < 2:
        return None
    alpha *= _CAUTION
    by_ratio = not objective.folds_by_mean and min(*own, *other) > 0
    a, b = (
        _located([math.log(v) for v in values] if by_ratio else values, objective)
        for values in (own, other)
    )
    error = math.hypot(a.error, b.error)
    shares = ((one.error / error) ** 4 / one.freedom for one in (a, b))
    reach = Location(0.0, error, int(1 / sum(shares) + 1e-9)).reach(alpha) if error else 0.0
    if by_ratio:
        return gain_from_logs(a.middle - b.middle, reach, objective.sign)
    reference = b.middle if abs(b.middle) > b.reach(alpha) else 0.0
    return gain_from_difference(objective.sign * (a.middle - b.middle), reach, reference)


def trend_of(*sets: Sequence[float]) -> float:
    """By what share the times moved from a set's first run to its last, on average."""
    changes = [
        2
        * math.log(
            statistics.median(times[len(times) // 2 :])
            / statistics.median(times[: len(times) // 2])
        )
        for times in sets
        if len(times) >= _STRETCHES * _STRETCH_RUNS and min(times) > 0
    ]
    return abs(mean(changes)) if changes else 0.0


def widened(gain: Gain | None, share: float) -> Gain | None:
    return gain and gain._replace(low=gain.low - share, high=gain.high + share)


def _located(values: Sequence[float], objective: Objective) -> Location:
    """A machine that wandered during the runs may have wandered as far between the two sets."""
    found = location(values, robust=not objective.folds_by_mean)
    if not objective.uses_time or len(values) < _STRETCHES * _STRETCH_RUNS:
        return found
    ends = [len(values) * part // _STRETCHES for part in range(_STRETCHES + 1)]
    stretches = [values[first:last] for first, last in itertools.pairwise(ends)]
    within = mean([deviation(one) ** 2 / len(one) for one in stretches])
    wander = max(deviation([mean(one) for one in stretches]) ** 2 - within, 0.0)
    return found._replace(error=math.sqrt(found.error**2 + wander))
