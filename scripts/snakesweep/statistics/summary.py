"""A config's summary: all that ranking, racing, the search, the incumbent and the reports read."""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.records.numbers import mean
from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.statistics.intervals import Interval, interval_of

#: The statuses that say something about the objective.
EVIDENCE = ("ok", "raced", "over-limit")


class Summary(NamedTuple):
    id: str
    #: The `notes` of results.csv. Only an `ok` config can win.
    status: str
    #: The objective; None unless the status is among `EVIDENCE`.
    estimate: float | None
    elapsed: float
    #: None if the program reported none.
    score: float | None
    exit_code: int
    runs_done: int
    run_id: str
    #: No repetition was trusted, so `elapsed` and `score` are no measurements.
    penalty: bool = False
    #: The objective of each trusted repetition.
    values: tuple[float, ...] = ()

    @property
    def correct(self) -> bool:
        return self.status == "ok"

    def interval(self, objective: Objective) -> Interval | None:
        """Around the estimate, from this config's own repetitions."""
        return None if self.estimate is None else interval_of(self.values, objective)

    def raced(self) -> "Summary":
        return self._replace(status="raced") if self.correct else self


def summarise_runs(runs: Iterable[Run], objective: Objective, timeout: float) -> Summary:
    """Fold one config's repetitions (at least one)."""
    valued = [(run, run.value(objective)) for run in sorted(runs, key=lambda run: run.rep)]
    trusted = [run for run, value in valued if value is not None]
    # A repetition that gave nothing says more than one that gave a wrong answer.
    faults = [run for run, value in valued if value is None]
    faults += [run for run in trusted if not run.correct]
    if trusted:
        typical, elapsed, score = fold(trusted, objective)
    else:
        typical = faults[0]
        elapsed, score = (typical.wall if typical.outcome == "capped" else timeout), None
    named = faults[0] if faults else typical
    status = named.status(objective)
    if not faults and not all(limit.holds(elapsed, score) for limit in objective.limits):
        status = "over-limit"
    return Summary(
        id=named.id,
        status=status,
        estimate=None if faults else objective.value(elapsed, score),
        elapsed=elapsed,
        score=score,
        exit_code=named.exit_code,
        runs_done=len(valued),
        run_id=named.name,
        penalty=not trusted,
        values=tuple(value for _, value in valued if value is not None),
    )


def fold(trusted: Sequence[Run], objective: Objective) -> tuple[Run, float, float | None]:
    """The representative run, the median time, and the score by the objective's fold."""
    ordered = sorted(trusted, key=lambda run: (run.elapsed, run.rep))
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    typical = low if low.rep < high.rep else high
    score = typical.score
    if objective.fold != "representative":
        scores = [run.score for run in trusted if run.score is not None]
        if objective.fold == "median" and scores:
            scores = [statistics.median_low(scores), statistics.median_high(scores)]
        score = mean(scores) if scores else None
    return typical, (low.elapsed or 0.0) / 2 + (high.elapsed or 0.0) / 2, score


def best_of(summaries: Iterable[Summary], objective: Objective) -> Summary | None:
    """The best correct config; of equals, the first."""
    correct = (one for one in summaries if one.correct and one.estimate is not None)
    return max(correct, key=lambda one: objective.sign * (one.estimate or 0.0), default=None)
