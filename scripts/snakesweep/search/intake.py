"""The configs that the search has not begun: those listed, and those that a sampler will give."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable

from snakesweep.model.config import Config
from snakesweep.search.samplers.sampler import ExpectedLimits, Results, Sampler
from snakesweep.search.stage import Context, Proposal
from snakesweep.stats.ranking import Prior

#: Under a deadline, configs go past one whose build has taken this share of it.
_BUILD_SHARE = 0.05


class Intake:
    def __init__(
        self,
        context: Context,
        sampler: Sampler | None,
        results: Callable[[], Results],
        level: Callable[[], str] = str,
    ) -> None:
        self._context, self.sampler, self._results = context, sampler, results
        #: The level of fidelity at which a config starts, if it is a cheap one.
        self._level = level
        self.queue: deque[Config] = deque()
        self._unbuilt: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self.queue or (self.sampler and not self.sampler.exhausted))

    @property
    def is_adaptive(self) -> bool:
        return bool(self.sampler and self.sampler.adaptive)

    @property
    def prior(self) -> Prior | None:
        return self.sampler.prior if self.sampler else None

    @property
    def limits(self) -> ExpectedLimits:
        return self.sampler.limits if self.sampler else ExpectedLimits()

    def peek(self, spent: float, room: int, proposal: Proposal) -> Config | None:
        """The next one, now first in `queue`. None if it is still to be chosen, or to be built."""
        if not self.queue and self.sampler and not self.sampler.exhausted:
            proposal.computation = self.sampler.prepare(room, self._results, self._runs_left(spent))
            taken = [] if proposal.computation else self.sampler.take(room)
            for config in taken:
                self._context.standings.add_config(config)
                self.queue.append(config)
        for config in self.upcoming():
            if self._context.is_built(config):
                self.queue.remove(config := config._replace(level=""))
                self.queue.appendleft(config)
                return config
            if not self._is_overdue(config, spent):
                break
        return None

    def upcoming(self) -> Iterable[Config]:
        """Those whose builds should start."""
        first, level = itertools.islice(self.queue, self._context.slots), self._level()
        return [config._replace(level=level) if level else config for config in first]

    def awaits_build(self, spent: float) -> bool:
        """Whether the next one's build is still worth waiting for."""
        config = next(iter(self.queue), None)
        return bool(
            config and not self._context.is_built(config) and not self._is_overdue(config, spent)
        )

    def _runs_left(self, spent: float) -> float:
        """Before any run has been timed, each is taken to need its `budget`."""
        context, policy = self._context, self._context.standings.policy
        if policy.levels or policy.objective.aggregate:
            return math.inf  # runs differ so much in cost that they cannot be counted ahead
        if context.deadline.run_cost or context.standings.runs:
            return context.runs_in_time([], spent)
        return min(
            (context.deadline.end - spent) * context.slots / policy.budget, context.runs_left
        )

    def _is_overdue(self, config: Config, spent: float) -> bool:
        patience = _BUILD_SHARE * (self._context.deadline.elapse or math.inf)
        return spent >= self._unbuilt.setdefault(config.id, spent) + patience
