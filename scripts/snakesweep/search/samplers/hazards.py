"""The values of a parameter with which nearly all configs have failed, or given wrong answers.

The models take a failure for a poor result, which is too mild where it is also the quickest way.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from snakesweep.model.space.parameter import INACTIVE, Floats, Parameter
from snakesweep.model.space.space import Space
from snakesweep.search.samplers.features import is_ordered, to_unit
from snakesweep.search.samplers.outcomes import Outcomes

Flags = NDArray[np.bool_]

#: A hazard has at least this share of failures. It explains them better than chance by this
#: logarithm of a likelihood ratio, and more if there are many parameters.
_FAILING, _EVIDENCE = 0.85, 4.0
_MOST_HAZARDS = 4


class Hazard(NamedTuple):
    axis: int
    parameter: Parameter
    #: The ends of the range to avoid, on the scale of `_places`.
    low: float
    high: float
    #: In their place: the one code that works, as when a program takes only its default.
    only: float | None = None

    def holds(self, points: Floats) -> Flags:
        if self.only is not None:
            return np.asarray(points[:, self.axis] != self.only)
        places = _places(self.parameter, points[:, self.axis])
        return (self.low <= places) & (places <= self.high)


def find_hazards(space: Space, known: Outcomes, untested: Flags) -> list[Hazard]:
    """The success of an `untested` config is no evidence."""
    failed = np.isnan(known.losses).astype(float)
    worked = (np.isfinite(known.losses) & ~untested).astype(float)
    hazards: list[Hazard] = []
    while len(hazards) < _MOST_HAZARDS and failed.sum() > 1:
        evidence, hazard = max(
            (
                kind(axis, parameter, known.points[:, axis], failed, worked)
                for axis, parameter in enumerate(space.parameters)
                for kind in (_likeliest, _all_but_one)
            ),
            key=lambda found: found[0],
        )
        if evidence < _EVIDENCE + math.log(len(space.parameters)):
            break
        hazards.append(hazard)
        is_outside = ~hazard.holds(known.points)
        failed, worked = failed * is_outside, worked * is_outside
    return hazards


def _likeliest(
    axis: int, parameter: Parameter, codes: Floats, failed: Floats, worked: Floats
) -> tuple[float, Hazard]:
    """Of one choice, or of all numbers above or below a threshold; with its evidence."""
    values, groups = np.unique(_places(parameter, codes), return_inverse=True)
    counts = np.array([np.bincount(groups, failed), np.bincount(groups, worked)], dtype=float)
    lows = highs = values
    if is_ordered(parameter):
        middles = np.r_[(values[1:] + values[:-1]) / 2, np.inf]
        ends = np.full(len(values), np.inf)
        below = np.cumsum(counts * (values > INACTIVE), axis=1)
        counts = np.c_[below, below[:, -1:] - below]
        lows, highs = np.r_[np.zeros(len(values)), np.maximum(middles, 0)], np.r_[middles, ends]
    totals = np.array([[failed.sum()], [worked.sum()]])
    evidence = _fit(counts) + _fit(np.maximum(totals - counts, 0)) - _fit(totals)
    evidence[(counts[0] < _FAILING * counts.sum(axis=0)) | (lows == INACTIVE)] = 0
    best = int(evidence.argmax())
    return float(evidence[best]), Hazard(axis, parameter, lows[best], highs[best])


def _all_but_one(
    axis: int, parameter: Parameter, codes: Floats, failed: Floats, worked: Floats
) -> tuple[float, Hazard]:
    """The same for all values but that of the first config which worked."""
    only = float(codes[worked.argmax()])
    is_other = codes != only
    counts = np.array([[failed @ is_other], [worked @ is_other]])
    totals = np.array([[failed.sum()], [worked.sum()]])
    is_hazard = not counts[1, 0] and not parameter.when
    evidence = _fit(totals - counts) - _fit(totals) if is_hazard else np.zeros(1)
    return float(evidence[0]), Hazard(axis, parameter, only, only, only)


def _fit(counts: Floats) -> Floats:
    """The log-likelihood of these failures and successes, at their own rate."""
    return np.asarray(xlogy(counts, counts / (counts.sum(axis=0) + 1e-300)).sum(axis=0))


def _places(parameter: Parameter, codes: Floats) -> Floats:
    if not is_ordered(parameter):
        return codes
    return np.where(codes == INACTIVE, INACTIVE, to_unit(parameter, codes))
