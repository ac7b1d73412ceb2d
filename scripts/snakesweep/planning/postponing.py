"""Putting off repetitions while a search has new configs to try.

Most early leaders are beaten later on, and then never need theirs.
"""

import math
from collections.abc import Iterable

from snakesweep.planning.stage import Context
from snakesweep.records.config import Config

#: No more than this many configs wait, so that rows keep coming.
_MOST_WAITING = 32
#: Of the time so far, this share may go to finishing new leaders, for a sweep that is stopped.
_LEADER_SHARE = 0.05
#: A plateau of equal configs would take all the time. Past this share of it, this many of the
#: least promising are left for the round's next invocation.
_KEPT_SHARE, _MOST_UNFINISHED = 0.1, 16
_CAUTION = 1.1


class Postponed:
    """Configs that have had a run and could still win. Each waits at most once."""

    def __init__(self, context: Context) -> None:
        self._context, self._standings = context, context.standings
        self.waiting: dict[str, Config] = {}
        self._resumed: set[str] = set()
        self._resumed_seconds = 0.0
        self._began = math.inf
        self._runs, self._busy = 0, 0.0

    def note_time(self, spent: float) -> None:
        self._began = min(self._began, spent)

    def note_run(self, busy: float) -> None:
        self._runs += 1
        self._busy += busy

    def add(self, config: Config) -> bool:
        """False if it is to go on now."""
        if config.id in self._resumed or len(self.waiting) >= _MOST_WAITING:
            return False
        self.waiting[config.id] = config
        return True

    def leader(self) -> Config | None:
        return max(self.waiting.values(), key=self._merit, default=None)

    def leader_is_due(self, spent: float) -> bool:
        """Whether it would replace the best, and finishing it is cheap."""
        leader, best = self.leader(), self._standings.best
        if leader is None or best is None:
            return False
        allowed = _LEADER_SHARE * (spent - self._began) - self._resumed_seconds
        is_ahead = self._merit(leader) > (True, self._signed(best.estimate))
        return is_ahead and self.seconds(leader, spent) <= allowed

    def resume(self, config: Config, spent: float) -> None:
        self._resumed_seconds += self.seconds(config, spent)
        self._resumed.add(config.id)
        del self.waiting[config.id]

    def owed(self, spent: float) -> float:
        """The seconds to keep for their repetitions."""
        ranked = sorted(self.waiting.values(), key=self._merit, reverse=True)
        share = _KEPT_SHARE * (self._context.deadline.end - self._began)
        least = self.load(ranked[:-_MOST_UNFINISHED], spent)
        return max(min(self.load(ranked, spent), share), least)

    def load(self, configs: Iterable[Config], spent: float) -> float:
        """The seconds for which the rest of their runs would fill the slots."""
        context = self._context
        return sum(self.seconds(c, spent) * context.width(c) for c in configs) / context.slots

    def seconds(self, config: Config, spent: float) -> float:
        """For the rest of its runs, with the time that has been passing between runs."""
        standings = self._standings
        each = standings.policy.budget
        if standings.policy.fill:
            idle = (spent - self._began) - self._busy / self._context.slots
            each = _CAUTION * standings.mean_duration(config.id) + max(idle, 0) / max(self._runs, 1)
        return each * standings.count_missing(config)

    def _merit(self, config: Config) -> tuple[bool, float]:
        summary = self._standings.summary(config.id)
        return bool(summary.correct), self._signed(summary.estimate)

    def _signed(self, estimate: float | None) -> float:
        return -math.inf if estimate is None else self._standings.policy.objective.sign * estimate
