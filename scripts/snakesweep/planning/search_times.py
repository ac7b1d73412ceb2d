"""How long the search expects its runs and configs to take, and how long a run may take."""

import math
from collections.abc import Iterable

from snakesweep.planning import racing
from snakesweep.planning.postponing import Postponed
from snakesweep.planning.stage import Context
from snakesweep.records.config import Config

_FILL_QUANTILE = 0.9
#: Each of many runs is expected to take this multiple of the mean, and this much of the deadline.
_CAUTION, _OVERHEAD = 1.1, 0.012


class SearchTimes:
    def __init__(
        self, context: Context, race: racing.Race, postponed: Postponed, is_adaptive: bool
    ) -> None:
        self._context, self._race, self._postponed = context, race, postponed
        self._standings, self._policy = context.standings, context.standings.policy
        self._is_adaptive = is_adaptive

    def of_config(self, config: Config, started: Iterable[Config]) -> float:
        """The seconds from the start of a config's first run to the end of its last.

        `started` are the configs that have passed the cutoff and have runs to come.
        """
        standings, context = self._standings, self._context
        if context.deadline.elapse is None:  # nothing depends on it
            return 0.0
        seconds = self.of_run() * standings.count_missing(config)
        typical = standings.duration(_FILL_QUANTILE)
        if self._policy.objective.aggregate:  # its many runs spread over the slots, and even out
            typical = _CAUTION * standings.mean_duration() + _OVERHEAD * context.slots
            each = typical if self._policy.fill else self._policy.budget
            side_by_side = max(context.slots // context.width(config), 1)
            seconds = each * math.ceil(standings.count_missing(config) / side_by_side)
        if self._policy.interleaved:  # the runs of the configs ahead of it come in between
            for other in (c for c in started if c != config):
                load = standings.count_missing(other) * context.width(other) / context.slots
                seconds += load * self._next_run_of(other, typical)
        return seconds

    def _next_run_of(self, config: Config, typical: float) -> float:
        """A search's first, random runs can be far slower than any that it will make again."""
        if not self._is_adaptive or self._policy.objective.aggregate:
            return typical
        if config.id in self._standings.runs:
            return self._standings.mean_duration(config.id)
        return min(typical, self.cap_of(config) or typical)

    def of_run(self) -> float:
        if not self._policy.fill:
            return self._policy.budget
        seen = self._standings.duration(_FILL_QUANTILE)
        return min(seen, self._cap() or seen)

    def cap_of(self, config: Config) -> float | None:
        if config.id in self._standings.runs or config.id in self._policy.exempt:
            return None
        return racing.cap(self._standings) if config.id in self._race.reopened else self._cap()

    def _cap(self) -> float | None:
        if not self._is_adaptive:
            return racing.cap(self._standings)
        if not self._standings.best:
            alone = self._context.in_flight.configs() <= 1
            return racing.early_cap(self._standings, self._context.deadline.elapse, alone)
        leader = self._postponed.leader()
        return racing.search_cap(self._standings, leader.id if leader else None)
