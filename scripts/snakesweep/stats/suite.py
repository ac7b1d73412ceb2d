"""A suite's figure: the aggregate of its benchmarks, which are the same for every config."""

import math
from collections.abc import Iterable, Mapping

from snakesweep.model.objective import Objective
from snakesweep.model.run import Run
from snakesweep.stats.fold import aggregate


class SuiteFigures:
    """The benchmarks that count on an instance are those of the first run that measured any.

    The planner makes that the baseline's. A run that lacks one of them has no result, and further
    ones do not count, so no config gains by what it leaves out or adds.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        #: By instance and level of fidelity.
        self._counted: dict[tuple[str, str], list[str]] = {}

    def of_all(self, runs: Iterable[Run]) -> list[Run]:
        return [self.of(run) for run in runs]

    def of(self, run: Run) -> Run:
        """The run with its `elapsed` and `score`. Give runs in the order in which they ended."""
        suite = self._objective.suite
        if not suite or not run.benchmarks or run.outcome != "completed" or not run.correct:
            return run
        measured = measured_benchmarks(run)
        if measured:
            self._counted.setdefault((run.instance, run.fidelity), list(measured))
        counted = self._counted.get((run.instance, run.fidelity), list(run.benchmarks))
        if lacking := [name for name in counted if name not in measured]:
            fate = "was skipped or failed" if lacking[0] in run.benchmarks else "is missing"
            others = f", like {len(lacking) - 1:,} more" if lacking[1:] else ""
            detail = f"the benchmark {lacking[0]} {fate}{others}"
            return run._replace(elapsed=None, score=None, detail=detail)
        sign = -1 if suite.gives_times else self._objective.sign
        figure = aggregate(suite.aggregate, [measured[name] for name in counted], sign)
        if math.isnan(figure):
            detail = "a benchmark's figure is negative, and the 'aggregate' geomean takes none"
            return run._replace(elapsed=None, score=None, detail=detail)
        if suite.gives_times:
            return run._replace(elapsed=figure, score=1 / figure)
        return run._replace(elapsed=run.wall, score=figure)


def measured_benchmarks(run: Run) -> Mapping[str, float]:
    return {name: value for name, value in run.benchmarks.items() if value is not None}
