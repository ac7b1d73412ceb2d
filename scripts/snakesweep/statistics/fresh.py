"""What the runs after the search say about who has won."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from snakesweep.records.confirmation import Confirmation
from snakesweep.records.limit import Figures
from snakesweep.records.objective import Objective
from snakesweep.records.plan import CONFIRM, TEST
from snakesweep.records.run import Run
from snakesweep.records.standing import Standing
from snakesweep.statistics.limits import fresh_figures, scaled_figures
from snakesweep.statistics.paired import Pairs
from snakesweep.statistics.summary import Summary, aggregate, best_of, summarise_runs


def basis_of(rows: Iterable[Summary], objective: Objective, baseline: str | None) -> str:
    """See `Confirmation.basis`. The fold is no part of it, as changing that measures nothing."""
    facts = sorted((r.id, r.status, r.runs_done, r.correct and round(r.elapsed, 6)) for r in rows)
    required = [limit.text for limit in objective.limits]
    return hashlib.sha256(repr((objective.name, baseline, facts, *required)).encode()).hexdigest()[
        :16
    ]


def rules_out(run: Run, objective: Objective) -> bool:
    """A failure on an unseen instance is a result of the test. A wrong answer is more than that."""
    return run.is_wrong or (run.stage == CONFIRM and not run.is_sound(objective))


class FreshRuns:
    """`record` is None if there is no confirmation, or it is void."""

    def __init__(
        self,
        runs: Iterable[Run],
        record: Confirmation | None,
        objective: Objective,
        rows: Mapping[str, Summary],
    ) -> None:
        self.record, self._objective, self._rows = record, objective, rows
        runs = list(runs)
        self._runs = [run for run in runs if run.stage == CONFIRM]
        self.tests = [run for run in runs if run.stage == TEST]
        bad = {run.id: run for run in runs if rules_out(run, objective)}
        #: By id, a fresh run that failed or was wrong.
        self.failures = bad
        wrong = {name for name, run in bad.items() if run.is_wrong}
        none_left = bool(self._runs) and all(run.id in bad for run in self._runs)
        none_ran = none_left and not any(run.is_sound(objective) for run in self._runs)
        if none_ran and len(wrong) == len(bad) > 1:  # as when a check names a file by {rep}
            wrong = set()
        #: No finalist can be run in confirmation, so a failure there says nothing against any.
        self.unusable = none_left and len(wrong) < len(bad) and (none_ran or len(bad) > 1)
        self.barred = wrong if self.unusable else set(bad)
        #: The finalists whose fresh runs missed a limit.
        self.over_limit = list(record.over_limit) if record else []
        # The deadline may have come before the leader's last runs were judged.
        if objective.limits and (leader := self.leader) and self.misses_limit(leader, fewest=2):
            self.over_limit.append(leader)
        self.barred.update(self.over_limit)

    @property
    def leader(self) -> str | None:
        if self.record is None or self.record.leader in (*self.failures, *self.over_limit):
            return None
        return self.record.leader

    @property
    def confirmed(self) -> bool:
        """Whether the leader's figures come from runs that had no part in choosing it."""
        record = self.record
        if not record or not self.leader or not record.estimate_from or not record.estimate_blocks:
            return False
        return len(self._since(self.leader, record.estimate_from)) >= min(2, record.estimate_blocks)

    def figures(self, config_id: str) -> Figures:
        """Over all its fresh runs, and for all the instances that it met in the search."""
        runs = self._since(config_id, 0)
        return fresh_figures(runs, self._rows.get(config_id), self._objective) if runs else {}

    def misses_limit(self, config_id: str, fewest: int) -> bool:
        """Whether at least `fewest` fresh runs say so, or those that give the leader's figures."""
        objective = self._objective
        if len(self._since(config_id, 0)) >= fewest and objective.missed(self.figures(config_id)):
            return True
        is_leader = config_id == self.leader
        runs = self.of(config_id) if is_leader else []
        if len(runs) < fewest and not (is_leader and self.confirmed):
            return False
        return bool(objective.missed(fresh_figures(runs, self._rows.get(config_id), objective)))

    def has_run(self, config_id: str) -> bool:
        return any(run.id == config_id for run in self._runs)

    def of(self, config_id: str) -> list[Run]:
        """The runs from which a finalist's figures are given."""
        if self.record is None:
            return []
        first = self.record.estimate_from if self.confirmed else None
        return self._since(config_id, first or self.record.pick_from)

    def winner(self) -> Summary | None:
        """With its fresh figures, if there are enough of those."""
        rows = self._rows
        if (leader := self.leader) and (runs := self.of(leader)):
            if self.confirmed or len(runs) > 1 or leader not in rows or not rows[leader].correct:
                return self._with_figures(runs, rows.get(leader))
            return rows[leader]
        return best_of((r for r in rows.values() if r.id not in self.barred), self._objective)

    def _with_figures(self, runs: Sequence[Run], row: Summary | None) -> Summary:
        fresh = summarise_runs(runs, self._objective, 0.0)
        if (
            row is None
            or row.estimate is None
            or (fresh.correct and len(fresh.instances) >= len(row.instances))
        ):
            return fresh
        # Fresh runs on some of its instances say by how much the search's figure was off.
        common = set(fresh.instances) & set(row.instances)
        now, then = (
            aggregate(
                "geomean",
                [v for i, v in zip(one.instances, one.values, strict=True) if i in common] or [1.0],
                1,
            )
            for one in (fresh, row)
        )
        factor, row = (
            now / then if now > 0 and then > 0 else 1.0,
            row._replace(standing=Standing.IN),
        )
        elapsed, score, objective = row.elapsed, row.score, self._objective
        figures = {**row.figures, **scaled_figures(fresh, row, objective)}
        if objective.metric.formula is None:
            figures[objective.label] = row.figures[objective.label] * factor
        elif objective.uses_score:
            score = (score or 0.0) * factor
        else:
            elapsed *= factor
        return row._replace(
            estimate=objective.value(elapsed, score, figures),
            elapsed=elapsed,
            score=score,
            figures=figures,
        )

    def _since(self, config_id: str, rep: int) -> list[Run]:
        own = (run for run in self._runs if run.id == config_id and run.rep >= rep)
        return [run for run in own if run.is_sound(self._objective)]


def paired(own: Sequence[Run], other: Sequence[Run], objective: Objective) -> Pairs:
    """The values of two configs in each block that both have run."""
    others = {(run.instance, run.rep): run.value(objective) for run in other}
    pairs = ((run.value(objective), others.get((run.instance, run.rep))) for run in own)
    return [(a, b) for a, b in pairs if a is not None and b is not None]
