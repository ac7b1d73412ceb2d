"""The one order in which a race's configs meet the instances, and each one's next runs."""

import itertools
import math
import statistics
from collections import Counter, deque
from collections.abc import Callable, Iterator

from snakesweep.model.config import Config
from snakesweep.model.plan import PlannedRun
from snakesweep.model.run import Run
from snakesweep.search.race.race import Race
from snakesweep.search.stage import Context
from snakesweep.search.standings import Standings

#: A config's next batch has one instance, and one more for this many that it has met.
_BATCH_GROWTH, _BATCH_RUNS = 24, 16
#: New configs start on no instance that takes less than this share of the mean. Of the others,
#: they start on this share: the quickest.
_TOO_QUICK, _ENTRIES = 0.15, 0.5
#: An instance goes first while it has caught a config in so many runs; up to so many instances.
_CATCHES_KEPT, _MOST_CATCHING = 16, 3
_MANY_CATCHES = 3


class InstanceOrder:
    """The seeded order, but that an instance too slow for the time at hand is put off to the end,
    and that one which catches wrong answers comes first.

    A resumed round goes on with the instances that the most configs have met.
    """

    def __init__(self, standings: Standings) -> None:
        met = Counter(
            name for runs in standings.runs.values() for name in {run.instance for run in runs}
        )
        bounded = (run.instance for runs in standings.bounds.values() for run in runs)
        self.put_off = dict.fromkeys(name for name in bounded if name and name not in met)
        seeded = [name for name in standings.policy.instances if name not in self.put_off]
        self._sequence = sorted(seeded, key=lambda name: -met[name])
        self._sequence += self.put_off
        self._moved: set[int] = set()
        self._cursors: dict[str, int] = {}
        #: The instances on which some run has ended by itself.
        self.met = set(met)
        self._standings = standings
        #: See `entry`; and the best config then, with its number of instances.
        self._entries: list[str] = []
        self._known = "", 0
        #: For each instance that has caught a config which worked elsewhere: whether each of the
        #: latest runs on it was wrong, or failed.
        self._catches: dict[str, deque[bool]] = {}
        #: The first that has caught many in a short while. No config counts for much without it.
        self.decisive: str | None = None
        for runs in standings.runs.values():
            for run in runs.values():
                self.note(run)

    def note(self, run: Run) -> None:
        if not run.instance or run.is_bound:
            return
        is_caught = not run.is_sound(self._standings.policy.objective)
        if is_caught and len(self._standings.runs.get(run.id, ())) > 1:
            self._catches.setdefault(run.instance, deque(maxlen=_CATCHES_KEPT))
        if run.instance in self._catches:
            self._catches[run.instance].append(is_caught)
            if sum(self._catches[run.instance]) >= _MANY_CATCHES and not self.decisive:
                self.decisive = run.instance

    @property
    def catching(self) -> list[str]:
        """The instances that have lately caught a config, the surest first."""
        counts = {name: sum(catches) for name, catches in self._catches.items() if any(catches)}
        return sorted(counts, key=lambda name: -counts[name])[:_MOST_CATCHING]

    def entry(self, turn: int) -> list[str]:
        """Where a search's new config starts: in turn, on the best's instances of middling length.

        The quickest say little of the aggregate, and the slowest cost too much.
        """
        if self.decisive and self.decisive in self.catching:
            return [self.decisive]  # else the search would learn only that wrong answers are quick
        best = self._standings.best
        if best and self._known != (best.id, len(best.instances)):
            walls = {run.instance: run.wall for run in self._standings.runs[best.id].values()}
            names = sorted(best.instances, key=walls.__getitem__)
            self._known = best.id, len(names)
            least = _TOO_QUICK * statistics.fmean(map(walls.__getitem__, names))
            names = [name for name in names if walls[name] >= least]
            self._entries = names[: math.ceil(len(names) * _ENTRIES)]
        return [self._entries[turn % len(self._entries)]] if self._entries else []

    def may_put_off(self, instance: str) -> bool:
        return instance not in self.met and instance not in self.put_off

    def move_to_end(self, instance: str) -> None:
        self.put_off[instance] = None
        self._moved.add(self._sequence.index(instance))
        self._sequence.append(instance)

    def remaining(self, config_id: str, is_done: Callable[[str], bool]) -> Iterator[str]:
        catching = dict.fromkeys(filter(None, [self.decisive, *self.catching]))
        yield from itertools.filterfalse(is_done, catching)
        start = self._cursors.get(config_id, 0)
        for place in range(start, len(self._sequence)):
            if place not in self._moved and not is_done(self._sequence[place]):
                if self._sequence[place] not in catching:
                    yield self._sequence[place]
            elif place == self._cursors.get(config_id, 0):
                self._cursors[config_id] = place + 1


class NextRuns:
    def __init__(self, context: Context, race: Race, order: InstanceOrder) -> None:
        self._context, self._race, self._order = context, race, order
        self._standings, self._policy = context.standings, context.standings.policy
        self._on_instances = bool(self._policy.objective.aggregate)

    def of(self, config: Config, is_adaptive: bool) -> list[PlannedRun]:
        standings, in_flight = self._standings, self._context.in_flight
        done, entry = standings.runs.get(config.id, {}), self._race.entries.get(config.id)
        if not standings.count_missing(config):
            return []

        def missing(instance: str) -> list[PlannedRun]:
            runs = (PlannedRun(config.id, rep, instance) for rep in range(1, config.rep + 1))
            return [run for run in runs if run not in done]

        instances = self._order.remaining(config.id, lambda instance: not missing(instance))
        if self._on_instances and is_adaptive and not entry and self._policy.races(config.id):
            first = self._order.entry(len(self._race.entries))
            instances = itertools.chain(first, itertools.filterfalse(first.__contains__, instances))
        due = (run for name in instances for run in missing(name) if run not in in_flight)
        if entry and (entry.bounds or entry.waiting):
            is_contender = config.id in self._race.contenders or config.id in self._policy.exempt
            unfinished = set(entry.waiting)
            due = (
                run
                for run in due
                if run not in unfinished and (is_contender or run.instance not in entry.bounds)
            )
        size = (
            config.rep + min(len(done) // _BATCH_GROWTH, _BATCH_RUNS) if self._on_instances else 1
        )
        return list(itertools.islice(due, size))
