"""All runs of a round by what they were for, and who is out because of them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from snakesweep.records.confirmation import Confirmation
from snakesweep.records.limit import Figures
from snakesweep.records.objective import Objective
from snakesweep.records.plan import CONFIRM, SEARCH, SIMPLIFY, TEST
from snakesweep.records.run import Run
from snakesweep.statistics.limits import scaled_figures
from snakesweep.statistics.noise import Noise, Variation, estimate_noise
from snakesweep.statistics.summary import Summary, summarise_runs

#: The two parts of a confirmation. With the other stages' names, they select runs.
CHOOSING, MEASURING = "choosing", "measuring"
#: Noise is judged from this many of the best configs that have repetitions.
_NOISE_CONFIGS = 100
#: Failures that a config has not shown are reckoned with, once this many are to be expected.
_LIKELY_FAILURES = 0.25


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


@dataclass(frozen=True)
class Evidence:
    objective: Objective
    rows: Mapping[str, Summary]
    #: The search's runs by id, and those of the later stages.
    searched: Mapping[str, Sequence[Run]]
    later: Sequence[Run]
    #: None if there is no confirmation, or it is void.
    record: Confirmation | None
    variation: Variation
    baseline: str | None = None
    #: How many the search has; 0 without.
    instances: int = 0
    seed: int = 0
    interleaved: bool = False
    #: Overdue runs that a deadline stopped. Each is a bound on a run that is still to be made.
    stopped: Sequence[Run] = ()
    _figures: dict[tuple[str, str], Figures] = field(default_factory=dict)

    def runs(self, config_id: str, *parts: str, bounds: bool = False) -> list[Run]:
        """A config's runs in these stages, or parts of confirmation. See `Run.is_bound`."""
        found = [*self.searched.get(config_id, ())] if SEARCH in parts else []
        found += self._after_search.get(config_id, ())
        return [
            run
            for run in found
            if (bounds or not run.is_bound) and (run.stage in parts or self._part(run) in parts)
        ]

    def sound(self, config_id: str, *parts: str) -> list[Run]:
        return [run for run in self.runs(config_id, *parts) if run.is_sound(self.objective)]

    def may_fail(self, config_id: str, *parts: str) -> bool:
        """Whether runs that count as the penalty must be reckoned with.

        So it is if it had one in these stages, if failures come and go, or if at the rate of the
        other configs it could well have one on the instances that it has not met.
        """
        if self.objective.penalty is None:
            return False
        runs = self.runs(config_id, *parts)
        unmet = self.instances - len({run.instance for run in runs if run.stage != TEST})
        return (
            self.variation.is_flaky
            or any(run.is_penalised(self.objective) for run in runs)
            or unmet * self.variation.failure_rate >= _LIKELY_FAILURES
        )

    def has_value(self, config_id: str) -> bool:
        """Whether it can be compared with. Penalties alone make no winner, but they do count."""
        row, runs = self.rows.get(config_id), self.runs(config_id, SEARCH)
        return bool(
            row
            and (
                row.estimate is not None
                or (runs and all(run.is_penalised(self.objective) for run in runs))
            )
        )

    def has_met_all(self, config_id: str) -> bool:
        met = {run.instance for run in self.sound(config_id, SEARCH, CONFIRM)}
        return len(met) >= max(self.instances, 1)

    @cached_property
    def failures(self) -> dict[str, Run]:
        """By id, a run after the search that rules it out."""
        return {run.id: run for run in self.later if rules_out(run, self.objective)}

    @property
    def unusable(self) -> bool:
        """No finalist can be run in confirmation, so a failure there says nothing against any."""
        return self._excused[0]

    @cached_property
    def over_limit(self) -> list[str]:
        """The finalists whose fresh runs missed a limit."""
        if not (record := self.record):
            return []
        # The deadline may have come before the leader's last runs were judged.
        is_late = record.leader not in record.over_limit and self.misses_limit(record.leader, 2)
        return [*record.over_limit, *[record.leader] * is_late]

    @cached_property
    def barred(self) -> set[str]:
        return (self.failures.keys() - self._excused[1]) | set(self.over_limit)

    @property
    def leader(self) -> str | None:
        if self.record is None or self.record.leader in (*self.failures, *self.over_limit):
            return None
        return self.record.leader

    @cached_property
    def confirmed(self) -> bool:
        """Whether the leader's figures come from runs that had no part in choosing it."""
        return bool(self.leader and self._is_measured(self.leader))

    def fresh(self, config_id: str) -> list[Run]:
        """The runs from which a finalist's figures are given."""
        return (
            self.sound(config_id, MEASURING)
            if self.confirmed
            else self.sound(config_id, CHOOSING, MEASURING)
        )

    def figures(self, config_id: str, part: str = CONFIRM) -> Figures:
        """Of its fresh runs, for all the instances that it met in the search."""
        if (config_id, part) not in self._figures:
            runs, row = self.sound(config_id, part), self.rows.get(config_id)
            self._figures[config_id, part] = (
                scaled_figures(summarise_runs(runs, self.objective, 0.0), row, self.objective)
                if runs
                else {}
            )
        return self._figures[config_id, part]

    def misses_limit(self, config_id: str, fewest: int) -> bool:
        """Whether `fewest` fresh runs or more say so, or those that measured it."""
        objective = self.objective
        if not objective.limits or not (runs := self.sound(config_id, CONFIRM)):
            return False
        missed = objective.missed(self.figures(config_id))
        if any(len(runs) >= fewest or limit.is_about_worst for limit in missed):
            return True
        return self._is_measured(config_id) and bool(
            objective.missed(self.figures(config_id, MEASURING))
        )

    @cached_property
    def ranked(self) -> list[Summary]:
        """The rows that have a value, best first."""
        known = (row for row in self.rows.values() if row.estimate is not None)
        return sorted(known, key=lambda row: -self.objective.sign * (row.estimate or 0.0))

    @cached_property
    def noise(self) -> Noise | None:
        """Of one run on a single input, pooled over the best configs."""
        if self.objective.aggregate or not self.ranked:
            return None
        repeated = [row.values for row in self.ranked if len(row.values) > 1][:_NOISE_CONFIGS]
        if not self.back_to_back:
            for name in self.record.finalists if self.record and not repeated else ():
                repeated.append(
                    tuple(run.value(self.objective) or 0.0 for run in self.sound(name, CHOOSING))
                )
        if not repeated:
            runs = (self.sound(name, SIMPLIFY) for name in self._after_search)
            repeated = [tuple(run.value(self.objective) or 0.0 for run in own) for own in runs]
        noise = estimate_noise(repeated, self.objective, self.ranked[0].estimate or 0.0)
        # A few runs that tie by chance show less than there is.
        return noise and noise._replace(
            deviation=max(noise.deviation, self.variation.chance_step / 2)
        )

    def is_comparable(self, config_id: str) -> bool:
        """False if its runs can show nothing, as the noise is unknown and none of them is fresh."""
        return bool(
            self.noise
            or self.objective.aggregate
            or self.variation.is_steady
            or config_id in self._after_search
        )

    @property
    def back_to_back(self) -> bool:
        """Whether the search's repetitions show less noise than there is."""
        return self.objective.uses_time and not (self.interleaved or self.variation.is_steady)

    def _is_measured(self, config_id: str) -> bool:
        planned = self.record.estimate_blocks if self.record else 0
        return bool(planned) and len(self.sound(config_id, MEASURING)) >= min(2, planned)

    def _part(self, run: Run) -> str | None:
        record = self.record
        if run.stage != CONFIRM or not record or run.rep < record.pick_from:
            return None
        return MEASURING if record.estimate_from and run.rep >= record.estimate_from else CHOOSING

    @cached_property
    def _after_search(self) -> dict[str, list[Run]]:
        """With the stopped runs of any stage."""
        found: dict[str, list[Run]] = {}
        for run in (*self.later, *self.stopped):
            found.setdefault(run.id, []).append(run)
        return found

    @cached_property
    def _excused(self) -> tuple[bool, set[str]]:
        """Whether confirmation is unusable, and the ids whose failures then do not count."""
        runs, bad = [run for run in self.later if run.stage == CONFIRM], self.failures
        wrong = {name for name, run in bad.items() if run.is_wrong}
        none_left = bool(runs) and all(run.id in bad for run in runs)
        none_ran = none_left and not any(run.is_sound(self.objective) for run in runs)
        if none_ran and len(wrong) == len(bad) > 1:  # as when a check names a file by {rep}
            wrong = set()
        unusable = none_left and len(wrong) < len(bad) and (none_ran or len(bad) > 1)
        return unusable, bad.keys() - wrong if unusable else set()
