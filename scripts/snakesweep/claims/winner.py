"""The winner and its figures."""

import statistics
from collections.abc import Sequence

from snakesweep.claims.compare import FEW
from snakesweep.claims.evidence import Evidence
from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.records.standing import Standing
from snakesweep.statistics.limits import scaled_figures
from snakesweep.statistics.summary import Summary, aggregate, best_of, summarise_runs


def winner(evidence: Evidence) -> Summary | None:
    """With its fresh figures, if there are enough of those."""
    rows = evidence.rows
    if (leader := evidence.leader) and (runs := evidence.fresh(leader)):
        if evidence.confirmed or len(runs) > 1 or leader not in rows or not rows[leader].correct:
            return with_fresh_figures(runs, rows.get(leader), evidence.objective)
        return rows[leader]
    if leader and leader in rows and evidence.record and evidence.record.simplification:
        return rows[leader]
    return best_of(
        (row for row in rows.values() if row.id not in evidence.barred), evidence.objective
    )


def with_fresh_figures(runs: Sequence[Run], row: Summary | None, objective: Objective) -> Summary:
    """On an instance that has no fresh run, the search's value stands, less the luck in it."""
    fresh = summarise_runs(runs, objective.for_fresh_runs, 0.0)
    if row is None or row.estimate is None:
        return fresh
    if fresh.correct and set(fresh.instances) >= set(row.instances):
        return fresh
    row = row._replace(standing=Standing.IN)
    if not row.instances or fresh.estimate is None:
        return row
    then, now = (dict(zip(one.instances, one.values, strict=True)) for one in (row, fresh))
    ratios = [
        now[i] / then[i] for i in now if then.get(i) and objective.penalty not in (now[i], then[i])
    ]
    luck = (
        statistics.median(ratios)
        if len(ratios) >= FEW and objective.aggregate != "worst" and min(ratios) > 0
        else 1.0
    )
    if objective.aggregate == "worst":  # the fresh runs were made on the hardest ones
        then = (
            {
                name: objective.sign * max(objective.sign * v, objective.sign * fresh.estimate)
                for name, v in then.items()
            }
            if len(now) > 1
            else then
        )
    values = {name: v if v == objective.penalty else v * luck for name, v in then.items()} | now
    estimate = aggregate(objective.aggregate or "mean", [*values.values()], objective.sign)
    row = row._replace(figures={**row.figures, **scaled_figures(fresh, row, objective)})
    return row.with_estimate(estimate, objective)._replace(
        values=tuple(values.values()), instances=tuple(values)
    )
