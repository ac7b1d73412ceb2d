"""How many fresh runs a confirmation can afford, and how many its estimate needs."""

import math
from collections.abc import Sequence

from snakesweep.planning.stage import Context
from snakesweep.records.confirmation import Confirmation, ConfirmLimit
from snakesweep.records.numbers import mean
from snakesweep.records.plan import CONFIRM
from snakesweep.statistics.intervals import deviation
from snakesweep.statistics.paired import Pairs

#: Of `elapse`, for `confirm: true`.
_SHARE = 0.2
#: With a deadline, `confirm: true` makes as many runs as the search did, or this many.
_RUNS_IN_ANY_CASE = 100
#: It may overrun its share, where time is left, to make this many.
_FEWEST_RUNS = 12
_MOST_RUNS = 4_000
#: Seconds that a run takes from the deadline besides its own.
_OVERHEAD = 0.03
#: The share of the runs that is kept for the estimate, and the bounds of its blocks.
_ESTIMATE_SHARE, _ENOUGH_BLOCKS, _MOST_BLOCKS = 0.45, 12, 200
#: The estimate aims at an interval that reaches a third of the gain each way, or this far.
_FINEST = 0.01


class ConfirmBudget:
    def __init__(self, context: Context, limit: ConfirmLimit) -> None:
        self._context, self._standings, self.limit = context, context.standings, limit
        self._share = limit.share or _SHARE
        #: When the stage began in this invocation, and how many fresh runs there were.
        self._began: tuple[float, int] | None = None

    def reserve(self) -> float:
        """The seconds that the search must leave."""
        standings, deadline = self._standings, self._context.deadline
        if deadline.elapse is None or standings.best is None:
            return 0.0
        seconds = self._share * deadline.elapse
        if standings.is_exact and standings.is_complete(standings.configs[standings.best.id]):
            seconds = min(seconds, 6 * self._seconds_each([standings.best.id]))
        elif self.limit.runs:
            seconds = min(seconds, 5 * self.limit.runs * self._seconds_each([standings.best.id]))
        return seconds

    def runs_left(self, record: Confirmation, spent: float) -> int:
        standings, deadline = self._standings, self._context.deadline
        self._began = self._began or (spent, len(standings.later))
        searched = sum(map(len, standings.runs.values()))
        if self.limit.runs or (self.limit.share and deadline.elapse):
            allowed = max(_MOST_RUNS, 4 * (self.limit.runs or 0))
        elif self.limit.share:
            allowed = int(searched * self._share / (1 - self._share))
        else:
            allowed = max(searched, _RUNS_IN_ANY_CASE) if deadline.elapse else searched // 2
            allowed = min(allowed, _MOST_RUNS)
        left = allowed - self.runs_made(record)
        if deadline.elapse is None:
            return left
        each = self._seconds_each(record.finalists or [record.leader])
        if (made := len(standings.later) - self._began[1]) >= 2 * self._context.slots + 2:
            each = (spent - self._began[0]) / made
        own = math.inf if self.limit.runs else self._share * deadline.elapse
        until = min(deadline.end, self._began[0] + max(own, _FEWEST_RUNS * each))
        return min(left, int(0.95 * (until - spent) / max(each, 1e-9)))

    def runs_made(self, record: Confirmation, config_id: str | None = None) -> int:
        return sum(
            run.stage == CONFIRM and run.rep >= record.counted_from
            for run in self._standings.later
            if config_id in (None, run.config_id)
        )

    def blocks_kept(self, total: int, per_block: int) -> int:
        """For the estimate, out of `total` runs."""
        blocks = max(int(_ESTIMATE_SHARE * total) // 2, 2, min(6, total // (2 * per_block)))
        return min(blocks, _ENOUGH_BLOCKS * (3 if per_block > 1 else 1))

    def blocks_needed(self, seen: Pairs | None) -> int:
        """Fixed beforehand from earlier runs, as in Stein's two-stage procedure.

        To stop on the estimate's own runs would bias it. `seen` is None if there is no baseline.
        """
        if seen is None:
            return _ENOUGH_BLOCKS
        scale = abs(mean([other for _, other in seen])) if seen else 0.0
        if len(seen) < 2 or not scale:
            return 2 * _ENOUGH_BLOCKS
        gaps = [(own - other) / scale for own, other in seen]
        # A few runs can show far less noise than there is.
        noise = deviation(gaps) * (1 + 3 / len(gaps))
        blocks = (2 * noise / max(abs(mean(gaps)) / 3, _FINEST)) ** 2
        # Times have outliers, of which the trimmed mean can leave out a fifth at each end.
        objective = self._standings.policy.objective
        enough = 20 if objective.uses_time or objective.aggregate else _ENOUGH_BLOCKS
        return int(min(max(blocks, enough), max(_MOST_BLOCKS, self.limit.runs or 0)))

    def seconds_of(self, config_id: str) -> float:
        """What one run is expected to take."""
        return self._standings.mean_duration(config_id)

    def _seconds_each(self, ids: Sequence[str]) -> float:
        """What one run takes from the deadline, with all slots at work."""
        width = self._context.width(self._standings.configs[ids[0]])
        seconds = mean([self.seconds_of(name) for name in ids])
        return seconds / max(self._context.slots // width, 1) + _OVERHEAD
