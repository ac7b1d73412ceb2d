"""The cap of a run with nothing to compare it to, which must not take the whole search."""

import math

from snakesweep.model.numbers import clamped
from snakesweep.search.race.order import InstanceOrder
from snakesweep.search.stage import Context

#: It gets this share of the stage: on one input, and on many.
_SHARE, _SHARE_ON_INSTANCES = 1 / 10, 1 / 50
#: The cap is at least so many seconds. It grows by this factor, so often at most.
_SHORTEST, _GROWTH, _MOST_GROWTHS = 1.0, 3.0, 40
#: It is not worth having unless `timeout` is this many times as long.
_SAVING, _SAVING_ON_INSTANCES = 3, 10


def first_cap(context: Context, order: InstanceOrder, stage_seconds: float) -> float | None:
    if not math.isfinite(stage_seconds):
        return None
    standings, slot_seconds = context.standings, stage_seconds * context.slots
    if standings.policy.objective.aggregate:
        usual = standings.durations.quantile(0.5)
        limit = max(_SHARE_ON_INSTANCES * slot_seconds, 2 * usual, _SHORTEST)
        too_slow, saving = len(order.put_off), _SAVING_ON_INSTANCES
    else:
        limit = max(_SHARE * slot_seconds, _SHORTEST)
        too_slow, saving = len(standings.bounds), _SAVING
    # If most are too slow, it is the limit that is wrong.
    limit *= _GROWTH ** clamped(too_slow - len(order.met), 0, _MOST_GROWTHS)
    return limit if saving * limit < standings.policy.timeout else None
