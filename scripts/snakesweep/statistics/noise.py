"""How far apart two configs can be by chance alone, judged from repeated runs."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.records.run import Run

#: Noise often grows with the value, so its absolute size is taken from this many leaders.
_LEADERS = 8
#: A program is exact after this many equal repetitions; and this many, if they could be chance.
_REPEATS, _DOUBTFUL_REPEATS = 5, 20
#: Values can tie by chance if more than this share of them is whole, or shared by configs.
_ROUND_SHARE = 0.05


class Noise(NamedTuple):
    """The standard deviation of one repetition near the best value."""

    deviation: float
    freedom: int
    #: The value near which it was judged.
    near: float


def estimate_noise(
    samples: Iterable[Sequence[float]], objective: Objective, near: float
) -> Noise | None:
    """Pool each config's repeated values. None until two degrees of freedom are in."""
    groups = [_Group.of(values) for values in samples if len(values) > 1]
    freedom = sum(group.freedom for group in groups)
    if freedom < 2:
        return None
    relative = 0.0
    if all(group.mean * near > 0 for group in groups):
        shares = (group.spread / group.mean for group in groups)
        relative = abs(near) * math.hypot(*shares) / math.sqrt(freedom)
        if objective.is_time:
            return Noise(relative, freedom, near)
    leaders = sorted(groups, key=lambda group: -objective.sign * group.mean)[:_LEADERS]
    freedom = sum(group.freedom for group in leaders)
    absolute = math.hypot(*(group.spread for group in leaders)) / math.sqrt(freedom)
    return Noise(max(relative, absolute), freedom, near)


class _Group(NamedTuple):
    mean: float
    #: The root of the summed squared deviations.
    spread: float
    freedom: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "_Group":
        middle = mean(values)
        return cls(middle, math.hypot(*(value - middle for value in values)), len(values) - 1)


class Variation:
    """Whether a program gives the same value every time, as far as its repetitions show."""

    def __init__(self, objective: Objective, runs: Iterable[Run] = ()) -> None:
        self._objective = objective
        self._limited = [name for limit in objective.limits for name in limit.names]
        self._first: dict[tuple[str, str], tuple[float, object]] = {}
        self._values: set[tuple[str, float]] = set()
        self._repeats = self._repeated_failures = 0
        #: The first values that were whole numbers, or another config's too.
        self._round = 0
        #: By id, the runs that gave a value, and those that count as the penalty.
        self._worked, self._failed = Counter[str](), Counter[str]()
        self._has_failures = self._has_tied = False
        self._step = (0, 0.0)
        #: Whether a repetition has given another value; and another figure that a limit names.
        self.seen = self.seen_in_limits = False
        #: Whether a run has failed where a repetition of it did not.
        self.is_flaky = False
        for run in runs:
            self.add(run)

    @property
    def is_steady(self) -> bool:
        """Whether there are repetitions, and all were equal. A failure must have come again."""
        return not self.seen and self._repeats > 0 and self._repeated_failures >= self._has_failures

    @property
    def repeats_to_exact(self) -> int:
        """Whole numbers, and values that configs share, tie by chance: those need more."""
        return max(
            (_DOUBTFUL_REPEATS if self._may_tie or self._has_failures else _REPEATS)
            - self._repeats,
            0,
        )

    @property
    def is_exact(self) -> bool:
        return self.is_steady and not self.repeats_to_exact

    @property
    def unseen(self) -> float:
        """How far a steady program's mean may lie from its value, for all its equal repetitions."""
        return (
            0.0 if self.is_exact else self._least_step() * (1 - 0.05 ** (1 / max(self._repeats, 1)))
        )

    @property
    def chance_step(self) -> float:
        """The least step between values, if the program varies and yet repetitions tie."""
        return self._least_step() if self.seen and self._has_tied else 0.0

    @property
    def failures_repeat(self) -> bool:
        """Whether failures were repeated, and always came again."""
        return self._repeated_failures > 0 and not self.is_flaky

    @property
    def failure_rate(self) -> float:
        """Among the configs that have worked at all."""
        failed = sum(count for name, count in self._failed.items() if name in self._worked)
        return failed and failed / (failed + self._worked.total())

    def add(self, run: Run) -> None:
        if (value := run.value(self._objective)) is None:
            return
        key, figures = (run.id, run.instance), [run.figure(name) for name in self._limited]
        failed = value == self._objective.penalty and run.is_penalised(self._objective)
        self._has_failures |= failed
        (self._failed if failed else self._worked)[run.id] += 1
        if first := self._first.get(key):
            self._repeats += 1
            self._repeated_failures += failed
            self.is_flaky |= failed != (first[0] == self._objective.penalty) and self._has_failures
            self._has_tied |= first[0] == value and not failed
            self.seen |= first[0] != value
            self.seen_in_limits |= first[1] != figures
        else:
            self._first[key] = value, figures
            self._round += float(value).is_integer() or (run.instance, value) in self._values
        if not failed:
            self._values.add((run.instance, value))

    @property
    def _may_tie(self) -> bool:
        """One round value among very many says nothing."""
        return self._round > _ROUND_SHARE * len(self._first)

    def _least_step(self) -> float:
        if self._step[0] != len(self._values):
            pairs = itertools.pairwise(sorted(self._values))
            gaps = [high - low for (here, low), (there, high) in pairs if here == there]
            is_whole = all(float(gap).is_integer() for gap in gaps)
            step = math.gcd(*map(int, gaps)) if is_whole else min(gaps)
            self._step = len(self._values), float(step or self._may_tie)
        return self._step[1]
