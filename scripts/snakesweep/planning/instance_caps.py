"""How long a run may take in a race over instances, and how long it is expected to take."""

import math

from snakesweep.planning.instance_order import InstanceOrder
from snakesweep.planning.racing import CAP_SLACK
from snakesweep.planning.stage import Context
from snakesweep.records.plan import PlannedRun
from snakesweep.statistics.instances import Effects

#: A run is capped this many standard deviations behind the best, and no sooner than this factor.
_DEVIATIONS, _LEAST_FACTOR = 3.0, 1.5
#: A run that is measured again gets this many times its last cap.
_GROWTH = 4.0
#: An instance is put off if its first run takes this share of the stage, and this many usual runs.
_SLOW_SHARE, _SLOW_RUNS = 1 / 50, 2.0
#: Nearly every config meets the first few instances, so those get this part of that share.
_FIRST_INSTANCES, _FIRST_PART = 3, 1 / 3
#: None is if the timeout is within this multiple of that.
_SLOW_TIMEOUT = 10


class InstanceCaps:
    def __init__(self, context: Context, order: InstanceOrder) -> None:
        self._context, self._standings, self._order = context, context.standings, order
        self._policy = context.standings.policy

    def cap(self, run: PlannedRun, effects: Effects | None, seconds: float) -> float | None:
        """`seconds` is the length of the whole stage."""
        if not self._policy.caps:
            return None
        if self._order.may_put_off(run.instance):
            # Where configs differ erratically, the slow instances are the ones that decide.
            return self._too_slow(seconds) if not effects or not effects.is_erratic else None
        standings, best = self._standings, self._standings.best
        theirs = best and standings.runs[best.id].get(run._replace(config_id=best.id, rep=1))
        if not best or not theirs or not effects or not self._policy.races(run.config_id):
            return None
        kind = self._policy.objective.aggregate
        if best.id == run.config_id or kind == "median":
            return None
        wall = (
            max(r.wall for r in standings.runs[best.id].values())
            if kind == "worst"
            else theirs.wall
        )
        reach = _DEVIATIONS * effects.scatter
        cap = max(wall * max(math.exp(min(reach, 9)), _LEAST_FACTOR), wall + CAP_SLACK)
        if not effects.by_ratio:
            cap += reach * (best.estimate or 0.0)
        cap += max(self._lead(run.config_id), 0.0)
        earlier = standings.capped.get(run)
        return max(cap, _GROWTH * earlier.wall) if earlier else cap

    def expected(self, run: PlannedRun) -> float:
        best = self._standings.best
        theirs = best and self._standings.runs[best.id].get(run._replace(config_id=best.id, rep=1))
        if not self._policy.fill:
            return self._policy.budget
        return theirs.busy if theirs else self._standings.duration(0.5)

    def _lead(self, config_id: str) -> float:
        """The seconds that the config has gained on the best so far, which it may spend now."""
        standings = self._standings
        if config_id not in standings.runs or not standings.best:
            return 0.0
        own, best = standings.summary(config_id), standings.best
        theirs = dict(zip(best.instances, best.values, strict=True))
        return sum(theirs.get(i, v) - v for i, v in zip(own.instances, own.values, strict=True))

    def _too_slow(self, seconds: float) -> float | None:
        if math.isinf(seconds):
            return None
        slots, standings = self._context.slots, self._standings
        share = _SLOW_SHARE * (_FIRST_PART if len(self._order.met) < _FIRST_INSTANCES else 1)
        limit = max(share * seconds * slots, _SLOW_RUNS * standings.duration(0.5), 1.0)
        # If most instances are too slow, it is the limit that is wrong.
        limit *= 2.0 ** min(max(self._order.put_off_count - len(self._order.met), 0), 60)
        return limit if _SLOW_TIMEOUT * limit < self._policy.timeout else None
