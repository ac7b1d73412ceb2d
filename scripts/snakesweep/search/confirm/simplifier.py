"""The step between choosing and measuring: simplify the leader, and give the result its row."""

import itertools
from collections.abc import Callable, Iterator

from snakesweep.model.config import changed_names
from snakesweep.model.confirmation import Confirmation
from snakesweep.model.plan import SIMPLIFY, PlannedRun
from snakesweep.search.confirm.budget import Budget
from snakesweep.search.confirm.simplifying import Simplifying
from snakesweep.search.in_flight import Batch
from snakesweep.search.race.race import Race
from snakesweep.search.stage import Context, Proposal

#: The runs for the simple config's row may take this share of those that are left.
_ROW_SHARE = 0.5


class Simplifier:
    def __init__(self, context: Context, budget: Budget, searched: Race) -> None:
        self._context = context
        self._standings = context.standings
        self._budget = budget
        self._searched = searched
        self._simplifying: Simplifying | None = None
        self._made = 0
        self._row_runs: list[PlannedRun] | None = None

    def applies_to(self, leader: str) -> bool:
        policy = self._standings.policy
        has_both = (
            policy.baseline in self._standings.rows and self._standings.configs[leader].params
        )
        return bool(self._budget.can_simplify(leader) and has_both and self._changes(leader) > 1)

    def propose(
        self, record: Confirmation, spent: float, room: int, fits: Callable[[PlannedRun], bool]
    ) -> Proposal | None:
        """None once it has done. The record then names the leader to measure."""
        context, state = self._context, record.simplification
        assert state
        if not state.done:
            if not self._simplifying or self._simplifying.state.first_rep != state.first_rep:
                self._searched.rank()
                self._simplifying = Simplifying(context, state, self._searched)
                self._made = 0
            if computation := self._simplifying.computation():
                return Proposal(computation=computation)
            left = self._budget.runs_to_simplify([state.fuller], self._changes(state.fuller), spent)
            if context.deadline.elapse is None:  # else the clock has counted them
                left -= self._made
            runs = self._simplifying.runs(left)
            proposal = context.admit_each(runs, room, lambda run: self._admits(run, fits))
            is_busy = bool(context.in_flight or proposal.upcoming or room <= 0)
            state = self._simplifying.state if is_busy else self._simplifying.result()
            if state != record.simplification:
                self._standings.note_confirmation(record := record._replace(simplification=state))
            if is_busy:
                return proposal
            self._row_runs = None
        proposal = context.admit_each(self._for_row(state.simple, state.fuller, spent), room, fits)
        if context.in_flight or proposal.upcoming or room <= 0:
            return proposal
        self._conclude(record)
        return None

    def observe(self, batch: Batch) -> None:
        if self._simplifying and batch.runs[0].stage == SIMPLIFY:
            self._simplifying.observe(batch.config_id)

    def cut_off(self, record: Confirmation) -> None:
        """Time has run out. A simple config that has had its runs still takes the lead."""
        state = record.simplification
        if state and state.done and state.simple in self._standings.runs and self._row_runs:
            self._conclude(record)

    def _admits(self, run: PlannedRun, fits: Callable[[PlannedRun], bool]) -> bool:
        if not fits(run):
            return False
        if self._simplifying and self._context.is_built(self._standings.configs[run.config_id]):
            self._simplifying.give(run)
            self._made += 1
        return True

    def _changes(self, name: str) -> int:
        configs = self._standings.configs
        return len(
            changed_names(
                configs[self._standings.policy.baseline or ""].params or {},
                configs[name].params or {},
            )
        )

    def _for_row(self, simple: str, fuller: str, spent: float) -> Iterator[PlannedRun]:
        """Runs like the search's: on the fuller config's instances, as far as there is time."""
        standings, context = self._standings, self._context
        config, row = standings.configs[simple], standings.rows.get(simple)
        if self._row_runs is None:
            met = standings.rows[fuller].instances if fuller in standings.rows else ()
            affordable = int(_ROW_SHARE * self._budget.runs_to_simplify([simple], 10**6, spent))
            instances = itertools.islice(
                met or standings.policy.instances, max(affordable // config.rep, 1)
            )
            runs = [
                PlannedRun(simple, rep, name)
                for name in instances
                for rep in range(1, config.rep + 1)
            ]
            self._row_runs = [] if simple == fuller or (row and row.correct) else runs
        done = standings.runs.get(simple, {})
        due = (
            run
            for run in self._row_runs
            if run not in done and run not in context.in_flight and run not in context.given_up
        )
        return iter(()) if simple in context.withdrawn or standings.given_up(simple) else due

    def _conclude(self, record: Confirmation) -> None:
        """A new row would void the confirmation, so that moves on to the new rows."""
        standings, state = self._standings, record.simplification
        assert state
        if self._row_runs and state.simple in standings.runs:
            standings.decide(standings.summary(state.simple))
        row = standings.rows.get(state.simple)
        if state.simple != state.fuller and not (row and row.correct):
            state = state._replace(simple=state.fuller, needed=())
        finalists = tuple(dict.fromkeys([*record.finalists, state.simple]))
        standings.note_confirmation(
            record._replace(
                basis=standings.basis(),
                leader=state.simple,
                finalists=finalists,
                simplification=state,
            )
        )
