"""All that a round claims about its winner: the content of winner.json. No pandas here."""

from functools import cached_property

from snakesweep.analysis.changes import changes
from snakesweep.claims.advice import Advice, HeldOut, advise
from snakesweep.claims.compare import Compared, compare
from snakesweep.claims.value import value_interval
from snakesweep.ledger.files import Json
from snakesweep.ledger.programs import Programs
from snakesweep.ledger.stored import RoundData
from snakesweep.records.plan import CONFIRM, SEARCH, TEST
from snakesweep.records.run import Run
from snakesweep.sensitivity.survey import Survey
from snakesweep.statistics.gain import Gain, gain_json
from snakesweep.statistics.intervals import Interval


class Claims(Survey):
    def __init__(self, data: RoundData) -> None:
        super().__init__(data)
        self.winner, evidence = data.best(), data.evidence
        self.baseline = data.rows.get(data.info.baseline or "")
        #: The fresh runs that the winner's figures come from.
        self.runs = (
            evidence.fresh(self.winner.id)
            if self.winner and self.winner.id == evidence.leader
            else []
        )
        self.confirmed = bool(self.runs) and evidence.confirmed
        self._programs = Programs.of(data)
        self._compared: dict[tuple[str, str], Compared] = {}

    def compared(self, a: str, b: str) -> Compared:
        """The gain of `a` over `b`. Whichever is named first, it is the same comparison."""
        if (a, b) not in self._compared:
            chosen = bool(self.winner and self.winner.id in (a, b))
            found = compare(a, b, self.data.evidence, drift=self.drift_between(a, b), chosen=chosen)
            if len({self._programs.identity(self.data.configs[name]) for name in (a, b)}) == 1:
                found = found._replace(gain=Gain(0.0, 0.0, 0.0))
            self._compared[a, b] = found
        return self._compared[a, b]

    @cached_property
    def twins(self) -> list[str]:
        """The configs that are the winner's very program, run the same way."""
        if not self.winner or not self._programs.digest(
            configs := self.data.configs[self.winner.id]
        ):
            return []
        own = self._programs.identity(configs)
        others = (name for name in self.data.rows if name != self.winner.id)
        return [name for name in others if self._programs.identity(self.data.configs[name]) == own]

    @cached_property
    def interval(self) -> Interval | None:
        if not self.winner:
            return None
        evidence = self.data.evidence
        runs = self.runs if self.winner is not self.data.rows.get(self.winner.id) else []
        among = len(evidence.record.finalists) if runs and evidence.record else len(evidence.ranked)
        return value_interval(self.winner, runs, evidence, 1 if self.confirmed else among)

    @cached_property
    def gain(self) -> Gain | None:
        """Over the baseline. None if no claim can be made."""
        winner, baseline = self.winner, self.baseline
        if not winner or not baseline or not self.data.evidence.has_value(baseline.id):
            return None
        return (
            Gain(0.0, 0.0, 0.0)
            if winner.id == baseline.id
            else self.compared(winner.id, baseline.id).gain
        )

    @cached_property
    def rivals(self) -> list[str]:
        """The correct configs that have not been shown to be worse."""
        if not (winner := self.winner):
            return []
        evidence = self.data.evidence
        others = (row.id for row in evidence.ranked if row.correct)
        left_out = {winner.id, *evidence.barred, *self.twins}
        return [
            name
            for name in others
            if name not in left_out and not (evidence.is_comparable(name) and self.is_worse(name))
        ]

    def is_worse(self, config_id: str) -> bool:
        """Than the winner."""
        assert self.winner
        gain = self.compared(self.winner.id, config_id).gain
        return bool(gain and gain.verdict == "better")

    @cached_property
    def test(self) -> HeldOut | None:
        """None if no instances are held out."""
        return (
            HeldOut(self.data.evidence, self.winner.id)
            if self.data.info.test_instances and self.winner
            else None
        )

    @cached_property
    def advice(self) -> Advice | None:
        if not self.winner:
            return Advice.UNDECIDED if self.data.info.baseline else None
        return advise(self.data.evidence, self.winner.id, self.gain, self.test)

    @cached_property
    def failed_runs(self) -> list[Run]:
        """The winner's, in all stages. Those that the deadline stopped are not among them."""
        runs = self.data.evidence.runs(self.winner.id, SEARCH, CONFIRM, TEST) if self.winner else []
        return [run for run in runs if run.measured(self.data.objective) is None]

    @cached_property
    def changes(self) -> list[Json] | None:
        """None without a baseline."""
        winner, baseline = self.winner, self.data.info.baseline
        if not winner or not baseline or baseline not in self.data.configs:
            return None
        return (
            []
            if winner.id == baseline
            else changes(self.data, winner.id, self.compared(winner.id, baseline))
        )

    def to_json(self) -> Json:
        winner, baseline = self.winner, self.data.info.baseline
        low, high = self.interval or (None, None)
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
            "test": self.test and self.test.to_json(),
            "drift": {"detected": self.drift.detected, "change": self.drift.change},
            "advice": self.advice and self.advice.value,
            "failed_runs": len(self.failed_runs),
            "changes": self.changes,
        }
