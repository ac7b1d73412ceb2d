"""The stage after the search: choose a config, simplify it, and prove it. If it falls, the next."""

import functools
import math
from collections.abc import Iterator

from snakesweep.model.config import Config
from snakesweep.model.confirmation import Confirmation, ConfirmLimit, Simplification
from snakesweep.model.plan import CONFIRM, TEST, PlannedRun, Standing
from snakesweep.search.confirm.blocks import Blocks
from snakesweep.search.confirm.budget import Budget
from snakesweep.search.confirm.choosing import Choosing
from snakesweep.search.confirm.headroom import Headroom
from snakesweep.search.confirm.proving import Proving
from snakesweep.search.confirm.simplifier import Simplifier
from snakesweep.search.in_flight import Batch
from snakesweep.search.race.race_stage import PROOF_SHARE, RaceStage
from snakesweep.search.schedule import ScheduleStage
from snakesweep.search.stage import Context, Cutoff, Permit, Proposal
from snakesweep.stats.claims.judgement import Judgement

#: So many of the chosen get a turn against the baseline.
_TURNS = 3
#: A row that misses a limit by fewer standard errors than this may yet meet it.
_NEAR = 2.0
#: After this many have failed with no success, confirmation is taken to be impossible.
_MOST_FAILURES = 12


class ConfirmStage:
    """`earlier` is an earlier round's incumbent, if this round can run it."""

    def __init__(
        self,
        context: Context,
        limit: ConfirmLimit,
        search: RaceStage | ScheduleStage,
        earlier: Config | None,
    ) -> None:
        self._context, self._standings, self._search = context, context.standings, search
        self._policy, self._earlier = self._standings.policy, earlier
        self._budget, self._blocks = Budget(context, limit), Blocks(context)
        self._simplifier = Simplifier(context, self._budget, search.race)
        self._choosing: Choosing | None = None
        self._has_begun = False
        self.cutoff: Cutoff | None = None

    @property
    def finished(self) -> bool:
        record = self._record()
        return self.cutoff is not None or (record.done if record else self._standings.best is None)

    def reserve(self) -> float:
        return self._budget.reserve(len(self._search.race.contenders))

    def propose(self, spent: float, room: int) -> Proposal:
        while not self.finished:
            record = self._record()
            if not record or not self._has_begun:
                self._begin(record)
            elif record.simplification and record.estimate_from is None:
                fits = functools.partial(self._fits, spent=spent)
                if proposal := self._simplifier.propose(record, spent, room, fits):
                    return proposal
                self.cutoff = None
                self._begin_proving()
            else:
                is_choosing = record.estimate_from is None
                due = self._choices(record) if is_choosing else self._planned()
                proposal = self._context.admit_each(due, room, lambda run: self._admits(run, spent))
                if self._context.in_flight or proposal.upcoming or room <= 0:
                    return proposal
                if is_choosing:
                    self._end_choosing()
                else:
                    self._look()
        return Proposal()

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self.cutoff or not self._is_wanted(run) or not self._fits(run, spent):
            return None
        seconds = self._standings.durations.of(run.config_id)
        return Permit(None, self._context.deadline.last_moment - seconds)

    def observe(self, batch: Batch) -> None:
        run = batch.runs[0]
        if run.stage not in (CONFIRM, TEST):
            self._simplifier.observe(batch)
            return
        if run.stage == CONFIRM and run not in self._standings.later:
            self._budget.made[run.config_id] -= 1
        if self._choosing:
            self._choosing.observe(run.config_id)
        elif self.cutoff and not self._context.in_flight:
            self._look()

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        self._note_cutoff(spent, config_id)
        if (record := self._record()) and not record.done and not self._context.in_flight:
            if record.estimate_from is None:
                self._simplifier.cut_off(record)
            else:
                self._look()

    def _note_cutoff(self, spent: float, config_id: str | None) -> None:
        record = self._record()
        name = config_id or (record.leader if record else "(the finalists)")
        seconds = self._standings.durations.of(name)
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def _record(self) -> Confirmation | None:
        """None unless it is for the present rows and settings."""
        record = self._standings.confirmation
        is_current = record and not record.is_outdated and record.limit == self._budget.limit.text
        return record if is_current else None

    def _note(self, **changes: object) -> None:
        record = self._record()
        assert record
        if (changed := record._replace(**changes)) != record:  # type: ignore[arg-type]
            self._standings.note_confirmation(changed)

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        context = self._context
        is_out_of_runs = run not in context.in_flight and context.runs_left <= 0
        if is_out_of_runs and context.in_flight:
            return False
        seconds = self._standings.durations.of(run.config_id)
        if is_out_of_runs or not context.deadline.fits(spent, seconds):
            self._note_cutoff(spent, run.config_id)
        return self.cutoff is None

    def _is_wanted(self, run: PlannedRun) -> bool:
        """A failure ends a config's runs, and the leader's end all. The baseline must go on."""
        record, failed = self._record(), self._standings.failed_later
        if record and record.estimate_from is not None and record.leader in failed:
            return False
        is_out = run.config_id in failed and run.config_id != self._policy.baseline
        return not is_out and run.config_id not in self._context.withdrawn

    def _admits(self, run: PlannedRun, spent: float) -> bool:
        if not self._fits(run, spent):
            return False
        if run.stage == CONFIRM and self._context.is_built(self._standings.configs[run.config_id]):
            self._budget.made[run.config_id] += 1
            if self._choosing:
                self._choosing.give(run)
        return True

    def _begin(self, resumed: Confirmation | None) -> None:
        first_rep = resumed.counted_from if resumed else self._blocks.next_rep()
        self._has_begun = True
        self._budget.begin(first_rep)
        if not resumed:
            self._begin_choosing(first_rep)

    def _begin_choosing(self, counted_from: int) -> None:
        standings, rep = self._standings, self._blocks.next_rep()
        assert standings.best
        basis, limit = standings.basis(), self._budget.limit.text
        record = Confirmation.after(standings.confirmation, basis, limit, rep, standings.best.id)
        self._choosing = None
        standings.note_confirmation(record._replace(counted_from=counted_from))

    def _choices(self, record: Confirmation) -> Iterator[PlannedRun]:
        if not self._choosing:
            judgement = Judgement(self._standings.evidence())
            self._choosing = Choosing(
                self._context,
                self._budget,
                record,
                judgement,
                searched=self._search.race,
                guest=self._guest(),
                has_headroom=self._headroom(judgement, record.leader).suffices,
            )
        while run := self._choosing.next_run():
            self._note_choice(self._choosing)
            yield run
        self._note_choice(self._choosing)

    def _note_choice(self, choosing: Choosing) -> None:
        contenders = tuple(choosing.contenders[:_TURNS])
        self._note(finalists=tuple(choosing.finalists), contenders=contenders)
        if contenders:
            self._note(leader=contenders[0])

    def _guest(self) -> str | None:
        """The earlier incumbent, unless this round's search has already ruled it out."""
        if self._earlier is None or self._budget.limit.is_off:
            return None
        row = self._standings.rows.get(self._earlier.id)
        self._standings.add_config(self._earlier, searched=False)
        return self._earlier.id if row is None or row.correct else None

    def _headroom(self, judgement: Judgement, leader: str) -> Headroom:
        left = self._budget.runs_left([leader], self._context.spent)
        runs = self._budget.limit.runs or int(PROOF_SHARE * left)
        return Headroom(self._standings, judgement, self._search.intake.limits, runs)

    def _end_choosing(self) -> None:
        record, self._choosing = self._record(), None
        assert record
        if record.contenders and self._simplifier.applies_to(record.leader):
            state = Simplification(record.leader, record.leader, self._blocks.next_rep())
            self._note(simplification=state)
        elif record.contenders or not record.finalists or not self._choose_again(record):
            self._begin_proving()

    def _choose_again(self, record: Confirmation) -> bool:
        """After failures or missed limits, among the others. False if that is of no use."""
        standings = self._standings
        evidence = standings.evidence()
        is_hopeless = evidence.cannot_confirm and len(evidence.failures) >= _MOST_FAILURES
        if self.cutoff or is_hopeless:
            return False
        self._begin_choosing(record.counted_from)
        return True

    def _begin_proving(self) -> None:
        record = self._record()
        assert record
        contenders = record.contenders
        if contenders:  # a simplified leader comes before the config that it was made from
            contenders = tuple(dict.fromkeys([record.leader, *contenders]))
        self._note(estimate_from=self._blocks.next_rep(), contenders=contenders)
        self._take_next(Judgement(self._standings.evidence()))

    def _take_next(self, judgement: Judgement) -> None:
        """The first contender leads. With none left, the baseline does."""
        record = self._record()
        assert record
        if record.contenders:
            leader = record.contenders[0]
            self._note(leader=leader, candidates=tuple(dict.fromkeys([*record.candidates, leader])))
        elif (baseline := judgement.fit_baseline) and not self._has_failed(judgement, baseline):
            self._note(leader=baseline)
        else:
            self._note(done=True)

    def _planned(self) -> Iterator[PlannedRun]:
        return filter(self._is_wanted, self._blocks.due())

    def _look(self) -> None:
        """All planned runs are in, or time has run out. Plan more, go on to the next, or end."""
        record, judgement = self._record(), Judgement(self._standings.evidence())
        assert record
        self._blocks.clear()
        leader = record.leader
        proving = Proving(
            self._context, self._budget, self._blocks, judgement, judgement.proof(leader)
        )
        has_failed = self._has_failed(judgement, leader)
        if not self.cutoff and not has_failed and proving.plan_for_gate():
            return
        if has_failed or judgement.is_out(leader):
            if not self.cutoff:
                self._drop(record, judgement, is_beaten=judgement.proof(leader).is_beaten)
        elif not self.cutoff and (near_miss := self._near_miss(record, judgement)):
            self._note(contenders=(near_miss,))
            self._take_next(judgement)
        elif self.cutoff or not proving.plan(fills_time=self._search.cutoff is not None):
            self._end(proving)

    def _near_miss(self, record: Confirmation, judgement: Judgement) -> str | None:
        """If the baseline leads: the best config that only noise may have put over a limit."""
        objective, rows = self._policy.objective, self._standings.rows
        noise = max(self._standings.variation.limit_noise, default=0.0)
        if record.leader != self._policy.baseline or not noise or len(record.candidates) >= _TURNS:
            return None
        usual = rows[record.leader].estimate or 0.0
        near = [
            row
            for row in rows.values()
            if row.standing is Standing.OVER_LIMIT
            and objective.beats(row.estimate or 0.0, usual)
            and objective.excess(row.figures) < _NEAR * noise / math.sqrt(row.runs_done)
            and row.id not in (*record.candidates, *judgement.barred)
        ]
        return max(near, key=lambda r: objective.sign * (r.estimate or 0.0)).id if near else None

    def _has_failed(self, judgement: Judgement, config_id: str) -> bool:
        return config_id in judgement.evidence.failures or config_id in self._context.withdrawn

    def _drop(self, record: Confirmation, judgement: Judgement, is_beaten: bool) -> None:
        """If the leader's gain was too small, then so are those of configs that were not chosen."""
        has_headroom = self._headroom(judgement, record.leader).suffices
        rest = tuple(n for n in record.contenders if n != record.leader and has_headroom(n))
        self._note(contenders=rest)
        if rest or is_beaten or not self._choose_again(record):
            if record.leader == self._policy.baseline:
                self._note(done=True)
            else:
                self._take_next(judgement)

    def _end(self, proving: Proving) -> None:
        """What the deadline has left undecided, a rerun goes on with."""
        record = self._record()
        assert record
        has_time = self._budget.runs_in_time([record.leader], self._context.spent) > 2
        if proving.is_decided or (has_time and not self.cutoff):
            self.cutoff = None
            self._note(done=True)
        else:
            self._note_cutoff(self._context.spent, None)
