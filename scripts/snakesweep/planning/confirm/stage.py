"""The confirmation's steps: choose, measure, and measure further while the gain is undecided."""

import itertools
from collections.abc import Iterator

from snakesweep.claims.compare import compare
from snakesweep.claims.evidence import Evidence
from snakesweep.planning.blocks import Blocks, passes
from snakesweep.planning.confirm.budget import Budget
from snakesweep.planning.confirm.choosing import Choosing
from snakesweep.planning.confirm.hardest import hardest
from snakesweep.planning.confirm.looks import MOST_BLOCKS, WORTH_RETURNING, Looks
from snakesweep.planning.confirm.simplifier import Simplifier
from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.race.race import Race
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation, ConfirmLimit, Simplification
from snakesweep.records.plan import CONFIRM, PlannedRun


class ConfirmStage:
    """`searched` is the search's race, and `earlier` an earlier round's incumbent."""

    def __init__(
        self, context: Context, limit: ConfirmLimit, searched: Race, earlier: Config | None
    ) -> None:
        self._context, self._standings, self._searched = context, context.standings, searched
        self._policy = self._standings.policy
        self._budget = Budget(context, limit)
        self._earlier = earlier
        self.cutoff: Cutoff | None = None
        #: Whether the search was cut off, and would be glad of time that is left.
        self.search_is_waiting = False
        self._choosing: Choosing | None = None
        self._simplifier = Simplifier(context, self._budget, searched)
        self._blocks: Blocks | None = None
        self._has_begun, self._looks = False, Looks(context, self._budget)

    @property
    def finished(self) -> bool:
        if not (record := self._record()):
            return self.cutoff is not None or self._standings.best is None
        # The held-out instances can still show that the winner answers wrongly.
        is_refuted = bool(record.contenders) and record.leader in self._standings.failed_later
        return self.cutoff is not None or (record.done and not is_refuted)

    def reserve(self) -> float:
        return self._budget.reserve(len(self._searched.contenders)) + self._budget.for_simplifying()

    def propose(self, spent: float, room: int) -> Proposal:
        while not self.finished:
            record = self._record()
            if record and not self._has_begun:
                self._budget.begin(record.counted_from, spent)
            self._has_begun = True
            if not record or record.done:
                self._begin(record and record._replace(counted_from=self._standings.next_rep()))
                self._budget.begin(self._standings.next_rep(), spent)
                continue
            if record.simplification and record.estimate_from is None:
                if proposal := self._simplifier.propose(
                    record, spent, room, lambda run: self._fits(run, spent)
                ):
                    return proposal
                self.cutoff = None
                self._plan_measuring(spent)
                continue
            is_choosing = record.estimate_from is None
            due = self._choices(record, spent) if is_choosing else self._measurements(record)
            proposal = self._context.admit_each(due, room, lambda run: self._admits(run, spent))
            if self._context.in_flight or proposal.upcoming or room <= 0:
                return proposal
            if is_choosing:
                self.cutoff = None
                self._measure(spent)
            else:
                self._judge(record, spent)
        return Proposal()

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self.cutoff or run.config_id in self._out() or not self._fits(run, spent):
            return None
        return Permit(
            None, self._context.deadline.end - self._standings.durations.of(run.config_id)
        )

    def observe(self, batch: Batch) -> None:
        if batch.runs[0].stage != CONFIRM:
            self._simplifier.observe(batch)
            return
        self._budget.made[batch.config_id] -= batch.runs[0] not in self._standings.later
        if self._choosing:
            self._choosing.observe(batch.config_id)
        elif self._blocks:
            self._blocks.drop_done()
        record = self._record()
        if (
            self.cutoff
            and record
            and record.estimate_from
            and not record.done
            and not self._context.in_flight
        ):
            self._judge(record, self._context.spent)

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        record = self._standings.confirmation
        if record and record.estimate_from is None and not self._context.in_flight:
            self._simplifier.cut_off(record)
        name = config_id or (record.leader if record else "(the finalists)")
        seconds = self._standings.durations.of(name)
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def reopen(self) -> None:
        self.cutoff = None

    def gives_back(self, spent: float) -> bool:
        """Whether it is done, with enough time left to search on and confirm again. Only once."""
        record = self._record()
        if (
            not record
            or not record.done
            or not self._has_begun
            or not self._has_time_to_return(record, spent)
        ):
            return False
        self._budget.took = self._budget.spent_since_begin(spent)
        if record.estimate_from is None and record.contenders:
            self._standings.void_confirmation()
        return True

    def _has_time_to_return(self, record: Confirmation, spent: float) -> bool:
        budget = self._budget
        needed = WORTH_RETURNING * budget.spent_since_begin(spent)
        if self._standings.variation.is_exact:
            needed = (
                WORTH_RETURNING * (budget.spot_checks() + 1) * self._context.pace([record.leader])
            )
        return (
            budget.took is None
            and self._context.deadline.end - spent > needed + budget.for_simplifying()
        )

    def _record(self) -> Confirmation | None:
        record = self._standings.confirmation
        return record if record and record.limit == self._budget.limit.text else None

    def _out(self) -> set[str]:
        return self._standings.failed_later | self._context.withdrawn

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        if not self._context.deadline.fits(spent, self._standings.durations.of(run.config_id)):
            self.cut_off(spent, run.config_id)
        return self.cutoff is None

    def _admits(self, run: PlannedRun, spent: float) -> bool:
        if not self._fits(run, spent):
            return False
        if self._context.is_built(self._standings.configs[run.config_id]):
            self._budget.made[run.config_id] += 1
            if self._choosing:
                self._choosing.give(run)
        return True

    def _note(self, record: Confirmation) -> None:
        if record != self._standings.confirmation:
            self._standings.note_confirmation(record)

    def _begin(self, before: Confirmation | None) -> None:
        """`before` is a confirmation whose leader has turned out unfit."""
        standings, rep = self._standings, self._standings.next_rep()
        assert standings.best
        record = Confirmation(
            standings.basis(), self._budget.limit.text, rep, rep, standings.best.id
        )
        if before:
            record = record._replace(counted_from=before.counted_from, over_limit=before.over_limit)
        self._choosing = self._blocks = None
        self._note(record)

    def _choices(self, record: Confirmation, spent: float) -> Iterator[PlannedRun]:
        if not self._choosing:
            self._choosing = Choosing(
                self._context, self._budget, record, self._searched, self._guest(), spent
            )
        while run := self._choosing.next_run(spent):
            self._note_choice()
            yield run
        self._note_choice()

    def _note_choice(self) -> None:
        record, choosing = self._record(), self._choosing
        assert record and choosing
        contenders, finalists = tuple(choosing.contenders), tuple(choosing.finalists)
        leader = contenders[0] if contenders else record.leader
        if (leader, finalists, set(contenders)) != (
            record.leader,
            record.finalists,
            set(record.contenders),
        ) or len(choosing.over_limit) > len(record.over_limit):
            out = self._out() | {*contenders, *choosing.over_limit}
            worse = tuple(name for name in finalists if name not in out)
            self._note(
                record._replace(
                    leader=leader,
                    finalists=finalists,
                    contenders=contenders,
                    worse=worse,
                    pick_blocks=choosing.blocks,
                    over_limit=tuple(choosing.over_limit),
                )
            )

    def _guest(self) -> str | None:
        """The earlier incumbent, unless this round's search has already ruled it out."""
        if self._earlier is None:
            return None
        row = self._standings.rows.get(self._earlier.id)
        self._standings.add_config(self._earlier, searched=False)
        return self._earlier.id if row is None or row.correct else None

    def _measured(self, leader: str) -> tuple[str, ...]:
        """The leader, and the baseline if it works and is another program."""
        standings, row = self._standings, self._standings.rows.get(self._policy.baseline or "")
        if not row or row.id in self._out() or not standings.evidence().has_value(row.id):
            return (leader,)
        programs = {self._context.program(standings.configs[name]) for name in (leader, row.id)}
        return (leader, row.id) if len(programs) > 1 else (leader,)

    def _measurements(self, record: Confirmation) -> Iterator[PlannedRun]:
        assert record.estimate_from is not None
        if not self._blocks:
            places = passes(
                record.instances or self._policy.instances, record.estimate_from, self._policy.seed
            )
            ids = self._measured(record.leader)
            self._blocks = Blocks(
                self._context, CONFIRM, ids, itertools.islice(places, record.estimate_blocks)
            )
        out = self._out()
        return (
            (run for run in self._blocks.due() if run.config_id not in out)
            if record.leader not in out
            else iter(())
        )

    def _measure(self, spent: float) -> None:
        """Choosing is over."""
        record = self._record()
        assert record and self._choosing
        record, self._choosing = record._replace(pick_blocks=self._choosing.blocks), None
        if not record.contenders:
            self._note(record._replace(done=True))
        elif (
            self._policy.simplify
            and self.search_is_waiting
            and self._standings.variation.is_exact
            and self._has_time_to_return(record, spent)
        ):
            self._note(record._replace(done=True))  # it will be void: see `gives_back`
        elif self._simplifier.applies_to(record.leader):
            self._note(
                record._replace(
                    simplification=Simplification(
                        record.leader, record.leader, self._standings.next_rep()
                    )
                )
            )
        else:
            self._note(record)
            self._plan_measuring(spent)

    def _plan_measuring(self, spent: float) -> None:
        record = self._record()
        assert record
        ids, evidence = self._measured(record.leader), self._standings.evidence()
        instances = hardest(ids, evidence, self._policy.instances)
        record = record._replace(
            estimate_from=self._standings.next_rep(), estimate_blocks=0, instances=instances
        )
        self._look_first(record, spent)

    def _look_first(self, record: Confirmation, spent: float) -> None:
        self._blocks, ids = None, self._measured(record.leader)
        self._note(self._looks.first(record, ids, spent, self.search_is_waiting))

    def _judge(self, record: Confirmation, spent: float) -> None:
        """A look's runs are in, or time has run out."""
        standings, evidence = self._standings, self._standings.evidence()
        record = record._replace(over_limit=tuple(evidence.over_limit))
        is_unfit = record.leader in (*self._out(), *record.over_limit)
        is_hasty = self._looks.was_steady and not (
            standings.variation.is_steady and not standings.variation.seen_in_limits
        )
        if (is_unfit or is_hasty) and not self.cutoff:
            self._looks.was_steady = False
            if is_unfit or (record.finalists == (record.leader,) and record.estimate_blocks < 2):
                self._begin(record)
            else:
                self._look_first(record, spent)
            return
        leader, *others = self._measured(record.leader)
        gain = compare(leader, others[0], evidence).gain if others and not is_unfit else None
        if gain and gain.verdict == "worse" and self._may_win(others[0], evidence):
            record = record._replace(leader=others[0], worse=(*record.worse, leader))
        is_decided = not others or (gain and (gain.verdict == "better" or gain.is_negligible))
        if self.cutoff and (is_unfit or not is_decided or not evidence.confirmed):
            self._note(record)
        elif is_decided or not self._budget.is_open_ended or record.estimate_blocks >= MOST_BLOCKS:
            self.cutoff = None
            self._note(record._replace(done=True))
        else:
            self._blocks = None
            self._note(self._looks.further(record))

    def _may_win(self, config_id: str, evidence: Evidence) -> bool:
        return self._standings.rows[config_id].is_contender and not evidence.misses_limit(
            config_id, 1
        )
