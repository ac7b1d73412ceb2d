"""A config's summary: all that ranking, racing, the search, the incumbent and the reports read."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from snakesweep.model.limit import NO_FIGURES, Figures, metric_of
from snakesweep.model.numbers import clamped, mean
from snakesweep.model.objective import TIMES, Objective
from snakesweep.model.plan import Standing
from snakesweep.model.run import CAPPED, Run


class Summary(NamedTuple):
    id: str
    #: What happened: `ok`, or the fault of one of its runs.
    outcome: str
    #: The objective; None unless the outcome is `ok`.
    estimate: float | None
    elapsed: float
    #: None if the program reported none.
    score: float | None
    exit_code: int
    runs_done: int
    run_id: str
    #: No repetition was trusted, so `elapsed` and `score` are no measurements.
    penalty: bool = False
    #: The objective of each trusted repetition; or on each of the `instances`.
    values: tuple[float, ...] = ()
    instances: tuple[str, ...] = ()
    #: The folded figures that the objective asks for; and those on each of the `instances`.
    figures: Figures = NO_FIGURES
    by_instance: tuple[Figures, ...] = ()
    #: What was decided.
    standing: Standing = Standing.IN
    #: Instances that it has runs on, which do not count while an earlier run is unfinished.
    left_out: tuple[str, ...] = ()
    #: The cheap level of fidelity that its figures are from. It then has no estimate.
    level: str = ""

    @property
    def status(self) -> str:
        """The `notes` of results.csv, which has one column for the outcome and the standing."""
        return self.outcome if self.standing is Standing.IN else self.standing.value

    @property
    def correct(self) -> bool:
        """Whether it can win."""
        return self.outcome == "ok" and self.standing is Standing.IN

    @property
    def is_contender(self) -> bool:
        """Whether it can win, or could with more runs."""
        return self.outcome == "ok" and self.standing is not Standing.OVER_LIMIT and not self.level

    @property
    def failed(self) -> bool:
        """A config that was capped has not failed: we stopped it."""
        return self.outcome != "ok" and self.standing is not Standing.CAPPED

    def with_estimate(self, estimate: float, objective: Objective) -> "Summary":
        """With the figure that gives the objective changed to match."""
        if objective.metric.formula is None:
            return self._replace(
                estimate=estimate, figures={**self.figures, objective.label: estimate}
            )
        if objective.uses_score:
            return self._replace(
                estimate=estimate, score=objective.score_for(estimate, self.elapsed)
            )
        return self._replace(estimate=estimate, elapsed=estimate)

    def raced(self) -> "Summary":
        return self._replace(standing=Standing.RACED) if self.correct else self


class Folded(NamedTuple):
    """The repetitions of one config on one instance."""

    typical: Run
    elapsed: float
    score: float | None
    value: float
    figures: Figures


def summarise_runs(runs: Iterable[Run], objective: Objective, timeout: float) -> Summary:
    """Fold one config's runs (at least one): first the repetitions, then the instances."""
    valued = [(run, run.value(objective)) for run in sorted(runs, key=lambda run: run.rep)]
    # A repetition that gave nothing says more than one that gave a wrong answer.
    faults = [run for run, value in valued if value is None]
    faults += [run for run, value in valued if value is not None and run.is_wrong]
    if objective.penalty is not None and all(r.measured(objective) is None for r, _ in valued):
        faults += [run for run, _ in valued]  # penalties alone make no winner
        valued = [(run, None) for run, _ in valued]
    by_instance: dict[str, list[Run]] = {}
    for run, value in valued:
        if value is not None:
            by_instance.setdefault(run.instance, []).append(run)
    folds = [fold_instance(own, objective) for own in by_instance.values()]
    values = tuple(value for _, value in valued if value is not None)
    figures: Figures = {}
    if not folds:
        typical = faults[0]
        elapsed = typical.wall if typical.outcome == CAPPED or math.isinf(timeout) else timeout
        score = None
    elif objective.aggregate is None:
        typical, elapsed, score, _, figures = folds[0]
    else:
        solved = (one.typical for one in folds if one.typical.status(objective) == "ok")
        typical, values = next(solved, folds[0].typical), tuple(one.value for one in folds)
        scores = [one.score for one in folds if one.score is not None]
        elapsed = aggregate(objective.aggregate, [one.elapsed for one in folds], -1)
        score = aggregate(objective.aggregate, scores, objective.sign) if scores else None
        figures = fold_instances([one.figures for one in folds], objective)
    named = faults[0] if faults else typical
    estimate = None if faults else objective.value(elapsed, score, figures)
    status = named.status(objective) if faults else "ok"
    if score is not None and math.isnan(score):  # the geometric mean of negative scores
        score, estimate = None, estimate if not objective.uses_score else None
    if not faults and (
        estimate is None or (objective.penalty is None and len(figures) < len(objective.figures))
    ):
        status, estimate = "no-measurement", None
    standing = Standing.CAPPED if status == CAPPED else Standing.IN
    if status == "ok" and objective.missed(figures):
        standing = Standing.OVER_LIMIT
    return Summary(
        id=named.id,
        outcome=status,
        standing=standing,
        estimate=estimate,
        elapsed=elapsed,
        score=score,
        exit_code=named.exit_code,
        runs_done=len(valued),
        run_id=named.name,
        penalty=not folds,
        values=values,
        instances=tuple(by_instance) if objective.aggregate else (),
        figures=figures,
        by_instance=tuple(one.figures for one in folds) if objective.aggregate and figures else (),
    )


def summarise_cheap(runs: Iterable[Run], objective: Objective, levels: Sequence[str]) -> Summary:
    """For a config that has not reached the last level: its runs at the highest that it has."""
    runs, places = list(runs), {level: place for place, level in enumerate(levels)}
    level = max((run.fidelity for run in runs), key=lambda one: places.get(one, -1))
    row = summarise_runs((run for run in runs if run.fidelity == level), objective, math.inf)
    standing = Standing.IN if row.failed else Standing.RACED
    return row._replace(
        standing=standing,
        estimate=None,
        values=(),
        instances=(),
        figures={},
        by_instance=(),
        level=level,
    )


def fold_instance(trusted: Sequence[Run], objective: Objective) -> Folded:
    """The representative run, the median time, and the score by the objective's fold."""
    failed = (
        [run for run in trusted if run.measured(objective) is None]
        if objective.penalty is not None
        else []
    )
    if failed and len(failed) < len(trusted):
        return _with_failures(trusted, len(failed) / len(trusted), objective)
    trusted = [_with_penalty(run, objective) for run in trusted] if failed else trusted
    ordered = sorted(trusted, key=lambda run: (run.elapsed, run.rep))
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    typical = low if low.rep < high.rep else high
    elapsed, score = (low.elapsed or 0.0) / 2 + (high.elapsed or 0.0) / 2, typical.score
    if objective.fold != "representative" and len(trusted) > 1:
        scores = [run.score for run in trusted if run.score is not None]
        score = aggregate(objective.fold, scores, 1) if scores else None
    figures: dict[str, float] = {}
    for name in objective.figures:
        known = [value for run in trusted if (value := _figure(run, name, objective)) is not None]
        kind = "median" if name in TIMES else objective.fold
        if name != metric_of(name):
            kind = "worst"
        if kind == "representative":
            figure = _figure(typical, name, objective)
        else:
            figure = aggregate(kind, known, objective.figures[name]) if known else None
        if figure is not None:
            figures[name] = figure
    return Folded(typical, elapsed, score, objective.value(elapsed, score, figures) or 0.0, figures)


def _with_failures(runs: Sequence[Run], share: float, objective: Objective) -> Folded:
    """Failures count by their share, whatever the fold: a median would hide them."""
    one = fold_instance([run for run in runs if run.measured(objective) is not None], objective)
    value = (1 - share) * one.value + share * (objective.penalty or 0.0)
    if objective.metric.formula is None:
        return one._replace(value=value, figures={**one.figures, objective.label: value})
    if objective.uses_score:
        return one._replace(value=value, score=objective.score_for(value, one.elapsed))
    return one._replace(value=value, elapsed=value)


def fold_values(values: Sequence[float], objective: Objective) -> float:
    """As `fold_instance` does, where only the objective's values are at hand."""
    if objective.folds_runs_by_mean:
        return mean(values)
    good = [value for value in values if value != objective.penalty] or values
    share = len(good) / len(values)
    return share * aggregate("median", good, 1) + (1 - share) * (objective.penalty or 0.0)


def fold_instances(each: Sequence[Figures], objective: Objective) -> Figures:
    """A limit's figure is left out if an instance lacks it: the others cannot stand in."""
    folded, limited = {}, {name for limit in objective.limits for name in limit.names}
    for name, sign in objective.figures.items():
        known = [figures[name] for figures in each if name in figures]
        kind = "worst" if name != metric_of(name) else objective.aggregate or "mean"
        is_known = len(known) == len(each) if name in limited else bool(known)
        if known and is_known and not math.isnan(value := aggregate(kind, known, sign)):
            folded[name] = value
    return folded


def _figure(run: Run, name: str, objective: Objective) -> float | None:
    """The objective's own figure is the penalty, where that applies."""
    is_own = objective.metric.formula is None and name == objective.label
    return run.value(objective) if is_own else run.figure(name)


def aggregate(kind: str, values: Sequence[float], sign: int) -> float:
    """`sign` says which end is the `worst`. A `geomean` with a negative value is NaN."""
    if kind == "geomean":
        if min(values) <= 0:
            return 0.0 if min(values) == 0 else math.nan
        return clamped(math.exp(mean([math.log(v) for v in values])), min(values), max(values))
    if kind == "worst":
        return min(values) if sign > 0 else max(values)
    if kind == "median":
        return mean([statistics.median_low(values), statistics.median_high(values)])
    return mean(values)


def _with_penalty(run: Run, objective: Objective) -> Run:
    if objective.penalty is None or run.measured(objective) is not None:
        return run
    if objective.metric.formula is None:
        return run._replace(elapsed=run.wall, score=None)
    if not objective.uses_score:
        return run._replace(elapsed=objective.penalty, score=None)
    elapsed = run.wall or 1.0
    return run._replace(elapsed=elapsed, score=objective.score_for(objective.penalty, elapsed))


def best_of(summaries: Iterable[Summary], objective: Objective) -> Summary | None:
    """The best correct config among those with the most instances; of equals, the first."""
    correct = (one for one in summaries if one.correct and one.estimate is not None)
    return max(
        correct,
        key=lambda one: (len(one.instances), objective.sign * (one.estimate or 0.0)),
        default=None,
    )
