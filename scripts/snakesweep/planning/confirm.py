"""The confirmation stage: fresh runs pick the winner, and further fresh runs measure it."""

import math
from collections.abc import Iterator

from snakesweep.planning.blocks import Blocks
from snakesweep.planning.confirm_budget import ConfirmBudget
from snakesweep.planning.cutoff import Cutoff
from snakesweep.planning.finalists import Finalists
from snakesweep.planning.in_flight import Batch
from snakesweep.planning.stage import Context, Permit, Proposal
from snakesweep.records.config import Config
from snakesweep.records.confirmation import Confirmation, ConfirmLimit
from snakesweep.records.plan import CONFIRM, PlannedRun
from snakesweep.records.standing import Standing
from snakesweep.statistics.finalists import rank_finalists
from snakesweep.statistics.fresh import paired
from snakesweep.statistics.paired import Pairs, paired_gain

_MOST_FINALISTS = 16
#: After this many have failed with no success, confirmation is taken to be impossible.
_MOST_FAILURES = 12
#: A program that seems exact is run again on this many instances.
_SPOT_CHECKS = 8
#: A contender is out once this many fresh runs, taken together, miss a limit.
_LIMIT_RUNS = 3


class ConfirmStage:
    """`earlier` is the incumbent of an earlier round, as a config of this one."""

    def __init__(self, context: Context, limit: ConfirmLimit, earlier: Config | None) -> None:
        self._context, self._standings = context, context.standings
        self._policy, self._budget = self._standings.policy, ConfirmBudget(context, limit)
        self._finalists = Finalists(self._standings, earlier)
        self.cutoff: Cutoff | None = None
        #: The present step's runs, after the record and the ids that are out, which give them.
        self._blocks: tuple[Confirmation, set[str], Blocks] | None = None

    @property
    def finished(self) -> bool:
        record = self._standings.confirmation
        if record and record.limit == self._budget.limit.text:
            return record.done or self.cutoff is not None
        return self.cutoff is not None or self._standings.best is None

    def reserve(self) -> float:
        return self._budget.reserve()

    def propose(self, spent: float, room: int) -> Proposal:
        while not self.finished and not self._context.in_flight and not any(self._due()):
            self._standings.note_confirmation(self._next_step(spent))
        due = () if self.finished else self._due()
        return self._context.admit_each(due, room, lambda run: self._fits(run, spent))

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        if self.cutoff or run.config_id in self._out() or not self._fits(run, spent):
            return None
        return Permit(None, self._context.deadline.end - self._budget.seconds_of(run.config_id))

    def observe(self, batch: Batch) -> None:
        """Nothing is decided until a whole block is in."""

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        record = self._standings.confirmation
        name = config_id or (record.leader if record else "(the finalists)")
        seconds = self._budget.seconds_of(name)
        self.cutoff = self.cutoff or self._context.deadline.cutoff(name, spent, seconds)

    def _fits(self, run: PlannedRun, spent: float) -> bool:
        if not self._context.deadline.fits(spent, self._budget.seconds_of(run.config_id)):
            self.cut_off(spent, run.config_id)
        return self.cutoff is None

    def _due(self) -> Iterator[PlannedRun]:
        """The runs that the present step still lacks."""
        record, out = self._standings.confirmation, self._out()
        if not record or record.limit != self._budget.limit.text:
            return iter(())
        if not self._blocks or self._blocks[:2] != (record, out):
            ids, first, count = record.contenders, record.pick_from, record.pick_blocks
            if record.estimate_from is not None:
                ids = () if record.leader in out else self._measured(record.leader)
                first, count = record.estimate_from, record.estimate_blocks
            ids, places = (
                tuple(n for n in ids if n not in out),
                self._finalists.blocks(first, count),
            )
            self._blocks = record, out, Blocks(self._context, CONFIRM, ids, places)
        return self._blocks[2].due()

    def _out(self) -> set[str]:
        return self._standings.failed_later | self._context.withdrawn

    def _measured(self, leader: str) -> tuple[str, ...]:
        baseline = self._finalists.baseline
        return (leader, baseline) if baseline and baseline != leader else (leader,)

    def _next_step(self, spent: float) -> Confirmation:
        record = self._standings.confirmation
        if not record or record.limit != self._budget.limit.text:
            return self._pick(self._begin(), spent)
        record = self._with_limits(record)
        if record.estimate_from is None:
            return self._pick(record, spent)
        was_taken_for_exact = record.estimate_blocks == 1 and self._standings.varies
        if record.leader in (*self._out(), *record.over_limit) or was_taken_for_exact:
            again = self._begin()._replace(
                counted_from=record.counted_from, over_limit=record.over_limit
            )
            return self._pick(again, spent)
        # A leader that has lost to the baseline is no winner.
        leader, *baseline = self._measured(record.leader)
        pairs = self._pairs(leader, baseline[0], record.estimate_from) if baseline else []
        gain = paired_gain(pairs, self._policy.objective)
        if gain and gain.verdict == "worse" and self._may_win(baseline[0]):
            return record._replace(leader=baseline[0], worse=(*record.worse, leader), done=True)
        return record._replace(done=True)

    def _with_limits(self, record: Confirmation) -> Confirmation:
        """With the contenders that their fresh runs have shown to miss a limit."""
        if not self._policy.objective.limits:
            return record
        fresh = self._standings.fresh()
        missing = [name for name in record.contenders if fresh.misses_limit(name, _LIMIT_RUNS)]
        if record.estimate_from is not None:
            missing += fresh.over_limit
        return record._replace(over_limit=tuple(dict.fromkeys([*record.over_limit, *missing])))

    def _may_win(self, config_id: str) -> bool:
        standings = self._standings
        is_within = standings.rows[config_id].standing is not Standing.OVER_LIMIT
        return is_within and not standings.fresh().misses_limit(config_id, 1)

    def _begin(self) -> Confirmation:
        standings = self._standings
        assert standings.best
        rep, limit = standings.next_rep(), self._budget.limit.text
        return Confirmation(standings.basis(), limit, rep, rep, standings.best.id)

    def _pick(self, record: Confirmation, spent: float) -> Confirmation:
        """Drop the contenders that have lost, add new ones, and plan their next blocks."""
        standings, out = self._standings, self._out() | set(record.over_limit)
        contenders, settled = [c for c in record.contenders if c not in out], False
        worse: list[str] = []
        fresh = {name: self._values(name, record) for name in contenders}
        if len(contenders) > 1:
            order, worse, settled = rank_finalists(fresh, standings.rows, self._policy.objective)
            contenders = [name for name in order if name not in worse]
        left = self._budget.runs_left(record, spent)
        made = self._budget.runs_made(record)
        per_block = len(self._measured(""))
        usable = left - per_block * self._budget.blocks_kept(left + made, per_block)
        most = min(max((usable + made) // 6, 2), _MOST_FINALISTS)
        if usable > 0 and record.pick_blocks > 2 and not self._budget.limit.runs:
            # Successive rejects: the more of the runs are spent, the fewer go on.
            del contenders[max(math.ceil(most ** (usable / (usable + made))), 2) :]
        new = self._finalists.entrants(record, contenders, fresh, most, out)
        new = new[
            : max(usable // max(record.pick_blocks, 1), 0 if contenders else 2 if left > 1 else 1)
        ]
        contenders += new
        record = record._replace(
            finalists=(*record.finalists, *new),
            contenders=tuple(contenders),
            worse=(*record.worse, *worse),
        )
        nothing_works = _MOST_FAILURES <= len(self._out()) == len(record.finalists)
        if not contenders or nothing_works:
            return record._replace(done=True)
        record = record._replace(leader=contenders[0])
        if len(contenders) == 1:
            return self._estimate(record, left)
        if new and record.pick_blocks:  # they catch up first
            return record
        step = min(math.ceil(self._context.slots / len(contenders)), usable // len(contenders))
        step = min(max(step, record.pick_blocks // 8) if step > 0 else 0, self._most_blocks(record))
        if step <= 0 or settled or (record.pick_blocks and self._finalists.are_exact(contenders)):
            return self._estimate(record, left)
        return record._replace(pick_blocks=record.pick_blocks + step)

    def _most_blocks(self, record: Confirmation) -> int:
        """Half of a finalist's runs are kept for the estimate."""
        if not (runs := self._budget.limit.runs):
            return 1_000 if self._standings.varies else 1
        made = max(self._budget.runs_made(record, name) for name in record.contenders)
        return min(runs // 2 - made, runs if self._standings.varies else 1)

    def _estimate(self, record: Confirmation, left: int) -> Confirmation:
        ids = self._measured(record.leader)
        blocks = fewest = 1 if self._standings.is_exact or len(ids) > 1 else 2
        blocks = max(blocks, min(len(self._policy.instances), _SPOT_CHECKS))
        if not self._finalists.are_exact(ids):
            fewest = 2
            seen = self._pairs(record.leader, ids[1], 0) if ids[1:] else None
            blocks = self._finalists.whole_passes(
                self._budget.blocks_needed(seen), left // len(ids)
            )
        if self._context.deadline.elapse is not None:  # the deadline itself will stop it
            left = max(left, 2 * len(ids))
        blocks = min(blocks, left // len(ids))
        if runs := self._budget.limit.runs:
            blocks = min(blocks, runs - max(self._budget.runs_made(record, name) for name in ids))
        first, blocks = self._standings.next_rep(), blocks if blocks >= fewest else 0
        return record._replace(estimate_from=first, estimate_blocks=blocks, done=not blocks)

    def _values(self, config_id: str, record: Confirmation) -> list[float]:
        blocks = self._finalists.blocks(record.pick_from, record.pick_blocks)
        runs = (self._standings.later[PlannedRun(config_id, rep, i, CONFIRM)] for i, rep in blocks)
        return [run.value(self._policy.objective) or 0.0 for run in runs]

    def _pairs(self, config_id: str, other: str, from_rep: int) -> Pairs:
        own, others = (self._standings.runs_since(name, from_rep) for name in (config_id, other))
        return paired(own, others, self._policy.objective)
