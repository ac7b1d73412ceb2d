"""Spending repetitions, and time within one, only on configs that could still win."""

from snakesweep.planning.standings import Standings
from snakesweep.records.numbers import mean
from snakesweep.records.run import Run

#: How sure we must be that a config is worse before it is dropped.
CONFIDENCE = 0.995
#: A first run is stopped at this multiple of the best config's slowest wall time...
CAP_FACTOR = 2.0
#: ...but never sooner than this many seconds after it, which a busy machine can add to any run.
CAP_SLACK = 0.25
#: With nothing to compare it to, a run gets this share of `elapse`, tripled for each one capped.
_FIRST_SHARE = 0.1


def could_win(standings: Standings, config_id: str) -> bool:
    best, noise = standings.best, standings.noise()
    if best is None or noise is None or best.id == config_id:
        return True
    own, leader = standings.values(config_id), standings.values(best.id)
    if not own or not leader:
        return True
    behind = standings.policy.objective.sign * (mean(leader) - mean(own))
    return behind < noise.allowance(len(own), len(leader), CONFIDENCE)


def leads(standings: Standings, config_id: str) -> bool:
    """Whether its repetitions so far are better than the best finished config."""
    objective, best = standings.policy.objective, standings.best
    own = standings.fold(config_id).value(objective)
    if own is None:
        return False
    return best is None or objective.beats(own, best.value(objective) or 0.0)


def capped_run(standings: Standings, config_id: str) -> Run | None:
    runs = standings.runs.get(config_id, {}).values()
    return next((run for run in runs if run.outcome == "capped"), None)


def was_dropped_too_soon(standings: Standings, config_id: str) -> bool:
    """Whether a raced or capped config would not lose to the best as it stands now."""
    run, best = capped_run(standings, config_id), standings.best
    if run is None:
        return leads(standings, config_id)
    walls = (other.wall for other in standings.runs.get(best.id, {}).values()) if best else ()
    return best is None or run.wall < max(walls, default=0)


def cap(standings: Standings) -> float | None:
    """The wall time past which a config's first run cannot win."""
    if not standings.policy.caps or not standings.best or standings.best.id not in standings.runs:
        return None
    noise = standings.noise()
    wall = max(run.wall for run in standings.runs[standings.best.id].values())
    return _far_past(wall, 6 * noise.deviation if noise else 0.0)


def _far_past(wall: float, scatter: float) -> float:
    return max(CAP_FACTOR * wall, wall + max(CAP_SLACK, scatter))


def early_cap(standings: Standings, alone: bool) -> float | None:
    """For a search with no finished config, which has configs to spare.

    Before any run has succeeded, only one that is `alone`, and whose timeout would let it take
    much of the sweep, is capped.
    """
    policy = standings.policy
    if not policy.caps:
        return None
    runs = [run for reps in standings.runs.values() for run in reps.values()]
    if sound := [run for run in runs if not standings.given_up(run.id)]:
        return _far_past(min(sound, key=lambda run: run.elapsed or 0).wall, 0.0)
    capped = sum(run.outcome == "capped" for run in runs)
    if not alone or policy.elapse is None or policy.timeout < policy.elapse / 3 or capped > 1:
        return None
    return float(_FIRST_SHARE * policy.elapse * 3**capped)
