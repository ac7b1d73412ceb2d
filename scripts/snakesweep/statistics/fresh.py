"""What the runs after the search say about who has won."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from snakesweep.records.confirmation import Confirmation
from snakesweep.records.objective import Objective
from snakesweep.records.plan import CONFIRM
from snakesweep.records.run import Run
from snakesweep.statistics.paired import Pairs
from snakesweep.statistics.summary import Summary, best_of, summarise_runs


def basis_of(rows: Iterable[Summary], objective: Objective, baseline: str | None) -> str:
    """See `Confirmation.basis`. The fold is no part of it, as changing that measures nothing."""
    facts = sorted((r.id, r.status, r.runs_done, r.correct and round(r.elapsed, 6)) for r in rows)
    return hashlib.sha256(repr((objective.name, baseline, facts)).encode()).hexdigest()[:16]


class FreshRuns:
    """`record` is None if there is no confirmation, or it is void."""

    def __init__(
        self, runs: Iterable[Run], record: Confirmation | None, objective: Objective
    ) -> None:
        self.record, self._objective = record, objective
        self._runs = [run for run in runs if run.stage == CONFIRM]
        bad = {run.id: run for run in self._runs if not run.is_sound(objective)}
        #: By id, a fresh run that failed or was wrong.
        self.failures = bad
        no_success = bool(bad) and not any(run.is_sound(objective) for run in self._runs)
        was_wrong = any(run.status(objective) == "incorrect" for run in bad.values())
        #: No finalist can run in confirmation, so its failures say nothing against any of them.
        self.unusable = no_success and (len(bad) > 1 or not was_wrong)
        self.barred = set() if self.unusable else set(bad)

    @property
    def leader(self) -> str | None:
        if self.record is None or self.record.leader in self.failures:
            return None
        return self.record.leader

    @property
    def confirmed(self) -> bool:
        """Whether the leader's figures come from runs that had no part in choosing it."""
        record = self.record
        if not record or not self.leader or record.estimate_from is None:
            return False
        return len(self._since(self.leader, record.estimate_from)) >= min(
            2, record.estimate_blocks or 2
        )

    def of(self, config_id: str) -> list[Run]:
        """The runs from which a finalist's figures are given."""
        if self.record is None:
            return []
        first = self.record.estimate_from if self.confirmed else None
        return self._since(config_id, first or self.record.pick_from)

    def winner(self, rows: Mapping[str, Summary]) -> Summary | None:
        """With its fresh figures, if there are enough of those."""
        if (leader := self.leader) and (runs := self.of(leader)):
            if self.confirmed or len(runs) > 1 or leader not in rows or not rows[leader].correct:
                return summarise_runs(runs, self._objective, 0.0)
            return rows[leader]
        return best_of((r for r in rows.values() if r.id not in self.barred), self._objective)

    def _since(self, config_id: str, rep: int) -> list[Run]:
        own = (run for run in self._runs if run.id == config_id and run.rep >= rep)
        return [run for run in own if run.is_sound(self._objective)]


def paired(own: Sequence[Run], other: Sequence[Run], objective: Objective) -> Pairs:
    """The values of two configs in each block that both have run."""
    others = {(run.instance, run.rep): run.value(objective) for run in other}
    pairs = ((run.value(objective), others.get((run.instance, run.rep))) for run in own)
    return [(a, b) for a, b in pairs if a is not None and b is not None]
