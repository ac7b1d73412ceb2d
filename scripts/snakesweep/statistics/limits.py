"""Judging `require` by runs that cover only some of the instances, or by fresh ones."""

from snakesweep.records.limit import Figures, metric_of
from snakesweep.records.objective import Objective
from snakesweep.statistics.summary import Summary, fold_instances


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
    return {
        name: value * reference.figures[name] / theirs[name]
        if theirs.get(name) and name in reference.figures and name == metric_of(name)
        else value
        for name, value in mine.items()
    }
