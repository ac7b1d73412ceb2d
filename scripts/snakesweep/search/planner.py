"""The stages of a round in sequence. The core calls only this."""

import math
from collections.abc import Iterable

from snakesweep.model.config import Config
from snakesweep.model.plan import AGREE, PlannedRun
from snakesweep.model.run import Run
from snakesweep.search.agreement import Agreement
from snakesweep.search.confirm.confirm_stage import ConfirmStage
from snakesweep.search.in_flight import Batch
from snakesweep.search.per_instance.proof_stage import PerInstanceProof
from snakesweep.search.per_instance.search_stage import PerInstanceSearch
from snakesweep.search.race.cheap_first import CheapFirstStage
from snakesweep.search.race.race_stage import RaceStage
from snakesweep.search.samplers.sampler import Sampler
from snakesweep.search.schedule import ScheduleStage
from snakesweep.search.stage import Context, Cutoff, Deadline, Permit, Proposal, SearchStage, Stage

#: Of the time for runs, the share that the later stages may keep, unless `confirm` asks for more.
_MOST_RESERVED = 0.4
#: An overdue run may take this share of what they keep, and is then stopped.
_OVERRUN = 0.25
#: After a request to stop, each later stage gets this share of the time so far, or this many runs.
_AFTER_STOP_SHARE, _AFTER_STOP_RUNS = 0.25, 30
#: Seconds, so that runs which take no time can still be counted as time.
_LEAST_RUN_COST = 1e-6


def _stages(
    context: Context, configs: Iterable[Config], sampler: Sampler | None, earlier: Config | None
) -> tuple[SearchStage, list[Stage]]:
    """The search, and the stage after it if there is one."""
    policy = context.standings.policy
    if policy.objective.per_instance:
        proof: list[Stage] = [PerInstanceProof(context, policy.confirm)] if policy.confirm else []
        return PerInstanceSearch(context, configs, sampler), proof
    search: RaceStage | ScheduleStage
    if policy.levels:
        search = CheapFirstStage(context, configs, sampler)
    elif policy.race:
        search = RaceStage(context, configs, sampler)
    else:
        search = ScheduleStage(context, configs, sampler)
    if not policy.confirm:
        return search, []
    return search, [ConfirmStage(context, policy.confirm, search, earlier)]


class Planner:
    """`earlier` is an earlier round's incumbent, if this round can run it; `runs` are its own."""

    def __init__(
        self,
        context: Context,
        configs: Iterable[Config],
        sampler: Sampler | None = None,
        earlier: Config | None = None,
        runs: Iterable[Run] = (),
    ) -> None:
        self.context, self.standings = context, context.standings
        policy = self.standings.policy
        self.search, later = _stages(context, configs, sampler, earlier)
        self._stages: list[Stage] = [self.search, *later]
        #: The one that was last asked for runs.
        self.stage: Stage = self.search
        self._agreement: Agreement | None = None
        if policy.baseline_first and policy.baseline:
            self._agreement = Agreement(context, policy.baseline, runs)
        self._began = math.inf
        self._started: dict[PlannedRun, float] = {}
        self._most = max(_MOST_RESERVED, (policy.confirm and policy.confirm.share) or 0)

    @property
    def finished(self) -> bool:
        if self._agreement and self._agreement.is_busy:
            return False
        return not self.context.in_flight and all(stage.finished for stage in self._stages)

    @property
    def cutoff(self) -> Cutoff | None:
        return next((stage.cutoff for stage in self._stages if stage.cutoff), None)

    def plan(self, spent: float, room: int, slots: int, deadline: Deadline) -> Proposal:
        """`deadline` and `slots` hold until the next call."""
        context, self._began = self.context, min(self._began, spent)
        context.slots, context.spent = slots, spent
        self.standings.durations.note_time(spent, slots)
        self._advance()
        later = self._stages[self._stages.index(self.stage) + 1 :]
        # Start-up can take much of a short sweep, and the search must keep its share of the rest.
        usable = (deadline.elapse or 0.0) - deadline.margin - self._began
        context.deadline = deadline
        if max_runs := self.standings.policy.max_runs:
            left = max_runs - context.launched
            run_cost = max(context.pace([]), _LEAST_RUN_COST)
            context.deadline = deadline = deadline.for_runs(spent, left, max_runs, run_cost)
            usable = max_runs * run_cost if deadline.run_cost else usable
        wanted, most = sum(one.reserve() for one in later), self._most * max(usable, 0)
        context.deadline = deadline._replace(reserved=min(wanted, most))
        if not self._agreement:
            return self.stage.propose(spent, room)
        room -= self._agreement.held_slots
        proposal = self.stage.propose(spent, room) if room > 0 else Proposal()
        self._agreement.hold_back(proposal)
        return proposal

    def start(self, run: PlannedRun, spent: float) -> Permit | None:
        context = self.context
        context.in_flight.start(run)
        if context.launched >= (self.standings.policy.max_runs or math.inf):
            self.drop_held(spent)
            self.withdraw(run.config_id, spent)
            return None
        if run.stage == AGREE:
            context.launched += 1
            return Permit(None, context.deadline.last_moment + context.deadline.reserved)
        if not (permit := self.stage.permit(run, spent)):
            return None
        if self._agreement:
            permit = permit._replace(expected=self._agreement.expected(run) or {})
        context.launched += 1
        self._started[run], deadline = spent, context.deadline
        if not deadline.reserved or deadline.run_cost:
            return permit
        overdue = spent + self.standings.durations.overdue_after(run.config_id, run.instance)
        return permit._replace(stop_by=max(deadline.end + _OVERRUN * deadline.reserved, overdue))

    def end(self, run: PlannedRun, result: Run | None) -> None:
        self.context.in_flight.end(run)
        self._started.pop(run, None)
        if result:
            self.standings.add(result)

    def check_answer(self, result: Run) -> None:
        """Raises SweepError if it shows that the baseline's answers are of no use."""
        if self._agreement:
            self._agreement.add(result)

    def drop_held(self, spent: float) -> None:
        """End the runs that still wait for the baseline's answer, as if they had been lost."""
        for batch in self._agreement.release() if self._agreement else ():
            self.context.in_flight.hold(batch, is_held=False)
            self.finish_batch(batch, spent)

    def bound(self, run: PlannedRun, spent: float, deadline: Deadline) -> Run | None:
        """For a run that time has stopped: its length as a result, if it was overdue."""
        self._note_margin(deadline)
        self.context.given_up.add(run)
        if run.stage == AGREE:
            return None
        seconds = spent - self._started.get(run, spent)
        is_overdue = seconds >= 0.99 * self.standings.durations.overdue_after(
            run.config_id, run.instance
        )
        self.stage.cut_off(spent, run.config_id)
        if self.stage is self.search and isinstance(self.search, ScheduleStage):
            self.context.withdrawn.add(run.config_id)
        if self.standings.policy.objective.is_time and not self.context.wall_time_tells(
            run.config_id
        ):
            return None
        return Run.stopped(run, seconds) if is_overdue and not run.level else None

    def finish_batch(self, batch: Batch, spent: float) -> None:
        self.context.spent = spent
        self.context.in_flight.remove(batch)
        self.stage.observe(batch)

    def cut_off(self, spent: float, deadline: Deadline) -> None:
        self._note_margin(deadline)
        self._advance()
        self.stage.cut_off(spent)

    def end_search(self, spent: float) -> float:
        """As the deadline would. Returns the seconds that are still needed."""
        is_racing = self.stage is self.search and not isinstance(self.search, ScheduleStage)
        if self.stage is self.search and not self.search.finished:
            self.search.end_intake(spent)
        typical = self.standings.durations.quantile(0.9)
        each = max(_AFTER_STOP_SHARE * spent, _AFTER_STOP_RUNS * self.context.pace([]), 3.0)
        steps = len(self._stages) - 1.0
        if self.standings.policy.test_instances:
            steps += 1
        if is_racing:  # it has leaders to bring level first
            steps += 1.5
        return steps * (each + 2 * typical) if self.standings.runs else 0.0

    def withdraw(self, config_id: str, spent: float | None = None) -> None:
        """Admit no more of this config; with `spent`, because its node applied the cutoff."""
        if spent is not None:
            self.stage.cut_off(spent, config_id)
        self.context.withdrawn.add(config_id)

    def _note_margin(self, deadline: Deadline) -> None:
        """A cutoff names the margin that caused it, which may have grown since the last plan."""
        planned = self.context.deadline
        if not planned.run_cost:
            self.context.deadline = planned._replace(margin=max(planned.margin, deadline.margin))

    def _advance(self) -> None:
        """To the first stage that has work. None starts while another's runs are in flight."""
        if not self.context.in_flight:
            self.stage = next((one for one in self._stages if not one.finished), self._stages[-1])
