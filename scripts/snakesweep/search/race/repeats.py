"""Further runs of known configs, which show how noisy runs are and if the machine changes."""

from snakesweep.model.plan import REPEAT, PlannedRun
from snakesweep.search.race.speed import Speed
from snakesweep.search.stage import Context

#: The reference is run again once in so many runs.
_EVERY = 25
#: With limits, whose noise the search needs early: so often at the start, after so many configs.
_FIRST_REPEATS, _FIRST_AFTER = 2, 6


def due_repeat(context: Context, speed: Speed) -> PlannedRun | None:
    standings = context.standings
    name = speed.in_doubt or (speed.reference if _is_reference_due(context, speed) else None)
    if not name or context.in_flight.count(name):
        return None
    if name in context.withdrawn or name in standings.failed_later:
        return None
    return PlannedRun(name, standings.next_rep(), stage=REPEAT)


def _is_reference_due(context: Context, speed: Speed) -> bool:
    standings = context.standings
    variation, durations = standings.variation, standings.durations
    if standings.policy.objective.limits and variation.repeats < _FIRST_REPEATS:
        return len(standings.runs) >= _FIRST_AFTER
    if variation.is_steady and not any(variation.limit_noise):
        return False
    dearness = max(durations.of(speed.reference) / max(durations.of(), 1e-9), 1.0)
    has_use = context.runs_in_time([], context.spent) >= _EVERY
    return has_use and speed.runs_since_reference > _EVERY * dearness
