"""Rows that met different instances, with the figures that they should have on the same ones."""

import math
from collections.abc import Mapping, Sequence

from snakesweep.model.limit import Figures, metric_of
from snakesweep.model.objective import Objective
from snakesweep.stats.fold import Summary, aggregate, best_of, fold_instances
from snakesweep.stats.ranking import Table


def on_equal_terms(
    rows: Mapping[str, Summary], objective: Objective, instances: int
) -> dict[str, Summary]:
    """The rows, each with the estimate that it would have on the instances of the best."""
    known = [row for row in rows.values() if row.estimate is not None and row.instances]
    if not known:
        return dict(rows)
    best = best_of(known, objective) or max(known, key=lambda row: len(row.instances))
    level = len(best.instances)
    others = [
        r for r in known if not (len(r.instances) == level and (r.correct or level == instances))
    ]
    if not others:
        return dict(rows)
    table = Table(objective, instances)
    for row in known:
        for instance, value in zip(row.instances, row.values, strict=True):
            table.put(row.id, instance, value)
    ranking, adjusted = table.fit(), dict(rows)
    for row in others:
        if ranking.by_ratio:
            behind = float(ranking.loss[table.ids[row.id]] - ranking.loss[table.ids[best.id]])
            estimate = (best.estimate or 0.0) * math.exp(min(-objective.sign * behind, 700))
        else:
            estimate = _scaled_to(best, row, objective)
        adjusted[row.id] = row._replace(estimate=estimate)
    return adjusted


def _scaled_to(best: Summary, row: Summary, objective: Objective) -> float:
    """By how much harder the best one found all its instances than those that the two share."""
    shared, own = set(row.instances), row.estimate or 0.0
    values: Sequence[float] = [
        v for name, v in zip(best.instances, best.values, strict=True) if name in shared
    ]
    there = aggregate(objective.aggregate or "mean", values or best.values, objective.sign)
    everywhere = best.estimate or 0.0
    if min(own, there, everywhere) >= 0:
        return own * everywhere / there if there else own
    return own + everywhere - there


def scaled_figures(own: Summary, reference: Summary | None, objective: Objective) -> Figures:
    """What `own` would have on the reference's instances, going by those that both have met."""
    shared = set(own.instances) & set(reference.instances if reference else ())
    if not reference or not shared or not (own.by_instance and reference.by_instance):
        return own.figures
    if len(own.instances) >= len(reference.instances):
        return own.figures
    mine, theirs = (
        fold_instances(
            [one for i, one in zip(row.instances, row.by_instance, strict=True) if i in shared],
            objective,
        )
        for row in (own, reference)
    )
    scaled = dict(mine)
    for name in mine.keys() & reference.figures.keys():
        if theirs.get(name) and name == metric_of(name):  # a worst() figure stays as it was seen
            scaled[name] = mine[name] * reference.figures[name] / theirs[name]
    return scaled
