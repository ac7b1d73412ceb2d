"""Ranking the finalists of a confirmation, by their fresh runs and what the search saw."""

import math
import operator
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.paired import location
from snakesweep.statistics.summary import Summary

#: How sure one look at the runs must make us that a finalist is worse.
_CONFIDENCE = 0.999
#: Finalists that are surely within this share of each other are not worth telling apart.
_INDIFFERENCE = 0.005


class Ranking(NamedTuple):
    #: Best first.
    order: list[str]
    worse: list[str]
    #: The others are all so close to the first that the choice does not matter.
    settled: bool


def rank_finalists(
    fresh: Mapping[str, Sequence[float]], rows: Mapping[str, Summary], objective: Objective
) -> Ranking:
    """`fresh` holds each finalist's value in each block, the leader so far first."""
    searched = {name: rows[name].estimate if name in rows else None for name in fresh}
    everything = [*(v for values in fresh.values() for v in values), *searched.values()]
    known = [value for value in everything if value is not None]
    by_ratio = not objective.folds_by_mean and min(known) > 0
    robust = not objective.folds_by_mean and objective.aggregate in (None, "median")
    scale = statistics.median(map(abs, known)) or 1.0

    def loss(value: float) -> float:
        return -objective.sign * (math.log(value) if by_ratio else _bounded(value / scale))

    losses = {name: [loss(value) for value in values] for name, values in fresh.items()}
    leader, *others = fresh
    first = losses[leader]
    gaps = {
        name: location([v - w for v, w in zip(losses[name], first, strict=True)], robust=robust)
        for name in others
    }
    variance = mean([gap.error**2 for gap in gaps.values()]) if len(first) > 1 else math.inf
    behind = {leader: 0.0} | {name: gap.middle for name, gap in gaps.items()}
    if robust and len(fresh) > 2:  # against the block's middle, so that no outlier taints the rest
        middles = [statistics.median(block) for block in zip(*losses.values(), strict=True)]
        behind = {name: _middle(list(map(operator.sub, losses[name], middles))) for name in fresh}
    weight = 0.0
    if 0 < variance < math.inf and None not in searched.values():
        earlier = {name: loss(searched[name] or 0) - loss(searched[leader] or 0) for name in fresh}
        # The search's runs count for less, the more they disagree with the fresh ones.
        expected = variance * len(first) / min(rows[name].runs_done for name in fresh)
        seen = 2 * statistics.variance(earlier[name] - behind[name] for name in fresh) - variance
        weight = variance / (variance + max(expected, seen))
        behind = {name: weight * earlier[name] + (1 - weight) * behind[name] for name in fresh}
    order = sorted(fresh, key=behind.__getitem__)
    freedom = min(gap.freedom for gap in gaps.values()) * min(len(others), 3)

    def reach(name: str) -> float:
        own = max((gaps[one].error ** 2 for one in (name, order[0]) if one in gaps), default=0)
        error = math.sqrt((1 - weight) * max(variance, (variance + own) / 2))
        return t_quantile(_CONFIDENCE, freedom) * error if error else 0.0

    worse = [name for name in order[1:] if behind[name] - behind[order[0]] > reach(name)]
    close = (reach(name) < _INDIFFERENCE for name in order[1:] if name not in worse)
    return Ranking(order, worse, len(first) > 3 and all(close))


def _middle(values: Sequence[float]) -> float:
    return location(values, robust=True).middle if len(values) > 4 else statistics.median(values)


def _bounded(value: float) -> float:
    return min(max(value, -1e99), 1e99)
