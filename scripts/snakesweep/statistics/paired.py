"""Comparing two configs that ran side by side: the gain, its interval and the verdict."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.statistics import distributions
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.intervals import ALPHA, deviation

#: The share at each end that a trimmed mean leaves out.
_TRIM = 0.2

#: A config's value, and that of the one it is compared with.
Pairs = Sequence[tuple[float, float]]


class Location(NamedTuple):
    middle: float
    #: The standard error; infinite for a single value.
    error: float
    freedom: int

    def reach(self, alpha: float) -> float:
        return t_quantile(1 - alpha / 2, self.freedom) * self.error if self.error else 0.0


class Gain(NamedTuple):
    """Positive when better."""

    value: float
    low: float
    high: float
    #: A share of the other's value; else, where that may be zero, in the objective's units.
    relative: bool = True

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    @classmethod
    def of(cls, value: float, *ends: float, relative: bool = True) -> "Gain | None":
        """None unless all is finite."""
        known = all(map(math.isfinite, (value, *ends)))
        return cls(value + 0.0, min(ends) + 0.0, max(ends) + 0.0, relative) if known else None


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


def paired_gain(pairs: Pairs, objective: Objective, alpha: float = ALPHA) -> Gain | None:
    """None if the pairs cannot give an interval."""
    if len(pairs) < 2:
        return None
    sign, robust = objective.sign, not objective.folds_by_mean
    if objective.aggregate and (gain := _over_instances(pairs, objective, alpha)):
        return gain
    if robust and min(map(min, pairs)) > 0:
        logs = location([math.log(own) - math.log(other) for own, other in pairs], robust=True)
        return gain_from_logs(logs.middle, logs.reach(alpha), sign)
    if not robust and (gain := _ratio_of_means(pairs, sign, alpha)):
        return gain
    gap = location([sign * (own - other) for own, other in pairs], robust=robust)
    others = [other for _, other in pairs]
    reference = statistics.median(others) if min(others) * max(others) > 0 else 0.0
    return gain_from_difference(gap.middle, gap.reach(alpha), reference)


def _over_instances(pairs: Pairs, objective: Objective, alpha: float) -> Gain | None:
    """The gain in the aggregate, with the instances taken as a sample of others like them."""
    kind, sign = objective.aggregate or "mean", objective.sign
    own, other = ([pair[side] for pair in pairs] for side in (0, 1))
    if kind == "geomean" and min(*own, *other) > 0:
        logs = location([math.log(a) - math.log(b) for a, b in pairs], robust=False)
        return gain_from_logs(logs.middle, logs.reach(alpha), sign)
    if kind in ("median", "worst"):
        return _bootstrapped(own, other, kind, sign, alpha)
    if min(other) < 0 or sum(value > 0 for value in other) < 2:
        return None
    # The jackknife, with fewer degrees of freedom where a few large instances make up the mean.
    scale = mean(other) * len(other)
    shares, gaps = [b / scale for b in other], [sign * (a - b) / scale for a, b in pairs]
    gain = sum(gaps)
    left_out = [(gain - gap) / max(1 - s, 1e-12) for gap, s in zip(gaps, shares, strict=True)]
    error = deviation(left_out) * (len(pairs) - 1) / math.sqrt(len(pairs))
    freedom = min(max(round(1 / sum(share**2 for share in shares)), 2), len(pairs) - 1)
    return gain_from_difference(gain, Location(gain, error, freedom).reach(alpha), 1.0)


def _bootstrapped(
    own: list[float], other: list[float], kind: str, sign: int, alpha: float
) -> Gain | None:
    """SciPy's percentile bootstrap. Too few pairs for that leave the gain's sign open."""
    if not distributions.load():
        return None
    import numpy as np
    from scipy import stats

    pick: Any = np.median if kind == "median" else np.min if sign > 0 else np.max
    won, reference = sign * float(pick(own) - pick(other)), float(pick(other))
    found = stats.bootstrap(
        np.array([own, other], dtype=float),
        lambda a, b, axis: sign * (pick(a, axis=axis) - pick(b, axis=axis)),
        paired=True,
        n_resamples=min(max(200_000 // len(own), 400), 2_000),
        batch=200,
        confidence_level=1 - alpha / 2,
        method="percentile",
        rng=0,
    )
    ends = [won, *map(float, found.confidence_interval), *[0.0] * (2.0 ** -len(own) > alpha / 2)]
    scale = abs(reference) or 1.0
    return Gain.of(won / scale, *(end / scale for end in ends), relative=bool(reference))


def gain_from_logs(log_ratio: float, reach: float, sign: int) -> Gain | None:
    if abs(log_ratio) + reach > 700:
        return None
    return Gain.of(*(sign * math.expm1(log_ratio + side * reach) for side in (0, -1, 1)))


def gain_from_difference(won: float, reach: float, reference: float) -> Gain | None:
    scale = abs(reference) or 1.0
    return Gain.of(*((won + side * reach) / scale for side in (0, -1, 1)), relative=bool(reference))


def _ratio_of_means(pairs: Pairs, sign: int, alpha: float) -> Gain | None:
    """Fieller's interval. None if the other's mean may be zero."""
    scale = mean([other for _, other in pairs])
    if not scale:
        return None
    gaps = [sign * (own - other) / abs(scale) for own, other in pairs]
    others = [other / scale - 1 for _, other in pairs]
    gain, count = mean(gaps), len(pairs)
    rest = [gap - gain * (1 + other) for gap, other in zip(gaps, others, strict=True)]
    if not any(rest) and not any(others):
        return Gain.of(gain, gain)
    factor = t_quantile(1 - alpha / 2, count - 1) ** 2 / count / (count - 1)
    square = 1 - factor * sum(other * other for other in others)
    if not square > 0:
        return None
    shift = factor * sum(a * b for a, b in zip(rest, others, strict=True))
    root = math.sqrt(shift * shift + square * factor * sum(one * one for one in rest))
    return Gain.of(gain, gain - (shift + root) / square, gain - (shift - root) / square)


def gain_json(gain: Gain | None) -> dict[str, Any]:
    figures = gain[:3] if gain and gain.relative else (None, None, None)
    verdict = gain.verdict if gain else "unclear"
    return {**dict(zip(("gain", "low", "high"), figures, strict=True)), "verdict": verdict}
