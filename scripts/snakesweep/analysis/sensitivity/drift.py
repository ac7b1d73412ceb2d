"""Whether results moved with the order of the runs, as when the machine's speed changes.

Runs that are close in time share their luck, so every test here is made on a few stretches of the
round, and not on single runs.
"""

import math
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.axes import Codes, Floats, Observations
from snakesweep.analysis.sensitivity.variance import Factor, fit_effects
from snakesweep.model.plan import Standing
from snakesweep.stats.distributions import f_tail, t_tail
from snakesweep.store.stored import RoundData

_STRETCHES = 8
#: The chance of a false alarm, for each way to test.
_ALPHA = 0.015
#: A smaller change is not worth a warning. A larger one, where the parameters can explain it too,
#: is taken to be theirs. Both are logarithms.
_SMALLEST, _LARGEST = 0.03, 0.5
#: Below this share of its variance left by the axes, the order cannot be told from them.
_SEPARABLE = 0.2
#: The axes that are allowed for have at most this many levels in all, and leave so many rows over.
_MOST_LEVELS, _LEAST_FREEDOM = 400, 3


class Drift(NamedTuple):
    detected: bool = False
    #: The logarithm of how much worse the last run was than the first would have been.
    slope: float | None = None
    #: The order follows a parameter, whose own effect would look the same.
    confounded: bool = False

    @property
    def change(self) -> float | None:
        return None if self.slope is None else math.expm1(min(self.slope, 99))


class _Trend(NamedTuple):
    slope: float
    error: float
    freedom: int

    def as_drift(self) -> Drift:
        chance = 2 * t_tail(abs(self.slope) / max(self.error, 1e-12), self.freedom)
        return Drift(chance < _ALPHA and abs(self.slope) >= _SMALLEST, self.slope)


class Timeline:
    """The search's trusted runs, each with its row, its loss and its place from 0 to 1."""

    def __init__(self, data: RoundData) -> None:
        instances: dict[str, int] = {}
        found = [
            (index, value, run.ended, run.rep, instances.setdefault(run.instance, len(instances)))
            for index, row in enumerate(data.rows.values())
            if row.estimate is not None
            for run in data.runs.get(row.id, ())
            if (value := run.measured(data.objective)) is not None
        ]
        rows, values, ends, self.reps, met = np.array(found, dtype=float).reshape(-1, 5).T
        self.rows = rows.astype(np.intp)
        self.usable = len(values) >= _STRETCHES and values.min() > 0 and not data.is_steady
        self.loss = -data.objective.sign * np.log(values) if self.usable else values
        if self.usable and data.objective.aggregate:
            # In a race, each instance is met at one time, and their effects hide any drift.
            self.usable = not any(
                map(data.is_partial, np.array(list(data.rows))[np.unique(self.rows)])
            )
            by_instance = Factor.of(met.astype(np.intp))
            self.loss = self.loss - by_instance.means(self.loss)[by_instance.codes]
        self.place = ends.argsort().argsort() / max(len(ends) - 1, 1)
        counts = np.maximum(np.bincount(self.rows, minlength=len(data.rows)), 1)
        #: For each row of the round, the mean place of its runs.
        self.row_place = np.bincount(self.rows, self.place, len(data.rows)) / counts


def find_drift(data: RoundData, evidence: Observations, timeline: Timeline) -> Drift:
    if not timeline.usable:
        return Drift()
    trends = [
        _within_configs(
            timeline, raced=any(r.standing is Standing.RACED for r in data.rows.values())
        )
    ]
    suspicion = Drift()
    measured = np.unique(timeline.rows)
    # An adaptive search gets better with time by design.
    is_planned = data.info.settings.get("search") != "adaptive"
    if len(measured) >= _STRETCHES and is_planned and evidence.values[measured].min() > 0:
        place = timeline.row_place[measured] - timeline.row_place[measured].mean()
        loss = -data.objective.sign * np.log(evidence.values[measured])
        loss -= loss.mean()
        factors = [Factor.of(axis.codes[measured] + 1) for axis in evidence.axes]
        chosen = _affordable(factors, loss)
        free = _left_by(chosen, place)
        follows = [
            factor
            for factor in factors
            if _follows(factor, place)
            and (2 * factor.size <= len(loss) or _is_sorted(factor, place))
        ]
        if free @ free > _SEPARABLE * (place @ place) and not follows:
            trends.append(_between(free, _left_by(chosen, loss), place))
        elif data.objective.uses_time:
            suspicion = _confounded(place, loss, chosen, follows)
    known = [trend for trend in trends if trend]
    if not known:
        return suspicion
    best = min(known, key=lambda trend: trend.error).as_drift()
    return (
        suspicion if suspicion.detected and not best.detected and _agree(best, suspicion) else best
    )


def order_may_explain(codes: Codes, values: Floats, place: Floats) -> bool:
    """Whether an axis's values ran one after another, and differ no more than the halves of each.

    A busy spell then looks like an effect. All three arrays have an entry for each row.
    """
    factor, place = Factor.of(codes), place - place.mean()
    if not _follows(factor, place) or np.bincount(factor.codes).min() < 2 or values.min() <= 0:
        return False
    is_late = place > factor.means(place)[factor.codes]
    halves = factor.crossed(Factor(is_late.astype(np.intp), 2))
    if halves.size < 2 * factor.size:
        return False
    early, late = halves.means(np.log(values)).reshape(-1, 2).T
    within = max(float(np.mean((early - late) ** 2)) / 2, 1e-24)
    between = float(np.var((early + late) / 2, ddof=1))
    is_small = np.ptp(early + late) / 2 < _LARGEST
    return bool(is_small) and f_tail(2 * between / within, factor.size - 1, factor.size) > 0.01


def _affordable(factors: list[Factor], y: Floats) -> list[Factor]:
    """The strongest axes that the rows can carry."""
    room = min(_MOST_LEVELS, len(y) - 1 - _LEAST_FREEDOM)
    varying = [factor for factor in factors if factor.size > 1]
    if sum(factor.size - 1 for factor in varying) > len(y):  # a saturated model shows nothing
        room = min(room, len(y) // 4)
    chosen = []
    for factor in sorted(varying, key=lambda one: -one.explained(y) / (one.size - 1)):
        if factor.size - 1 <= room:
            room -= factor.size - 1
            chosen.append(factor)
    return chosen


def _follows(factor: Factor, place: Floats) -> bool:
    return factor.size > 1 and factor.explained(place) > 0.7 * float(place @ place)


def _agree(measured: Drift, suspected: Drift) -> bool:
    return (measured.slope or 0) * (suspected.slope or 0) > (suspected.slope or 0) ** 2 / 2


def _is_sorted(factor: Factor, place: Floats) -> bool:
    """Whether the levels ran from the lowest to the highest, or the other way."""
    return bool(abs(np.corrcoef(factor.codes, place)[0, 1]) > 0.8)


def _within_configs(timeline: Timeline, raced: bool) -> _Trend | None:
    """From how each config's own repetitions differ, if those are far enough apart."""
    kept = timeline.reps > raced  # under racing, only a lucky first run has others after it
    if kept.sum() < 2 * _STRETCHES:
        return None
    configs = Factor.of(timeline.rows[kept])
    place, loss = (
        v - configs.means(v)[configs.codes] for v in (timeline.place[kept], timeline.loss[kept])
    )
    if place.std() < 0.05:
        return None
    loss = _clipped(loss, 4)
    slope = _slope(place, loss)
    pulls = np.bincount(_stretch(timeline.place[kept]), place * (loss - slope * place))
    error = math.sqrt(pulls @ pulls * _STRETCHES / (_STRETCHES - 2)) / (place @ place)
    return _Trend(slope, error, _STRETCHES - 2)


def _between(free: Floats, loss: Floats, place: Floats) -> _Trend:
    """From one config to the next. `free` is the part of `place` that no axis explains."""
    stretches = Factor.of(_stretch(place))
    x, y = stretches.means(free), stretches.means(_clipped(loss - np.median(loss), 4))
    x, y = x - x.mean(), y - y.mean()
    rest, freedom = y - (slope := _slope(x, y)) * x, stretches.size - 2
    return _Trend(slope, math.sqrt(rest @ rest / max(freedom, 1) / max(x @ x, 1e-12)), freedom)


def _confounded(place: Floats, loss: Floats, axes: list[Factor], follows: list[Factor]) -> Drift:
    """Drift, if a steady change explains the results as well as the axes do."""
    slope = _slope(place, loss)
    if abs(slope) > _LARGEST:
        return Drift()
    rest = loss - slope * place
    rest = _clipped(rest - np.median(rest), 4)
    rest -= rest.mean() + _slope(place, rest) * place
    total, count, trend = float(rest @ rest), len(loss), slope**2 * float(place @ place)

    def improves(explained: float, freedom: int, share: float, alpha: float) -> bool:
        """Real drift is no straight line, so a trifle more does not count, however sure."""
        left = count - freedom - 2
        ratio = explained / max(freedom, 1) / max(total - explained, 1e-24) * left
        return explained > share * trend and f_tail(ratio, freedom, left) < alpha

    for factor in follows:  # an axis's effect comes in steps, where drift goes on within a level
        steps = factor.means(place)[factor.codes]
        steps -= _slope(place, steps) * place
        rise = _slope(steps, rest)
        if rise * slope > 0 and improves(rise * float(steps @ rest), 1, 0.01, 0.04):
            return Drift()
    fit = fit_effects(axes, rest) if axes else None
    if fit and improves(fit.explained, fit.rank - 1, 0.15, 0.002):
        return Drift()
    return _between(place, loss, place).as_drift()._replace(confounded=True)


def _clipped(values: Floats, factor: float) -> Floats:
    """Outliers cut down to this multiple of the typical size."""
    bound = factor * np.median(np.abs(values))
    return np.asarray(np.clip(values, -bound, bound))


def _left_by(factors: list[Factor], values: Floats) -> Floats:
    if not factors:
        return values
    effects = zip(fit_effects(factors, values).effects, factors, strict=True)
    return np.asarray(values - sum(effect[factor.codes] for effect, factor in effects))


def _stretch(place: Floats) -> Codes:
    return place.argsort().argsort() * _STRETCHES // len(place)


def _slope(x: Floats, y: Floats) -> float:
    """For a centred `x`."""
    return float(x @ y / (x @ x)) if x @ x > 1e-24 else 0.0
