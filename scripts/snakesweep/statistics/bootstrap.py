"""The interval of a gain between two configs that ran in the same blocks.

It is Rubin's Bayesian bootstrap: the two figures are worked out many times, each time with random
weights on the blocks. A sample may lack the rare case that matters, so each end of the interval is
taken with an imagined block added that speaks against it: one as far out as the farthest seen, and
one with a failure if either config has ever failed. Student's factor allows for few blocks.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.records.objective import Objective
from snakesweep.statistics.distributions import t_quantile
from snakesweep.statistics.gain import Gain

Floats = NDArray[np.float64]
#: A config's value, and that of the one it is compared with.
Pairs = Sequence[tuple[float, float]]
#: The weight of an imagined block, where a real one has 1: Jeffreys' prior.
_IMAGINED = 0.5
#: The draws that are made: as many as give this many weights, within these bounds.
_WEIGHTS, _FEWEST_DRAWS, _MOST_DRAWS = 200_000, 80, 600
#: The quantiles that are read from the draws, and the normal one that they correspond to.
_TAIL, _NORMAL = 0.025, 1.96


class Doubt(NamedTuple):
    """What is known from other runs than the ones compared."""

    #: For each of the two, how much an imagined failure of it counts, from 0 to 1.
    failure: tuple[float, float] = (0.0, 0.0)
    #: The least step between two values, if values are known to tie by chance.
    step: float = 0.0


def on_these(
    cells: Sequence[Pairs],
    objective: Objective,
    figures: tuple[float, float],
    doubt: Doubt,
    alpha: float,
) -> Gain | None:
    """Only the runs' noise is in doubt. `cells` has two or more pairs for each instance."""
    count, width = len(cells), max(map(len, cells))
    values, is_real = np.zeros((2, count, width)), np.zeros((count, width), dtype=bool)
    for place, pairs in enumerate(cells):
        values[:, place, : len(pairs)], is_real[place, : len(pairs)] = np.transpose(pairs), True
    rng, draws = np.random.default_rng(0), _draws(is_real.size)
    weights = np.zeros((draws, count, width + 2))
    weights[:, :, :width] = rng.standard_exponential((draws, count, width)) * is_real
    lucky = rng.integers(count, size=draws)
    weights[np.arange(draws), lucky, width:] = rng.gamma(_IMAGINED, size=(draws, 2))
    with np.errstate(all="ignore"):
        usual = _fold(values, is_real * 1.0, objective)
        sizes = np.abs(usual).mean(axis=0)
        sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
        succeeded = is_real & (values != objective.penalty).all(axis=0)
        typical = _fold(values, succeeded + 1e-9 * is_real, objective)
        gaps = np.subtract(*(values - typical[..., None])) / sizes[:, None]
        far = np.maximum(np.abs(gaps[succeeded]).max(initial=0) * sizes, doubt.step)
        repeats = is_real.sum(axis=1)
        # Random weights on a few values vary a mean less than a new sample would.
        spread = np.sqrt((repeats + 1) / (repeats - 1)) if objective.folds_runs_by_mean else 1.0
        ends = []
        for raised, failing in _against(objective):
            imagined, scaled = np.repeat(typical[..., None], 2, axis=2), weights.copy()
            imagined[raised, :, 0] += far
            imagined[failing, :, 1] = objective.penalty or 0.0
            scaled[:, :, -1] *= doubt.failure[failing]
            drawn = _fold(np.concatenate([values, imagined], axis=2)[:, None], scaled, objective)
            drawn = _stretched(usual[:, None], drawn, spread)
            ends.append(
                _weighted(objective.aggregate or "mean", drawn, np.ones(count), objective.sign)
            )
    shares = _effective(sizes) if objective.aggregate == "mean" else count
    return _gain(figures, ends, objective.sign, shares * (repeats.mean() - 1), alpha)


def on_others(
    pairs: Pairs, objective: Objective, figures: tuple[float, float], doubt: Doubt, alpha: float
) -> Gain | None:
    """The instances are a sample of others like them. `pairs` has one for each, and two or more."""
    values, kind, count = np.transpose(pairs), objective.aggregate or "mean", len(pairs)
    rng, draws = np.random.default_rng(0), _draws(count)
    weights = np.c_[rng.standard_exponential((draws, count)), rng.gamma(_IMAGINED, size=(draws, 2))]
    succeeded = values[:, (values != objective.penalty).all(axis=0)]
    succeeded = succeeded if succeeded.size else values
    with np.errstate(all="ignore"):
        typical = _weighted(kind, succeeded, np.ones(succeeded.shape[1]), objective.sign)
        if kind != "mean" and succeeded.min() > 0:
            far = typical * np.expm1(
                np.abs(np.subtract(*np.log(succeeded / typical[:, None]))).max()
            )
        else:
            ratio = typical[0] / typical[1] if succeeded.min() >= 0 and typical.min() > 0 else 1.0
            gaps = succeeded[0] - ratio * succeeded[1]
            far = np.abs(gaps - gaps.mean()).max() / np.array([1, ratio])
        ends = []
        for raised, failing in _against(objective):
            imagined, scaled = np.repeat(typical[:, None], 2, axis=1), weights.copy()
            imagined[raised, 0] += max(far[raised], doubt.step)
            imagined[failing, 1] = objective.penalty or 0.0
            scaled[:, -1] *= doubt.failure[failing]
            if kind == "geomean" and objective.penalty == 0 and doubt.failure[failing] < 1:
                scaled[:, -1] = 0  # however light, it would make a figure of zero
            if kind == "worst":  # weights do not move it, so instances are left out instead
                scaled = scaled * (scaled >= np.minimum(0.5, scaled.max(axis=1, keepdims=True)))
            ends.append(_weighted(kind, np.c_[values, imagined][:, None], scaled, objective.sign))
    freedom = min(count - 1, 3 * _effective(np.abs(succeeded[1])) if kind == "mean" else count)
    return _gain(figures, ends, objective.sign, freedom, alpha)


def _draws(weights_each: int) -> int:
    return min(max(_WEIGHTS // weights_each, _FEWEST_DRAWS), _MOST_DRAWS)


def _against(objective: Objective) -> list[tuple[int, int]]:
    """For the low end and the high one: the side whose value is raised, and the one that fails."""
    return [(int(objective.sign > 0), 0), (int(objective.sign < 0), 1)]


def _effective(sizes: Floats) -> float:
    """How many instances of one size these are worth in a mean."""
    shares = sizes / (sizes.max() or 1.0)
    return float(shares.sum() ** 2 / (shares @ shares)) if shares.any() else len(sizes)


def _stretched(usual: Floats, drawn: Floats, factor: Floats | float) -> Floats:
    """By ratio where values are positive, so that they stay so."""
    by_ratio = usual * (drawn / usual) ** factor
    return np.where(
        (usual > 0) & (drawn > 0) & (drawn < usual), by_ratio, usual + (drawn - usual) * factor
    )


def _fold(values: Floats, weights: Floats, objective: Objective) -> Floats:
    """As `fold_instance` does, along the last axis."""
    if objective.folds_runs_by_mean:
        return _weighted("mean", values, weights, 1)
    if objective.penalty is None:
        return _weighted("median", values, weights, 1)
    failed = values == objective.penalty
    share = _weighted("mean", failed * 1.0, weights, 1)
    middle = _weighted("median", values, weights * np.where(failed, 1e-9, 1.0), 1)
    return (1 - share) * middle + share * objective.penalty


def _weighted(kind: str, values: Floats, weights: Floats, sign: int) -> Floats:
    """An aggregate along the last axis. A value with no weight is left out."""
    weights = weights / weights.sum(axis=-1, keepdims=True)
    if kind == "mean":
        return np.asarray((weights * values).sum(axis=-1))
    if kind == "geomean":
        return np.asarray(np.exp(np.where(weights > 0, weights * np.log(values), 0).sum(axis=-1)))
    if kind == "worst":
        return np.asarray(-sign * np.where(weights > 0, -sign * values, -np.inf).max(axis=-1))
    order, shape = np.argsort(values, axis=-1), np.broadcast_shapes(values.shape, weights.shape)
    below = np.take_along_axis(np.broadcast_to(weights, shape), order, axis=-1).cumsum(axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    low, high = (
        np.take_along_axis(ordered, (below < half).sum(axis=-1, keepdims=True), axis=-1)[..., 0]
        for half in (0.5 - 1e-9, 0.5 + 1e-9)
    )
    return low / 2 + high / 2


def _gain(
    figures: tuple[float, float], ends: list[Floats], sign: int, freedom: float, alpha: float
) -> Gain | None:
    """`ends` holds the two sides' draws for the low end, and those for the high one."""
    own, other = figures
    if not all(np.isfinite(drawn).all() for drawn in ends):
        return None
    factor = t_quantile(1 - alpha / 2, max(freedom, 1)) / _NORMAL
    tails = (_TAIL, 1 - _TAIL)
    if min(own, other) > 0 and all(drawn.min() > 0 for drawn in ends):
        middle = sign * (math.log(own) - math.log(other))
        logs = (
            np.quantile(sign * np.subtract(*np.log(d)), q) for d, q in zip(ends, tails, strict=True)
        )
        reached = (sign * (middle + (end - middle) * factor) for end in logs)
        return Gain.of(
            sign * (own / other - 1), *(sign * math.expm1(min(end, 30)) for end in reached)
        )
    relative = bool(other) and all(np.mean(drawn[1] * np.sign(other) < 0) < _TAIL for drawn in ends)
    scale, found = abs(other) if relative else 1.0, []
    middle = sign * (own - other) / scale
    for (a, b), tail in zip(ends, tails, strict=True):
        scales = np.where(b * np.sign(other) > 0, np.abs(b), scale) if relative else scale
        found.append(middle + (float(np.quantile(sign * (a - b) / scales, tail)) - middle) * factor)
    if relative and min(own, other) >= 0 and all(drawn.min() >= 0 for drawn in ends):
        found = [max(end, -1.0) if sign > 0 else min(end, 1.0) for end in found]
    return Gain.of(middle, *found, relative=relative)
