"""Comparing two configs whose runs do not pair up, or are too few to show their own noise."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.gain import Gain, gain_from_difference, gain_from_logs
from snakesweep.statistics.intervals import deviation
from snakesweep.statistics.noise import Noise

#: The share at each end that a trimmed mean leaves out.
_TRIM = 0.2
#: Timed runs are also looked at in this many stretches, if each then has this many.
_STRETCHES, _STRETCH_RUNS = 4, 2
#: The method is approximate, and a false alarm in CI costs more than a wider interval.
_CAUTION = 0.7


class Location(NamedTuple):
    middle: float
    #: The standard error; infinite for a single value.
    error: float
    freedom: int

    def reach(self, alpha: float) -> float:
        return t_quantile(1 - alpha / 2, self.freedom) * self.error if self.error else 0.0


def location(values: Sequence[float], *, robust: bool) -> Location:
    """The mean, or if `robust` the trimmed mean with Tukey and McLaughlin's standard error."""
    count = len(values)
    if count < 2:
        return Location(values[0], math.inf, 0)
    cut = int(_TRIM * count) if robust else 0
    kept = sorted(values)[cut : count - cut]
    spread = deviation([kept[0]] * cut + kept + [kept[-1]] * cut)
    error = spread * math.sqrt((count - 1) / (len(kept) * (len(kept) - 1)))
    return Location(mean(kept), error, len(kept) - 1)


def pooled_error(
    values: Sequence[float], figure: float, noise: Noise, objective: Objective
) -> float:
    """The standard error of `figure`, by the round's noise or that of `values`, if larger."""
    spread, count = noise.deviation, len(values)
    if noise.near and (objective.uses_time or abs(figure) > abs(noise.near)):
        spread *= abs(figure / noise.near)
    spread = max(spread, deviation(values) if count > 1 else 0.0)
    if objective.folds_by_mean or count == 1:
        return spread / math.sqrt(count)
    if not objective.is_time and objective.fold == "representative":
        return spread  # one repetition's score stands for all
    return spread * math.sqrt(math.pi / 2 / count)


def pooled_gain(
    values: Sequence[Sequence[float]],
    figures: tuple[float, float],
    noise: Noise,
    objective: Objective,
    alpha: float,
    drift: float,
) -> Gain | None:
    """Student's interval with the round's noise. That of a time is wider by the share `drift`."""
    (own, other), quantile = figures, t_quantile(1 - alpha / 2, noise.freedom)
    errors = [pooled_error(*side, noise, objective) for side in zip(values, figures, strict=True)]
    if not objective.uses_time or min(figures) <= 0:
        reach = quantile * math.hypot(*errors) if any(errors) else 0.0
        return gain_from_difference(objective.sign * (own - other), reach, other)
    reach = quantile * math.hypot(errors[0] / own, errors[1] / other)
    return gain_from_logs(math.log(own / other), reach + drift, objective.sign)


def unpaired_gain(
    own: Sequence[float],
    other: Sequence[float],
    figures: tuple[float, float],
    objective: Objective,
    alpha: float,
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
        return gain_from_logs(math.log(figures[0] / figures[1]), reach, objective.sign)
    reference = figures[1] if abs(b.middle) > b.reach(alpha) else 0.0
    return gain_from_difference(objective.sign * (figures[0] - figures[1]), reach, reference)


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
