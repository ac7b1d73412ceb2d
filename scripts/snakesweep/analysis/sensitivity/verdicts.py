"""`matters`, `interacts`, `flat` or `unknown`. docs/sensitivity.md gives the rules in words."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from snakesweep.analysis.sensitivity.axes import Axis, Floats, Observations
from snakesweep.analysis.sensitivity.effects import ALPHA, Effect, estimate_effects
from snakesweep.analysis.sensitivity.variance import Factor, association
from snakesweep.model.objective import Objective

#: An effect counts from this share of the variance, or this change in the objective.
_SHARE, _CHANGE = 0.01, 0.05
#: `flat` needs the share to be surely below this, or the change surely below `_FLAT_CHANGE`.
FLAT_SHARE, _FLAT_CHANGE = 0.05, 0.02
_FAILURE_SPREAD = 0.1
_ROWS_PER_LEVEL = 3


class Verdict(NamedTuple):
    word: str
    #: For `matters`: whether it moves the `mean`, the `best` or the `failures`.
    moves: str = ""


def judge(
    evidence: Observations,
    factors: Sequence[Factor],
    objective: Objective,
    pairs: Sequence[tuple[int, int]] | None,
    tied: Collection[int],
    balanced: bool,
) -> list[Verdict]:
    """`factors` are the axes over the usable rows. With `pairs` None, none is examined."""
    values = evidence.values[evidence.usable]
    # Every verdict rests on a test, if only on the one for axes that are tied to each other.
    if not len(values):
        return [Verdict("unknown")] * len(factors)
    # Times multiply, so they are judged by their logarithm. Either way, a difference in `loss`
    # is a relative change.
    by_ratio = objective.uses_time and values.min() > 0
    scale = np.median(np.abs(values)) or np.abs(values).max() or 1.0
    loss = -objective.sign * (np.log(values) if by_ratio else np.clip(values / scale, -1e99, 1e99))
    loss = loss - loss.mean() if np.ptp(loss) else np.zeros(len(loss))
    effects = estimate_effects(factors, loss, pairs or [], balanced)
    # Without the pairs, a large unexplained part may be an interaction.
    may_hide = pairs is None and len(factors) > 1 and effects.noise**2 > 0.02 * loss.var()
    verdicts = []
    for index, (axis, factor) in enumerate(zip(evidence.axes, factors, strict=True)):
        best = _best_moves(factor, loss, effects.noise, balanced)
        failures = _failures_move(axis, evidence)
        if index in tied:  # either may be the other axis's doing
            best, failures = (None if moves else moves for moves in (best, failures))
        counts = np.bincount(axis.codes[evidence.usable], minlength=len(axis.levels))
        covered = counts.min() >= _ROWS_PER_LEVEL and not may_hide
        verdicts.append(_verdict(effects.by_axis[index], best, failures, covered))
    return verdicts


def _verdict(effect: Effect, best: bool | None, failures: bool | None, covered: bool) -> Verdict:
    if effect.significant and effect.share >= _SHARE:
        return Verdict("matters", "mean")
    if failures:
        return Verdict("matters", "failures")
    if effect.in_company >= _SHARE:
        return Verdict("interacts")
    if best:
        return Verdict("matters", "best")
    if effect.significant and effect.span >= _CHANGE:
        return Verdict("matters", "mean")
    steady = effect.share_at_most < FLAT_SHARE or effect.span_at_most < _FLAT_CHANGE
    if covered and steady and best is False and failures is False:
        return Verdict("flat")
    return Verdict("unknown")


def _best_moves(factor: Factor, loss: Floats, noise: float, balanced: bool) -> bool | None:
    """Whether some level cannot reach the best value. None if the rows do not tell."""
    bests = np.full(factor.size, np.inf)
    np.minimum.at(bests, factor.codes, loss)
    laggard, gap = int(bests.argmax()), float(np.ptp(bests))
    prize = float(np.median(loss) - loss.min())
    if gap <= min(_CHANGE, 0.1 * prize) + 1e-12:
        return False
    # How likely is it that so many of the top rows all miss this level by chance?
    ahead = int((loss < bests[laggard]).sum())
    if factor.size * (1 - np.mean(factor.codes == laggard)) ** ahead < ALPHA:
        return True
    # Off a complete grid, the other axes' luck of the draw moves a level's best too.
    luck = max(4 * noise if np.isfinite(noise) else 0, 0 if balanced else 0.5 * prize)
    return False if gap <= (min(luck, 1.5 * _CHANGE) if balanced else luck) else None


def _failures_move(axis: Axis, evidence: Observations) -> bool | None:
    levels, failed = Factor.of(axis.codes), ~evidence.usable
    spread = np.ptp(levels.means(failed.astype(float)))
    if spread < _FAILURE_SPREAD:
        return False
    if failed.sum() >= 3 and association(levels, Factor.of(failed.astype(np.intp)))[1] < ALPHA:
        return True
    return False if spread < 2 * _FAILURE_SPREAD else None
