"""The search stage under `per_instance`.

The baseline, and any listed config, runs on every instance. An adaptive search then picks a config
for each instance in turn. In the end the likely winners run where they have not yet, so that the
table names only what has worked.
"""

import itertools
import statistics
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from snakesweep.model.config import Config
from snakesweep.model.instance_order import are_numbers, in_order
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import PlannedRun
from snakesweep.model.space.parameter import Floats, Parameter
from snakesweep.model.space.space import Space
from snakesweep.search.durations import SLACK
from snakesweep.search.in_flight import Batch
from snakesweep.search.per_instance.cells import Cells
from snakesweep.search.per_instance.proof_stage import note_table
from snakesweep.search.per_instance.table import Table, allowance_of, choose_table
from snakesweep.search.samplers.adaptive import AdaptiveSampler
from snakesweep.search.samplers.sampler import Sampler
from snakesweep.search.stage import Context, Cutoff, Deadline, Permit, Proposal
from snakesweep.stats.claims.proof import FEWEST_RUNS

if TYPE_CHECKING:
    from snakesweep.search.per_instance.model import Estimates, InstanceModel, Pick, Snapshot

#: The first config runs twice on so many instances, to show how noisy runs are.
_REPEATED = 4
#: The model picks for up to this many instances at a time, or for each slot.
_PICKS_AT_ONCE = 8
#: The table is chosen up to so many times, and the search keeps so many runs an instance for that.
_CHOICES, _RUNS_TO_CHOOSE = 4, 2.5
#: In a short search, neither those runs nor the first config's take over this share of all.
_MOST_SPENT = 0.25
#: A run is capped at this multiple of the best one's time on its instance.
_CAP_FACTOR = 4.0


class PerInstanceSearch:
    def __init__(
        self, context: Context, configs: Iterable[Config], sampler: Sampler | None = None
    ) -> None:
        self._context, self._standings = context, context.standings
        self._policy, self._cells = context.standings.policy, Cells(context.standings)
        self._instances = in_order(self._policy.instances)
        self._sampler = sampler
        self._adaptive = sampler if isinstance(sampler, AdaptiveSampler) else None
        self.cutoff: Cutoff | None = None
        for name in {*self._standings.runs, *self._standings.bounds}:
            self._decide(name)
        configs = list(configs)
        self._first = configs[0] if configs else None
        #: The configs that are to run on every instance.
        self._listed = deque(filter(self._is_listed, configs))
        #: The planned runs, in order, until each has a result.
        self._planned: dict[PlannedRun, None] = {}
        self._points: dict[str, Floats] = {}
        #: The instances that can still get new configs, the next first.
        self._turns = deque(sorted(self._instances, key=lambda name: len(self._cells.on(name))))
        self._expected_gains: dict[str, float] = {}
        #: What a computation has left.
        self._picks: list[Pick] = []
        self._estimates: Estimates | None = None
        self._is_estimate_used = True
        self._choices = 0
        self._is_exploring, self._is_over = True, False
        if not self._has_configs_left() and self._has_table():
            self._is_over = True

    @property
    def finished(self) -> bool:
        return self._is_over

    @property
    def pending(self) -> Collection[Config]:
        return self._listed

    def reserve(self) -> float:
        return 0.0

    def propose(self, spent: float, room: int) -> Proposal:
        context = self._context
        while not self._is_over:
            proposal = context.admit_each(self._due(spent), room, lambda run: True)
            if proposal.batches or proposal.upcoming or room <= 0:
                unbuilt = (self._standings.configs[run.config_id] for run in self._due(spent))
                proposal.upcoming += itertools.islice(unbuilt, context.slots)
                return proposal
            if self._is_exploring:
                computation = self._explore(spent, room)
            elif context.in_flight:
                return proposal
            else:
                computation = self._choose(spent)
            if computation or (context.in_flight and self._must_wait()):
                return Proposal(computation=computation)
        return Proposal()

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self._is_over or not self._fits(run, spent):
            self._planned.pop(run, None)
            return None
        return Permit(self._cap(run), self._deadline().last_moment - self._seconds(run))

    def observe(self, batch: Batch) -> None:
        for run in filter(None, map(self._standings.result, batch.runs)):
            self._cells.add(run)
            self._planned.pop(run.planned, None)
        self._decide(batch.config_id)
        if self._is_over and not self._context.in_flight:
            self._conclude()

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        self.end_intake(spent, config_id)
        if not config_id:
            self._is_over = True
            self._conclude()

    def end_intake(self, spent: float, config_id: str | None = None) -> None:
        """Start no new config. The likely winners still get their runs."""
        unstarted = [run for run in self._planned if run not in self._context.in_flight]
        if self._is_exploring and (self._has_configs_left() or unstarted):
            name = config_id or next((config.id for config in self._listed), "(the next)")
            seconds = self._standings.durations.of()
            self.cutoff = self._context.deadline.cutoff(name, spent, seconds)
            self._planned.clear()
        self._is_exploring = False

    def _has_table(self) -> bool:
        """Whether winners have been chosen from the very runs that there are now."""
        record = self._standings.confirmation
        return bool(record and not record.is_outdated and record.winners)

    def _is_listed(self, config: Config) -> bool:
        """An adaptive search's own configs get no more runs than it gave them."""
        has_run = config.id in self._standings.runs or config.id in self._standings.bounds
        if self._adaptive and has_run and config is not self._first:
            return False
        return any(self._missing(config.id, name, config.rep) for name in self._instances)

    def _has_configs_left(self) -> bool:
        if self._adaptive:
            return bool(self._listed or (self._turns and self._adaptive.left > 0))
        return bool(self._listed or (self._sampler and not self._sampler.exhausted))

    def _must_wait(self) -> bool:
        """The model picks nothing before the first result."""
        return self._is_exploring and not self._standings.runs and not self._listed

    def _explore(self, spent: float, room: int) -> Callable[[], None] | None:
        """Plan the next configs' runs; or return the work that must come first."""
        if self._picks:
            self._plan_picks()
        elif not self._has_configs_left() or self._is_time_to_choose(spent):
            self.end_intake(spent)
        elif self._listed:
            self._plan_everywhere(self._listed.popleft())
        elif not self._adaptive or not self._first:
            assert self._sampler
            for config in self._sampler.take(1):
                self._standings.add_config(config)
                self._first = self._first or config
                self._listed.append(config)
        elif not (self._context.in_flight and self._must_wait()):
            return self._picking(max(room, min(len(self._turns), _PICKS_AT_ONCE)), spent)
        return None

    def _is_time_to_choose(self, spent: float) -> bool:
        """Where no runs are kept for proofs, it still leaves them if it expects to gain little."""
        context = self._context
        unstarted = (run for run in self._planned if run not in context.in_flight)
        if context.runs_left <= 0 or not all(self._fits(run, spent) for run in unstarted):
            return True
        if not self._standings.runs:
            return False
        spare = self._spare_runs(spent) / len(self._instances)
        can_prove = self._policy.confirm and self._policy.baseline
        if can_prove and not context.deadline.reserved and 0 <= spare - FEWEST_RUNS < 1:
            gain = statistics.fmean(self._expected_gains.values() or [np.inf])
            return gain < allowance_of(self._standings)
        return spare <= 0

    def _spare_runs(self, spent: float) -> float:
        """Those that can still be made, beside the ones that choosing the table needs."""
        context = self._context
        kept = _RUNS_TO_CHOOSE * len(self._instances) if self._adaptive else 0.0
        kept = min(kept, _MOST_SPENT * (context.launched + context.runs_in_time([], spent)))
        return context.runs_in_time([], spent + kept * context.per_config) - kept

    def _plan_everywhere(self, config: Config) -> None:
        for rep in range(1, config.rep + 1):
            for instance in self._instances:
                self._plan(config.id, instance, rep)
        if config is self._first:
            affordable = _MOST_SPENT * self._context.runs_left - len(self._instances)
            for instance in self._instances[: int(clamped(affordable, 0, _REPEATED))]:
                self._plan(config.id, instance, 2)

    def _picking(self, count: int, spent: float) -> Callable[[], None]:
        count = int(min(count, max(self._spare_runs(spent), 1)))
        instances = list(itertools.islice(itertools.cycle(self._turns), count))
        self._turns.rotate(-count)
        known = self._snapshot()

        def pick() -> None:
            self._picks = self._model.picks(known, instances)

        return pick

    def _plan_picks(self) -> None:
        picks, self._picks = self._picks, []
        for instance, point, expected_gain in picks:
            self._expected_gains[instance] = expected_gain
            name = self._named(point) if point is not None and self._has_configs_left() else None
            if name and name not in self._cells.on(instance):
                self._plan(name, instance, 1)
            elif point is None and instance in self._turns:
                self._turns.remove(instance)

    def _choose(self, spent: float) -> Callable[[], None] | None:
        """Plan the runs that the likely table lacks; or return the work that must come first."""
        if not self._standings.runs or self._has_table():
            self._is_over = True
        elif self._is_estimate_used:
            return self._estimating()
        else:
            self._is_estimate_used, self._choices = True, self._choices + 1
            self._planned.clear()
            if self._choices <= _CHOICES:
                self._plan_table(self._table(self._named))
            if not any(self._due(spent)):
                self._is_over = True
                self._conclude()
        return None

    def _estimating(self) -> Callable[[], None]:
        known, earlier = self._snapshot(), self._estimates
        also = [name for name in known.points if name == self._policy.baseline]
        with_new = False
        if self._adaptive:
            also += filter(self._is_everywhere, known.points)
            with_new = not earlier and self._adaptive.left > len(self._instances)

        def estimate() -> None:
            self._estimates = self._model.estimates(known, also, with_new)
            self._is_estimate_used = False

        return estimate

    def _plan_table(self, table: Table) -> None:
        """Where runs are to spare, a winner gets a second one, which may show it to be lucky."""
        has_spare_runs = bool(self._context.deadline.reserved) or not self.cutoff
        least = 2 if has_spare_runs and not self._standings.variation.is_steady else 1
        for instance, name in table.winners.items():
            for rep in range(1, max(self._standings.configs[name].rep, least) + 1):
                self._plan(name, instance, rep)
        # Another single config needs a run on every instance, so the first choice stands.
        if table.single and self._choices == 1:
            for instance in self._instances:
                self._plan(table.single, instance, 1)

    def _table(self, name: Callable[[Floats], str] | None) -> Table:
        assert self._estimates
        return choose_table(self._standings, self._cells, self._instances, self._estimates, name)

    def _conclude(self) -> None:
        if self._estimates and not self._context.in_flight and not self._has_table():
            note_table(self._standings, self._table(None))

    def _plan(self, config_id: str, instance: str, rep: int) -> None:
        if not self._standings.result(run := PlannedRun(config_id, rep, instance)):
            self._planned[run] = None

    def _missing(self, config_id: str, instance: str, reps: int) -> bool:
        cell = self._cells.on(instance).get(config_id)
        is_open = not cell or (cell.can_win and len(cell.runs) < reps)
        return is_open and config_id not in self._cells.wrong

    def _due(self, spent: float) -> Iterator[PlannedRun]:
        """The planned runs that have no job yet, are still of use, and fit."""
        context = self._context
        for run in list(self._planned):
            is_barred = run in context.given_up or run.config_id in context.withdrawn
            if run in context.in_flight or is_barred:
                continue
            if not self._missing(run.config_id, run.instance, run.rep):
                del self._planned[run]
            elif context.runs_left > 0 and self._fits(run, spent):
                yield run

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        return self._deadline().fits(spent, self._seconds(run))

    def _deadline(self) -> Deadline:
        """Choosing the table may take time from the proofs, which are of no use without it."""
        deadline = self._context.deadline
        return deadline if self._is_exploring else deadline._replace(reserved=0.0)

    def _seconds(self, run: PlannedRun) -> float:
        if not self._policy.fill:
            return self._policy.budget
        return self._standings.durations.of(run.config_id, run.instance)

    def _cap(self, run: PlannedRun) -> float | None:
        objective = self._policy.objective
        is_raced = self._adaptive and objective.is_time and objective.sign < 0
        if not is_raced or run.config_id == self._policy.baseline or run.rep > 1:
            return None
        ranked = self._cells.ranked(run.instance)
        if not ranked or not self._context.wall_time_tells(ranked[0]):
            return None
        wall = max(one.wall for one in self._cells.on(run.instance)[ranked[0]].runs)
        return _CAP_FACTOR * wall + SLACK

    def _decide(self, config_id: str) -> None:
        """Its row is of all its runs. It is `raced` unless it has met every instance."""
        standings = self._standings
        if standings.capped(config_id):
            row = standings.capped_summary(config_id)
        elif config_id not in standings.runs:
            return
        elif self._is_everywhere(config_id):
            row = standings.summary(config_id)
        else:
            row = standings.summary(config_id).raced()
        if row != standings.rows.get(config_id):
            standings.decide(row)

    def _is_everywhere(self, config_id: str) -> bool:
        return all(config_id in self._cells.on(instance) for instance in self._instances)

    def _named(self, point: Floats) -> str:
        assert self._adaptive
        config = self._adaptive.config_at(point)
        self._standings.add_config(config)
        self._points[config.id] = point
        return config.id

    def _snapshot(self) -> "Snapshot":
        from snakesweep.search.per_instance.model import Snapshot

        cells = {instance: dict(self._cells.on(instance)) for instance in self._instances}
        pending = [(run.config_id, run.instance) for run in self._planned]
        ids = dict.fromkeys([*itertools.chain(*cells.values()), *(name for name, _ in pending)])
        points = {name: self._point(name) for name in ids}
        return Snapshot(cells, points, pending, list(self._cells.repetitions()))

    def _point(self, config_id: str) -> Floats:
        if config_id not in self._points:
            params, point = self._standings.configs[config_id].params or {}, None
            if self._policy.space:
                point = self._space.nearest_point(params)
            if point is None:
                point = np.full(len(self._space.parameters), float(len(self._points)))
            self._points[config_id] = point
        return self._points[config_id]

    @cached_property
    def _space(self) -> Space:
        """A table's rows are the values of one parameter."""
        rows = Parameter("id", "choice", tuple(f"id {name}" for name in self._standings.configs))
        return self._policy.space or Space([rows])

    @cached_property
    def _model(self) -> "InstanceModel":
        """Loading it takes a while, so only computations do."""
        from snakesweep.search.per_instance.model import InstanceModel

        assert self._first
        origin, policy = self._point(self._first.id), self._policy
        is_ordered = are_numbers(self._instances)
        return InstanceModel(
            self._space, origin, policy.objective, self._instances, is_ordered, policy.seed
        )
