"""The cheap levels of fidelity: a race at each, whose best go up to the next.

To the race at the last level they are a sampler, which gives the configs that have come through.
"""

import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator

from snakesweep.model.config import Config
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import PlannedRun, cheap_stage
from snakesweep.model.run import Run
from snakesweep.search.intake import Intake
from snakesweep.search.race.outlook import Outlook
from snakesweep.search.race.race import Race
from snakesweep.search.samplers.sampler import ExpectedLimits, Results, Sampler
from snakesweep.search.stage import Context, Proposal
from snakesweep.stats.fold import summarise_cheap
from snakesweep.stats.ranking import Prior

#: One config in this many goes up.
_ONE_IN = 3.0
#: The first few configs go through every level, to show what the levels are worth. They may take
#: this share of the deadline.
_CHECKED, _CHECKED_SHARE = 6, 0.3
#: At a cheap level a config meets this many instances.
_INSTANCES = 4
#: A long list of configs is ranked at most about this many times for a level, not after each run.
_RANKINGS = 50
#: If the best came n-th at the level below, the first n times this many go up.
_REACH = 1.5


class Levels:
    prior: Prior | None = None
    limits = ExpectedLimits()

    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None
    ) -> None:
        self._context, self._standings = context, context.standings
        *self._cheap, self._last = self._standings.policy.levels
        self._instances = self._standings.policy.instances[:_INSTANCES]
        self.races = {level: Race(context) for level in self._cheap}
        self.outlook = Outlook(self._standings, self.races)
        self.intake = Intake(context, sampler, self.outlook.results, self._entry_level)
        self.adaptive = self.intake.is_adaptive
        #: The configs that have left the intake, and those of them sent to the last level.
        self._begun: dict[str, Config] = {}
        self._sent: set[str] = set()
        #: Those that go through every level.
        self._first: dict[str, None] = {}
        #: The first few that reported nothing at a cheap level. The last level shows whether that
        #: is their fault or the level's.
        self._silent: dict[str, None] = {}
        #: By level and the one below it, those that are next.
        self._chosen: dict[tuple[str, str | None], deque[str]] = defaultdict(deque)
        for config in configs:
            self._resume(config)

    @property
    def exhausted(self) -> bool:
        is_busy = any(run.level for run in self._context.in_flight)
        return not (is_busy or self.intake or any(map(self._next_for, self._steps()[::-1])))

    def prepare(self, count: int, results: Callable[[], Results], runs_left: float) -> None:
        return None

    def take(self, count: int) -> list[Config]:
        config = self._next_for(self._last)
        if config is None and self._goes_straight_up() and self.intake.queue:
            config = self.intake.queue.popleft()
            self._first = self._first or {config.id: None}
        if config:
            self._send(config)
        return [config] if config else []

    def has_one_ready(self, spent: float, room: int, proposal: Proposal) -> bool:
        """Whether `take` would give a config."""
        if self._next_for(self._last):
            return True
        return self._goes_straight_up() and bool(self.intake.peek(spent, room, proposal))

    def admit(self, spent: float, room: int, proposal: Proposal) -> int:
        """One config's runs at a cheap level, the dearest that has any. Returns the slots taken."""
        *levels, _ = self._steps()
        found = ((level, self._next_for(level)) for level in reversed(levels))
        level, config = next((pair for pair in found if pair[1]), (levels and levels[0], None))
        if not level or self._is_short_of_time():
            return 0
        if not config and (config := self.intake.peek(spent, room, proposal)):
            self._begun[config.id] = self.intake.queue.popleft()
        if not config:
            return 0
        if not self._context.is_built(config._replace(level=level)):
            proposal.upcoming.append(config._replace(level=level))
            return 0
        if len(self._first) < self._to_check():
            self._first[config.id] = None
        runs = [run for run in self._runs(config.id, level) if not self._standings.result(run)]
        self.races[level].give(runs)
        return self._context.admit(proposal, runs)

    def observe(self, config_id: str, level: str) -> None:
        standings = self._standings
        self._note_silence(self.races[level].collect(config_id))
        if config_id not in standings.runs and (runs := standings.cheap.get(config_id)):
            policy = standings.policy
            standings.decide(summarise_cheap(runs.values(), policy.objective, policy.levels))

    def _resume(self, config: Config) -> None:
        standings, runs = self._standings, self._standings.cheap.get(config.id, {}).values()
        self._note_silence(runs)
        for level, race in self.races.items():
            if own := [run for run in runs if run.planned.level == level]:
                race.enter(config.id, own)
        if config.id in standings.runs or config.id in standings.bounds:
            self._send(config)
        elif runs:
            self._begun[config.id] = config
        else:
            self.intake.queue.append(config)

    def _note_silence(self, runs: Iterable[Run]) -> None:
        for run in runs:
            is_silent = run.status(self._standings.policy.objective) == "no-measurement"
            if is_silent and len(self._silent) < _CHECKED:
                self._silent[run.id] = None

    def _send(self, config: Config) -> None:
        self._sent.add(config.id)
        self._begun[config.id] = config

    def _steps(self) -> list[str]:
        """The levels that have not been given up."""
        return [*(level for level in self._cheap if self.outlook.of(level).helps), self._last]

    def _entry_level(self) -> str:
        return "" if self._goes_straight_up() else self._steps()[0]

    def _runs(self, config_id: str, level: str) -> list[PlannedRun]:
        return [PlannedRun(config_id, 1, name, cheap_stage(level)) for name in self._instances]

    def _goes_straight_up(self) -> bool:
        """So that there is a winner early, the first config starts at the last level."""
        standings = self._standings
        is_on_its_way = (
            name not in standings.rows or (name in standings.runs and not standings.given_up(name))
            for name in self._sent
        )
        is_first = not standings.best and not any(is_on_its_way)
        return (
            is_first
            or len(self._steps()) == 1
            or (self._is_short_of_time() and not self.outlook.ranked())
        )

    def _is_short_of_time(self) -> bool:
        """Whether a config that started now could no longer reach the last level."""
        seconds = sum(map(self._seconds, self._steps())) + self._seconds(self._last)
        runs = (len(self._steps()) + 1) * len(self._instances)
        context = self._context
        return not context.deadline.fits(context.spent, seconds) or runs > context.runs_left

    def _seconds(self, level: str) -> float:
        """Of one run."""
        standings = self._standings
        return (
            standings.durations if level == self._last else standings.cheap_durations[level]
        ).of()

    def _to_check(self) -> int:
        count = _CHECKED
        if not self.intake.sampler:  # a quarter of a short list will do
            count = clamped(len(self._standings.configs) // 4, _CHECKED // 2, _CHECKED)
        if all(self.outlook.of(level).is_clear for level in self._cheap):
            return 0
        each, deadline = self._seconds(self._last) / self._context.slots, self._context.deadline
        if deadline.run_cost:
            return int(min(count, _CHECKED_SHARE * (deadline.elapse or 0) / deadline.run_cost))
        return int(min(count, _CHECKED_SHARE * deadline.end / each)) if each else count

    def _next_for(self, level: str) -> Config | None:
        """The config that should run at this level now, of those that have begun."""
        steps, withdrawn = self._steps(), self._context.withdrawn
        below = steps[place - 1] if (place := steps.index(level)) else None

        def is_due(name: str) -> bool:
            return name not in withdrawn and not self._has_had(name, level)

        chosen = self._chosen[level, below]
        while chosen and not is_due(chosen[0]):
            chosen.popleft()
        if chosen:
            return self._begun[chosen[0]]
        wanted = filter(is_due, self._wanted(level, below))
        if not self.adaptive and (count := len(self._begun) // _RANKINGS):
            chosen += itertools.islice(wanted, count)
        name = chosen[0] if chosen else next(wanted, None)
        return self._begun[name] if name else None

    def _has_had(self, name: str, level: str) -> bool:
        if level == self._last:
            return name in self._sent
        entry = self.races[level].entries.get(name)
        return entry is not None and entry.progress >= len(self._instances)

    def _wanted(self, level: str, below: str | None) -> Iterator[str]:
        if level == self._last:
            yield from sorted(self._standings.policy.exempt & self._begun.keys())
            yield from self._silent
            yield from self.outlook.ranked() if self._is_short_of_time() else ()
        if below is None:
            yield from (n for n in self._first if n in self._sent and n in self._standings.runs)
            yield from self._unplaced(level)
            return
        race = self.races[below]

        def is_done(name: str) -> bool:
            return self._has_had(name, below) and not race.entries[name].waiting

        yield from (name for name in self._first if name in race.table.ids and is_done(name))
        if not self._waits_for_all(below):
            yield from self._best_of([*filter(is_done, self.outlook.ranked(below))], below, level)

    def _unplaced(self, level: str) -> list[str]:
        """The configs whose runs were lost, or were all at levels that are given up.

        A search that has new configs to try passes over the latter.
        """
        entered = self.races[level].entries if level in self.races else {}
        names = entered if self.adaptive and self.intake else self._begun
        left = names.keys() - self._sent
        for step in self._steps()[:-1]:
            left -= self.races[step].table.ids.keys()
        return [name for name in names if name in left] if left else []

    def _best_of(self, done: list[str], below: str, level: str) -> list[str]:
        """`done` are the configs that have a result at the level below, best first."""
        one_in = 1 + (_ONE_IN - 1) * self.outlook.of(below).trust
        sound = [name for name in done if name not in self.races[below].out]
        if self.intake:
            gone_up = sum(self._has_had(name, level) for name in done if name not in self._first)
            return (
                sound
                if gone_up + 1 <= sum(name not in self._first for name in done) / one_in
                else []
            )
        # No more will come. Once the first has had the last level, the best there shows how far
        # back one can win from.
        best = self._standings.best
        by_own = sorted(sound, key=self.races[below].loss)
        is_shown = best and best.id in by_own and by_own[0] in self._standings.runs
        reach = _REACH * (by_own.index(best.id) + 1) if best and is_shown else 0
        count = math.ceil(max(len(done) / one_in, reach, 2))
        return [*dict.fromkeys([*sound[:count], *by_own[:count]])] if best else done

    def _waits_for_all(self, level: str) -> bool:
        """A list of configs is ranked whole before any goes up, if there is time for that."""
        context, steps = self._context, self._steps()
        if self.intake.sampler and not self.intake.sampler.exhausted:
            return False
        lower = steps[: steps.index(level) + 1]
        is_open = (
            self.intake.queue
            or any(run.level in lower for run in context.in_flight)
            or any(map(self._next_for, lower[::-1]))
        )
        seconds = (
            len(self.intake.queue) * len(self._instances) * self._seconds(steps[0]) / context.slots
        )
        return bool(is_open) and context.deadline.fits(context.spent, (len(steps) + 1) * seconds)
