"""How much a program's runs vary, as far as its repetitions show. Only planning goes by this."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.model.numbers import mean
from snakesweep.model.objective import Objective
from snakesweep.model.run import Run

#: Noise often grows with the value, so it is judged from this many of the best configs.
_LEADERS = 8
#: A program is taken for exact after this many equal repetitions; or this many, of whole numbers.
_REPEATS, _WHOLE_REPEATS = 5, 20
#: The share at each end that a trimmed mean leaves out.
_TRIM = 0.2


class Noise(NamedTuple):
    """The standard deviation of one run near the best value."""

    deviation: float
    freedom: int


class Location(NamedTuple):
    middle: float
    #: Of one value; 0 if there is only one.
    deviation: float


def deviation(values: Sequence[float]) -> float:
    """The sample standard deviation, without overflow."""
    middle = mean(values)
    return math.hypot(*(value - middle for value in values)) / math.sqrt(len(values) - 1)


def location(values: Sequence[float], *, robust: bool) -> Location:
    """The mean, or if `robust` the trimmed mean with Tukey and McLaughlin's deviation."""
    count = len(values)
    if count < 2:
        return Location(values[0], 0.0)
    cut = int(_TRIM * count) if robust else 0
    kept = sorted(values)[cut : count - cut]
    spread = deviation([kept[0]] * cut + kept + [kept[-1]] * cut)
    return Location(
        mean(kept), spread * math.sqrt(count * (count - 1) / len(kept) / (len(kept) - 1))
    )


def pooled_noise(samples: Iterable[Sequence[float]]) -> Noise | None:
    """From each config's repeated values, best first. None until two repetitions are in."""
    repeated = [values for values in samples if len(values) > 1][:_LEADERS]
    freedom = sum(len(values) - 1 for values in repeated)
    if freedom < 2:
        return None
    spreads = (deviation(values) * math.sqrt(len(values) - 1) for values in repeated)
    return Noise(math.hypot(*spreads) / math.sqrt(freedom), freedom)


class Variation:
    """Compares each repetition with the last one of the same config on the same instance."""

    def __init__(self, objective: Objective, runs: Iterable[Run] = ()) -> None:
        self._objective = objective
        self._last: dict[tuple[str, str], tuple[float, list[float]]] = {}
        self._limit_squares = [0.0] * len(objective.limits)
        self._are_whole = True
        self.repeats = 0
        #: Whether a repetition has given another value.
        self.seen = False
        for run in runs:
            self.add(run)

    @property
    def is_steady(self) -> bool:
        """Whether there are repetitions, and all were equal."""
        return not self.seen and self.repeats > 0

    @property
    def is_exact(self) -> bool:
        """The same, after so many that they have hardly tied by chance."""
        return not self.seen and self.repeats >= (_WHOLE_REPEATS if self._are_whole else _REPEATS)

    @property
    def limit_noise(self) -> list[float]:
        """For each limit, the standard deviation of one run's `Limit.excess`."""
        return [math.sqrt(squares / max(2 * self.repeats, 1)) for squares in self._limit_squares]

    def add(self, run: Run) -> None:
        objective = self._objective
        if (value := run.value(objective)) is None:
            return
        figures = run.figures(objective) if objective.limits else {}
        excess = [limit.excess(figures) for limit in objective.limits]
        self._are_whole &= float(value).is_integer()
        if last := self._last.get((run.id, run.instance)):
            self.repeats += 1
            self.seen |= last[0] != value
            for place, limit in enumerate(objective.limits):
                if objective.penalty not in (value, last[0]) and not limit.is_about_worst:
                    self._limit_squares[place] += (excess[place] - last[1][place]) ** 2
        self._last[run.id, run.instance] = value, excess
