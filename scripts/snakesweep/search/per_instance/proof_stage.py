"""The stage after a search under `per_instance`: each winner's fresh runs on its own instance.

In a pass, each winner that is still undecided runs once against the baseline. The best single
config joins some of these blocks, which shows what the table gains over it.
"""

import math
from collections.abc import Iterator

from snakesweep.model.confirmation import Confirmation, ConfirmLimit
from snakesweep.model.instance_order import in_order
from snakesweep.model.numbers import clamped
from snakesweep.model.plan import CONFIRM, PlannedRun
from snakesweep.search.confirm.budget import SHARE, Budget
from snakesweep.search.in_flight import Batch
from snakesweep.search.per_instance.table import Table
from snakesweep.search.stage import Context, Cutoff, Permit, Proposal
from snakesweep.search.standings import Standings
from snakesweep.stats.claims.by_instance import judgements
from snakesweep.stats.claims.judgement import Judgement
from snakesweep.stats.claims.proof import FEWEST_RUNS
from snakesweep.stats.claims.tails import SAFE_RUNS
from snakesweep.stats.fold import best_of

#: With a deadline, an undecided winner gets up to this many blocks.
_MOST_BLOCKS = 2_000
#: An instance tries so many winners, if they fail, miss a limit or are refuted.
_TURNS = 4
#: While a winner is undecided, the single config joins one block in this many.
_SINGLE_EVERY = 4
#: The evidence is looked at whenever it has grown by this share.
_GROWTH = 0.25


def note_table(standings: Standings, table: Table) -> None:
    """Record the search's choice. All later runs are fresh, and earlier fresh runs stay so."""
    limit, rep = standings.policy.confirm or ConfirmLimit(is_off=True), standings.next_rep()
    leader = standings.best.id if standings.best else table.single or ""
    record = Confirmation.after(standings.confirmation, standings.basis(), limit.text, rep, leader)
    standings.note_confirmation(record._replace(estimate_from=rep, winners=table.winners))


class PerInstanceProof:
    def __init__(self, context: Context, limit: ConfirmLimit) -> None:
        self._context, self._standings = context, context.standings
        self._policy, self._budget = context.standings.policy, Budget(context, limit)
        self._instances = in_order(self._policy.instances)
        self._planned: list[PlannedRun] = []
        self.cutoff: Cutoff | None = None

    @property
    def finished(self) -> bool:
        record, limit = self._standings.confirmation, self._budget.limit.text
        if self.cutoff or not record or record.is_outdated or not record.winners:
            return True
        return record.done and record.limit == limit

    def reserve(self) -> float:
        """Nothing, if a fifth of the budget could not show a gain on each instance."""
        limit, elapse = self._budget.limit, self._context.deadline.elapse
        if not elapse or limit.is_off or not self._standings.runs:
            return 0.0
        each = len(self._instances) * self._context.pace([])
        if limit.share or limit.runs:
            return (limit.share or 0.0) * elapse + 2 * (limit.runs or 0) * each
        if FEWEST_RUNS * each > SHARE * elapse:
            return 0.0
        return clamped(SHARE * elapse, FEWEST_RUNS * each, 3 * SAFE_RUNS * each)

    def propose(self, spent: float, room: int) -> Proposal:
        while not self.finished:
            proposal = self._context.admit_each(self._due(spent), room, lambda run: True)
            if self._context.in_flight or proposal.upcoming or room <= 0:
                return proposal
            self._look(spent)
        return Proposal()

    def permit(self, run: PlannedRun, spent: float) -> Permit | None:
        deadline, seconds = self._context.deadline, self._seconds(run)
        if self.cutoff or not deadline.fits(spent, seconds):
            return None
        return Permit(None, deadline.last_moment - seconds)

    def observe(self, batch: Batch) -> None:
        """The next look reads the results from the standings."""

    def cut_off(self, spent: float, config_id: str | None = None) -> None:
        seconds = self._standings.durations.of()
        cutoff = self._context.deadline.cutoff(config_id or "(the winners)", spent, seconds)
        self.cutoff = self.cutoff or cutoff

    def _due(self, spent: float) -> Iterator[PlannedRun]:
        context, done = self._context, self._standings.later
        self._planned = [run for run in self._planned if run not in done]
        for run in self._planned:
            is_barred = run in context.given_up or run.config_id in context.withdrawn
            if run in context.in_flight or is_barred or context.runs_left <= 0:
                continue
            if context.deadline.fits(spent, self._seconds(run)):
                yield run

    def _seconds(self, run: PlannedRun) -> float:
        return self._standings.durations.of(run.config_id, run.instance)

    def _look(self, spent: float) -> None:
        """All planned runs are in, or do not fit. Plan further passes, or end."""
        judged = self._with_working_winners()
        record = self._standings.confirmation
        assert record
        blocks = {
            name: len(judged[name].evidence.runs(winner, CONFIRM))
            for name, winner in record.winners.items()
        }
        undecided = [
            name
            for name, winner in record.winners.items()
            if _is_undecided(judged[name], winner) and blocks[name] < self._most_blocks()
        ]
        for_safety = [
            name
            for name, winner in record.winners.items()
            if not judged[name].is_out(winner) and blocks[name] < SAFE_RUNS
        ]
        # One that stays undecided for long must not keep the others from their safe runs.
        early = [name for name in undecided if blocks[name] < SAFE_RUNS]
        turns = (early, _SINGLE_EVERY), (for_safety, 1), (undecided, _SINGLE_EVERY)
        self._planned = []
        for instances, single_every in turns:
            if not self._planned:
                self._plan(record, instances, blocks, spent, single_every)
        if any(self._due(spent)):
            return
        if undecided and self._is_short_of_time():
            self.cut_off(spent)
        else:
            self._note(record._replace(done=True))

    def _with_working_winners(self) -> dict[str, Judgement]:
        """Each instance's judgement, once a winner that is out there has given way to the next."""
        record = self._standings.confirmation
        assert record
        judged = judgements(self._standings.evidence(), self._instances)
        winners, tried = dict(record.winners), dict(record.tried)
        for instance, winner in record.winners.items():
            judgement = judged[instance]
            has_turns = len(tried.get(instance, ())) < _TURNS
            if has_turns and judgement.is_out(winner):
                rows = (
                    row for row in judgement.evidence.rows.values() if not judgement.is_out(row.id)
                )
                if successor := best_of(rows, judgement.evidence.objective):
                    winners[instance] = successor.id
            tried[instance] = tuple(dict.fromkeys([*tried.get(instance, ()), winners[instance]]))
        candidates = tuple(dict.fromkeys(filter(None, [*record.candidates, record.leader])))
        changed = record._replace(winners=winners, tried=tried, candidates=candidates)
        self._note(changed._replace(limit=self._budget.limit.text, done=False))
        return (
            judged if changed == record else judgements(self._standings.evidence(), self._instances)
        )

    def _plan(
        self,
        record: Confirmation,
        instances: list[str],
        blocks: dict[str, int],
        spent: float,
        single_every: int,
    ) -> None:
        """The passes up to the next look, as far as whole blocks can be afforded."""
        if not instances:
            return
        left, first_rep = self._runs_left(record, spent), self._standings.next_rep()
        passes = max(
            math.ceil(_GROWTH * min(blocks[name] for name in instances)),
            math.ceil(self._context.slots / len(instances)),
        )
        for step in range(passes):
            for instance in instances:
                count = blocks[instance] + step
                ids = [record.winners[instance], self._policy.baseline]
                if count % single_every == single_every // 2:
                    ids.insert(1, record.leader)
                block = self._block(ids, instance, first_rep + step, is_reversed=count % 2 == 1)
                seconds = sum(map(self._seconds, block))
                fits = len(block) <= left and self._context.deadline.fits(spent, seconds)
                if fits and count < self._most_blocks():
                    self._planned += block
                    left -= len(block)

    def _block(
        self, ids: list[str | None], instance: str, rep: int, is_reversed: bool
    ) -> list[PlannedRun]:
        """Without the configs that have failed there, but for the winner, which comes first."""
        objective, later = self._policy.objective, self._standings.later.values()
        failed = {r.id for r in later if r.instance == instance and not r.is_sound(objective)}
        names = [name for name in dict.fromkeys(ids) if name and name not in failed]
        runs = [PlannedRun(name, rep, instance, CONFIRM) for name in names]
        return runs[::-1] if is_reversed else runs

    def _runs_left(self, record: Confirmation, spent: float) -> int:
        budget = self._budget
        if budget.limit.is_off:
            return 0
        in_time = budget.runs_in_time([], spent)
        if budget.limit.runs:
            return in_time
        budget.begin(record.counted_from)
        fewest = (FEWEST_RUNS + 2) * len(self._instances) - budget.made.total()
        return min(max(budget.runs_left([], spent), fewest), in_time)

    def _most_blocks(self) -> int:
        return self._budget.limit.runs or _MOST_BLOCKS

    def _is_short_of_time(self) -> bool:
        limit = self._budget.limit
        return self._context.deadline.elapse is not None and not (limit.is_off or limit.share)

    def _note(self, record: Confirmation) -> None:
        if record != self._standings.confirmation:
            self._standings.note_confirmation(record)


def _is_undecided(judgement: Judgement, winner: str) -> bool:
    """Whether further runs could still change the advice, or give the winner its first interval."""
    proof = judgement.proof(winner)
    if judgement.is_out(winner) or (proof.rival and not judgement.fit_baseline and proof.runs[1:]):
        return False
    return not proof.is_proved or len(proof.runs) < 2
