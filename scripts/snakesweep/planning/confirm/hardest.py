"""Under `aggregate: worst`, the few instances on which fresh runs can change anything."""

import itertools
from collections.abc import Sequence

from snakesweep.claims.evidence import Evidence
from snakesweep.records.plan import CONFIRM, SEARCH
from snakesweep.statistics.summary import summarise_runs

#: Each config gives at most this many, and none this many times easier than its hardest.
_MOST_EACH, _EASIER = 4, 2.0


def hardest(ids: Sequence[str], evidence: Evidence, instances: Sequence[str]) -> tuple[str, ...]:
    """Those of `instances` that may be the worst of one of these configs. Empty for all."""
    objective, found = evidence.objective, set()
    for name in ids if objective.aggregate == "worst" and not objective.limits else ():
        runs = evidence.sound(name, SEARCH, CONFIRM)
        if not runs or not (row := summarise_runs(runs, objective, 0.0)).instances:
            return ()
        found |= set(instances) - set(row.instances)
        ranked = sorted(zip(row.values, row.instances, strict=True), reverse=objective.sign < 0)
        worst = ranked[0][0]
        near = (
            instance
            for value, instance in ranked
            if abs(value - worst) <= (1 - 1 / _EASIER) * max(abs(value), abs(worst))
        )
        found |= {*itertools.islice(near, _MOST_EACH), *(instance for _, instance in ranked[:2])}
    return tuple(sorted(found)) if len(found) < len(instances) else ()
