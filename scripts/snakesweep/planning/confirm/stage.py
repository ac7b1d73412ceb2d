"""The confirmation's steps: choose, measure, and measure further while the gain is undecided."""

import itertools
import math
from collections.abc import Iterator

from snakesweep.claims.compare import compare
from snakesweep.claims.evidence import Evidence
from snakesweep.planning.blocks import Blocks, passes
from snakesweep.planning.confirm.budget import Budget
from snakesweep.planning.confirm.choosing import Choosing
from snakesweep.planning.confirm.simplifier import Simplifier
from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.race.race import Race
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation, ConfirmLimit, Simplification
from snakesweep.records.plan import CONFIRM, SEARCH, PlannedRun
from snakesweep.statistics.summary import summarise_runs

#: Each further look has this many times the blocks of the last, up to this many.
_GROWTH, _MOST_BLOCKS = 3, 20_000
#: The search gets the rest of the time back if that is this many times what confirming took.
_WORTH_RETURNING = 3
#: Under `aggregate: worst`, instances this many times easier than the hardest are not measured.
_EASIER = 2.0


class ConfirmStage:
    """`searched` is the search's race, and `earlier` an earlier round's incumbent."""

    def __init__(
        self, context: Context, limit: ConfirmLimit, searched: Race, earlier: Config | None
    ) -> None:
        self._context, self._standings, self._searched = context, context.standings, searched
        self._policy, self._budget, self._earlier = (
            self._standings.policy,
            Budget(context, limit),
            earlier,
        )
        self.cutoff: Cutoff | None = None
        #: Whether the search was cut off, and would be glad of time that is left.
        self.search_is_waiting = False
        self._choosing: Choosing | None = None
        self._simplifier = Simplifier(context, self._budget, searched)
        self._blocks: Blocks | None = None
        self._has_begun = self._was_steady = False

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
        needed = _WORTH_RETURNING * budget.spent_since_begin(spent)
        if self._standings.variation.is_exact:
            needed = (
                _WORTH_RETURNING * (budget.spot_checks() + 1) * self._context.pace([record.leader])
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
        hardest = self._hardest(ids, evidence) if all(map(evidence.has_met_all, ids)) else ()
        record = record._replace(
            estimate_from=self._standings.next_rep(), estimate_blocks=0, instances=hardest
        )
        self._note(self._first_look(record, spent))

    def _first_look(self, record: Confirmation, spent: float) -> Confirmation:
        """Until a repetition differs, it has only the runs that can show the program exact."""
        ids, evidence, budget = (
            self._measured(record.leader),
            self._standings.evidence(),
            self._budget,
        )
        variation, made = self._standings.variation, record.estimate_blocks
        is_whole = all(map(evidence.has_met_all, ids))
        self._was_steady = is_whole and not (made or variation.seen or variation.seen_in_limits)
        count, left = (
            len(record.instances or self._policy.instances),
            made + budget.runs_left(ids, spent) // len(ids),
        )
        if self._was_steady:
            blocks = max(budget.spot_checks(), math.ceil(variation.repeats_to_exact / len(ids)))
        else:
            blocks = budget.blocks_needed(
                compare(ids[0], ids[1], evidence, chosen=False) if ids[1:] else None
            )
            # All instances equally often, if that costs little more.
            whole = math.ceil(blocks / count) * count
            blocks = (
                whole
                if whole <= min(left, 4 * blocks) or self._policy.objective.aggregate == "worst"
                else blocks
            )
        if (
            self._context.deadline.elapse is not None and not budget.limit.is_off
        ):  # the deadline itself will stop it
            left = max(left, 2)
        blocks = min(blocks, left)
        if runs := budget.limit.runs:
            blocks = min(blocks, made + runs - max(budget.made[name] for name in ids))
        blocks = max(blocks if blocks >= 2 - variation.is_steady else 0, made)
        looks = int(budget.is_open_ended and len(ids) > 1)
        if budget.is_open_ended and blocks and not self._was_steady:
            affordable = made + budget.runs_until(math.inf, ids, spent) // len(ids)
            so_far = budget.spent_since_begin(spent) / max(self._context.pace(ids), 1e-9) / len(ids)
            is_returned = (
                affordable - blocks > _WORTH_RETURNING * (so_far + blocks) and budget.took is None
            )
            if (self.search_is_waiting and not is_returned) or (looks and affordable < 2 * blocks):
                blocks, looks = (
                    min(max(2 * affordable, blocks), _MOST_BLOCKS),
                    0,
                )  # one look, at the deadline
        self._blocks = None
        return record._replace(estimate_blocks=blocks, done=not blocks, looks=looks)

    def _hardest(self, ids: tuple[str, ...], evidence: Evidence) -> tuple[str, ...]:
        """Under `aggregate: worst`, the instances that may be the worst of either.
        Empty for all.
        """
        objective, found = self._policy.objective, set()
        for name in ids if objective.aggregate == "worst" and not objective.limits else ():
            row = summarise_runs(evidence.sound(name, SEARCH, CONFIRM), objective, 0.0)
            ranked = sorted(zip(row.values, row.instances, strict=True), reverse=objective.sign < 0)
            near = (
                i
                for v, i in ranked
                if abs(v - ranked[0][0]) <= (1 - 1 / _EASIER) * max(abs(v), abs(ranked[0][0]))
            )
            found |= {*itertools.islice(near, 8), *(i for _, i in ranked[:2])}
        return tuple(sorted(found)) if len(found) < len(self._policy.instances) else ()

    def _judge(self, record: Confirmation, spent: float) -> None:
        """A look's runs are in, or time has run out."""
        standings, evidence = self._standings, self._standings.evidence()
        record = record._replace(over_limit=tuple(evidence.over_limit))
        is_unfit = record.leader in (*self._out(), *record.over_limit)
        is_hasty = self._was_steady and not (
            standings.variation.is_steady and not standings.variation.seen_in_limits
        )
        if (is_unfit or is_hasty) and not self.cutoff:
            self._was_steady = False
            if is_unfit or (record.finalists == (record.leader,) and record.estimate_blocks < 2):
                self._begin(record)
            else:
                self._note(self._first_look(record, spent))
            return
        leader, *others = self._measured(record.leader)
        gain = compare(leader, others[0], evidence).gain if others and not is_unfit else None
        if gain and gain.verdict == "worse" and self._may_win(others[0], evidence):
            record = record._replace(leader=others[0], worse=(*record.worse, leader))
        is_decided = not others or (gain and (gain.verdict == "better" or gain.is_negligible))
        if self.cutoff and (is_unfit or not is_decided or not evidence.confirmed):
            self._note(record)
        elif is_decided or not self._budget.is_open_ended or record.estimate_blocks >= _MOST_BLOCKS:
            self.cutoff = None
            self._note(record._replace(done=True))
        else:
            count = len(record.instances or self._policy.instances)
            blocks = _GROWTH * record.estimate_blocks
            blocks = min(
                blocks if 2 * blocks < count else math.ceil(blocks / count) * count, _MOST_BLOCKS
            )
            self._blocks = None
            self._note(record._replace(estimate_blocks=blocks, looks=record.looks + 1))

    def _may_win(self, config_id: str, evidence: Evidence) -> bool:
        return self._standings.rows[config_id].is_contender and not evidence.misses_limit(
            config_id, 1
        )
