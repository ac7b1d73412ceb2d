"""All that a round claims about its winner: the content of winner.json. No pandas here."""

import math
from collections.abc import Sequence
from functools import cached_property

from snakesweep.analysis.sensitivity.survey import Survey
from snakesweep.analysis.winners import Winners
from snakesweep.analysis.worth import changes
from snakesweep.model.plan import CONFIRM, SEARCH, TEST
from snakesweep.model.run import Run
from snakesweep.stats.claims.evidence import LISTED
from snakesweep.stats.claims.intervals import Compared, Interval, figure_interval
from snakesweep.stats.claims.judgement import Advice
from snakesweep.stats.fold import summarise_runs
from snakesweep.stats.gain import NO_GAIN, Gain, gain_json
from snakesweep.stats.sequential import ALPHA, critical_value
from snakesweep.store.files import Json
from snakesweep.store.programs import Programs
from snakesweep.store.stored import RoundData


class Claims(Survey):
    def __init__(self, data: RoundData) -> None:
        super().__init__(data)
        self.winner, self.baseline = data.best(), data.rows.get(data.info.baseline or "")
        self.proof = data.judgement.proof(self.winner.id) if self.winner else None
        self.confirmed = data.judgement.is_confirmed
        #: The fresh runs that the winner's figures come from.
        self.runs = self.proof.runs if self.proof and self.confirmed else []
        self._programs = Programs.of(data)

    def compared(self, a: str, b: str, *, chosen: bool = False) -> Compared:
        """The gain of `a` over `b`, by their runs in blocks. Empty if they have none."""
        stages, alpha = self.runs_that_count(a, b, chosen=chosen)
        found = self.data.evidence.compared(a, b, *stages, alpha=alpha)
        return found._replace(gain=NO_GAIN) if self.is_one_program(a, b) else found

    def runs_that_count(self, a: str, b: str, *, chosen: bool) -> tuple[list[str], float]:
        """The stages whose blocks compare the two, and the chance of error that is left for that.

        The search's runs count if both were planned to have them. If those runs picked one of the
        two, as `chosen` says, or a race did, all configs share the chance of error.
        """
        evidence = self.data.evidence
        if self.is_one_program(a, b):
            return [SEARCH, CONFIRM], ALPHA
        is_planned = self.data.info.is_plain and not chosen
        if self.back_to_back or (not is_planned and evidence.blocks(a, b, CONFIRM)):
            return [CONFIRM], min(map(evidence.alpha, (a, b)))
        return [SEARCH, CONFIRM], ALPHA if is_planned else self._shared_alpha

    @cached_property
    def winners(self) -> Winners | None:
        """Under `per_instance`."""
        return Winners(self.data) if self.data.info.per_instance else None

    @cached_property
    def twins(self) -> list[str]:
        """The configs that are the winner's very program, run the same way."""
        if not (winner := self.winner) or not self._programs.digest(self.data.configs[winner.id]):
            return []
        others = (name for name in self.data.rows if name != winner.id)
        return [name for name in others if self.is_one_program(name, winner.id)]

    @cached_property
    def interval(self) -> Interval | None:
        """The interval of the winner's figure."""
        if not self.winner or (estimate := self.winner.estimate) is None:
            return None
        if self.runs:
            found = self.interval_of(self.runs, ALPHA)
        elif self.back_to_back and len(self.data.rows) > 1:
            found = None
        else:
            found = self.interval_of(self.data.evidence.sound(self.winner.id, SEARCH))
        return found and Interval(estimate, min(found.low, estimate), max(found.high, estimate))

    def interval_of(self, runs: Sequence[Run], alpha: float | None = None) -> Interval | None:
        """The interval of a config's figure. By default all configs share the chance of error."""
        data, evidence = self.data, self.data.evidence
        values = [(run.instance, run.value(data.objective) or 0.0) for run in runs]
        may_fail = self._do_runs_fail
        if may_fail and data.objective.aggregate not in (None, "mean"):
            return None  # a run or two on each instance cannot show how often it fails there
        alpha = alpha or ALPHA / max(len(data.rows), 1)
        return figure_interval(values, data.objective, alpha, evidence.population(SEARCH), may_fail)

    @cached_property
    def gain(self) -> Gain | None:
        """Over the baseline, on the listed instances. None if no claim can be made."""
        if not self.proof or not self.baseline:
            return None
        if self.is_one_program(self.proof.id, self.baseline.id):
            return NO_GAIN
        return self.proof.listed.gain

    @cached_property
    def test_gain(self) -> Gain | None:
        """The same on the held-out instances."""
        if not self.proof or not self.baseline or not self.proof.test_runs:
            return None
        return NO_GAIN if self.proof.id == self.baseline.id else self.proof.held_out.gain

    @cached_property
    def rivals(self) -> list[str]:
        """The correct configs that have not been shown to be worse."""
        if not (winner := self.winner):
            return []
        left_out = {winner.id, *self.data.judgement.barred, *self.twins}
        rows = [row for row in self.data.rows.values() if row.correct and row.id not in left_out]
        rows.sort(key=lambda row: -self.data.objective.sign * (row.estimate or 0.0))
        return [row.id for row in rows if not self.is_worse(row.id)]

    @cached_property
    def can_tell_rivals(self) -> bool:
        """Whether the search made enough runs of a config to show it worse than the winner."""
        row = self.data.rows.get(self.winner.id) if self.winner else None
        has_runs = row and math.isfinite(critical_value(row.runs_done - 1, self._shared_alpha))
        return bool(has_runs) and not self.back_to_back

    def is_worse(self, config_id: str) -> bool:
        """Than the winner."""
        assert self.winner
        if not self.can_tell_rivals and not self.data.evidence.fresh(config_id):
            return False
        gain = self.compared(self.winner.id, config_id, chosen=True).gain
        return bool(gain and gain.verdict == "better")

    @property
    def is_settled(self) -> bool:
        """False while a running sweep may still change its answer."""
        record = self.data.confirmation
        return self.data.status != "running" or bool(record and record.done)

    @cached_property
    def advice(self) -> Advice | None:
        advice = self.data.judgement.advice
        return Advice.UNDECIDED if advice and not self.is_settled else advice

    @cached_property
    def failed_runs(self) -> list[Run]:
        """The winner's, in all stages. Those that the deadline stopped are not among them."""
        runs = self.data.evidence.runs(self.winner.id, *LISTED, TEST) if self.winner else []
        return [run for run in runs if run.measured(self.data.objective) is None]

    @cached_property
    def changes(self) -> list[Json] | None:
        """The winner's changes from the baseline, with their worth; None without a baseline."""
        if not self.proof or self.data.info.baseline not in self.data.configs:
            return None
        return changes(self.data, self.proof) if self.proof.rival else []

    def to_json(self) -> Json:
        winner, baseline = self.winner, self.data.info.baseline
        _, low, high = self.interval or (None, None, None)
        return {
            "schema_version": 1,
            "id": winner and winner.id,
            "estimate": winner and winner.estimate,
            "low": low,
            "high": high,
            "confirmed": self.confirmed,
            "fresh_runs": len(self.runs),
            "rivals": self.rivals,
            "baseline": baseline and {"id": baseline, **gain_json(self.gain)},
            "test": self._test(),
            "drift": {"detected": self.drift.detected, "change": self.drift.change},
            "advice": self.advice and self.advice.value,
            "failed_runs": len(self.failed_runs),
            "changes": self.changes,
        }

    def _test(self) -> Json | None:
        if not self.proof or not self.data.info.test_instances:
            return None
        runs, objective = self.proof.test_runs, self.data.objective.for_fresh_runs
        return {
            **gain_json(self.test_gain),
            "estimate": summarise_runs(runs, objective, 0.0).estimate if runs else None,
            "instances_done": len({run.instance for run in runs}),
        }

    @cached_property
    def _do_runs_fail(self) -> bool:
        """Whether a config that works has also had runs that count as the penalty."""
        rows = self.data.rows.values() if self.data.objective.penalty is not None else ()
        return any(row.is_contender and self.data.evidence.has_failed(row.id) for row in rows)

    @property
    def _shared_alpha(self) -> float:
        return ALPHA / max(len(self.data.rows) - 1, 1)

    def is_one_program(self, a: str, b: str) -> bool:
        return len({self._programs.identity(self.data.configs[name]) for name in (a, b)}) == 1
