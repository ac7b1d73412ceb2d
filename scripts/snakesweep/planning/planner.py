"""The stages of a round in sequence. The core calls only this."""

import math
from collections.abc import Iterable

from snakesweep.planning.confirm import ConfirmStage
from snakesweep.planning.cutoff import Cutoff, Deadline
from snakesweep.planning.held_out import HeldOutStage
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.instance_race import InstanceRaceStage
from snakesweep.planning.sampler import Sampler
from snakesweep.planning.search import SearchStage
from snakesweep.planning.stage import Context, Permit, Proposal, Stage
from snakesweep.records.config import Config
from snakesweep.records.plan import PlannedRun
from snakesweep.records.run import Run

#: Of the time for runs, the share that the later stages may keep, unless `confirm` asks for more.
_MOST_RESERVED = 0.4
#: After a request to stop, each later stage gets this share of the time so far, or this many runs.
_AFTER_STOP_SHARE, _AFTER_STOP_RUNS, _OVERHEAD = 0.25, 30, 0.03


class Planner:
    """`earlier` is an earlier round's incumbent, if this round can run it."""

    def __init__(
        self,
        context: Context,
        configs: Iterable[Config],
        sampler: Sampler | None = None,
        earlier: Config | None = None,
    ) -> None:
        self.context, self.standings = context, context.standings
        policy = self.standings.policy
        search = InstanceRaceStage if policy.race and policy.objective.aggregate else SearchStage
        self.search = search(context, configs, sampler)
        self._stages: list[Stage] = [self.search]
        if limit := policy.confirm:
            self._stages.append(ConfirmStage(context, limit, earlier))
        if policy.test_instances:
            self._stages.append(HeldOutStage(context))
        self._place, self._began = 0, math.inf
        self._most = max(_MOST_RESERVED, (policy.confirm and policy.confirm.share) or 0)

    @property
    def stage(self) -> Stage:
        """The one that was last asked for runs."""
        return self._stages[self._place]

    @property
    def finished(self) -> bool:
        remaining = self._stages[self._place :]
        return not self.context.in_flight and all(stage.finished for stage in remaining)

    @property
    def cutoff(self) -> Cutoff | None:
        return next((stage.cutoff for stage in self._stages if stage.cutoff), None)

    def plan(self, spent: float, room: int, slots: int, deadline: Deadline) -> Proposal:
        """`deadline` and `slots` hold until the next call."""
        self._advance()
        later, self._began = self._stages[self._place + 1 :], min(self._began, spent)
        self.context.slots, self.context.deadline = slots, deadline
        # Start-up can take much of a short sweep, and the search must keep its share of the rest.
        usable = (deadline.elapse or 0.0) - deadline.margin - self._began
        reserved = min(sum(one.reserve() for one in later), max(self._most * usable, 0))
        self.context.deadline = deadline._replace(reserved=reserved)
        return self.stage.propose(spent, room)

    def _advance(self) -> None:
        """No stage starts while another's runs are in flight."""
        last = len(self._stages) - 1
        while self._place < last and not self.context.in_flight and self.stage.finished:
            self._place += 1

    def cut_off(self, spent: float) -> None:
        self._advance()
        self.stage.cut_off(spent)

    def start(self, run: PlannedRun, spent: float) -> Permit | None:
        self.context.in_flight.start(run)
        return self.stage.permit(run, spent)

    def end(self, run: PlannedRun, result: Run | None) -> None:
        self.context.in_flight.end(run)
        if result:
            self.standings.add(result)

    def finish_batch(self, batch: Batch) -> None:
        stage = self.stage
        self.context.in_flight.remove(batch)
        stage.observe(batch)

    def end_search(self, spent: float) -> float:
        """As the deadline would. Returns the seconds that are still needed."""
        standings = self.standings
        # A race over instances has leaders to bring level, and does so as its deadline nears.
        is_racing = self.stage is self.search and isinstance(self.search, InstanceRaceStage)
        if self.stage is self.search and not is_racing:
            self.search.cut_off(spent)
        typical = standings.duration(0.9) + _OVERHEAD
        each = max(_AFTER_STOP_SHARE * spent, _AFTER_STOP_RUNS * typical / self.context.slots, 3.0)
        return (
            (len(self._stages) - 1 + 1.5 * is_racing) * (each + 2 * typical)
            if standings.runs
            else 0.0
        )

    def withdraw(self, config_id: str, spent: float | None = None) -> None:
        """Admit no more of this config; with `spent`, because its node applied the cutoff."""
        if spent is not None:
            self.stage.cut_off(spent, config_id)
        self.context.withdrawn.add(config_id)
