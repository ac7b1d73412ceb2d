"""The one method behind every claim: from paired values to an interval that holds at every look.

An estimate and its standard error are worked out as usual. In place of Student's quantile comes
that of the anytime t-test (Wang and Ramdas), so that the chance that any of a growing sample's
intervals misses the truth is at most `alpha`. Stopping, going on and resuming then need no care.
That holds as far as the noise is normal. `claims/tails.py` guards against rare bad runs.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from snakesweep.model.numbers import clamped
from snakesweep.model.objective import Objective
from snakesweep.stats.fold import aggregate, fold_values

Floats = NDArray[np.float64]
#: For each instance, the values of two configs in each block that both have run.
Cells = Sequence[Sequence[tuple[float, float]]]

#: The chance that an interval misses the truth.
ALPHA = 0.05
#: The test bets equally on effects of about these sizes, in standard deviations of one block. The
#: first shows a small gain in the fewest blocks, and the last an exact program's in three.
_EFFECTS = (0.4, 2.0, 10.0)
#: Where repetitions fold by their median, a block counts as at most this many typical gaps from
#: the middle. The typical gap is this quantile of them all.
_CLIP, _TYPICAL = 1.6, 0.7
#: An instance's own noise is mixed with this many repetitions' worth of that of all instances.
_BORROWED = 2
#: An estimate is planned to be this many standard errors clear, so that nine in ten are shown.
_SPARE_ERRORS = 1.3
#: Errors come from this many random draws, or from fewer if they would hold more values than this.
_DRAWS, _FEWEST_DRAWS, _DRAWN_VALUES = 200, 30, 100_000


class Difference(NamedTuple):
    """One config's figure less the other's; or with `by_ratio`, the logarithm of their ratio."""

    low: float
    high: float
    #: The standard error of the estimate.
    error: float
    by_ratio: bool


@functools.lru_cache(maxsize=4096)
def critical_value(freedom: int, alpha: float) -> float:
    """The t at which the test's e-value reaches 1 / alpha. Infinite if none does."""
    count = freedom + 1

    def e_value(share: float) -> float:
        """`share` is t² / (t² + freedom)."""
        weights = (count * effect**2 for effect in _EFFECTS)
        logs = (-math.log1p(w) / 2 - count / 2 * math.log1p(-share * w / (1 + w)) for w in weights)
        return sum(math.exp(min(one, 700)) for one in logs) / len(_EFFECTS)

    if freedom < 1 or e_value(1.0) <= 1 / alpha:
        return math.inf
    low, high = 0.0, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if e_value(middle) < 1 / alpha else (low, middle)
    return math.sqrt(freedom * low / (1 - low))


def figures_of(cells: Cells, objective: Objective) -> tuple[float, float]:
    """The two configs' figures: repetitions folded, and then instances aggregated."""
    own, other = (
        aggregate(
            objective.aggregate or "mean",
            [fold_values([pair[side] for pair in pairs], objective) for pairs in cells],
            objective.sign,
        )
        for side in (0, 1)
    )
    return own, other


def difference(
    cells: Cells, objective: Objective, alpha: float, listed: float, unseen: float = 0.0
) -> Difference | None:
    """None if the values give no interval.

    `listed` is how many instances the claim is about: infinite for new ones. `unseen` is how far
    off a run may be that the sample happens to lack, as when all its values tie.
    """
    if sum(map(len, cells)) < 2:
        return None
    with np.errstate(all="ignore"):
        sample = _Sample(cells, objective, alpha, unseen)
        found = []
        if len(cells) >= listed:
            found.append(sample.by_noise())
        if len(cells) > 1 and (objective.aggregate != "worst" or math.isinf(listed)):
            found.append(sample.by_instances())
    finite = (one for one in found if math.isfinite(one.high - one.low))
    return min(finite, key=lambda one: one.high - one.low, default=None)


class _Sample:
    """Each instance's two folded values, and what is left over in each block."""

    def __init__(self, cells: Cells, objective: Objective, alpha: float, unseen: float) -> None:
        self._kind, self._sign = objective.aggregate or "mean", objective.sign
        self._alpha, self._unseen = alpha, unseen
        self._counts = np.array([len(pairs) for pairs in cells])
        self._freedom = int((self._counts - 1).sum())
        self._instance = np.repeat(np.arange(len(cells)), self._counts)
        values = np.array([pair for pairs in cells for pair in pairs], dtype=float).T
        self._by_ratio = bool(values.min() > 0)
        # A failure counts by its share under any fold, and then outweighs all else.
        if objective.folds_runs_by_mean or (values == objective.penalty).any():
            self._folded = np.array([self._means(side) for side in values])
            usual = self._folded[:, self._instance]
            self._deviations = values / usual - 1 if self._by_ratio else values - usual
            self._residuals = self._deviations[0] - self._deviations[1]
        else:  # the gap within a block is left alone by a slow spell that hits both runs
            own, other = self._scaled(values)
            gaps, self._residuals = self._winsorised(own - other)
            middles, deviations = self._winsorised(other)
            self._deviations = np.array([self._winsorised(own)[1], deviations])
            self._folded = self._unscaled(np.array([middles + gaps, middles]))
        self._centre = float(self._compared(self._folded))
        self._draws = clamped(_DRAWN_VALUES // len(cells), _FEWEST_DRAWS, _DRAWS)

    def by_noise(self) -> Difference:
        """Where every instance has run, so that only the noise of runs is in doubt."""
        errors = self._errors(self._residuals)
        if len(errors) == 1:
            return self._around(float(errors[0]), self._freedom)
        squares = (self._deviations**2).sum(axis=1)
        shares = np.sqrt(squares / (squares.sum() or 1.0))[:, None, None]
        noise = np.random.default_rng(0).standard_normal((2, self._draws // 2, len(errors)))
        noise = np.concatenate([noise, -noise], axis=1) * errors * shares
        drawn = self._compared(self._unscaled(self._scaled(self._folded)[:, None] + noise))
        # Noise also pushes a worst case or a median to one side, as it does again in these draws.
        bias = float(drawn.mean()) - self._centre
        return self._around(float(drawn.std()), self._freedom, bias)

    def by_instances(self) -> Difference:
        """Where the instances are a sample of others like them."""
        count = len(self._counts)
        picked = np.random.default_rng(0).integers(count, size=(self._draws, count))
        drawn = self._compared(self._folded[:, picked])
        return self._around(float(drawn.std()) * math.sqrt(count / (count - 1)), count - 1)

    def _around(self, error: float, freedom: int, bias: float = 0.0) -> Difference:
        """The interval spans the estimate with and without its bias."""
        critical = critical_value(freedom, self._alpha)
        # One run that is `unseen` away would move the figure by that over their number.
        lacking = critical * self._unseen / (freedom + 1)
        if self._by_ratio:
            lacking = math.log1p(lacking / self._aggregated(self._folded)[0])
        reach = math.hypot(critical * error, lacking)
        low, high = sorted((self._centre, self._centre - bias))
        return Difference(low - reach, high + reach, error, self._by_ratio)

    def _errors(self, residuals: Floats) -> Floats:
        """The standard error on each instance."""
        counts, squares = self._counts, np.bincount(self._instance, residuals**2)
        pooled = squares.sum() / max(self._freedom, 1)
        return np.asarray(
            np.sqrt((squares + _BORROWED * pooled) / (counts - 1 + _BORROWED) / counts)
        )

    def _winsorised(self, values: Floats) -> tuple[Floats, Floats]:
        """Each instance's mean once far values are clipped, and the residuals that go with it."""
        middles = self._medians(values)
        away = values - middles[self._instance]
        has_middle = self._counts[self._instance] > 2
        typical = np.quantile(np.abs(away[has_middle]), _TYPICAL) if has_middle.any() else 0.0
        clipped = np.clip(away, -_CLIP * typical, _CLIP * typical) if typical else away
        shifts = self._means(clipped)
        # As for a winsorised standard error, they are divided by the share that was not clipped.
        return middles + shifts, (clipped - shifts[self._instance]) / (clipped == away).mean()

    def _scaled(self, values: Floats) -> Floats:
        return np.log(values) if self._by_ratio else values

    def _unscaled(self, values: Floats) -> Floats:
        return np.exp(values) if self._by_ratio else values

    def _means(self, values: Floats) -> Floats:
        """By instance. Equal values give just that value, so that their residuals are zero."""
        anchors = values[np.cumsum(self._counts) - 1]
        away = np.bincount(self._instance, values - anchors[self._instance])
        return np.asarray(anchors + away / self._counts)

    def _medians(self, values: Floats) -> Floats:
        ordered = values[np.lexsort((values, self._instance))]
        starts = np.cumsum(self._counts) - self._counts
        low, high = starts + (self._counts - 1) // 2, starts + self._counts // 2
        return np.asarray(ordered[low] / 2 + ordered[high] / 2)

    def _aggregated(self, folded: Floats) -> Floats:
        """Along the last axis."""
        if self._kind == "geomean":
            return np.asarray(np.exp(np.log(folded).mean(axis=-1)))
        if self._kind == "median":
            return np.asarray(np.median(folded, axis=-1))
        if self._kind == "worst":
            return np.asarray(folded.min(axis=-1) if self._sign > 0 else folded.max(axis=-1))
        return np.asarray(folded.mean(axis=-1))

    def _compared(self, folded: Floats) -> Floats:
        own, other = self._aggregated(folded)
        return np.asarray(np.log(own / other) if self._by_ratio else own - other)


def deviations_to_show(runs: int) -> float:
    """How many standard deviations of one run a difference needs, for so many runs to show it."""
    return (critical_value(runs - 1, ALPHA) + _SPARE_ERRORS) / math.sqrt(runs)
