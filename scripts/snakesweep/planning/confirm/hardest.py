"""Under `aggregate: worst`, the instances on which further runs can change anything."""

import math
from collections.abc import Sequence

from snakesweep.records.objective import Objective
from snakesweep.records.run import Run
from snakesweep.statistics.noise import deviation
from snakesweep.statistics.summary import fold_values

#: Each config gives up to this many instances: those that reach furthest with so many errors.
_MOST_EACH, _ERRORS = 3, 2.0
#: The noise that is assumed while no run has been repeated, as a share.
_GUESSED_NOISE = 0.2


def hardest(
    runs_of_each: Sequence[Sequence[Run]], objective: Objective, instances: tuple[str, ...]
) -> tuple[str, ...]:
    """Those that may be the worst of one of these configs. All, unless each has run on all."""
    if objective.aggregate != "worst" or objective.limits:
        return instances
    found: set[str] = set()
    for runs in runs_of_each:
        values: dict[str, list[float]] = {}
        for run in runs:
            values.setdefault(run.instance, []).append(run.value(objective) or 0.0)
        if not values.keys() >= set(instances):
            return instances
        figures = {name: fold_values(values[name], objective) for name in instances}
        repeated = [name for name in instances if len(values[name]) > 1 and figures[name]]
        shares = [deviation(values[name]) / abs(figures[name]) for name in repeated]
        noise = math.hypot(*shares) / math.sqrt(len(shares)) if shares else _GUESSED_NOISE
        losses = {name: -objective.sign * figure for name, figure in figures.items()}
        reach = {
            name: loss + _ERRORS * noise * abs(loss) / math.sqrt(len(values[name]))
            for name, loss in losses.items()
        }
        furthest = sorted(reach, key=reach.__getitem__)[-_MOST_EACH:]
        found.update(name for name in furthest if reach[name] >= max(losses.values()))
    return tuple(sorted(found))
