"""Whether a config is shown to meet `require`, shown to miss it, or neither."""

import itertools
from collections.abc import Sequence
from enum import Enum

from snakesweep.model.limit import Figures, Limit, metric_of
from snakesweep.model.objective import Objective
from snakesweep.model.run import Run
from snakesweep.stats.claims.intervals import Interval, figure_interval
from snakesweep.stats.fold import summarise_runs

#: How bad the worst run may be while some instances have had none.
_UNBOUNDED = 1e300


class Meets(Enum):
    YES = "yes"
    NO = "no"
    OPEN = "open"


class LimitCheck:
    """`fresh` runs give each figure's interval. A `worst()` figure goes by all of `runs`.

    `listed` is how many instances there are; see `difference`.
    """

    def __init__(
        self,
        fresh: Sequence[Run],
        runs: Sequence[Run],
        objective: Objective,
        alpha: float,
        listed: float,
    ) -> None:
        self._objective = objective = objective.for_fresh_runs
        self._intervals: dict[str, Interval | None] = {}
        #: Of all of `runs`. One that an instance lacks is left out: no limit is met by failing.
        self.figures: Figures = {}
        if not objective.limits or not runs:
            return
        self.figures = summarise_runs(runs, objective, 0.0).figures
        has_met_all = bool(fresh) and len({run.instance for run in runs}) >= listed
        for name in {name for limit in objective.limits for name in limit.names}:
            if name not in self.figures:
                continue
            if name == metric_of(name):
                found = ((run.instance, run.figure(name)) for run in fresh)
                values = [(instance, value) for instance, value in found if value is not None]
                own = objective.of_figure(name)
                self._intervals[name] = figure_interval(values, own, alpha, listed)
            else:
                seen = self.figures[name]
                at_worst = seen if has_met_all else -objective.figures[name] * _UNBOUNDED
                self._intervals[name] = Interval(seen, min(seen, at_worst), max(seen, at_worst))

    def meets(self) -> Meets:
        """All limits together."""
        answers = set(map(self._meets, self._objective.limits))
        if Meets.NO in answers:
            return Meets.NO
        return Meets.OPEN if Meets.OPEN in answers else Meets.YES

    @property
    def estimates(self) -> Figures:
        """Each figure by the fresh runs, where those give an interval."""
        known = {name: found.value for name, found in self._intervals.items() if found}
        return {**self.figures, **known}

    def _meets(self, limit: Limit) -> Meets:
        if self.figures and not self.figures.keys() >= set(limit.names):
            return Meets.NO
        intervals = [self._intervals.get(name) for name in limit.names]
        if not all(intervals):
            return Meets.OPEN
        holds = [
            limit.holds(dict(zip(limit.names, corner, strict=True)))
            for corner in itertools.product(*filter(None, intervals))
        ]
        if all(holds):
            return Meets.YES
        return Meets.OPEN if any(holds) else Meets.NO
