"""Which runs the next wave holds, and whether a config may still start."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from snakesweep.planning import racing
from snakesweep.planning.standings import Standings
from snakesweep.records.config import Config
from snakesweep.records.numbers import mean
from snakesweep.records.row import Row, best_row

#: A step holds at most this many repetitions, so that a cutoff leaves few jobs to drain.
_STEP_REPS = 16
_FILL_QUANTILE = 0.9
#: A search tries this many configs once before it repeats any: the first may be very slow.
_SCOUTED = 6


class Step(NamedTuple):
    """Some repetitions of one config, and the aggregate job that follows them."""

    config: Config
    reps: tuple[int, ...]
    #: Configs start in this order.
    rank: int


class Cutoff(NamedTuple):
    #: The config that did not start.
    id: str
    spent: float
    estimate: float


@dataclass
class Wave:
    steps: list[Step] = field(default_factory=list)
    #: The rows of configs that racing has dropped.
    dropped: list[Row] = field(default_factory=list)
    #: Configs that the search has added.
    proposed: list[Config] = field(default_factory=list)


class Search(Protocol):
    @property
    def exhausted(self) -> bool: ...

    def propose(self, count: int, standings: Standings) -> list[Config]: ...


class Planner:
    """The caller reports back through `may_start`, `Standings.add` and `land`.

    `width` is the number of slots that a run takes. `ready` can hold a config, and all that
    follow it, back until its build is done.
    """

    def __init__(
        self,
        standings: Standings,
        configs: Iterable[Config],
        search: Search | None = None,
        width: Callable[[Config], int] = lambda config: 1,
        ready: Callable[[Config], bool] = lambda config: True,
    ) -> None:
        self.standings, self.policy = standings, standings.policy
        self.cutoff: Cutoff | None = None
        self._search, self._width, self._ready = search, width, ready
        self._queue: deque[Config] = deque()
        #: Raced or capped. They come back if the best that they lost to does not hold.
        self._dropped: dict[str, Config] = {}
        self._reopened: set[str] = set()
        self._bar = standings.best
        for config in configs:
            row = standings.rows.get(config.id)
            if row and row.notes in ("raced", "capped") and config.id in standings.runs:
                self._dropped[config.id] = config
            elif config.id not in standings.runs or standings.missing(config):
                self._queue.append(config)
        self._ranks = itertools.count()
        #: Admitted and without a final row, with their rank.
        self._active: dict[str, tuple[Config, int]] = {}
        #: Admitted, but not yet put to the cutoff test.
        self._untested: dict[str, Config] = {}
        #: Repetitions whose step has not landed, and the widths of those not yet started.
        self._flying: dict[str, set[int]] = {}
        self._waiting: dict[tuple[str, int], int] = {}
        self._reopen()

    @property
    def finished(self) -> bool:
        """Nothing is in flight, and nothing more will be admitted."""
        if self._active or self._flying:
            return False
        return self.cutoff is not None or not (self._has_fresh_configs() or self._due_again())

    def upcoming(self, count: int | None = None) -> list[Config]:
        return [] if self.cutoff else list(itertools.islice(self._queue, count))

    def unfinished(self) -> Config | None:
        """The first config that still lacks runs."""
        admitted = (config for config, _ in self._active.values())
        return next(itertools.chain(admitted, self._queue), None)

    def plan(self, spent: float, room: int) -> Wave:
        """Admit runs until they fill `room` slots: started configs first, then new ones."""
        wave = Wave()
        for config, _ in list(self._active.values()):
            room -= self._continue(config, spent, room, wave)
        if self._bar_has_fallen() or not (self._active or self._has_fresh_configs()):
            self._reopen()
        while room > 0 and not self.cutoff and self._refill(spent, room, wave):
            config = self._queue[0]
            if self._is_beaten(config):
                self._drop(self._queue.popleft(), wave)
                continue
            # Snakemake would start a narrow job before a wider one that is ahead of it.
            overtakes = self._width(config) < max(self._waiting.values(), default=0)
            if not self._test(config, spent) or overtakes or not self._ready(config):
                break
            self._untested[config.id] = self._queue.popleft()
            self._active[config.id] = (config, next(self._ranks))
            room -= self._continue(config, spent, room, wave)
        return wave

    def may_start(self, config: Config, rep: int, spent: float) -> bool:
        """Asked as a run gets its slot. The cutoff tests configs in order, each one once."""
        self._waiting.pop((config.id, rep), None)
        while config.id in self._untested:
            first = next(iter(self._untested.values()))
            if self._test(first, spent):
                del self._untested[first.id]
            else:
                for config_id in self._untested:
                    del self._active[config_id]
                self._untested.clear()
        return config.id in self._active and not self.standings.given_up(config.id)

    def hand_over(self, step: Step) -> float | None:
        """For a step whose node applies the cutoff: the latest `spent` at which it may start."""
        for rep in step.reps:
            self._waiting.pop((step.config.id, rep), None)
        self._untested.pop(step.config.id, None)
        if self.policy.elapse is None:
            return None
        return self.policy.elapse - self.policy.margin - self.estimate(step.config)

    def withdraw(self, config: Config, spent: float | None = None) -> None:
        """Admit no more of this config; with `spent`, because its node applied the cutoff."""
        self._active.pop(config.id, None)
        if spent is not None and not self.cutoff:
            self.cutoff = Cutoff(config.id, spent, self.estimate(config))

    def land(self, step: Step) -> Row | None:
        """Close a step. Returns the config's row if one is due; lost runs are admitted again."""
        config = step.config
        self._flying[config.id].difference_update(step.reps)
        if self._flying[config.id]:
            return None
        del self._flying[config.id]
        if config.id not in self.standings.runs:
            return None
        if not self.standings.missing(config):
            self._active.pop(config.id, None)
            self._untested.pop(config.id, None)
            if racing.capped_run(self.standings, config.id):
                self._dropped[config.id] = config
            return self.standings.fold(config.id)
        # An earlier row must not stay correct once a further repetition has failed.
        row = self.standings.fold(config.id)
        return row if config.id in self.standings.rows and not row.correct else None

    def cap(self, config: Config) -> float | None:
        if config.id in self.standings.runs or config.id in self.policy.exempt:
            return None
        return racing.cap(self.standings) if config.id in self._reopened else self._cap()

    def estimate(self, config: Config) -> float:
        return self._run_estimate() * len(self.standings.missing(config))

    def _run_estimate(self) -> float:
        if not self.policy.fill:
            return self.policy.budget
        seen = self.standings.duration(_FILL_QUANTILE)
        return min(seen, self._cap() or seen)

    def _cap(self) -> float | None:
        if self._search and not self.standings.best:
            return racing.early_cap(self.standings, alone=len(self._flying) <= 1)
        return racing.cap(self.standings)

    def _test(self, config: Config, spent: float) -> bool:
        if self.policy.fits(spent, estimate := self.estimate(config)):
            return True
        self.cutoff = Cutoff(config.id, spent, estimate)
        return False

    def _refill(self, spent: float, room: int, wave: Wave) -> bool:
        if not self._queue and self._search and not self._search.exhausted:
            # One is enough for the cutoff to name when there is no time for any.
            count = room if self.policy.fits(spent, self._run_estimate()) else 1
            proposed = self._search.propose(count, self.standings)
            wave.proposed += proposed
            self._queue += proposed
        return bool(self._queue)

    def _continue(self, config: Config, spent: float, room: int, wave: Wave) -> int:
        """Admit what is due of an active config. Returns the slots taken."""
        flying = self._flying.get(config.id, set())
        reps = [rep for rep in self.standings.missing(config) if rep not in flying]
        if self._races(config):
            if flying or self._must_wait(config, spent):
                return 0
            if self._is_beaten(config):
                self._drop(config, wave)
                return 0
            reps = reps[:1]
        width, taken = self._width(config), 0
        while reps and taken < room:
            step = Step(config, tuple(reps[:_STEP_REPS]), self._active[config.id][1])
            del reps[:_STEP_REPS]
            wave.steps.append(step)
            self._flying.setdefault(config.id, set()).update(step.reps)
            self._waiting.update({(config.id, rep): width for rep in step.reps})
            taken += width * len(step.reps)
        return taken

    def _races(self, config: Config) -> bool:
        return self.policy.race and config.id not in self.policy.exempt

    def _must_wait(self, config: Config, spent: float) -> bool:
        """Until one config is finished, only the most promising one is repeated."""
        if self.standings.best or config.id in self._untested or not self._mean(config.id):
            return False
        scouting = self._search and not self._search.exhausted and not self.cutoff
        scouting = scouting and len(self.standings.runs) < _SCOUTED
        if scouting and self.policy.fits(spent, 2 * config.rep * self._run_estimate()):
            return True
        tried = [name for name in self._active if name not in self._untested and self._mean(name)]
        return config.id != max(tried, key=self._mean)

    def _mean(self, config_id: str) -> tuple[float, ...]:
        """Larger is better; empty if nothing is known."""
        values = self.standings.values(config_id)
        return (self.policy.objective.sign * mean(values),) if values else ()

    def _is_beaten(self, config: Config) -> bool:
        return (
            self._races(config)
            and not racing.could_win(self.standings, config.id)
            and not racing.leads(self.standings, config.id)
        )

    def _drop(self, config: Config, wave: Wave) -> None:
        self._active.pop(config.id, None)
        self._untested.pop(config.id, None)
        self._dropped[config.id] = config
        wave.dropped.append(self.standings.fold(config.id).raced())

    def _has_fresh_configs(self) -> bool:
        return bool(self._queue or (self._search and not self._search.exhausted))

    def _bar_has_fallen(self) -> bool:
        """Whether the best is the first, or no better than the one that it replaced."""
        before, self._bar = self._bar, self.standings.best
        if self._bar is None or self._bar is before:
            return False
        return before is None or best_row([before, self._bar], self.policy.objective) is before

    def _due_again(self) -> list[str]:
        return [name for name in self._dropped if racing.was_dropped_too_soon(self.standings, name)]

    def _reopen(self) -> None:
        for config_id in reversed(self._due_again()):
            if run := racing.capped_run(self.standings, config_id):
                self.standings.forget(run)
            self._reopened.add(config_id)
            self._queue.appendleft(self._dropped.pop(config_id))
