"""Spending repetitions, and time within one, only on configs that could still win."""

from snakesweep.planning.standings import Standings
from snakesweep.records.run import CAPPED, Run
from snakesweep.statistics.noise import Noise
from snakesweep.statistics.summary import best_of

#: How sure we must be that a config is worse before it is dropped.
CONFIDENCE = 0.995
_TAIL = 0.5
#: A first run is stopped at this multiple of the best config's slowest wall time...
CAP_FACTOR = 2.0
_SEARCH_CAP_FACTOR = 1.5
#: ...but never sooner than this many seconds after it, which a busy machine can add to any run.
CAP_SLACK = 0.25
#: With nothing to compare it to, a run gets this share of `elapse`, tripled for each one capped.
_FIRST_SHARE = 0.1


class Race:
    """Which configs have lost, and which of them come back when the best does not hold."""

    def __init__(self, standings: Standings) -> None:
        self._standings = standings
        #: Raced or capped.
        self._dropped: dict[str, None] = {}
        self.reopened: set[str] = set()
        self._bar = standings.best

    def is_beaten(self, config_id: str) -> bool:
        standings = self._standings
        best = standings.best
        if not standings.policy.races(config_id) or config_id not in standings.runs:
            return False
        own, noise = standings.summary(config_id), standings.noise()
        if best is None or noise is None or best.id == config_id or own.estimate is None:
            return False
        behind = standings.policy.objective.sign * ((best.estimate or 0.0) - own.estimate)
        return behind >= _margin(noise, len(own.values), len(best.values))

    def note_dropped(self, config_id: str) -> None:
        self._dropped[config_id] = None

    def bar_has_fallen(self) -> bool:
        """Whether the best is the first, or no better than the one that it replaced."""
        before, self._bar = self._bar, self._standings.best
        if self._bar is None or self._bar is before:
            return False
        objective = self._standings.policy.objective
        return before is None or best_of([before, self._bar], objective) is before

    def due_again(self) -> list[str]:
        """The dropped configs that would not lose to the best as it stands now."""
        return [name for name in self._dropped if self._was_dropped_too_soon(name)]

    def reopen(self, config_id: str) -> None:
        if run := capped_run(self._standings, config_id):
            self._standings.forget(run)
        self.reopened.add(config_id)
        del self._dropped[config_id]

    def _was_dropped_too_soon(self, config_id: str) -> bool:
        standings = self._standings
        run, best = capped_run(standings, config_id), standings.best
        if run is None:
            own = standings.summary(config_id)
            return best_of(filter(None, (best, own)), standings.policy.objective) is own
        walls = (other.wall for other in standings.runs.get(best.id, {}).values()) if best else ()
        return best is None or run.wall < max(walls, default=0)


def capped_run(standings: Standings, config_id: str) -> Run | None:
    runs = standings.runs.get(config_id, {}).values()
    return next((run for run in runs if run.outcome == CAPPED), None)


def cap(standings: Standings) -> float | None:
    """The wall time past which a config's first run cannot win."""
    if not standings.policy.caps or not standings.best or standings.best.id not in standings.runs:
        return None
    noise = standings.noise()
    return _far_past(_slowest(standings, standings.best.id), 6 * noise.deviation if noise else 0.0)


def search_cap(standings: Standings, leader: str | None) -> float | None:
    """For an adaptive search, which has a use for the time: lower, where that costs no winner.

    It goes by an unfinished `leader` too, but stays past the point at which a run that ended
    would be dropped, for losing to the finished best.
    """
    usual, best, noise = cap(standings), standings.best, standings.noise()
    if usual is None or best is None or noise is None:
        return usual
    wall = fastest = _slowest(standings, best.id)
    if leader and standings.summary(leader).correct:
        fastest = min(wall, _slowest(standings, leader))
    scatter = max(6 * noise.deviation, _margin(noise, 1, len(best.values)))
    return min(usual, max(_SEARCH_CAP_FACTOR * fastest, wall + max(CAP_SLACK, scatter)))


def _margin(noise: Noise, runs: int, runs_of_best: int) -> float:
    """How far behind the best a config must be to be dropped."""
    # One bad run goes further than normal noise would, and only more runs dilute it.
    return noise.allowance(runs, max(runs_of_best, 1), CONFIDENCE) * (1 + _TAIL / runs)


def _slowest(standings: Standings, config_id: str) -> float:
    return max(run.wall for run in standings.runs[config_id].values())


def early_cap(standings: Standings, elapse: float | None, alone: bool) -> float | None:
    """For a search with no finished config, which has configs to spare.

    Before any run has succeeded, only one that is `alone`, and whose timeout would let it take
    much of the sweep, is capped.
    """
    policy = standings.policy
    if not policy.caps:
        return None
    runs = [run for reps in standings.runs.values() for run in reps.values()]
    if sound := [run for run in runs if standings.summary(run.id).correct]:
        return _far_past(min(sound, key=lambda run: run.elapsed or 0).wall, 0.0)
    capped = sum(run.outcome == CAPPED for run in runs)
    if not alone or elapse is None or policy.timeout < elapse / 3 or capped > 1:
        return None
    return float(_FIRST_SHARE * elapse * 3**capped)


def _far_past(wall: float, scatter: float) -> float:
    return max(CAP_FACTOR * wall, wall + max(CAP_SLACK, scatter))
