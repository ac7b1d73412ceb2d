"""Refusing a goal that the runs show to be unclear, or to reward failure."""

from typing import TYPE_CHECKING

from snakesweep.errors import SweepError
from snakesweep.model.limit import metric_of
from snakesweep.model.objective import Objective

if TYPE_CHECKING:
    from snakesweep.model.run import Run


class GoalCheck:
    """Sees each run of a round before it counts, and tells the limits the units of its figures."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        #: The instances on which a run has counted as the penalty.
        self._penalised: set[str] = set()
        #: By instance, a real result than which the penalty is better.
        self._outdone: dict[str, float] = {}

    def add(self, run: "Run") -> None:
        """Raises SweepError if the round cannot go on with these settings."""
        for limit in self._objective.limits if run.outcome == "completed" else ():
            units = {name.lower(): unit for name, unit in (run.units or {}).items()}
            names = (metric_of(n).lower() for n in limit.names if run.figure(n) is not None)
            limit.use_units({name: units.get(name, "") for name in names})
            limit.check_plain_numbers(run.printed_units)
        if (penalty := self._objective.penalty) is not None:
            self._check_penalty(run, penalty)

    def _check_penalty(self, run: "Run", penalty: float) -> None:
        objective, value = self._objective, run.measured(self._objective)
        if run.is_penalised(objective):
            self._penalised.add(run.instance)
        is_real = not (run.is_wrong or run.planned.level)
        if value is not None and is_real and objective.beats(penalty, value):
            self._outdone[run.instance] = value
        if run.instance in self._penalised and run.instance in self._outdone:
            real = self._outdone[run.instance]
            raise SweepError(
                f"penalty: {penalty:g} is better than the real result {real:g}, so a "
                f"config could win by failing. Set it {'below' if objective.sign > 0 else 'above'} "
                "every real value, and run again; the runs so far still count."
            )
