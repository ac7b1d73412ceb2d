"""Which of a round's runs count for what, and who is out because of a run."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from snakesweep.model.confirmation import Confirmation
from snakesweep.model.objective import Objective
from snakesweep.model.plan import CONFIRM, SEARCH, SIMPLIFY, TEST
from snakesweep.model.run import Run
from snakesweep.stats.claims.intervals import Block, Compared, compare
from snakesweep.stats.fold import Summary, fold_values
from snakesweep.stats.sequential import ALPHA, figures_of
from snakesweep.stats.suite import measured_benchmarks

#: The stages that run on the listed instances.
LISTED = (SEARCH, CONFIRM, SIMPLIFY)


def basis_of(
    rows: Iterable[Summary], objective: Objective, baseline: str | None, excluded: Iterable[str]
) -> str:
    """See `Confirmation.basis`. The fold is no part of it, as changing that measures nothing."""
    facts = sorted((r.id, r.status, r.runs_done, r.correct and round(r.elapsed, 6)) for r in rows)
    goal = [*(limit.text for limit in objective.limits), *sorted(excluded)]
    if objective.tolerance is not None:
        goal.append(str(objective.tolerance))
    if objective.per_instance:
        goal.append("per instance")
    digest = hashlib.sha256(repr((objective.name, baseline, facts, *goal)).encode())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Evidence:
    objective: Objective
    rows: Mapping[str, Summary]
    #: The search's runs by id, and those of the later stages.
    searched: Mapping[str, Sequence[Run]]
    later: Sequence[Run]
    record: Confirmation | None
    baseline: str | None = None
    #: How many instances are listed, and how many are held out.
    instances: int = 0
    test_instances: int = 0
    #: Overdue runs that a deadline stopped. Each is a bound on a run that is still to be made.
    stopped: Sequence[Run] = ()
    #: The ids that the space or its constraints no longer allow.
    excluded: frozenset[str] = frozenset()
    #: How many answers share the round's chance of error.
    answers: int = 1

    def runs(self, config_id: str, *stages: str, bounds: bool = False) -> list[Run]:
        """A config's runs in these stages; with `bounds`, also those that we stopped."""
        found = [*self.searched.get(config_id, ())] if SEARCH in stages else []
        found += self._after_search.get(config_id, ())
        return [run for run in found if run.stage in stages and (bounds or not run.is_bound)]

    def sound(self, config_id: str, *stages: str) -> list[Run]:
        return [run for run in self.runs(config_id, *stages) if run.is_sound(self.objective)]

    def fresh(self, config_id: str, stage: str = CONFIRM) -> list[Run]:
        """Its sound runs that had no part in choosing it: on the listed instances, or in `TEST`."""
        return [run for run in self.sound(config_id, stage) if self._is_fresh(run)]

    def blocks(self, a: str, b: str, *stages: str) -> list[Block]:
        """Their pairs of runs with one instance and seed. After the search, only fresh ones."""
        found: list[Block] = []
        for stage in stages:
            theirs = {(run.instance, run.rep): run for run in self.runs(b, stage, bounds=True)}
            found += (
                (run, theirs[run.instance, run.rep])
                for run in self.runs(a, stage, bounds=True)
                if (run.instance, run.rep) in theirs and (stage == SEARCH or self._is_fresh(run))
            )
        return found

    def compared(self, a: str, b: str, *stages: str, alpha: float = ALPHA) -> Compared:
        """The gain of `a` over `b`, in their blocks of these stages."""
        blocks = self.blocks(a, b, *stages)
        may_fail = bool(blocks) and (self.has_failed(a) or self.has_failed(b))
        found = compare(blocks, self.objective, alpha, self.population(stages[0]), may_fail)
        # A sample of the instances may lack the one that decides. Other runs may have met it.
        is_sample = TEST not in stages and found.instances < self.instances
        if (gain := found.gain) and is_sample and (whole := self.overall(a, b)):
            won = self.objective.sign * (whole[0] - whole[1])
            won /= (abs(whole[1]) or 1.0) if gain.relative else 1.0
            return found._replace(gain=gain.spanning(won - gain.error, won + gain.error))
        return found

    def values(self, config_id: str, *stages: str) -> dict[str, list[float]]:
        """By instance, those of its sound runs."""
        found: dict[str, list[float]] = {}
        for run in self.sound(config_id, *stages):
            found.setdefault(run.instance, []).append(run.value(self.objective) or 0.0)
        return found

    def overall(self, a: str, b: str) -> tuple[float, float] | None:
        """The two configs' figures by all their runs, on the listed instances that both met."""
        objective = self.objective.for_fresh_runs
        own, theirs = self.values(a, *LISTED), self.values(b, *LISTED)
        cells = [
            [(fold_values(values, objective), fold_values(theirs[instance], objective))]
            for instance, values in own.items()
            if instance in theirs
        ]
        return figures_of(cells, objective) if cells else None

    def population(self, stage: str) -> float:
        """How many instances a claim from that stage is about. Held-out ones stand for new ones."""
        return math.inf if stage == TEST else max(self.instances, 1)

    def alpha(self, config_id: str) -> float:
        """The chance that an interval of this candidate misses.

        Half of that is a miss on the side that makes a false claim. Over all candidates that a
        round can ever have, those halves add up to `ALPHA`.
        """
        tried = self.record.candidates if self.record else ()
        turn = tried.index(config_id) + 1 if config_id in tried else 1
        return 2 * ALPHA / (turn * (turn + 1)) / self.answers

    def has_failed(self, config_id: str) -> bool:
        """Whether any of its runs counts as the penalty."""
        runs = self.runs(config_id, *LISTED, TEST) if self.objective.penalty is not None else ()
        return any(run.is_penalised(self.objective) for run in runs)

    def has_value(self, config_id: str) -> bool:
        """Whether it can be compared with. Penalties alone make no winner, but they do count."""
        if not (row := self.rows.get(config_id)):
            return False
        runs = self.runs(config_id, SEARCH)
        are_penalties = bool(runs) and all(run.is_penalised(self.objective) for run in runs)
        return row.estimate is not None or are_penalties

    def instances_met(self, config_id: str) -> set[str]:
        return {run.instance for run in self.sound(config_id, *LISTED)}

    @cached_property
    def failures(self) -> dict[str, Run]:
        """By id, a run after the search that rules it out.

        To fail on a held-out instance does not, if the baseline fails there too.
        """
        failed = [run for run in self.later if not run.is_sound(self.objective)]
        too_hard = {run.instance for run in failed if run.id == self.baseline}
        return {
            run.id: run
            for run in failed
            if run.is_wrong or run.stage != TEST or (self.baseline and run.instance not in too_hard)
        }

    @cached_property
    def incomplete(self) -> dict[str, str]:
        """By id, a benchmark that another config has measured, and this one has not.

        With a baseline there are none, as its benchmarks are the ones that count.
        """
        if self.baseline or not self.objective.suite:
            return {}
        first_runs = {
            (run.id, run.instance): run
            for name in self.rows
            for run in reversed(self.sound(name, SEARCH))
        }
        known: dict[str, set[str]] = {}
        for run in first_runs.values():
            known.setdefault(run.instance, set()).update(measured_benchmarks(run))
        return {
            run.id: min(lacking)
            for run in first_runs.values()
            if (lacking := known[run.instance] - measured_benchmarks(run).keys())
        }

    @cached_property
    def cannot_confirm(self) -> bool:
        """Whether no config can run after the search, as when the command names a file by {rep}.

        A failure there then says nothing against any one of them.
        """
        runs = [run for run in self.later if run.stage == CONFIRM]
        if not runs or any(run.is_sound(self.objective) for run in runs):
            return False
        return len({run.id for run in runs}) > 1 or not runs[0].is_wrong

    def _is_fresh(self, run: Run) -> bool:
        return run.stage == TEST or bool(self.record and self.record.is_fresh(run.rep))

    @cached_property
    def _after_search(self) -> dict[str, list[Run]]:
        """With the stopped runs of any stage."""
        found: dict[str, list[Run]] = {}
        for run in (*self.later, *self.stopped):
            found.setdefault(run.id, []).append(run)
        return found
