"""Confidence intervals for a config's value."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.statistics.distributions import t_quantile

#: The chance that an interval misses the truth.
ALPHA = 0.05


class Interval(NamedTuple):
    low: float
    high: float


def interval_of(
    values: Sequence[float], objective: Objective, alpha: float = ALPHA
) -> Interval | None:
    """For the statistic that the objective folds these values to. None if they cannot give one."""
    if objective.folds_by_mean:
        return mean_interval(values, alpha)
    # Timed runs that follow each other share their luck, so they say less than their number.
    return median_interval(values, alpha / 4 if objective.uses_time else alpha)


def mean_interval(values: Sequence[float], alpha: float = ALPHA) -> Interval | None:
    """Student's, widened on the side of any skew by Hall's transformation."""
    count = len(values)
    if count < 2:
        return None
    middle, spread = mean(values), deviation(values)
    quantile = t_quantile(1 - alpha / 2, count - 1)
    if not 0 < spread < math.inf or math.isinf(quantile):
        return None if spread else Interval(middle, middle)
    skew = sum(((value - middle) / spread) ** 3 for value in values) / count
    bend = abs(skew) / (3 * math.sqrt(count))
    far = (1 - math.cbrt(1 - 3 * bend * (quantile + bend / 2))) / bend if bend > 1e-6 else quantile
    below, above = (quantile, far) if skew > 0 else (far, quantile)
    error = spread / math.sqrt(count)
    return finite(middle - below * error, middle + above * error)


def median_interval(values: Sequence[float], alpha: float = ALPHA) -> Interval | None:
    """Between order statistics, which holds for any noise. Too few values get Student's."""
    ordered, outside = sorted(values), _outside(len(values), alpha)
    if outside >= 0:
        return Interval(ordered[outside], ordered[-1 - outside])
    if len(ordered) < 2 or ordered[0] <= 0 or ordered[0] == ordered[-1]:
        return mean_interval(ordered, alpha)
    return _of_logs(ordered, alpha)


def rate_interval(events: int, trials: int, alpha: float = ALPHA) -> Interval:
    """Wilson's."""
    square = NormalDist().inv_cdf(1 - alpha / 2) ** 2
    middle = events + square / 2
    reach = math.sqrt(square * (events * (1 - events / trials) + square / 4))
    return Interval(*((middle + side * reach) / (trials + square) for side in (-1, 1)))


def _of_logs(values: Sequence[float], alpha: float) -> Interval | None:
    logs = mean_interval([math.log(value) for value in values], alpha)
    return logs and finite(*(math.exp(min(end, 709)) for end in logs))


def deviation(values: Sequence[float]) -> float:
    """The sample standard deviation, without overflow."""
    middle = mean(values)
    return math.hypot(*(value - middle for value in values)) / math.sqrt(len(values) - 1)


def finite(low: float, high: float) -> Interval | None:
    return Interval(low, high) if math.isfinite(low) and math.isfinite(high) else None


@lru_cache(maxsize=1024)
def _outside(count: int, alpha: float) -> int:
    """How many values at each end may lie outside the median's interval; -1 if not even none."""
    tail, ways, allowed = 0, 1, 2**count // round(2 / alpha)
    for below in range(count):
        tail += ways
        if tail > allowed:
            return below - 1
        ways = ways * (count - below) // (below + 1)
    return -1
