"""From runs to intervals: of one config's gain over another, and of a config's own figure."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.model.objective import Objective
from snakesweep.model.run import Run
from snakesweep.stats.claims.tails import Tails, tails_of
from snakesweep.stats.gain import Gain
from snakesweep.stats.sequential import Cells, difference, figures_of

#: A run of each of two configs, on the same instance and with the same seed.
Block = tuple[Run, Run]
#: At worst, a run that was stopped would have needed this many times as long.
_UNFINISHED = 10.0
#: An interval whose ends differ by more than this factor says nothing.
_VAST_RATIO = 1000
#: Whole numbers up to this size can tie by chance. After so many blocks, their spread is believed.
_FINE_GRAINED, _ENOUGH_TIES = 100, 60
#: No exponent is larger than this, which keeps a hopeless interval finite.
_LARGEST_LOG = 700.0


class Compared(NamedTuple):
    #: None if the runs give no interval.
    gain: Gain | None = None
    #: The two configs' figures, and the blocks that gave both them and the gain.
    figures: tuple[float, float] | None = None
    blocks: Sequence[Block] = ()
    tails: Tails = Tails()

    def passes(self, tolerance: float) -> bool | None:
        return self.tails.passes(self.gain, tolerance)

    @property
    def instances(self) -> int:
        return len({own.instance for own, _ in self.blocks} - {""})


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def compare(
    blocks: Sequence[Block],
    objective: Objective,
    alpha: float,
    listed: float,
    may_fail: bool = False,
) -> Compared:
    """The first config's gain over the second. See `difference` for `alpha` and `listed`.

    `may_fail` says that one of them has had a run that counts as the penalty.
    """
    objective = objective.for_fresh_runs
    if not (cells := _cells(blocks, objective)):
        return Compared()
    found = compare_values(cells, objective, alpha, listed, may_fail)
    gain = found.gain
    # A stopped run counts as its length so far. The interval allows for worse, on either side.
    for side in (0, 1):
        if gain and any(block[side].is_bound for block in blocks):
            at_worst = _gain(_cells(blocks, objective, side), objective, alpha, listed, may_fail)
            is_alike = at_worst and at_worst.relative == gain.relative
            gain = gain.spanning(at_worst.low, at_worst.high) if at_worst and is_alike else None
    return found._replace(gain=gain, blocks=blocks)


def compare_values(
    cells: Cells, objective: Objective, alpha: float, listed: float, may_fail: bool = False
) -> Compared:
    """As `compare`, from the blocks' values."""
    figures = figures_of(cells, objective)
    own, other = ({n: [p[side] for p in pairs] for n, pairs in enumerate(cells)} for side in (0, 1))
    return Compared(
        _gain(cells, objective, alpha, listed, may_fail),
        figures if all(map(math.isfinite, figures)) else None,
        tails=tails_of(own, other, objective),
    )


def _gain(
    cells: Cells, objective: Objective, alpha: float, listed: float, may_fail: bool
) -> Gain | None:
    own, other = figures_of(cells, objective)
    values = [value for pairs in cells for pair in pairs for value in pair]
    unseen = _unseen(values, len(values) // 2, own, objective, may_fail)
    if not (found := difference(cells, objective, alpha, listed, unseen)):
        return None
    ends = found.low, found.high
    if found.by_ratio:
        changes = [own / other - 1, *(math.expm1(min(end, _LARGEST_LOG)) for end in ends)]
        relative, error = True, found.error * own / other
    else:
        # A share of the other's figure is only as sure as that figure is.
        own_cells = [[(value, 0.0) for _, value in pairs] for pairs in cells]
        alone = difference(own_cells, objective, alpha, listed, unseen)
        doubt = (alone.high - alone.low) / 2 if alone else math.inf
        relative = abs(other) > doubt
        scales = [abs(other), abs(other) - doubt / 2, abs(other) + doubt / 2] if relative else [1.0]
        changes = [(own - other) / scales[0], *(end / scale for end in ends for scale in scales)]
        error = found.error / scales[0]
    gains = [objective.sign * change + 0.0 for change in changes]
    gain = Gain(gains[0], min(gains), max(gains), relative, error)
    return gain if gain.is_known else None


def figure_interval(
    values: Iterable[tuple[str, float]],
    objective: Objective,
    alpha: float,
    listed: float,
    may_fail: bool | None = None,
) -> Interval | None:
    """From a config's values, each with its instance. It is the gain over a constant.

    Unless `may_fail` is given, values that never differ are taken as exact, as a limit's must be.
    """
    if not (values := list(values)):
        return None
    constant = 1.0 if min(value for _, value in values) > 0 else 0.0
    by_instance: dict[str, list[tuple[float, float]]] = {}
    for instance, value in values:
        by_instance.setdefault(instance, []).append((value, constant))
    cells, objective = list(by_instance.values()), objective.for_fresh_runs
    figure, unseen = figures_of(cells, objective)[0], 0.0
    if may_fail is not None:
        unseen = _unseen([value for _, value in values], len(values), figure, objective, may_fail)
    if not (found := difference(cells, objective, alpha, listed, unseen)):
        return None
    if not (reach := (found.high - found.low) / 2):
        return Interval(figure, figure, figure)
    # Many slow runs draw the test's estimate away from a median, so the interval allows for both.
    centre = math.log(figure) if found.by_ratio else figure
    low, high = min(found.low, centre - reach), max(found.high, centre + reach)
    if not found.by_ratio:
        return Interval(figure, low, high)
    is_vast = high - low > math.log(_VAST_RATIO) or high > _LARGEST_LOG
    return None if is_vast else Interval(figure, math.exp(low), math.exp(high))


def _unseen(
    values: list[float], blocks: int, figure: float, objective: Objective, may_fail: bool
) -> float:
    """How far off a run may be that these values lack: a failure, or the next whole number."""
    if may_fail and objective.penalty is not None:
        return abs(objective.penalty - figure)
    largest = max(map(abs, values))
    if objective.uses_time or largest > _FINE_GRAINED or any(value % 1 for value in values):
        return 0.0
    is_pass_or_fail = largest <= 1
    return 1.0 if is_pass_or_fail or blocks < _ENOUGH_TIES else 0.0


def _cells(blocks: Sequence[Block], objective: Objective, at_worst: int | None = None) -> Cells:
    """A block counts if both have a value. Stopped runs of the side `at_worst` count as failed."""
    cells: dict[str, list[tuple[float, float]]] = {}
    for block in blocks:
        own, other = (_value(run, objective, side == at_worst) for side, run in enumerate(block))
        if own is not None and other is not None:
            cells.setdefault(block[0].instance, []).append((own, other))
    return list(cells.values())


def _value(run: Run, objective: Objective, at_worst: bool) -> float | None:
    is_duration = objective.is_time and objective.sign < 0
    if run.is_bound and is_duration:
        return max(objective.penalty or _UNFINISHED * run.wall, run.wall) if at_worst else run.wall
    if run.is_bound:
        return objective.penalty if at_worst else None
    if run.outcome == "timeout" and is_duration and objective.penalty is None:
        return run.wall
    return run.value(objective) if run.is_sound(objective) else None
