"""Each axis's effect on the mean, with the other axes and the strong pairs allowed for.

An axis that is merely tied to one that matters must not be credited with its effect, and an axis
can only be shown to be flat once the variance that the others explain is out of the way.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.axes import Floats
from snakesweep.analysis.sensitivity.variance import NEGLIGIBLE, Factor, Fit, LinearModel
from snakesweep.stats.distributions import f_tail

#: The chance of a false alarm that one test is allowed.
ALPHA = 0.005
#: The model has at most this many levels in all, and this many pairs.
_MODEL_LEVELS, _MODEL_PAIRS = 400, 8
_MIN_FREEDOM = 3


class Effect(NamedTuple):
    significant: bool = False
    #: The share of variance that is this axis's alone, and a bound that it is surely below.
    share: float = 0.0
    share_at_most: float = math.inf
    #: From its lowest level's effect to its highest's, and the bound on that.
    span: float = 0.0
    span_at_most: float = math.inf
    #: The largest share of a significant interaction that it is part of.
    in_company: float = 0.0


class Effects(NamedTuple):
    by_axis: list[Effect]
    #: The standard deviation of what is left unexplained.
    noise: float


class _Fitted:
    def __init__(self, terms: list[Factor], y: Floats) -> None:
        self.terms, self.model = terms, LinearModel(terms, y)
        self.fit = self.model.fit()
        #: The degrees of freedom and the variance of what is left.
        self.freedom = len(y) - self.fit.rank
        total = float(y @ y)
        self.variance = max(total - self.fit.explained, total * NEGLIGIBLE) / max(self.freedom, 1)

    def gain_over(self, smaller: Fit) -> tuple[float, int]:
        return max(self.fit.explained - smaller.explained, 0), self.fit.rank - smaller.rank

    def chance_of(self, squares: float, freedom: int) -> float:
        return f_tail(squares / freedom / self.variance, freedom, self.freedom) if freedom else 1.0


def estimate_effects(
    factors: Sequence[Factor], y: Floats, pairs: Sequence[tuple[int, int]], balanced: bool
) -> Effects:
    """`y` is centred, and `pairs` are the pairs to examine."""
    total = float(y @ y)
    chosen = affordable(factors, y)
    if not chosen:
        return Effects([Effect()] * len(factors), math.inf)
    if not total:
        return Effects([Effect(share_at_most=0.0, span_at_most=0.0)] * len(factors), 0.0)
    additive = _Fitted([factors[i] for i in chosen], y)
    full, strong = _with_pairs(additive, factors, y, [p for p in pairs if set(p) <= set(chosen)])

    effects = [Effect()] * len(factors)
    for place, index in enumerate(chosen):
        company = [squares / total for pair, squares in strong.items() if index in pair]
        # A pair's cells hold its axes' own effects too, so those are judged without the pairs.
        within = additive if company else full
        yardstick = full if balanced else within
        squares, freedom = within.gain_over(within.model.fit(without=place))
        span, doubt = float(np.ptp(within.fit.effects[place])), 2 * math.sqrt(yardstick.variance)
        if freedom < factors[index].size - 1:  # other axes can stand in for some of its levels
            doubt = math.inf
        effects[index] = Effect(
            significant=yardstick.chance_of(squares, freedom) < ALPHA,
            share=squares / total,
            share_at_most=(math.sqrt(squares) + doubt) ** 2 / total,
            span=span,
            span_at_most=span + doubt * math.sqrt(2 / np.bincount(factors[index].codes).min()),
            in_company=max(company, default=0.0),
        )
    return Effects(effects, math.sqrt(full.variance))


def affordable(factors: Sequence[Factor], y: Floats) -> list[int]:
    """The strongest axes that the rows can carry."""
    room = min(_MODEL_LEVELS, len(y) - 1 - _MIN_FREEDOM)
    varying = [i for i, factor in enumerate(factors) if factor.size > 1]
    if sum(factors[i].size - 1 for i in varying) > len(y):  # a saturated model would show nothing
        room = min(room, len(y) // 4)
    chosen = []
    for index in sorted(varying, key=lambda i: -factors[i].explained(y) / (factors[i].size - 1)):
        if factors[index].size - 1 <= room:
            room -= factors[index].size - 1
            chosen.append(index)
    return chosen


def _with_pairs(
    additive: _Fitted, factors: Sequence[Factor], y: Floats, pairs: Sequence[tuple[int, int]]
) -> tuple[_Fitted, dict[tuple[int, int], float]]:
    """The model with the significant interactions added, and their sums of squares.

    Two strong pairs would each pass for the other's noise. So the strongest are added first, and
    each is tested against what is left after the next few too.
    """
    fitted = zip(additive.fit.effects, additive.terms, strict=True)
    residual = y - sum(effect[term.codes] for effect, term in fitted)

    def strength(pair: tuple[int, int]) -> float:
        cells = factors[pair[0]].crossed(factors[pair[1]])
        return cells.explained(residual) / max(
            cells.size - sum(factors[i].size for i in pair) + 1, 1
        )

    best = current = additive
    gains: dict[tuple[int, int], tuple[float, int]] = {}
    strong: dict[tuple[int, int], float] = {}
    room = _MODEL_LEVELS
    for pair in sorted(pairs, key=strength, reverse=True)[:_MODEL_PAIRS]:
        cells = factors[pair[0]].crossed(factors[pair[1]])
        if cells.size > room or len(gains) - len(strong) > 2:
            continue
        larger = _Fitted([*current.terms, cells], y)
        if larger.freedom < _MIN_FREEDOM:
            continue
        gains[pair], current, room = larger.gain_over(current.fit), larger, room - cells.size
        significant = {
            tested: squares
            for tested, (squares, freedom) in gains.items()
            if current.chance_of(squares, freedom) < ALPHA / len(pairs)
        }
        if pair in significant:
            best, strong = current, significant
    return best, strong
