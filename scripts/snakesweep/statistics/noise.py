"""How far apart two configs can be by chance alone, judged from repeated runs."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.statistics.distributions import t_quantile

#: Noise often grows with the value, so its absolute size is taken from this many leaders.
_LEADERS = 8


class Noise(NamedTuple):
    """The standard deviation of one repetition near the best value."""

    deviation: float
    freedom: int

    def allowance(self, reps_a: int, reps_b: int, confidence: float) -> float:
        """The gap between two means that chance stays below with this one-sided confidence."""
        error = self.deviation * math.sqrt(1 / reps_a + 1 / reps_b)
        return t_quantile(confidence, self.freedom) * error if error else 0.0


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
            return Noise(relative, freedom)
    leaders = sorted(groups, key=lambda group: -objective.sign * group.mean)[:_LEADERS]
    freedom = sum(group.freedom for group in leaders)
    absolute = math.hypot(*(group.spread for group in leaders)) / math.sqrt(freedom)
    return Noise(max(relative, absolute), freedom)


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
    """Whether any run has given another value than an earlier one of the same thing.

    The figures that limits name count too.
    """

    def __init__(self, objective: Objective, runs: Iterable[Run] = ()) -> None:
        self._objective = objective
        self._first: dict[tuple[str, str], object] = {}
        self._repeats = 0
        self.seen = False
        for run in runs:
            self.add(run)

    @property
    def is_exact(self) -> bool:
        """Whether the program has shown that it gives the same value every time."""
        return not self.seen and self._repeats >= 2

    def add(self, run: Run) -> None:
        if not self.seen and (value := run.value(self._objective)) is not None:
            self._repeats += (run.id, run.instance) in self._first
            limited = [run.figure(name) for one in self._objective.limits for name in one.names]
            given = (value, *limited)
            self.seen = self._first.setdefault((run.id, run.instance), given) != given
