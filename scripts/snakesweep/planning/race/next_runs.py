"""A racing config's next batch of runs."""

import itertools

from snakesweep.planning.race.order import InstanceOrder
from snakesweep.planning.race.race import Race
from snakesweep.planning.stage import Context
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun

#: A config's next batch has one instance, and one more for this many that it has met.
_BATCH_GROWTH, _BATCH_RUNS = 24, 16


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
